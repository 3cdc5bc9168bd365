import json

import msgspec
import pytest

from rightsizer.aws.clients import client
from rightsizer.aws.store.controls import Controls, controls_record
from rightsizer.aws.store.jobs import fleet, runs_of
from rightsizer.aws.store.profiles import load_profile
from rightsizer.spark.job_request import properties_of
from rightsizer_tools.local.emr import upload
from tests.stack.rig import (
    DAY,
    HOUR,
    failure_replay,
    heap_replay,
    heaps,
    no_log,
    request,
    submitted,
)

ORDERS = {"job": "orders"}


def nights(stack, count, order=ORDERS):
    for _ in range(count):
        execution = stack.run(order)
        stack.timeline.advance(HOUR)
    return execution


def sizes():
    return [stored.run.size.heap_mib for stored in runs_of("orders", 99)]


@pytest.mark.parametrize("strategy", ["ratio", "auto"])
def test_an_oversized_job_shrinks_after_its_cold_start(deploy, strategy):
    stack = deploy(policy={"strategy": strategy})
    nights(stack, 4)
    assert sizes()[:3] == [8192] * 3
    assert sizes()[3] < 8192
    assert (
        "--executor-memory"
        not in list(stack.emr.runs.values())[3]["jobDriver"]["sparkSubmitJobDriver"]["sparkSubmitParameters"]
    )
    assert all(stored.run.cost > 0 and stored.run.decision.reasons for stored in runs_of("orders", 9))


def test_shadow_mode_advises_and_changes_no_size(deploy):
    stack = deploy(policy={"mode": "shadow"})
    nights(stack, 4)
    assert heaps(stack) == ["8g"] * 4
    assert runs_of("orders", 1)[0].run.decision.size.heap_mib < 8192


@pytest.mark.parametrize("switch", ["off", "paused"])
def test_a_job_switched_off_or_paused_is_not_touched_at_all(deploy, switch):
    stack = deploy(policy={"mode": "off"} if switch == "off" else {})
    if switch == "paused":
        controls_record("everything").create(Controls(scope="everything", paused=True))
    nights(stack, 1)
    assert [submitted(run) for run in stack.emr.runs.values()] == [request()]


def test_a_rerunnable_job_is_rerun_larger_at_once(deploy):
    stack = deploy(heap_replay("broadcast"), request=request("512m"), policy={"rerunnable": True})
    assert stack.run(ORDERS).status == "SUCCEEDED"
    assert runs_of("orders", 9)[0].run.failure == "heap_oom"
    assert sizes()[0] == 512 < sizes()[-1] <= 1024


def test_another_job_fails_and_is_larger_at_its_next_run(deploy):
    stack = deploy(heap_replay("broadcast"), request=request("512m"))
    assert "heap_oom" in nights(stack, 1).error.message
    assert sizes() == [512]
    nights(stack, 1)
    assert sizes()[1] > 512


@pytest.mark.parametrize(
    ("policy", "runs"), [({"bounds": {"max": {"heap": "64g"}}}, 3), ({"mode": "shadow"}, 1)]
)
def test_reruns_stop_after_two_and_never_happen_in_shadow(deploy, policy, runs):
    stack = deploy(
        failure_replay("heap-oom-exit-137"), request=request("1g"), policy={"rerunnable": True, **policy}
    )
    assert stack.run(ORDERS).status == "FAILED"
    assert len(stack.emr.runs) == runs


@pytest.mark.parametrize("log", ["python-exception", "executor-sigterm"])
def test_bugs_and_lost_nodes_grow_nothing(deploy, log):
    stack = deploy(failure_replay(log), request=request("1g"), policy={"rerunnable": True})
    nights(stack, 2)
    assert sizes() == [1024, 1024]


@pytest.mark.parametrize(
    "told",
    [
        {"stderr": b'Exception in thread "main" java.lang.OutOfMemoryError: Java heap space\n'},
        {"stdout": b"#\n# java.lang.OutOfMemoryError: Java heap space\n"},
        {"details": "The container terminated with exit code 137"},
    ],
)
def test_a_driver_out_of_memory_grows_only_the_driver(deploy, told):
    stack = deploy(no_log(False, **told))
    nights(stack, 2)
    first, second = (stored.run for stored in runs_of("orders", 9))
    assert first.failure == "driver_oom"
    assert second.size.driver_heap_mib > first.size.driver_heap_mib
    assert (second.size.heap_mib, second.size.overhead_mib) == (first.size.heap_mib, first.size.overhead_mib)


def test_dates_in_arguments_are_no_change_of_code(deploy):
    dated = request()
    dated["jobDriver"]["sparkSubmitJobDriver"]["entryPointArguments"] = ["--day", "{{ date-1d }}"]
    stack = deploy(
        heap_replay("join"),
        request=dated,
        policy={"min_runs": 2, "rerunnable": True},
        timezone="America/New_York",
    )
    for _ in range(3):
        stack.run(ORDERS)
        stack.timeline.advance(DAY)
    days = [
        run["jobDriver"]["sparkSubmitJobDriver"]["entryPointArguments"][1] for run in stack.emr.runs.values()
    ]
    assert days == ["2027-02-27", "2027-02-28", "2027-03-01"]
    assert sizes()[2] < 8192


