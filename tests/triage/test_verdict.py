"""Verdicts on the runs of a made-up job, in closed loop with sizing."""

import copy

import pytest
from msgspec.structs import replace

from rightsizer.eventlog.profile import NetReport
from rightsizer.safety_net.records import Net
from rightsizer.sizing.assess import is_shrunk
from rightsizer.spark.causes import CAUSES
from rightsizer.triage.differences import from_request, from_run, last_good_before
from rightsizer.triage.verdict import verdict_on
from tests.sizing.pretend import Job, settled

READY = Net(state="ready")
SHRUNK = settled(net=True)


@pytest.fixture
def job():
    return copy.deepcopy(SHRUNK)


def verdict(job, run, net=READY):
    return verdict_on(run, job.history, net).name


def on_request(cause, net=READY):
    new = Job()
    return verdict(new, new.fail(cause), net)


@pytest.mark.parametrize(
    ("cause", "shrunk", "as_requested"),
    [
        ("heap_oom", "sizing", "job"),
        ("container_oom", "sizing", "job"),
        ("sigkill", "sizing", "job"),
        ("disk_full", "sizing", "job"),
        ("driver_oom", "job", "job"),
        ("offheap_oom", "job", "job"),
        ("application", "job", "job"),
        ("executor_lost", "cluster", "cluster"),
        ("driver_lost", "cluster", "cluster"),
        ("capacity", "cluster", "cluster"),
        ("gc_stall", "unclear", "unclear"),
        ("python_crash", "unclear", "unclear"),
        ("unknown", "unclear", "unclear"),
    ],
)
def test_the_size_is_blamed_only_for_a_lack_of_what_it_took_away(job, cause, shrunk, as_requested):
    assert (verdict(job, job.fail(cause)), on_request(cause)) == (shrunk, as_requested)


@pytest.mark.parametrize("cause", CAUSES)
def test_a_failure_on_the_request_is_never_blamed_on_sizing_nor_called_healthy(cause):
    assert on_request(cause) not in ("sizing", "healthy")


def test_a_good_run_is_healthy_though_it_lost_a_node(job):
    assert [verdict(job, job.run(trouble=trouble)) for trouble in ([], ["executor_lost"])] == ["healthy"] * 2


def test_a_retry_that_fails_on_the_request_clears_the_size(job):
    run = job.fail("heap_oom")
    assert not is_shrunk(job.fail("heap_oom", context={"retry": True}))
    assert verdict(job, run) == "job"


def test_a_kill_among_lost_nodes_is_unclear(job):
    run = job.run(outcome="failed", failure="sigkill", trouble=["sigkill", "executor_lost"])
    assert verdict(job, run) == "unclear"


def test_the_plugin_s_fault_is_ours():
    assert on_request("application", Net(fault="plugin")) == "sizing"


def test_it_says_what_differed(job):
    good = job.history[-1]
    job.code = "v2"
    run = job.run(3)
    assert last_good_before(run, job.history) == good
    assert {"new code", "3.0 times the input", "3.0 times the task time"} <= set(from_run(run, good))
    assert f"executors {run.size.executors} in place of 20 (by Rightsizer)" in from_request(run)
    assert (from_run(good, good), from_request(job.history[0])) == ([], [])


def test_a_rescue_and_lateness_are_the_size_s(job):
    rescued = job.run(10)
    assert (rescued.rescued, verdict(job, rescued)) == (True, "sizing")
    late = replace(SHRUNK.history[-1], late=True, slowdown=0.8, assessment=None)
    name, reasons, _ = verdict_on(late, [], READY)
    assert (name, "80% slower" in reasons[1]) == ("sizing", True)


@pytest.mark.parametrize(("given_up", "name"), [(False, "unclear"), (True, "sizing")])
def test_a_run_that_fails_after_its_rescue_is_the_size_s_only_if_the_rescue_was_given_up(job, given_up, name):
    reports = [
        NetReport(time_s=30, what="rescued"),
        NetReport(time_s=630, what="off", detail="cause=no_room"),
    ]
    assert verdict(job, job.fail("heap_oom", reports=reports[: 1 + given_up])) == name


@pytest.mark.parametrize("cause", ["unknown", "application"])
def test_a_new_size_is_blamed_once_the_request_succeeds_whatever_failed_before(cause):
    job = Job()
    job.fail(cause), job.runs(3)
    run = job.fail(cause)
    assert (is_shrunk(run), verdict(job, run), run.saving) == (True, "unclear", -run.cost)
    job.run()
    assert verdict(job, run) == "sizing"
