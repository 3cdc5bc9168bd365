"""300 jobs of six teams go from shadow mode to `apply`, over a month's end, through every verdict.

Every run goes through the real functions, on replayed logs. To keep it short, `min_runs` is 1, and a job's
runs are minutes or hours apart.
"""

from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from benchmarks.faults.world import recorded
from rightsizer import clock
from rightsizer.aws.clients import client
from rightsizer.aws.store.jobs import history_of, run_record
from rightsizer.client import Client
from rightsizer.config.loading import parse_config
from rightsizer.execution.explain import explain
from rightsizer.spark.job_request import properties_of
from rightsizer_tools.local.emr import Result
from rightsizer_tools.local.moto_shortcuts import FastStack
from tests.stack.rig import CLUSTER, HOUR, ROLE, assembly, request
from tests.team.rig import document

TEAMS = ("ads", "billing", "growth", "ops", "risk", "search")
JOBS = {team: [f"{team}.{a}{b}" for a in "abcde" for b in "klmnopqrst"] for team in TEAMS}
FLEET = [job for jobs in JOBS.values() for job in jobs]
APRIL = datetime(2027, 4, 1, tzinfo=UTC)
CONFIG = {
    "virtual_clusters": [CLUSTER],
    "execution_roles": [ROLE],
    "log_prefixes": ["s3://own-logs/spark/"],
    "defaults": {"min_runs": 1, "control_runs": False},
    "jobs": {f"{team}.*": {"team": team} for team in TEAMS},
}
ENDINGS = {
    "healthy": lambda run: recorded("success", run),
    "sizing": lambda run: recorded("out of memory", run),
    "job": lambda run: recorded("bug", run),
    "cluster": lambda run: Result(False, 30, details="The driver's pod was Evicted."),
    "unclear": lambda run: Result(False, 30),
}
FAILURES = ("sizing", "job", "cluster", "unclear")


def night(stack, jobs, endings=None, *, ask=True):
    """Starts a job a second, as EMR's quota allows, and waits until all are recorded. Gives runs by job."""
    stack.emr.engine = lambda run: ENDINGS[(endings or {}).get(run["name"], "healthy")](run)
    start, started = Client(connect=lambda service, **_: client(service)).start_job_run, {}
    for job in jobs:
        given = request(name=job, more="--conf spark.eventLog.dir=s3://own-logs/spark")
        started[job] = (start(given) if ask else client("emr-containers").start_job_run(**given))["id"]
        stack.timeline.advance(1)
    stack.timeline.advance(150)
    return {job: stack.emr.runs[run_id] for job, run_id in started.items()}


def shrunk(runs):
    return [job for job, run in runs.items() if properties_of(run)["spark.executor.memory"] != "8g"]


def verdicts(runs):
    return {
        job: explain(run_record(job, run["id"]).require(), clock.now()).verdict for job, run in runs.items()
    }


def test_a_fleet_is_switched_on_a_team_at_a_time(enter, cli):
    stack = enter(FastStack(parse_config(CONFIG), None, assembly(), APRIL - timedelta(hours=4)))
    alerts = stack.topic.alerts
    night(stack, FLEET, ask=False)

    for team, following in zip(TEAMS, [*TEAMS[1:], None], strict=True):
        jobs, told = JOBS[team], len(alerts)
        ready = document(cli("jobs", "--ready", "--team", team, "--json"))
        assert sorted(each["job"] for each in ready) == jobs
        assert cli("mode", "--team", team, "apply").exit_code == 0
        # One run proves the platform. Then each job's first run proves its own net, on its request.
        assert shrunk(night(stack, jobs[:1]) | night(stack, jobs[1:])) == []
        endings = dict(zip(jobs, FAILURES, strict=False))
        runs = night(stack, jobs + JOBS.get(following, [])[:1], endings)
        assert shrunk(runs) == jobs, "a team that is not switched on runs as written"
        # The job's own error comes on a size that has never run, so it can't yet be told from the size's.
        endings[jobs[1]] = "unclear"
        assert verdicts(runs) == dict.fromkeys(runs, "healthy") | endings

        stack.timeline.advance(1.1 * HOUR)
        assert len(alerts) == told + len(endings)
        for job, verdict in endings.items():
            (alert,) = (each for each in alerts if each.startswith(f"Rightsizer: {job} failed"))
            assert f"(verdict: {verdict})" in alert
            assert alert.endswith(f"rightsizer pause {job}") == (verdict in ("sizing", "unclear"))
            assert "What to do: " in alert and "Its logs: " in alert

    told = len(alerts)
    runs = night(stack, FLEET, dict.fromkeys(FLEET, "cluster"))
    stack.timeline.advance(HOUR / 6)
    (incident,) = alerts[told:]
    assert shrunk(runs) == [job for jobs in JOBS.values() for job in jobs[len(FAILURES) :]]
    assert f"{len(shrunk(runs))} resized jobs ended badly (verdict: cluster)" in incident
    assert "rightsizer pause --all" in incident
    assert document(cli("explain", FLEET[-1], "--json"))["verdict"] == "cluster"

    recorded_runs = [(job.partition(".")[0], run) for job in FLEET for run in history_of(job)]
    on_emr = Counter(f"{run['createdAt']:%Y-%m}" for run in stack.emr.runs.values())
    for month in ("2027-03", "2027-04"):
        stated = document(cli("statement", "--month", month, "--json"))
        own = [(team, run) for team, run in recorded_runs if f"{run.started_at:%Y-%m}" == month]
        assert stated["runs"] == len(own) == on_emr[month] > 300
        for figure in ("cost", "saving"):
            by_team = {team: sum(getattr(run, figure) or 0 for t, run in own if t == team) for team in TEAMS}
            assert {line["team"]: line[figure] for line in stated["teams"]} == pytest.approx(by_team)
            assert stated[figure] == pytest.approx(sum(by_team.values()))
            assert stated[figure] != 0
