import pytest

from rightsizer.aws.store.jobs import runs_of, summary_record
from rightsizer.execution.next_run import next_run
from rightsizer.savings.schedule import is_control_run, with_control_turn
from rightsizer.sizing.policy import Policy
from rightsizer.spark.job_request import properties_of
from rightsizer.spark.size import size_of
from rightsizer.spot.conditions import Conditions
from rightsizer.spot.decide import place
from tests.sizing.pretend import Job
from tests.team.rig import document

TURN = {"control_turn": True}


def sized_job(**fields):
    job = Job(**fields)
    job.runs(12)
    return job


def test_one_run_in_each_25_gets_the_request_and_the_job_then_goes_on_as_before():
    job, runs = Job(), []
    for _ in range(4 + 75):
        context = with_control_turn(job.context(), "stack", "orders", job.history)
        runs.append(job.run(context={"sized_runs": context.sized_runs, "control_turn": context.control_turn}))
    counted = runs[4:]
    assert [sum(run.control for run in counted[first : first + 25]) for first in (0, 25, 50)] == [1, 1, 1]
    for index in (index for index, run in enumerate(runs[10:-1], 10) if run.control):
        before, control, after = runs[index - 1 : index + 2]
        assert (control.size, control.sized, control.saving) == (size_of(job.request), False, 0)
        assert before.size == after.size != control.size


@pytest.mark.parametrize("context", [{"retry": True}, {"backfill": True}])
def test_a_retry_or_a_backfill_takes_no_turn(context):
    job = sized_job()
    name = next(name for name in map(str, range(999)) if is_control_run(b"stack", name, 0))
    assert with_control_turn(job.context(), "stack", name, job.history).control_turn
    assert not with_control_turn(job.context(**context), "stack", name, job.history).control_turn


@pytest.mark.parametrize(
    ("policy", "context", "control"),
    [
        ({}, {}, True),
        ({"bounds": {"min": {"executors": 6}}}, {}, True),
        ({"control_runs": False}, {}, False),
        ({"mode": "shadow"}, {}, False),
        ({"pins": {"heap": "12g"}}, {}, False),
        ({"bounds": {"max": {"executors": 10}}}, {}, False),
        ({"bounds": {"min": {"heap": "20g"}}}, {}, False),
        ({"largest_pod": {"memory": "12g"}}, {}, False),
        ({}, {"executor_budget": 10}, False),
    ],
)
def test_no_control_run_goes_past_a_pin_a_bound_or_a_budget(policy, context, control):
    job = sized_job()
    job.policy = Policy(**policy)
    usual, in_turn = job.decide(**context), job.decide(**context, **TURN)
    assert in_turn.control == control
    assert in_turn.size == (size_of(job.request) if control else usual.size)


def test_a_control_run_gets_the_request_s_cpu_and_nodes():
    job = Job(policy=Policy(spot="auto"))
    for _ in range(8):
        scan, narrow = job.profile(job.properties | job.decide().conf).stages
        job.run(pod_cpu=[(scan.completed_s, 0, 0), (narrow.completed_s, 0.3 * 16 * 400, 0)])
    usual, control = (
        place(
            job.decide(**turn),
            job.request,
            job.history,
            job.policy,
            job.context(**turn),
            Conditions(),
            job.date,
        )
        for turn in ({}, TURN)
    )
    assert usual.spot_share and usual.size.cpu_millicores < 1000 * usual.size.cores
    assert (control.control, control.spot_share, control.applied) == (True, 0, False)
    assert control.size == size_of(job.request)


def test_no_control_run_goes_below_growth():
    job = Job()
    job.fail("heap_oom")
    job.runs(8)
    decision = job.decide(**TURN)
    assert not decision.control and decision.size.heap_mib > 16 * 1024


def test_a_job_whose_control_run_is_clearly_faster_gives_size_back_for_good():
    job = sized_job()
    small = job.decide().size
    job.stretch = lambda size: 0.7 if size.executors == 20 else 1
    job.run(context=TURN)
    later = job.runs(35)
    assert all(small.executors < run.size.executors <= 20 for run in later)
    assert "was a control run, and clearly faster" in " ".join(later[0].decision.reasons)


def test_a_control_run_on_a_light_night_gives_nothing_back():
    assert not sized_job().run(0.5, context=TURN).assessed.floor


def test_every_view_knows_the_control_run_that_plan_then_starts(deploy, cli, monkeypatch):
    monkeypatch.setattr("rightsizer.savings.schedule.BLOCK_RUNS", 3)
    stack, foreseen = deploy(policy={"rerunnable": True}), []
    while not any(foreseen[:-1]):
        summary = summary_record("orders").read()
        foreseen.append(bool(summary and summary.advice.control))
        coming = summary and next_run("orders", summary.latest.run, stack.timeline.now())
        stack.run({"job": "orders"})
        assert not coming or runs_of("orders", 1)[0].run.size == coming.size
        assert len(foreseen) < 9
    *_, before, control, after = runs = runs_of("orders", None)
    assert [each.run.decision.control for each in runs] == foreseen
    assert before.run.size == after.run.size != control.run.size
    assert properties_of(stack.emr.runs[control.run.id])["spark.executor.memory"] == "8g"
    assert "control run" in cli("explain", "orders", "--run", control.run.id).stdout
    found = document(cli("statement", "--json"))
    assert (found["control_runs"], found["measured_saving"]) == (1, None)
    assert "that takes 5 control runs, and the month has 1" in cli("statement").stdout
