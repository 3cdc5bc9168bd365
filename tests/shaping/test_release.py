import pytest
from hypothesis import given
from hypothesis import strategies as st

from rightsizer.replay.simulation import RunReplay
from rightsizer.replay.snapshot import LiveExecutor, LiveStage, Snapshot, call_site
from rightsizer.shaping.briefing import Briefing
from rightsizer.shaping.release import Shaper
from rightsizer.shaping.what_if import briefing_for, hint
from tests.shaping.runs import GIB, run_of, shape, targets

WIDE, NARROW = ("load", 16, 20), ("fit", 2, 100)


@pytest.mark.parametrize("estimator", ["antichain", "tree"])
def test_a_narrowing_run_hands_back_what_it_cannot_use(estimator):
    result, timeline = shape(run_of(WIDE, NARROW), run_of(("load", 16, 25), NARROW), estimator=estimator)
    assert targets(timeline) == [2]
    assert result.saving == pytest.approx(6 * 98 / (8 * 141), abs=0.01)
    assert result.slowdown == 0


def test_executors_are_kept_for_a_later_job_that_only_history_knows():
    run = run_of(WIDE, NARROW, ("save", 16, 20))
    assert shape(run, run)[1].orders == []


def test_the_most_demanding_earlier_run_counts():
    run = run_of(WIDE, NARROW)
    assert shape(run, run, run_of(WIDE, NARROW, ("month end", 16, 20)))[1].orders == []


def test_a_long_valley_is_left_and_the_executors_are_back_in_time():
    run = run_of(WIDE, ("fit", 1, 800), ("save", 16, 20))
    result, timeline = shape(run, run_of(WIDE, ("fit", 1, 1000), ("save", 16, 20)))
    assert targets(timeline) == [1, 8]
    assert result.saving > 0.6
    assert result.slowdown == 0


def test_a_job_that_caches_keeps_its_executors_through_a_valley():
    run = run_of(WIDE, ("fit", 1, 800), ("save", 16, 20), peak_cached_bytes=1000)
    assert shape(run, run)[1].orders == []


def test_a_run_that_departs_gets_its_executors_back_and_is_left_alone():
    result, timeline = shape(run_of(WIDE, NARROW, ("new", 80, 20), NARROW), run_of(WIDE, NARROW))
    assert [(order.executors, order.final) for _, order in timeline.orders] == [(2, False), (8, True)]
    assert 0 < result.slowdown * 441 <= 60, "it costs one pod start-up at most"


def test_another_jobs_history_releases_nothing():
    result, timeline = shape(run_of(WIDE, NARROW), run_of(("other", 1, 200)))
    assert [order.drain for _, order in timeline.orders] == [[]]
    assert result.saving == 0


def test_more_input_than_history_had_widens_what_is_expected():
    history = run_of(("load", 8, 20), ("fit", 1, 50), ("save", 3, 50))
    result, timeline = shape(run_of(("load", 16, 20), ("fit", 1, 50), ("save", 6, 50)), history)
    assert (targets(timeline), result.slowdown) == ([6], 0)


def test_a_last_stage_of_tiny_tasks_does_not_hold_every_executor():
    run = run_of(WIDE, ("fit", 1, 120), ("commit", 200, 0.01))
    result, timeline = shape(run, run)
    assert targets(timeline) == [1]
    assert 0 < result.slowdown <= 0.02


def test_a_long_run_may_leave_out_and_add_a_stage():
    steps = [("step", 16, 1)] * 40
    run = run_of(*steps, ("step", 1, 1), *steps, NARROW)
    assert targets(shape(run, run_of(*steps, ("gone", 16, 1), *steps, NARROW))[1]) == [2]


@pytest.mark.parametrize(
    ("fields", "kept"), [({"shuffle_write_bytes": 30 * GIB}, 4), ({"peak_cached_bytes": GIB}, 5)]
)
def test_enough_executors_stay_for_the_shuffle_and_the_cache(fields, kept):
    run = run_of(WIDE, NARROW, **fields)
    assert targets(shape(run, run)[1]) == [kept]


def test_a_job_that_loses_executors_does_not_put_all_its_blocks_on_one():
    run = run_of(("load", 80, 100, {"shuffle_write_bytes": 1000}), ("fit", 1, 300))
    briefing = briefing_for(run, [run])

    def kept(losses_an_hour):
        limits = briefing.limits._replace(losses_per_s=losses_an_hour / 3600)
        return min(
            targets(RunReplay(run, limits).run(Shaper(briefing._replace(limits=limits)).decide)), default=8
        )

    assert [kept(rate) for rate in (0, 0.05, 0.2, 5)] == [1, 1, 3, 8]


