"""The alert and `explain`, through the stack."""

import shlex
from contextlib import nullcontext

import pytest

from rightsizer.aws.store.controls import set_controls
from rightsizer.spark.job_request import properties_of
from rightsizer_tools.console.stack_source import StackSource
from tests.safety_net.rig import with_net
from tests.stack.rig import HOUR, fail_calls, failure_replay, heap_replay, no_log, request
from tests.team.rig import advised, document

OOM = failure_replay("heap-oom-exit-137")


@pytest.fixture
def shrunk(deploy):
    """Another scheduler's job, whose next run is shrunk."""
    stack = deploy()
    set_controls("job", "nightly", mode="apply")
    for _ in range(3):
        advised(stack)
    return stack


def test_a_shrunk_run_that_fails_is_told_once_with_the_command_that_undoes_its_sizing(shrunk, cli):
    good = list(shrunk.emr.runs)[-1]
    shrunk.emr.engine, shrunk.bus.delays = OOM, lambda event: [1, 1, 200]
    failed = advised(shrunk)
    (alert,) = shrunk.topic.alerts
    heap = properties_of(failed)["spark.executor.memory"]
    assert alert.startswith("Rightsizer: nightly failed (sigkill) (verdict: sizing)")
    assert f"heap {heap} in place of 8g (by Rightsizer)" in alert
    assert "What to do: Retry it." in alert and failed["id"] in alert.partition("Its logs: ")[2]
    assert alert.partition("\n")[2] == cli("explain", "nightly").stdout.strip()

    told = document(cli("explain", "nightly", "--json"))
    assert (told["verdict"], told["run"], told["last_good_run"]) == ("sizing", failed["id"], good)
    assert told["next_run"]["size"]["heap_mib"] == 8192
    assert document(cli("explain", "nightly", "--run", f"spark-{good}", "--json"))["verdict"] == "healthy"

    advised(shrunk, retry=True)  # It fails on its request, which is not Rightsizer's to tell.
    shrunk.timeline.advance(2 * HOUR)
    assert shrunk.topic.alerts == [alert]
    assert document(cli("explain", "nightly", "--run", failed["id"], "--json"))["verdict"] == "job"
    assert cli(*shlex.split(alert.rpartition(": ")[2])[1:]).exit_code == 0
    paused = cli("explain", "nightly").stdout
    assert "Sizing is paused" in paused
    assert "To undo" not in paused

    for words, said in [
        (["nighty"], "did you mean nightly"),
        (["nightly", "--run", "x" * 2000], failed["id"]),
    ]:
        result = cli("explain", *words)
        assert (result.exit_code, said in result.stderr) == (2, True)


def test_an_alert_waits_for_a_late_log_and_outlasts_an_outage(shrunk):
    shrunk.emr.engine = failure_replay("heap-oom-exit-137", log_delay_s=240)
    refused = fail_calls(shrunk, "InternalError", times=1, service="sns")
    advised(shrunk)
    shrunk.timeline.advance(HOUR / 2)
    assert refused
    assert ["(verdict: sizing)" in alert for alert in shrunk.topic.alerts] == [True]


def test_a_fault_that_strikes_every_plan_is_one_alert(deploy):
    stack = deploy(no_log())
    fail_calls(stack, "InternalServerError", caller="plan")
    for job in "abc":
        assert stack.run({"job": job, "request": request()}).status == "SUCCEEDED"
    assert ["runs as written" in alert for alert in stack.topic.alerts] == [True]


def test_a_job_needs_attention_if_it_was_rescued_retried_has_no_net_or_saves_nothing(shrunk):
    def concerns():
        with StackSource("", lambda: nullcontext(shrunk.config)) as source:
            return " ".join(source.job("nightly").concerns)

    assert concerns() == ""
    shrunk.emr.engine = with_net(heap_replay("join"), rescue=True)
    advised(shrunk)
    assert ("rescued it" in concerns(), shrunk.topic.alerts) == (True, [])
    shrunk.emr.engine = with_net(heap_replay("join"))
    advised(shrunk, retry=True)
    assert "succeeded only when it was tried again" in concerns()
    shrunk.emr.engine = heap_replay("join")
    advised(shrunk)
    assert "No safety net: it carried the plugin, which never reported" in concerns()
    for _ in range(4):
        advised(shrunk, "512m")
    assert "It saves nothing: " in concerns()
