import csv
import io
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from benchmarks.load.fleet_size import Reads
from rightsizer.aws.store.jobs import runs_of, save_run
from rightsizer_tools.local.moto_shortcuts import FastStack
from tests.stack.rig import DAY, MIDNIGHT, assembly, config, heap_replay, no_log, request
from tests.stack.test_stored_formats import samples, store
from tests.team.rig import advised, document, observed
from tests.team.test_rolling_out import PINNED, as_first_released, configure

APRIL = datetime(2027, 4, 1, tzinfo=UTC)
DYNAMIC = "--conf spark.dynamicAllocation.enabled=true"


def stated(cli, month):
    return document(cli("statement", "--month", month, "--json"))


def assert_sum_of_runs(cli, month, jobs):
    found = stated(cli, month)
    runs = {
        job: [
            each.run for each in runs_of(job, 100) if f"{each.run.started_at.astimezone(UTC):%Y-%m}" == month
        ]
        for job in jobs
    }
    assert {line["job"]: line["runs"] for line in found["jobs"]} == {j: len(r) for j, r in runs.items() if r}
    for figure in ("cost", "saving", "shadow_saving"):
        own = {job: sum(getattr(run, figure) or 0 for run in runs[job]) for job in jobs}
        assert [line[figure] for line in found["jobs"]] == pytest.approx(
            [own[x["job"]] for x in found["jobs"]]
        )
        for total in (found[figure], sum(line[figure] for line in found["teams"])):
            assert total == pytest.approx(sum(own.values()))
    return found


def resave(stored, **fields):
    save_run(replace(stored, run=replace(stored.run, **fields)), 400)


def test_it_is_the_sum_of_its_runs_on_both_sides_of_a_month_s_end(enter, cli):
    stack = enter(FastStack(config(), heap_replay("join"), assembly(), APRIL - timedelta(hours=2)))
    jobs = {
        "risk.*": {"team": "risk", "policy": PINNED | {"mode": "apply"}},
        "orders": {"request": request()},
    }
    configure(stack, jobs)
    observed(stack, "ads", tags={"team": "ads"})
    stack.run({"job": "orders"})
    (first,) = runs_of("ads", 1)
    stack.timeline.advance((APRIL - stack.timeline.now()).total_seconds() - 5)
    advised(stack, name="risk.var")  # It ends in April.
    advised(stack, name="risk.var")
    stack.emr.engine = heap_replay("join", succeeded=False)
    advised(stack, name="risk.pnl")
    stack.emr.engine = no_log()
    observed(stack, "ads", more=DYNAMIC)
    names = ("ads", "orders", "risk.var", "risk.pnl")

    march, april = (assert_sum_of_runs(cli, month, names) for month in ("2027-03", "2027-04"))
    assert (march["runs"], march["complete"], march["saving"] > 0) == (3, True, True)
    assert {line["team"]: line["runs"] for line in march["teams"]} == {"ads": 1, "risk": 1, None: 1}
    assert (april["runs"], april["failures"], april["unknown_cost_runs"]) == (3, 1, 1)
    assert 5.6 < march["stack_cost"] < 5.7 and 0 < april["stack_cost"] < 0.1
    assert "leaves out 1 run" in cli("statement").stdout

    cli("forget", "risk.var")
    assert stated(cli, "2027/3") == march
    cli("backfill", "--days", 1)
    resave(first, cost=2.0, started_at=APRIL)
    assert [assert_sum_of_runs(cli, month, names)["runs"] for month in ("2027-03", "2027-04")] == [2, 4]


def test_runs_from_before_an_upgrade_or_during_a_rollback_count_once(deploy, cli):
    stack = deploy()
    observed(stack, nights=2)
    first = runs_of("nightly", 2)[0]
    resave(first, id="february", started_at=MIDNIGHT - timedelta(seconds=1))
    as_first_released("nightly")
    assert assert_sum_of_runs(cli, "2027-03", ["nightly"])["runs"] == 2
    observed(stack)
    resave(first, cost=3.0)
    resave(first, id="april", started_at=APRIL)
    months = ("2027-02", "2027-03", "2027-04")
    assert [assert_sum_of_runs(cli, month, ["nightly"])["runs"] for month in months] == [1, 3, 1]


def test_what_the_first_release_stored_is_stated(deploy, cli):
    deploy()
    items = samples("table.jsonl")
    for item in items:
        store(item)
    costs = [item["body"]["run"]["cost"] for item in items if item["sk"].startswith("run#")]
    found = stated(cli, "2027-03")
    assert (found["runs"], found["cost"]) == (len(costs), pytest.approx(sum(costs)))
    assert found["cost"] > 0


def test_it_reads_no_more_for_a_longer_history(deploy, cli):
    stack = deploy()
    observed(stack)
    (first,) = runs_of("nightly", 1)

    def read():
        stack.calls.interceptors.append(reads := Reads())
        runs = stated(cli, "2027-03")["runs"]
        stack.calls.interceptors.remove(reads)
        return runs, reads.calls, reads.items

    assert read() == (1, 4, 2)
    for days in range(-40, 20, 2):
        resave(first, id=str(days), started_at=MIDNIGHT + timedelta(seconds=days * DAY))
    assert read() == (11, 4, 3)


def test_a_tag_stays_text_in_a_spreadsheet(deploy, cli):
    stack = deploy()
    observed(stack, "-2", tags={"team": "=1+1"})
    rows = list(csv.DictReader(io.StringIO(cli("statement", "--csv").stdout_bytes.decode("utf-8-sig"))))
    assert [(row["level"], row["team"], row["job"]) for row in rows] == [
        ("job", "'=1+1", "'-2"),
        ("team", "'=1+1", ""),
        ("total", "", ""),
        ("stack", "", ""),
    ]
    found = stated(cli, "2027-03")
    costs = [found["cost"]] * 3 + [found["stack_cost"]]
    assert [float(row["cost"]) for row in rows] == pytest.approx(costs, abs=1e-8)
