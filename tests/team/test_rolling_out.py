"""Steering jobs by pattern and by team."""

import json
import zlib
from contextlib import nullcontext

import pytest

from rightsizer.aws import deployment
from rightsizer.aws.store.controls import all_controls
from rightsizer.aws.store.table import Item
from rightsizer.client import Client
from rightsizer.config.loading import parse_config
from rightsizer.spark.job_request import properties_of
from rightsizer_tools.console.stack_source import StackSource
from tests.stack.rig import CLUSTER, ROLE, config, heap_replay, no_log, request
from tests.team.rig import advised, document, observed

PINNED = {"pins": {"heap": "6g"}}
"""Shows at once whether a job is sized."""


def configure(stack, jobs, **keys):
    listed = {"virtual_clusters": [CLUSTER], "execution_roles": [ROLE], "log_prefixes": config().log_prefixes}
    stack.reconfigure(parse_config(listed | {"jobs": jobs} | keys))


def is_sized(name):
    return properties_of(Client().advise(request(name=name)).request)["spark.executor.memory"] == "6g"


def as_first_released(job):
    """Takes out what release 0.1.0 would not have written."""
    for item in Item.query(f"job#{job}"):
        if item.sk.startswith("month#"):
            item.delete()
        elif item.sk == "summary":
            body = json.loads(zlib.decompress(item.body))
            old = {key: body[key] for key in ("job", "totals", "latest", "advice")}
            item.body = zlib.compress(json.dumps(old).encode())
            item.save()


@pytest.fixture
def teams(deploy):
    stack = deploy(no_log())
    jobs = {"risk.*": {"team": "risk"}, "risk.var": {}, "risk.audit": {"policy": {"mode": "off"}}}
    configure(stack, jobs, defaults=PINNED)
    observed(stack, "risk.pnl", tags={"team": "ads"})
    observed(stack, "ads.clicks", tags={"Team": " ads"})
    observed(stack, "ads.bids", tags={"team": "other", "rightsizer:team": "Ads"})
    observed(stack, "ads.clicks")
    return stack


def test_a_team_comes_from_the_configuration_or_else_from_a_tag(teams, cli):
    def listed(*words):
        return {job["job"]: job["team"] for job in document(cli("jobs", *words, "--json"))}

    assert listed("--team", "ADS") == {"ads.bids": "ads", "ads.clicks": "ads"}
    assert listed("risk.*") == dict.fromkeys(["risk.audit", "risk.pnl", "risk.var"], "risk")
    assert list(listed("*s", "--team", "ads")) == ["ads.bids", "ads.clicks"]
    assert "risk." not in cli("jobs", "--team", "ads").stdout
    ads, risk = cli("jobs").stdout.split("Team risk")
    assert ("ads.bids" in ads, "risk.pnl" in ads, "risk.pnl" in risk) == (True, False, True)


def test_a_team_is_switched_on_paused_and_resumed(teams, cli):
    def sized():
        return [name for name in ("ads.bids", "risk.audit", "risk.pnl", "risk.var") if is_sized(name)]

    assert sized() == []
    assert "only a name switches them on: risk.audit" in cli("mode", "--team", "risk", "apply").stdout
    assert sized() == ["risk.pnl", "risk.var"]
    assert document(cli("mode", "ads.*", "apply", "--json"))["jobs"] == ["ads.bids", "ads.clicks"]
    assert "Paused 3 jobs: risk.audit, risk.pnl, risk.var." in cli("pause", "risk.*").stdout
    assert sized() == ["ads.bids"]
    cli("resume", "*.var", "--team", "risk")
    cli("pause", "--team", "ads")
    assert sized() == ["risk.var"]
    cli("resume", "*")
    modes = document(cli("mode", "--team", "risk", "configured", "--json"))["modes"]
    assert (modes["risk.audit"], modes["risk.var"], sized()) == ("off", "shadow", ["ads.bids"])
    cli("mode", "risk.audit", "apply")
    assert is_sized("risk.audit")


def test_a_job_that_is_off_by_name_stays_off_when_its_team_is_switched_on(deploy, cli):
    stack = deploy(no_log())
    on = {"risk.a": {"team": "risk"}, "risk.var": {"team": "risk"}}
    off = on | {"risk.var": {"team": "risk", "policy": {"mode": "off"}}}

    def state():
        modes = [job["mode"] for job in document(cli("jobs", "--team", "risk", "--json"))]
        return modes, [is_sized(name) for name in on]

    only_the_other = (["apply", "off"], [True, False])
    configure(stack, on, defaults=PINNED)
    cli("mode", "--team", "risk", "apply")
    configure(stack, off, defaults=PINNED)
    assert state() == only_the_other

    configure(stack, on, defaults=PINNED)
    cli("mode", "risk.var", "off")
    for mode in ("off", "configured", "apply"):
        assert document(cli("mode", "risk.*", mode, "--json"))["left_off"] == ["risk.var"]
    assert state() == only_the_other

    cli("mode", "risk.var", "configured")
    cli("mode", "--team", "risk", "off")
    cli("mode", "--team", "risk", "apply")
    assert state() == (["apply", "apply"], [True, True])

    cli("mode", "--team", "risk", "configured")
    configure(stack, off, defaults=PINNED | {"mode": "off"})
    cli("mode", "--team", "risk", "apply")
    assert state() == only_the_other


