"""The quick part of the campaign in benchmarks/net, on the pinned Spark."""

import pytest

from benchmarks.net import checks, hand_overs, spot
from benchmarks.net.rescues import CASES

pytestmark = [pytest.mark.spark, pytest.mark.usefixtures("tools")]
SPARK = "3.5"


def test_a_late_stage_that_runs_out_of_heap_is_rescued_in_a_full_cluster():
    rescued = CASES["no room for both"].with_net(SPARK)
    sums = [sum(range(key, 6000, 4)) for key in range(4)]
    held = [total + 8 * (600 if key == 2 else 1) for key, total in enumerate(sums)]
    assert rescued.printed("RESULT") == [str([held, dict(enumerate(sums))]).replace(": ", "=")]
    assert rescued.log.reports == ["ready", "rescued sigkill"]


@pytest.mark.parametrize(
    "check",
    [
        checks.blocks_move_and_nothing_runs_twice,
        checks.long_tasks_restore_the_count,
        hand_overs.unseen_code_with_effects_runs_once,
        spot.a_job_that_demands_spot_tries_the_fallback_and_then_its_own_nodes_again,
    ],
)
def test_promise(check):
    check(SPARK)


def test_an_error_in_the_plugin_leaves_the_job_to_finish():
    checks.survives_errors(SPARK, ["throws-PodStep-configurePod", "throws-SparkInternals-requestPods"])


def test_a_missing_internal_is_found_at_start_up():
    checks.a_missing_internal_switches_it_off(SPARK, every=15)