def test_the_rate_of_losses_is_the_jobs_own():
    run = run_of(WIDE, NARROW)
    run.executors[0].loss = "executor_lost"
    assert briefing_for(run, [run]).limits.losses_per_s == pytest.approx(1 / (8 * 141))


DYNAMIC = {"spark.dynamicAllocation.enabled": "true"}
WRITING = (*WIDE, {"shuffle_write_bytes": 1000})


@pytest.mark.parametrize(
    ("steps", "kept"),
    [((WRITING, NARROW), [2]), ((WIDE, NARROW), []), ((WRITING, ("fit", 1, 800), ("save", 16, 20)), [])],
)
def test_under_dynamic_allocation_only_pinned_executors_go_and_only_for_good(steps, kept):
    run = run_of(*steps, properties=DYNAMIC)
    assert targets(shape(run, run)[1]) == kept


def test_an_unshaped_run_says_what_shaping_could_save_if_that_is_worth_it():
    assert "up to 52% fewer" in hint(run_of(WIDE, NARROW))
    assert hint(run_of(WIDE, NARROW, ("save", 16, 20))) is None
    assert hint(run_of(WIDE, NARROW, streaming=True)) is None


def decide_in_narrow_stage(executors, **stage):
    shaper = Shaper(briefing_for(run_of(WIDE, NARROW), [run_of(WIDE, NARROW)]))
    load = LiveStage(0, call_site("load"), 16, 0, start_s=1, end_s=41)
    fit = LiveStage(1, call_site("fit"), 2, 2, start_s=41, **stage)
    return shaper, shaper.decide(Snapshot(42, executors, running=[fit], finished=[load])), fit


def test_only_idle_executors_worth_their_move_are_drained_cheapest_first():
    sizes = {"slow": 3 * GIB, "some": GIB // 10, "none": 0}
    idle = [LiveExecutor(name, shuffle_bytes=size) for name, size in sizes.items()]
    _, order, _ = decide_in_narrow_stage([*(LiveExecutor(name, running=1) for name in "abc"), *idle])
    assert (order.executors, order.drain) == (4, ["none", "some"])


def test_shuffle_blocks_never_move_under_a_stage_that_is_reading():
    executors = [LiveExecutor(str(number), shuffle_bytes=1000 * (number > 0)) for number in range(8)]
    assert decide_in_narrow_stage(executors, fetching=True)[1].drain == ["0"]


def test_a_stage_that_is_run_again_after_a_release_ends_shaping():
    executors = [LiveExecutor(str(number)) for number in range(8)]
    shaper, _, fit = decide_in_narrow_stage(executors)
    order = shaper.decide(Snapshot(50, executors[:2], running=[fit._replace(retried=True)]))
    assert (order.executors, order.final) == (8, True)


def test_a_wide_stage_in_the_live_graph_counts_before_it_starts():
    executors = [LiveExecutor(str(number)) for number in range(8)]
    shaper, _, fit = decide_in_narrow_stage(executors)
    surprise = LiveStage(2, call_site("new"), 500, 500, parents=[1])
    assert shaper.decide(Snapshot(43, executors[:2], running=[fit], pending=[surprise])).executors == 8


plans = st.lists(
    st.tuples(st.sampled_from("ab"), st.integers(1, 20), st.sampled_from([0, 2, 90])), max_size=5
)


@given(plans, plans, st.integers(1, 3))
def test_no_history_takes_a_run_past_its_size_or_to_no_executor(today, then, cores):
    run = run_of(*today, executors=4, cores=cores)
    result, timeline = shape(run, run_of(*then), pod_start_s=10)
    assert all(1 <= count <= 4 for count in targets(timeline))
    assert result.slowdown >= 0


@given(plans, st.integers(1, 3))
def test_a_run_that_goes_as_before_is_at_most_two_percent_slower(plan, cores):
    run = run_of(*plan, executors=4, cores=cores)
    assert shape(run, run)[0].slowdown <= 0.02 + 1e-9


@given(plans, plans)
def test_the_replay_decides_nothing_from_the_future(ending, other_ending):
    history = run_of(WIDE, NARROW)
    one, other = (shape(run_of(WIDE, NARROW, *steps), history)[1] for steps in (ending, other_ending))
    assert [each for each in one.orders if each[0] < 141] == [each for each in other.orders if each[0] < 141]
    assert one.orders[0][0] < 141


def test_a_briefing_survives_its_encoding():
    briefing = briefing_for(run_of(WIDE), [run_of(WIDE, NARROW)])
    assert Briefing.decode(briefing.encode()) == briefing


def test_a_call_site_ignores_the_temporary_folder_but_not_the_line():
    assert call_site("sum at /tmp/spark-1/job.py:4") == call_site("sum at /tmp/localPyFiles-2/job.py:4")
    assert call_site("sum at job.py:4") != call_site("sum at job.py:5")
