from datetime import timedelta

import pytest
from msgspec.structs import asdict

from rightsizer.sizing.evidence.history import remember
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.summary import summarise
from rightsizer.spark.size import size_of
from tests.sizing.pretend import Job, asking, harmed, said, settled


@pytest.mark.parametrize("recovered", [False, True])
@pytest.mark.parametrize(
    ("cause", "grown"),
    [
        ("heap_oom", {"heap_mib", "overhead_mib"}),
        ("gc_stall", {"heap_mib", "overhead_mib"}),
        ("container_oom", {"overhead_mib"}),
        ("sigkill", {"heap_mib", "overhead_mib"}),
        ("driver_oom", {"driver_heap_mib", "driver_overhead_mib"}),
        ("disk_full", {"executors"}),
        ("executor_lost", set()),
        ("capacity", set()),
        ("application", set()),
        ("unknown", set()),
    ],
)
def test_each_cause_grows_its_own_resource_at_once(cause, grown, recovered):
    job = Job()
    run = job.run(trouble=[cause]) if recovered else job.fail(cause)
    decision = job.decide()
    assert {key for key, value in asdict(decision.size).items() if value > getattr(run.size, key)} == grown
    assert decision.action == ("grow" if grown else "keep")
    assert decision.applied == bool(grown)
    assert not grown or cause in decision.reasons[0]


def test_half_the_heap_needed_recovers_in_one_step_and_never_fails_again():
    runs = Job(properties=asking(executor_memory="2g"), need_mib=4000).runs(80)
    assert [run.outcome for run in runs] == ["failed"] + 79 * ["succeeded"]
    assert not any("may fail" in said(run.decision) for run in runs)


def test_at_the_memory_bound_fewer_tasks_share_the_heap():
    runs = Job(properties=asking(executor_memory="2g"), need_mib=7000).runs(12)
    assert [run.outcome for run in runs] == 2 * ["failed"] + 10 * ["succeeded"]
    assert (runs[2].size.executors, runs[2].size.cores, runs[2].size.heap_mib) == (40, 2, 4096)
    assert runs[2].decision.action == "grow"


def test_growth_ends_when_nothing_is_left_to_give():
    job = Job(properties=asking(executor_memory="2g"), need_mib=1e6)
    job.runs(8)
    assert job.decide().action == "keep"
    assert "the run may fail. Raise the request" in said(job.decide())


def test_growth_fits_the_largest_pod_with_off_heap_and_python():
    properties = asking(memory_offHeap_enabled="true", memory_offHeap_size="2g", executor_pyspark_memory="1g")
    job = Job(properties=properties, python=True, policy=Policy(largest_pod={"memory": "32g"}))
    job.fail("sigkill")
    decision = job.decide()
    assert decision.size.heap_mib > 16384 and decision.size.overhead_mib > 6553
    assert decision.size.heap_mib + decision.size.overhead_mib + 3072 == 32768
    assert decision.bound_by == "largest pod"


def test_a_lighter_day_keeps_the_floor_of_a_size_that_has_never_succeeded():
    job = Job(properties=asking(executor_memory="2g"), need_mib=3500)
    assert job.run(measured=True).outcome == "failed"
    assert job.run(measured=True).outcome == "succeeded"
    assert job.run(0.7, measured=True).outcome == "succeeded"


def test_a_failed_backfill_run_is_retried_larger():
    job = Job()
    context = {"backfill": True, "logical_date": job.date.replace(year=2025)}
    job.fail("heap_oom", context=context)
    assert job.decide(retry=True, **context).size.heap_mib == 32768
    assert job.decide().size == size_of(job.request)


def test_a_run_with_no_log_is_recorded_and_its_reported_cause_counts():
    job = settled()
    decision = job.decide()
    known = {"request": job.request, "decision": decision, "started_at": job.date, "elapsed_s": 100}
    for outcome, failure, action in (("succeeded", None, "keep"), ("failed", "container_oom", "grow")):
        run = summarise(None, job.policy, job.history, id="x", outcome=outcome, failure=failure, **known)
        job.history = remember(job.history, run)
        assert (run.size, len(job.history), job.decide().action) == (decision.size, 13, action)
        assert run.cost > 0


def test_overhead_that_was_needed_stays_after_its_floor_expires():
    job = Job(always={"peak_non_heap_rss_bytes": 2500 * 2**20}, need_mib=10000, step=timedelta(days=10))
    job.fail("container_oom")
    assert all(run.size.overhead_mib > 2500 for run in job.runs(12))


BUG = {"outcome": "failed", "failure": "application"}


def test_a_heavy_night_that_the_size_does_not_suit_leaves_the_net_its_threshold():
    job = settled(net=True)
    usual = job.decide().fallback
    job.run(3)
    job.runs(3)
    assert job.decide().fallback == usual


def test_a_size_that_turns_slow_brings_the_request_back_and_claims_no_more():
    job = settled()
    usual = job.run()
    job.stretch = lambda size: 1.8 if size.heap_mib < 9000 else 1
    runs = job.runs(20)
    assert runs[0].saving <= usual.saving and runs[1].size == size_of(job.request)
    assert sum(run.size.heap_mib < 9000 for run in runs) <= 2


def test_a_lost_spot_node_each_night_stops_nothing():
    assert settled(always={"trouble": ["executor_lost", "sigkill"]}).decide().size == settled().decide().size


