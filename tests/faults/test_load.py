from datetime import timedelta
from itertools import count

from msgspec.structs import replace

from benchmarks.load.burst import burst
from benchmarks.load.one_run import Cost, history_events
from rightsizer.aws import deployment
from rightsizer.aws.clients import client
from rightsizer.aws.store.claims import KEPT
from rightsizer.aws.store.jobs import history_of, runs_of, save_run
from tests.stack.rig import MIDNIGHT, config, local_stack


def test_jobs_due_together_start_as_fast_as_the_quota_allows_and_unthrottled():
    result = burst(100)
    assert (result.started, result.throttled) == (100, 0)
    assert result.last_start_s <= 1.2 * result.quota_allows_s


def test_a_day_of_running_or_waiting_leaves_most_of_the_history_free():
    assert max(history_events(24).values()) < 5000


def test_a_decision_reads_no_more_for_a_longer_history_or_a_larger_fleet(deploy):
    stack, numbers = deploy(), count(1)
    stack.run({"job": "orders"})
    (first,) = runs_of("orders", 1)

    def cost_after_runs_of(jobs):
        for job, number in zip(jobs, numbers, strict=False):
            run = replace(first.run, id=f"{number:019}", started_at=MIDNIGHT - timedelta(minutes=number))
            save_run(replace(first, job=job, run=run), 30)
        stack.calls.interceptors.append(cost := Cost())
        assert stack.run({"job": "orders"}).status == "SUCCEEDED"
        stack.calls.interceptors.remove(cost)
        assert not {"Scan", "Query"} & {operation for *_, operation in cost.calls}
        return cost.calls["plan", "dynamodb", "GetItem"], len(history_of("orders"))

    few_reads, few_runs = cost_after_runs_of(["orders"] * 5)
    reads, runs = cost_after_runs_of(["orders"] * 150 + [f"job-{number}" for number in range(30)])
    assert 0 < reads <= few_reads
    assert few_runs == 7 < runs <= 120


def test_what_a_run_leaves_in_the_table_expires():
    with local_stack() as stack:
        stack.reconfigure(config().model_copy(update={"keep_runs_days": 30}))
        stack.run({"job": "orders"})
        items = client("dynamodb").scan(TableName=deployment.current().table)["Items"]
    kept = {
        item["sk"]["S"].partition("#")[0]: timedelta(seconds=int(item["expires"]["N"]) - MIDNIGHT.timestamp())
        for item in items
        if "expires" in item
    }
    assert kept == {"run": timedelta(days=30), "claim": KEPT, "attempt": KEPT}
