"""The executors' CPU request follows what the plugin has measured."""

import pytest
from msgspec.structs import replace

from rightsizer.sizing.policy import Policy
from rightsizer.spark.job_request import properties_of
from tests.scripted.spark import LARGE, NO_NET, Night, world
from tests.sizing.pretend import Job, asking

KEY = "spark.kubernetes.executor.request.cores"
WAITING = Night(cpu=0.3)


def test_a_job_that_waits_gives_up_cpu_and_gets_it_back_when_it_turns_busy():
    with world(min_runs=2) as w:
        first, *_, cut = w.nights(range(4), WAITING)
        conf, claimed = properties_of(list(w.stack.emr.runs.values())[-1]), w.json("history", "orders")[-1]
        starved, following = w.nights((4, 5), Night(cpu=1))
    assert (conf[KEY], conf["spark.executor.cores"], cut.given["cpuMillicores"]) == ("2", "4", "4000")
    assert cut.profile.duration_s == first.profile.duration_s
    assert claimed["saving"] > 3 * claimed["cost"] and "it requests 2" in " ".join(claimed["reasons"])
    assert starved.profile.reported("handed_over") and following.size.cpu_millicores == 4000


@pytest.mark.parametrize(
    ("night", "policy", "millicores"),
    [
        (Night(cpu=0.6), {}, 2750),
        (Night(cpu=0.98), {}, 4000),
        (Night(), {}, 4000),
        (Night(NO_NET, cpu=0.3), {"rerunnable": True}, 4000),
        (WAITING, {"fargate": True}, 4000),
        (Night(f"{LARGE} --conf spark.kubernetes.executor.limit.cores=4", cpu=0.3), {}, 4000),
        (Night(f"{LARGE} --conf spark.executorEnv.JAVA_HOME=/usr/lib/jvm/java-1.8.0", cpu=0.3), {}, 4000),
        (Night(f"{LARGE} --conf {KEY}=3500m", cpu=0.3), {}, 1750),
        (WAITING, {"bounds": {"min": {"cpu": 3}}}, 3000),
        (Night(), {"pins": {"cpu": "2500m"}}, 2500),
    ],
)
def test_how_far_the_request_falls(night, policy, millicores):
    with world(min_runs=2, **policy) as w:
        first, *_, last = w.nights(range(4), night)
    assert millicores - 250 <= last.size.cpu_millicores <= millicores
    assert (last.size.cpu_millicores == 4000) == (millicores == 4000)
    assert last.profile.duration_s <= 1.1 * first.profile.duration_s


def test_one_busy_stage_keeps_the_cpu_that_the_average_would_give_up():
    job = Job()
    for _ in range(8):
        scan, narrow = job.profile(job.properties | job.decide().conf).stages
        job.run(pod_cpu=[(scan.completed_s, 0, 0), (narrow.completed_s, 0.95 * 16 * 400, 0)])
    assert job.history[-1].size.cpu_millicores >= 3750


def test_a_run_that_was_stored_before_cpu_was_sized_had_the_cpu_of_its_request():
    job = Job(properties=asking(kubernetes_executor_request_cores="3500m"), policy=Policy(min_runs=1))
    run = job.run()
    job.history = [replace(run, size=replace(run.size, cpu_millicores=0), assessment=None)]
    assert job.decide().size.cpu_millicores == 3500 and KEY not in job.decide().conf


def test_a_busy_weekday_keeps_its_cpu_and_the_other_days_give_theirs_up():
    with world(min_runs=2, control_runs=False) as w:
        runs = [w.night(day, Night(cpu=1 if day % 7 == 1 else 0.3)) for day in range(16)]
    assert [run.size.cpu_millicores for run in runs[-3:]] == [2000, 2000, 4000]
