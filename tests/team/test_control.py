import json
from pathlib import Path

import pytest

from rightsizer.aws.store.controls import all_controls
from rightsizer.aws.store.jobs import history_of, summary_record
from rightsizer.aws.store.probes import take_probe
from rightsizer.client import Client
from rightsizer.spark.job_request import properties_of
from rightsizer_tools.local.moto_shortcuts import FastStack
from tests.flow import rig as flows
from tests.stack.rig import MIDNIGHT, config, fail_calls, heap_replay, heaps, no_log, request, submitted
from tests.team.rig import advised, document, observed

ORDERS = {"job": "orders"}


def heap(run):
    return properties_of(run)["spark.executor.memory"]


def grown_orders(deploy, **orders):
    stack = deploy(heap_replay("broadcast"), request=request("512m"), policy={"rerunnable": True}, **orders)
    assert stack.run(ORDERS).status == "SUCCEEDED"
    return stack


def shrunk_flow(enter):
    settings = flows.config(stream={"safe": 8}, table={"safe": 400})
    stack = enter(FastStack(settings, no_log(), flows.assembly(), MIDNIGHT))
    flows.publish_writes(stack, 2, lambda minute: 25)
    flows.click_stream(stack, lambda minute: 500)
    flows.minutes(stack, 3)
    return stack


def test_each_override_holds_from_the_next_decision_and_shows_in_jobs(deploy, cli):
    stack = deploy()
    observed(stack)
    assert "is in shadow mode, so it runs as written" in cli("pin", "nightly", "--heap", "6g").stdout
    assert heap(advised(stack)) == "8g"
    cli("mode", "nightly", "apply")
    assert heap(advised(stack)) == "6g"
    cli("pin", "nightly", "--overhead", "2 GiB")
    assert document(cli("jobs", "nightly", "--json"))[0]["advice"]["size"]["overhead_mib"] == 2048
    cli("pause", "nightly")
    assert submitted(advised(stack)) == request(name="nightly")

    job = next(each for each in document(cli("jobs", "--json")) if each["job"] == "nightly")
    assert (job["mode"], job["configured_mode"]) == ("apply", "shadow")
    assert job["overrides"] == {"paused": True, "mode": "apply", "pins": {"heap": "6g", "overhead": "2 GiB"}}
    assert "paused, mode apply, heap pinned at 6g" in cli("jobs").stdout

    cli("resume", "nightly")
    assert heap(advised(stack)) == "6g"
    cli("pin", "nightly", "--clear")
    cli("mode", "nightly", "configured")
    assert heap(advised(stack)) == "8g"
    assert "Override" not in cli("jobs").stdout


def test_pausing_everything_and_pausing_by_name_are_undone_apart(deploy, cli):
    stack = deploy()
    cli("pause", "measured")
    cli("pause", "--all")
    assert document(cli("resume", "orders", "--json"))["paused"]
    assert not Client().advise(request(name="never-seen")).changed
    assert all(job["overrides"]["paused"] for job in document(cli("jobs", "--json")))
    assert document(cli("resume", "--all", "--json"))["still_paused"] == ["measured"]
    stack.run(ORDERS)
    assert [submitted(run) for run in stack.emr.runs.values()] != [request()]


def test_bad_usage_changes_nothing(deploy, cli):
    deploy(policy={"largest_pod": {"memory": "16g"}})
    for words, message in (
        ("pause order", "did you mean orders?"),
        ("pause", "--all"),
        ("pause orders --all", "--all"),
        ("pause --flow orders", "no flow orders"),
        ("mode orders on", "apply"),
        ("pin orders", "--clear"),
        ("pin orders --heap 8", "with its unit"),
        ("pin orders --heap 100m", "512"),
        ("pin orders --heap 80g", "largest_pod"),
        ("forget order", "did you mean orders?"),
        ("eject --output .", "new file"),
    ):
        result = cli(*words.split())
        assert (result.exit_code, message in result.stderr) == (2, True), words
    assert list(all_controls()) == []


