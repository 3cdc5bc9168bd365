"""The sizing benchmark's own rules: billing, failures, the limit, and the peers' arithmetic."""

import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.sizing import baselines
from benchmarks.sizing.fleet.__main__ import BASELINES
from benchmarks.sizing.fleet.jobs import draw_job
from benchmarks.sizing.fleet.play import Score, Truth, attained, claim_error, play
from benchmarks.sizing.fleet.spark import MIB, Attempt
from benchmarks.sizing.loop import Choice, properties_of, with_heap
from benchmarks.sizing.product import Product
from benchmarks.sizing.recordings import recorded_size
from benchmarks.sizing.stages import durations_on
from rightsizer.eventlog.profile import RunProfile, Stage
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Fallback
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
def truth():
    return Truth(draw_job("0-24", "daily", days=25))


class Fixed:
    def __init__(self, size, fallback=None):
        self.choice = Choice(size, properties_of(size), fallback=fallback)

    def choose(self, request, context):
        return self.choice

    def learn(self, choice, profile):
        return 0


def test_narrow_stages_overlap_and_wide_ones_queue():
    both = profile(stage(0, 6, 0, 10), stage(1, 6, 0, 10), duration_s=10)
    assert durations_on(both, np.array([12, 8, 1])) == pytest.approx([10, 20, 120], rel=0.05)


def test_the_schedule_follows_a_real_sweep(recorded):
    runs = {run.executors_peak: run for run in load_profiles([str(recorded / "executors/funnel")])}
    slots = np.array([runs[1].executors[0].cores])
    assert durations_on(runs[2], slots)[0] == pytest.approx(runs[1].duration_s, rel=0.2)


def test_the_request_saves_nothing_and_never_beats_the_limit(truth):
    rows = play(truth, Fixed(truth.job.asked), net=False)
    assert all(row.saving == 0 < row.attainable and not row.failed for row in rows)


def test_failed_attempts_are_billed_and_the_net_turns_them_into_rescues(truth):
    job = truth.job
    starved = with_heap(job.asked, 512)
    bare, netted = (play(truth, Fixed(starved, Fallback(size=job.asked)), net)[1] for net in (False, True))
    assert bare.failed
    assert bare.saving == pytest.approx(
        bare.requested_cost - 3 * Attempt(job, job.nights[1], starved).outcome.cost
    )
    assert netted.rescued and not netted.failed and netted.slowdown > 0


def test_a_cheap_but_slow_size_is_over_budget(truth):
    assert all(row.slowdown > 1 for row in play(truth, Fixed(replace(truth.job.asked, executors=1)), False))


def test_every_baseline_moves_off_the_request(truth):
    for make in {label.split()[0]: make for label, make in BASELINES.items()}.values():
        assert any(row.saving for row in play(truth, make(truth.job.asked), net=False))


@pytest.mark.parametrize("mode", ["apply", "shadow"])
def test_auto_saves_what_it_claims_without_failing(truth, mode):
    rows = play(truth, Product(Policy(mode=mode)), net=True, shadow=mode == "shadow")
    # In shadow mode nothing measures CPU, and the advice never gets past its first step.
    assert attained(rows) > (0.1 if mode == "shadow" else 0.7)
    assert not Score([rows]).failures and abs(claim_error(rows)) < 0.05


def test_vpa_adds_its_margin_and_a_fifth_after_a_kill():
    vpa = baselines.Vpa(recorded_size(8192), margin=1.15, half_life=1)
    vpa.observe(profile(peak_rss_bytes=4000 * MIB))
    assert 4000 * 1.15 <= vpa.advice.heap_mib + vpa.advice.overhead_mib <= 4000 * 1.15 * 1.1
    vpa.observe(profile(outcome="failed"))
    assert vpa.advice.heap_mib >= 8192 * 1.2 * 1.15


@pytest.mark.parametrize(("peak_mib", "heap_mib"), [(3000, 4096), (6500, 8192)])
def test_dr_elephant_shrinks_only_a_mostly_idle_heap(peak_mib, heap_mib):
    elephant = baselines.DrElephant(recorded_size(8192), margin=1.2, window=1)
    elephant.observe(profile(peak_heap_bytes=peak_mib * MIB))
    assert elephant.advice.heap_mib == heap_mib
