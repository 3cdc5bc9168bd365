"""The sizing benchmark's own rules: billing, failures, the limit, and the peers' arithmetic."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.sizing import baselines
from benchmarks.sizing.compare import STRATEGIES, ours
from benchmarks.sizing.fleet import draw_job, fleet
from benchmarks.sizing.loop import ATTEMPTS, Choice, play, properties_of, with_heap
from benchmarks.sizing.recordings import recorded_size
from benchmarks.sizing.score import Score, best_settings, score
from benchmarks.sizing.simulator import MIB
from benchmarks.sizing.stages import durations_on, graph_of
from rightsizer.eventlog.profile import RunProfile, Stage
from rightsizer_tools.logs import load_profiles


def stage(number, tasks, submitted_s, completed_s):
    return Stage(
        id=number,
        planned_tasks=tasks,
        tasks=tasks,
        task_ms=[(10_000, tasks)],
        submitted_s=submitted_s,
        completed_s=completed_s,
    )


def profile(*stages, outcome="succeeded", **fields):
    return RunProfile(complete=True, outcome=outcome, stages=list(stages), **fields)


@pytest.fixture(scope="module")
def job():
    graph = graph_of(profile(stage(0, 200, 0, 100), stage(1, 40, 101, 121)))
    trace = {datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=n): 100 + n % 7 * 10 for n in range(60)}
    return draw_job("weekly", graph, trace, seed=3, days=20)


class Fixed:
    reads_stages = False

    def __init__(self, size):
        self.size = size

    def choose(self, request, occasion):
        return Choice(self.size, properties_of(self.size))

    def learn(self, profile):
        pass


def test_narrow_stages_overlap_and_wide_ones_queue():
    both = profile(stage(0, 6, 0, 10), stage(1, 6, 0, 10), duration_s=10)
    assert durations_on(both, np.array([12, 8, 1])) == pytest.approx([10, 20, 120], rel=0.05)


def test_the_schedule_follows_a_real_sweep(recorded):
    runs = {run.executors_peak: run for run in load_profiles([str(recorded / "executors/funnel")])}
    slots = np.array([runs[1].executors[0].cores])
    assert durations_on(runs[2], slots)[0] == pytest.approx(runs[1].duration_s, rel=0.2)


def test_the_needed_size_never_fails_and_never_beats_the_limit(job):
    days = play(job, Fixed(job.needed), job.needed)
    assert not any(day.failures or day.slow for day in days)
    assert all(day.limit <= day.cost for day in days)


def test_failed_attempts_and_the_rerun_are_billed(job):
    starved = with_heap(job.needed, 512)
    day = play(job, Fixed(starved), job.needed)[0]
    assert (day.failures, day.shrink_failed) == (ATTEMPTS, True)
    assert day.cost == pytest.approx(ATTEMPTS * job.cost(0, starved) + job.cost(0, job.needed))


def test_a_cheap_but_slow_size_is_over_budget_and_never_converges(job):
    result = score([play(job, Fixed(replace(job.needed, executors=1)), job.needed)])
    assert (result.in_budget, result.converged) == (0, 0)


def test_best_settings_are_the_cheapest_that_fail_no_more_often():
    def scored(excess, failures):
        return Score(excess, 90, failures, 0, 1, 1, 0)

    scores = {"reckless": scored(0.1, 9), "bold": scored(0.2, 3), "timid": scored(0.5, 2)}
    assert [best_settings(scores, most) for most in (9, 3, 0)] == ["reckless", "bold", "timid"]


@pytest.mark.parametrize("name", [name for name in STRATEGIES if name != "static"])
def test_every_strategy_moves_off_a_size_four_times_too_large(job, name):
    start = job.start(4)
    days = play(job, next(iter(STRATEGIES[name].values()))(start, False), start)
    assert any(day.choices[0].size.heap_mib < start.heap_mib for day in days)


def test_auto_costs_less_than_the_request_without_failing(job):
    start = job.start(4)
    own, static = (score([play(job, strategy, start)]) for strategy in (ours(start, False), Fixed(start)))
    assert own.failures == 0
    assert own.excess < static.excess


def test_vpa_adds_its_margin_and_a_fifth_after_a_kill():
    vpa = baselines.Vpa(recorded_size(8192), True, margin=1.15, half_life=1)
    vpa.learn(profile(peak_rss_bytes=4000 * MIB))
    assert 4000 * 1.15 <= vpa.advice.heap_mib + vpa.advice.overhead_mib <= 4000 * 1.15 * 1.1
    vpa.learn(profile(outcome="failed"))
    assert vpa.advice.heap_mib >= 8192 * 1.2 * 1.15


@pytest.mark.parametrize(("peak_mib", "heap_mib"), [(3000, 4096), (6500, 8192)])
def test_dr_elephant_shrinks_only_a_mostly_idle_heap(peak_mib, heap_mib):
    elephant = baselines.DrElephant(recorded_size(8192), True, margin=1.2, window=1)
    elephant.learn(profile(peak_heap_bytes=peak_mib * MIB))
    assert elephant.advice.heap_mib == heap_mib


def test_the_fleet_is_the_same_every_time(public_data):
    first, second = (fleet(public_data, held_out=False, most=1)[0] for _ in range(2))
    assert first.days == 90
    assert first.cost(50, first.needed) == second.cost(50, second.needed)