def test_a_slow_run_with_no_log_brings_the_request_back():
    job = settled()
    known = {"request": job.request, "decision": job.decide(), "context": job.context()}
    run = summarise(
        None, job.policy, job.history, outcome="succeeded", started_at=job.date, elapsed_s=2000, **known
    )
    job.history = remember(job.history, run)
    assert job.decide().size == size_of(job.request)


def test_time_that_the_user_s_own_pin_costs_is_no_setback():
    runs = Job(net=True, policy=Policy(pins={"executors": 2})).runs(8)
    assert not any(run.late for run in runs) and runs[-1].size.heap_mib < 9000


def test_the_net_restores_a_stage_that_would_need_a_second_wave():
    decision = settled(net=True, scan_tasks=8).decide()
    assert decision.fallback.above_tasks == decision.size.executors * decision.size.cores == 16


@pytest.mark.parametrize("net", [True, False])
@pytest.mark.parametrize("visible", [1, 0.1])
def test_a_need_that_jumps_harms_one_run_and_the_next_gets_the_request(net, visible):
    job = settled(net=net, visible=visible, policy=Policy(rerunnable=not net))
    job.need_mib = 9000
    runs = job.runs(40)
    assert harmed(runs) == harmed(runs[:1]) != []
    assert runs[1].size == size_of(job.request)
    assert runs[0].rescued or runs[0].saving == -runs[0].cost < 0
    assert runs[-1].cost < 0.6 * runs[1].cost


@pytest.mark.parametrize("too_small", [lambda size: size.heap_mib < 9000, lambda size: size.executors < 12])
@pytest.mark.parametrize(
    "ending",
    [BUG, BUG | {"failure": "unknown"}, {"outcome": "unknown"}],
    ids=["application", "unknown", "timed out"],
)
def test_a_size_that_failed_in_any_words_is_not_tried_again_for_100_days(ending, too_small):
    job, runs = settled(step=timedelta(days=5)), []
    for release in range(21):
        job.code = str(release)
        runs.append(job.run(**ending if too_small(job.decide().size) else {}))
    assert harmed(runs) == harmed(runs[:1]) != []
    assert too_small(job.runs(3)[-1].size)


def test_a_bug_that_fails_the_request_too_leaves_no_floor_and_is_not_charged():
    job = settled()
    usual, first = job.decide().size, job.fail("application")
    job.fail("application")
    assert first.saving < 0 == job.history[-2].saving
    assert job.runs(3)[-1].size == usual


def test_another_error_on_the_request_does_not_clear_a_size():
    job = settled()
    job.fail("application", error_class="IllegalStateException")
    job.run()
    job.fail("application", error_class="NullPointerException")
    assert job.runs(3)[-1].size == size_of(job.request)


def test_a_run_that_someone_cancels_early_costs_one_run_on_the_request():
    job = settled()
    usual = job.decide().size
    job.run(outcome="unknown", duration_s=60)
    assert [run.size for run in job.runs(2)] == [size_of(job.request), usual]


@pytest.mark.parametrize(("cause", "field"), [("heap_oom", "heap_mib"), ("driver_oom", "driver_heap_mib")])
def test_growth_ends_after_30_runs_that_need_under_half_the_request(cause, field):
    job = Job(always={"driver_peak_heap_bytes": 700 * 2**20})
    job.fail(cause)
    asked, given = getattr(size_of(job.request), field), [getattr(run.size, field) for run in job.runs(45)]
    assert given[:30] == 30 * [2 * asked] and given[-1] <= asked


def test_growth_stays_while_it_is_needed():
    assert len(harmed(Job(need_mib=20000).runs(70))) == 1


@pytest.mark.parametrize("ending", [BUG | {"failure": "capacity"}, BUG | {"failure": "unknown"}])
def test_growth_that_fails_is_taken_back_and_not_tried_again(ending):
    job, runs = Job(step=timedelta(days=4)), []
    job.fail("heap_oom")
    for _ in range(40):
        runs.append(job.run(**ending if job.decide().size.heap_mib > 16384 else {}))
    assert harmed(runs) == harmed(runs[:1]) and runs[0].saving < 0
    assert runs[1].decision.codes[0].startswith("recovery.growth_")


def test_growth_stays_within_the_listed_nodes():
    job = Job(policy=Policy(nodes=[{"cores": 8, "memory": "28g"}]))
    job.fail("heap_oom")
    size = job.decide().size
    assert size.heap_mib > 16384 and size.heap_mib + size.overhead_mib <= 28 * 1024


def test_lost_executors_count_against_a_size_that_is_new_or_has_lost_them_before():
    new, job = Job(), settled()
    new.runs(3), new.fail("executor_lost"), job.fail("executor_lost")
    assert new.runs(3)[-1].size == size_of(job.request) != job.runs(3)[-1].size
    job.fail("executor_lost")
    assert job.runs(3)[-1].size == size_of(job.request)


def test_a_like_error_in_other_code_does_not_clear_a_size_that_was_shown_to_fail():
    job = Job()
    job.runs(3), job.fail("application"), job.run()
    job.code = "v2"
    job.fail("application")
    assert job.runs(2)[-1].size == size_of(job.request)


def test_where_growth_found_no_room_another_heavy_night_does_not_halve_the_slots():
    job = Job()
    job.fail("heap_oom"), job.fail("capacity"), job.fail("heap_oom")
    assert all(run.size.cores == 4 for run in job.runs(5))


def test_a_quiet_spell_in_which_part_of_the_work_stays_is_not_held_against_the_size():
    job = settled()
    job.stretch = lambda _: 2.5
    assert sum(run.late for run in job.runs(20, 0.2)) == 0