def test_stopping_lists_the_jobs_that_rely_on_having_been_grown(deploy, cli):
    stack = grown_orders(deploy)
    observed(stack, memory="512m")  # advised to grow, but never grown
    (grown,) = document(cli("pause", "--all", "--json"))["grown"]
    assert (grown["job"], grown["conf"]["spark.executor.memory"]) == ("orders", heaps(stack)[1])
    assert f"--conf spark.executor.memory={heaps(stack)[1]}" in cli("mode", "orders", "off").stdout


def test_a_pause_holds_even_if_the_listing_after_it_fails(deploy, cli):
    stack = deploy()
    fail_calls(stack, "InternalServerError", operation="Query", caller=None)
    result = cli("pause", "--all")
    assert (result.exit_code, result.stdout) == (1, "Paused everything.\n")
    assert not Client().advise(request()).changed


def test_a_paused_flow_returns_to_its_safe_sizes(enter, cli):
    stack = shrunk_flow(enter)
    layers = {each["layer"]: each for each in document(cli("pause", "clicks", "--json"))["layers"]}
    assert (layers["stream"]["safe"], layers["table"]["safe"]) == (8, 400)
    assert layers["table"]["units"] < 400
    flows.minutes(stack, 8)
    assert (flows.latest("stream").after, flows.latest("table").after) == (8, 400)


def test_a_forgotten_job_starts_cold_until_it_is_loaded_again(deploy, cli):
    stack = deploy()
    for _ in range(4):
        stack.run(ORDERS)
    totals = summary_record("orders").read().totals
    assert take_probe("orders", "a run that was lost", stack.timeline.now())
    assert document(cli("forget", "orders", "--json"))["forgotten_runs"] == 4
    stack.timeline.advance(1800)  # in which the reconciler looks at each run once more

    summary = summary_record("orders").read()
    assert (history_of("orders"), summary.advice, summary.totals.runs) == ([], None, 0)
    assert len(document(cli("history", "orders", "--json"))) == 4
    assert heap(Client().advise(request()).request) == "8g"

    assert document(cli("backfill", "--json"))[0]["loaded"] == 4
    assert summary_record("orders").read().totals.cost == pytest.approx(totals.cost)
    advice = Client().advise(request())
    assert heap(advice.request) != "8g"
    assert "Another run" not in " ".join(advice.reasons)


def test_eject_waits_for_runs_and_flows(enter, cli):
    stack = shrunk_flow(enter)
    stack.emr.engine = no_log(duration_s=400)
    execution = stack.start(ORDERS)
    stack.emr.engine = no_log(duration_s=600)
    advised(stack)
    hurried = document(cli("eject", "--wait", 0, "--json"), status=1)["under_way"]
    assert (hurried["executions"], len(hurried["runs"])) == ([execution.arn], 1)
    assert document(cli("eject", "--json"))["to_do"] == []
    assert {run["state"] for run in stack.emr.runs.values()} == {"COMPLETED"}
    assert (execution.status, flows.latest("table").after) == ("SUCCEEDED", 400)
    assert len(list(Path().glob("rightsizer-sizes-*.json"))) == 2


def test_eject_refuses_a_flow_that_was_switched_off_while_small(enter, cli):
    stack = shrunk_flow(enter)
    flows.minutes(stack, 6)
    assert "stays too small" in cli("mode", "clicks", "off").stdout
    result = cli("eject")
    assert (result.exit_code, "rightsizer mode --flow clicks apply" in result.stderr) == (1, True)


def test_eject_fails_until_grown_sizes_and_schedules_have_a_new_home(deploy, cli):
    stack = grown_orders(deploy)
    grown, scheduled = document(cli("eject", "-o", "sizes.json", "--json"), status=1)["to_do"]
    assert ("grown: orders" in grown, "starts these jobs: orders" in scheduled) == (True, True)
    export = json.loads(Path("sizes.json").read_text())
    assert export["schedules"]["orders"]["schedule"] == "cron(0 0 * * ? *)"
    conf = " ".join(f"--conf {key}={value}" for key, value in export["jobs"][0]["conf"].items())

    driver = {"entryPoint": "s3://code/orders.py", "sparkSubmitParameters": conf}
    stack.reconfigure(config(request=request(jobDriver={"sparkSubmitJobDriver": driver}), schedule=None))
    assert "safe to remove with" in cli("eject").stdout
    assert stack.run(ORDERS).status == "SUCCEEDED"