def test_a_mistyped_pattern_team_or_month_changes_nothing(teams, cli):
    for words, message in (
        ("pause rsik.*", "No job matches rsik.*; did you mean risk.*?"),
        ("mode Risk.* apply", "did you mean risk.*?"),
        ("mode risk.[ apply", "No job matches risk.["),
        ("resume risk", "no job or flow risk"),
        ("jobs rsik.*", "did you mean risk.*?"),
        ("jobs --ready --team rsik", "There is no team rsik; did you mean risk?"),
        ("mode --team rsik apply", "did you mean risk?"),
        ("pause --team=", "There is no team"),
        ("pause ads.* --team risk", "No job of the team risk matches ads.*"),
        ("pause --team risk --all", "or else --all"),
        ("pause --flow *", "never flows"),
        ("mode risk.pnl risk.var apply", "a pattern in quotes"),
        ("mode apply", "Give one NAME"),
        ("statement --month 2027-13", "YYYY-MM"),
        ("statement --month March", "YYYY-MM"),
        ("statement --month 27-03", "YYYY-MM"),
        ("statement --month=", "YYYY-MM"),
        ("statement --month 2072-03", "has not begun"),
    ):
        result = cli(*words.split())
        assert (result.exit_code, result.stdout, message in result.stderr) == (2, "", True), result.stderr
    assert list(all_controls()) == []


def test_a_listed_job_that_was_being_sized_stays_so_through_the_upgrade(deploy, cli):
    stack = deploy(no_log())
    configure(stack, {"old": {}, "new": {}}, defaults=PINNED | {"mode": "apply"})
    advised(stack, name="old")
    advised(stack, name="new")
    observed(stack, "watched")
    as_first_released("old")
    as_first_released("watched")

    unsaid = {"old": {}, "new": {}, "watched": {}}
    configure(stack, unsaid, defaults=PINNED)
    for _ in range(2):
        assert [job["job"] for job in document(cli("jobs", "--json")) if job["mode"] == "apply"] == ["old"]
        assert list(filter(is_sized, unsaid)) == ["old"]
        cli("pause", "old")
        for name in unsaid:
            advised(stack, name=name)
        cli("forget", "old")
        cli("resume", "old")

    configure(stack, unsaid, defaults=PINNED | {"mode": "shadow"})
    advised(stack, name="old")
    configure(stack, unsaid, defaults=PINNED)
    assert not is_sized("old")


def test_ready_jobs_are_those_safe_to_switch_on_with_the_best_saving_first(deploy, cli):
    stack = deploy()
    jobs = {"*": {"policy": {"rerunnable": True}}, "on": {"policy": {"mode": "apply"}}}
    configure(stack, jobs | {"fixed": {"policy": {"bounds": {"min": {"heap": "8g", "cores": 2}}}}})
    for name in ("a-small", "failing", "on", "paused"):
        observed(stack, name, nights=3)
    observed(stack, "b-large", nights=3, memory="16g")
    observed(stack, "young", nights=2)
    stack.emr.engine = heap_replay("join", succeeded=False)
    observed(stack, "failing")
    cli("pause", "paused")

    ready = document(cli("jobs", "--ready", "--json"))
    assert [job["job"] for job in ready] == ["b-large", "a-small"]
    assert all(0 < job["monthly_saving"] < 30 * job["cost"] for job in ready)
    text = " ".join(cli("jobs", "--ready").stdout.split())
    for words in ("young: fewer than min_runs", "failing: the last run failed", "fixed: no run"):
        assert words in text


def fleet_row():
    with StackSource("", lambda: nullcontext(deployment.current().config)) as source:
        return next(job for job in source.jobs() if job.name == "nightly")


def test_the_fleet_shows_the_size_that_a_job_gets_while_its_net_is_on_trial(deploy, cli):
    stack = deploy()
    for _ in range(4):
        advised(stack)
    assert fleet_row().advice.size.heap_mib < 8192
    cli("mode", "nightly", "apply")
    assert fleet_row().next_size.heap_mib == 8192
    assert "nothing could rescue" in cli("explain", "nightly").stdout
    assert properties_of(advised(stack))["spark.executor.memory"] == "8g"


def test_a_job_that_never_asks_for_its_size_is_told_so(deploy, cli):
    stack = deploy()
    observed(stack)
    cli("mode", "nightly", "apply")
    assert ["did not ask for a size" in concern for concern in fleet_row().concerns] == [True]


def test_no_bill_is_guessed_for_a_month_with_no_run(deploy, cli):
    deploy()
    assert document(cli("statement", "--month", "2020-01", "--json"))["stack_cost"] == 0
