import json
import re
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from rightsizer.eventlog.profile import Executor, RunProfile, Stage
from rightsizer.prewarm.manifests import as_yaml, manifests_of
from rightsizer.prewarm.placement import NodeSelection
from rightsizer.prewarm.plan import Candidate, Shape, plan_warming
from rightsizer.prewarm.starts import cron_expressions
from rightsizer.prewarm.waits import Wait, usual_wait
from rightsizer.sizing.policy import Policy
from rightsizer.spark.size import Request, size_of

NOW = datetime(2027, 3, 29, 12, tzinfo=UTC)
DYNAMIC = {"spark.dynamicAllocation.enabled": "true"}


def job(name="orders", executors=10, cores=4, gib=16, minute=120, days=range(5), more=None, **fields):
    request = Request(properties=more or {})
    size = replace(
        size_of(request),
        executors=executors,
        cores=cores,
        cpu_millicores=0,
        heap_mib=gib * 1024,
        overhead_mib=0,
    )
    usual = {
        "timezone": "UTC",
        "startup_s": 40,
        "wait": Wait(0, 80, 80),
        "billing": Policy(),
        "placement": NodeSelection(),
        "shares_nodes": False,
    }
    started = [NOW - timedelta(days=day, hours=12, minutes=-minute) for day in days]
    return Candidate(job=name, started=started, request=request, size=size, **usual | fields)


def plan(*jobs, budget=1000):
    return plan_warming(jobs, budget, 20, NOW)


def test_what_one_job_gets_saves_and_costs():
    made = plan(job())
    [group], [gain] = made.placeholders, made.gains
    assert (cron_expressions(group.begins), group.lifetime_s) == (["58 1 * * *"], 120 + 60 + 40 + 60)
    assert (group.pods, group.shape) == (10, Shape(4, 16384))
    assert (gain.sooner_s, gain.monthly_minutes) == (60, pytest.approx(31))
    an_m5_xlarge = 0.192
    assert gain.monthly_cost == pytest.approx(10 * an_m5_xlarge * 280 / 3600 * 31)


def test_a_start_at_midnight_is_warmed_on_the_day_before():
    [group] = plan(job(minute=0, days=[0, 7, 14])).placeholders
    assert cron_expressions(group.begins) == ["58 23 * * 0"]


@pytest.mark.parametrize(
    ("fields", "pods"),
    [
        ({"shares_nodes": True}, 11),
        ({"more": DYNAMIC}, 1),
        ({"more": DYNAMIC | {"spark.dynamicAllocation.initialExecutors": "4"}}, 4),
    ],
)
def test_there_is_room_for_what_a_run_asks_for_at_once(fields, pods):
    assert plan(job(**fields)).placeholders[0].pods == pods


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"days": [0, 3.3, 4.1, 9.7]}, "no daily or weekly times"),
        ({"wait": None}, "Too few"),
        ({"wait": Wait(0, 25, 25)}, "only 25 s"),
        ({"wait": Wait(0, 1800, 1800)}, "full cluster"),
        ({"placement": "a job template hides it"}, "node selection is unknown"),
        ({"billing": Policy(fargate=True)}, "Fargate"),
    ],
)
def test_a_job_that_would_not_gain_is_named_with_the_reason(fields, words):
    made = plan(job(**fields))
    assert not made.placeholders
    assert words in made.skipped["orders"]


@pytest.mark.parametrize(
    ("other", "pods"),
    [
        ({}, [20]),
        ({"gib": 14}, [20]),
        ({"cores": 2, "gib": 8}, [15]),
        ({"minute": 121, "executors": 100}, [110]),
        ({"cores": 2, "gib": 32}, [10, 10]),
        ({"minute": 180}, [10, 10]),
        ({"timezone": "Asia/Jakarta"}, [10, 10]),
        ({"placement": NodeSelection({"pool": "spot"})}, [10, 10]),
    ],
)
def test_jobs_that_start_together_on_the_same_nodes_are_merged(other, pods):
    assert [group.pods for group in plan(job(), job("other", **other)).placeholders] == pods


def test_the_budget_goes_to_the_jobs_that_gain_most_for_it():
    made = plan(job("large", 100), job("small", 2, minute=300), job("middle", 10, minute=600), budget=10)
    assert [gain.job for gain in made.gains] == ["small", "middle"]
    assert "past the budget" in made.skipped["large"]


@given(
    st.lists(
        st.tuples(st.integers(1, 40), st.integers(1, 4), st.integers(1, 32), st.integers(0, 3)), max_size=8
    ),
    st.floats(0, 60),
)
def test_a_plan_keeps_its_budget_and_has_room_for_its_jobs(shapes, budget):
    jobs = {str(n): job(str(n), *shape) for n, shape in enumerate(shapes)}
    made = plan(*jobs.values(), budget=budget)
    cost = sum(group.monthly for group in made.placeholders)
    assert cost == pytest.approx(sum(gain.monthly_cost for gain in made.gains))
    assert cost <= budget + 1e-9
    assert sorted([*made.skipped, *(name for group in made.placeholders for name in group.waits)]) == [*jobs]
    for group in made.placeholders:
        sizes = [jobs[name].size for name in group.waits]
        assert all(size.cores <= group.shape.cores and size.heap_mib <= group.shape.mib for size in sizes)
        assert sum(size.executors * size.cores for size in sizes) <= group.pods * group.shape.cores
        assert sum(size.executors * size.heap_mib for size in sizes) <= group.pods * group.shape.mib


@pytest.mark.parametrize(
    ("arrivals", "work_s", "properties", "expected"),
    [
        ([90] * 5, 32, {}, Wait(0, 90, 90 - 2)),
        ([90] * 5, 300, {}, Wait(0, 90, 30)),  # the driver had work of its own
        ([90] * 5, 93, {}, Wait(0, 90, 90)),
        ([8, 8, 8, 8, 200], 9, {}, Wait(0, 8, 8)),
        ([8, 8, 90, 90, 90], 30, {}, Wait(0, 90, 30 + 36)),
        ([100, 400, 400], 20, DYNAMIC, Wait(20, 80, 80)),
    ],
)
def test_only_a_wait_that_holds_the_run_up_is_lost(arrivals, work_s, properties, expected):
    profile = RunProfile(
        complete=True,
        outcome="succeeded",
        properties=properties,
        executors_peak=len(arrivals),
        executors=[Executor(id=str(n), cores=1, added_s=time) for n, time in enumerate(arrivals)],
        stages=[Stage(id=0, planned_tasks=9, submitted_s=work_s)],
    )
    assert usual_wait([profile] * 3) == expected
    assert usual_wait([profile] * 2) is None


@given(st.text(min_size=1, max_size=64) | st.sampled_from(["a\n---\nkind: Pod", "*x", "no", "-", "$(HOME)"]))
def test_a_jobs_name_stays_text(name):
    manifests = manifests_of(plan(job(name)).placeholders, "warm", "image")
    assert list(yaml.safe_load_all(as_yaml(manifests))) == manifests
    metadata = manifests[-1]["metadata"]
    assert re.fullmatch(r"[a-z0-9][a-z0-9-]{0,50}[a-z0-9]", metadata["name"])
    assert list(json.loads(metadata["annotations"]["rightsizer/waits"])) == [name]


@pytest.mark.parametrize("value", ["1e3", "y", "N", "0o17", "true", "007"])
def test_what_kubernetes_would_not_read_as_text_is_quoted(value):
    text = as_yaml(
        manifests_of(plan(job(placement=NodeSelection({"pool": value}))).placeholders, "warm", "image")
    )
    assert re.search(f"pool: [\"']{value}[\"']", text)