def test_a_backfill_uses_its_logical_date_for_the_input(deploy):
    stack = deploy(inputs=["s3://lake/orders/{{ date }}/"])
    upload("s3://lake/orders/2027-01-05/part-0", b"x" * 700)
    upload("s3://lake/orders/2027-01-06/part-0", b"x" * 9)
    nights(stack, 1, ORDERS | {"logical_date": "2027-01-05"})
    nights(stack, 1, ORDERS | {"input_bytes": 5})
    upload("s3://lake/orders/2027-03-01/.hoodie/hoodie.properties", b"x")
    nights(stack, 1)
    backfill, given, table = runs_of("orders", 9)
    assert (backfill.run.context.input.amount, backfill.run.context.backfill) == (700, True)
    assert (given.run.context.input.amount, given.run.context.backfill) == (5, False)
    assert table.run.context.input is None
    assert "Hudi" in " ".join(table.notes)


def test_only_one_unproven_size_is_in_flight(deploy):
    stack = deploy()
    nights(stack, 3)
    for execution in [stack.start(ORDERS) for _ in range(3)]:
        stack.finish(execution)
    assert sum(heap < 8192 for heap in sizes()) == 1


def test_an_execution_may_bring_its_own_sql_request(deploy):
    stack = deploy()
    sql = {"entryPoint": "s3://code/report.sql", "sparkSqlParameters": "--conf spark.executor.memory=8g"}
    assert stack.run(
        {"request": request(name="report-2027-03-01", jobDriver={"sparkSqlJobDriver": sql})}
    ).output
    (run,) = stack.emr.runs.values()
    assert properties_of(run)["spark.eventLog.enabled"] == "true"
    assert [(summary.job, summary.latest.log_read) for summary in fleet()] == [("report", True)]


def test_a_log_in_the_users_own_folder_is_found_among_others(deploy):
    stack = deploy(request=request(more="--conf spark.eventLog.dir=s3a://own-logs/spark/"))
    nights(stack, 2)
    assert [load_profile("orders", run_id).app_id for run_id in stack.emr.runs] == [
        f"spark-{run_id}" for run_id in stack.emr.runs
    ]


def test_a_profile_from_the_teams_own_listener_is_used(deploy):
    stack = deploy()
    nights(stack, 1)
    profile = load_profile("orders", next(iter(stack.emr.runs)))

    def own_listener(run):
        body = msgspec.json.encode(msgspec.structs.replace(profile, app_id=f"spark-{run['id']}", tasks=4321))
        upload(f"s3://own-profiles/spark/spark-{run['id']}.json", body)
        return no_log()(run)

    stack.emr.engine = own_listener
    nights(stack, 1)
    assert load_profile("orders", list(stack.emr.runs)[1]).tasks == 4321


@pytest.mark.parametrize("events", [[1], []], ids=["by its event", "by the reconciler"])
def test_a_run_that_others_start_is_recorded_with_the_setting_to_add(deploy, events):
    stack = deploy()
    stack.bus.delays = lambda event: events
    client("emr-containers").start_job_run(**request(name="theirs_2027-03-01"))
    stack.timeline.advance(HOUR)
    (stored,) = runs_of("theirs", 9)
    assert (stored.observed, stored.run.outcome, stored.run.decision.applied) == (True, "succeeded", False)
    assert "logging.eventLog.dir" in stored.notes[0]


def test_a_job_that_fails_with_no_log_at_first_contact_then_runs_as_written(deploy):
    stack = deploy(lambda run: no_log("configurationOverrides" not in run)(run))
    assert [nights(stack, 1).status for _ in range(3)] == ["FAILED", "SUCCEEDED", "SUCCEEDED"]


def test_so_does_a_job_that_loses_its_right_to_log(deploy):
    stack = deploy()
    nights(stack, 2)
    stack.emr.engine = lambda run: no_log("configurationOverrides" not in run)(run)
    assert [nights(stack, 1).status for _ in range(4)] == ["FAILED", "FAILED", "SUCCEEDED", "SUCCEEDED"]


def test_backing_out_of_a_size_is_announced_and_counted(deploy):
    def dies_below_8g(run):
        small = properties_of(run)["spark.executor.memory"] != "8g"
        return (failure_replay("heap-oom-exit-137") if small else heap_replay("join"))(run)

    stack = deploy(dies_below_8g, policy={"min_runs": 2, "rerunnable": True})
    assert nights(stack, 3).status == "SUCCEEDED"
    stack.timeline.advance(120)
    assert ["orders failed (sigkill) (verdict: sizing)" in alert for alert in stack.topic.alerts] == [True]
    lines = [json.loads(line) for line in stack.lambdas.output.getvalue().splitlines() if '"_aws"' in line]
    totals = {name: sum(line[name][0] for line in lines) for name in ("Runs", "FailedRuns", "SavedDollars")}
    assert (totals["Runs"], totals["FailedRuns"]) == (4, 1)
    assert totals["SavedDollars"] == pytest.approx(next(fleet()).totals.saving)
    assert totals["SavedDollars"] < 0


def test_a_sized_run_earns_no_saving_for_taking_longer(deploy):
    stack = deploy(policy={"min_runs": 2})
    nights(stack, 2)
    stack.emr.engine = heap_replay("join", duration_s=HOUR)
    nights(stack, 1)
    as_written, _, slow = (stored.run for stored in runs_of("orders", 9))
    assert slow.size.heap_mib < 8192
    assert 0 < slow.saving < 0.2 * as_written.cost < slow.cost
