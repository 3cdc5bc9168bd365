"""Every guard holds for both strategies."""

from datetime import timedelta
from functools import partial

import pytest

from rightsizer.eventlog.profile import Executor
from rightsizer.sizing.policy import Policy
from rightsizer.spark.size import size_of, within
from tests.sizing.pretend import GIB, Job, asking, said

SCALING = "spark.kubernetes.driver.annotation.emr-containers.amazonaws.com/dynamic.sizing"


@pytest.fixture(params=["auto", "ratio"])
def policy(request):
    return partial(Policy, strategy=request.param)


@pytest.fixture
def after(policy):
    def after(runs, rules=None, **settings):
        job = Job(policy=policy(**rules or {}), **{"net": True} | settings)
        job.runs(runs)
        return job

    return after


def test_with_the_net_new_code_changes_nothing(after):
    job = after(6)
    size, job.code = job.decide().size, "v2"
    assert job.decide().size == size


@pytest.mark.parametrize("flaw", [{"complete": False}, {"damage": ["a line"]}, {"outcome": "unknown"}])
def test_a_run_that_may_not_have_shown_its_peak_justifies_no_shrink(after, flaw):
    job = after(2)
    job.run(**flaw)
    assert job.decide().action == "keep"


def test_waiting_for_pods_is_not_lateness(after):
    job = after(8)
    run = job.run(executors=[Executor(id=str(n), cores=4, added_s=600) for n in range(4)], duration_s=1100)
    assert not run.late and job.decide().size.heap_mib <= run.size.heap_mib


def test_new_code_stays_above_a_recovery_floor(after):
    job = after(3, need_mib=20000)
    job.code = "v2"
    assert job.decide().size.heap_mib == 32768


def test_a_request_edited_at_night_runs_as_written(after):
    job = after(2, need_mib=20000)
    job.properties = asking(executor_memory="24g")
    assert job.decide().bound_by == "edited request"
    assert not any(run.decision.applied for run in job.runs(3))


def test_a_retry_gets_the_request_and_the_next_run_carries_on(after):
    job = after(6)
    proven = job.history[-1].size
    assert job.run(context={"retry": True}).size == size_of(job.request)
    if job.policy.strategy == "auto":
        assert within(job.decide().size, proven)


def test_one_unproven_size_is_in_flight_at_a_time(after):
    job = after(4)
    assert job.decide().probe
    second = job.decide(probe_in_flight=True)
    assert not second.probe and second.size == job.history[-1].size


def test_a_60_day_backfill_neither_probes_nor_teaches(after):
    job = after(4)
    proven, expected = job.history[-1].size, job.decide().size
    today, job.step = job.date, timedelta(minutes=1)
    for days in range(60, 0, -1):
        context = {"backfill": True, "logical_date": today - timedelta(days=days)}
        run = job.fail("heap_oom", context=context) if days == 30 else job.run(0.3, context=context)
        assert run.size == (proven if days >= 30 else size_of(job.request))
    assert job.decide().size == expected


def test_a_streaming_job_gets_advice_only(after):
    decision = after(5, always={"streaming": True}).decide()
    assert decision.action == "shrink" and not decision.applied


def test_shadow_mode_advises_and_estimates_but_changes_nothing(after):
    job = after(6, {"mode": "shadow"})
    run = job.history[-1]
    assert run.size == size_of(job.request) != run.decision.size
    assert not run.decision.applied and run.saving == 0
    assert 0 < run.shadow_saving < run.cost


def test_off_and_pause_beat_even_pins(after):
    job = after(5, {"pins": {"executors": 7}})
    assert job.decide().size.executors == 7
    assert not job.decide(paused=True).applied
    job.policy = job.policy.model_copy(update={"mode": "off"})
    assert job.decide().size == size_of(job.request) and not job.decide().applied


def test_the_order_of_strength_is_pins_bounds_budget_floors(after):
    def executors(rules):
        job = after(0, rules)
        job.fail("disk_full")
        decision = job.decide(executor_budget=25)
        return decision.size.executors, decision.bound_by

    assert executors({}) == (25, "flow budget")
    assert executors({"bounds": {"min": {"executors": 28}}}) == (28, "bounds")
    assert executors({"bounds": {"max": {"executors": 28}}, "pins": {"executors": 30}}) == (30, "pin")


def test_unmeasured_overhead_is_written_out_when_the_heap_falls(after):
    conf = after(4, python=True).decide().conf
    assert conf["spark.executor.memory"] != "16g"
    assert conf["spark.executor.memoryOverhead"] == "6553m"


def test_cores_that_other_settings_depend_on_are_left_alone(after):
    properties = asking(executor_instances=1, kubernetes_executor_request_cores="3500m")
    assert after(8, properties=properties, scan_tasks=1, narrow_tasks=1).decide().size.cores == 4


def test_a_jdbc_job_gets_no_more_slots(after):
    job = after(5, {"deadline": "5m"}, properties=asking(executor_instances=2), always={"jdbc": True})
    job.fail("disk_full")
    assert job.decide().size.executors == 2


def test_a_setting_made_in_the_jobs_code_is_left_alone(after):
    job = after(0)
    job.runs(6, sets={"spark.executor.memory": "12g"})
    decision = job.decide()
    assert decision.size.heap_mib == 12288 and decision.size.executors < 20
    assert "sets spark.executor.memory to 12g itself" in said(job.history[3].decision)


def test_vertical_autoscaling_keeps_the_pods(after):
    decision = after(3, properties=asking() | {SCALING: "true", SCALING + ".mode": "Auto"}).decide()
    assert decision.size.heap_mib == 16384 and "vertical autoscaling" in said(decision)
    assert (
        after(5, properties=asking() | {SCALING: "true", SCALING + ".mode": "Off"}).decide().size.heap_mib
        < 16384
    )


def test_what_the_request_leaves_to_the_cluster_is_learnt_and_not_overwritten(after):
    job = after(0, {"pins": {"executors": 5}}, properties={})
    assert set(job.decide().conf) == {
        "spark.executor.instances",
        "spark.sql.leafNodeDefaultParallelism",
        "spark.sql.adaptive.coalescePartitions.minPartitionNum",
        "spark.rightsizer.request",
    }
    job = after(0, properties={})
    job.runs(3, sets=asking())
    assert 4096 <= job.decide().size.heap_mib < 16384


@pytest.mark.parametrize(("disk", "executors"), [(None, 20), ("20g", 20), ("40g", 10)])
def test_twice_the_shuffle_still_fits_the_disks(after, disk, executors):
    job = after(12, {"disk": disk}, always={"shuffle_write_bytes": 200 * GIB})
    assert executors <= job.decide().size.executors <= 1.2 * executors


def test_smaller_pods_get_less_of_a_node_s_own_disk(after):
    size = after(12, always={"shuffle_write_bytes": 25 * GIB}).decide().size
    share = (size.heap_mib + size.overhead_mib) / (16384 + 1638)
    assert size.executors * 5 * share >= 2 * 25 and size.executors < 20
