import re
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import asdict, replace
from pydantic import ValidationError

from rightsizer.errors import BadInput
from rightsizer.sizing.conf import requested
from rightsizer.sizing.policy import Policy
from rightsizer.spark.causes import Cause
from rightsizer.spark.size import Request, extra_mib, size_of
from tests.sizing.pretend import MIB, Job


def numbers(least, most, unit=""):
    return st.integers(least, most).map(lambda value: f"{value}{unit}")


PROPERTIES = st.fixed_dictionaries(
    {"spark.executor.memory": numbers(512, 50000, "m") | numbers(1, 70, "G")},
    optional={
        "spark.executor.instances": numbers(1, 40),
        "spark.executor.cores": numbers(2, 16),
        "spark.executor.memoryOverhead": numbers(100, 9000),
        "spark.driver.memory": numbers(1, 20, "g"),
        "spark.task.cpus": numbers(1, 2),
        "spark.memory.offHeap.enabled": st.just("true"),
        "spark.memory.offHeap.size": numbers(0, 2, "g"),
        "spark.dynamicAllocation.enabled": st.sampled_from(["true", "false"]),
        "spark.dynamicAllocation.minExecutors": numbers(0, 10),
        "spark.dynamicAllocation.maxExecutors": numbers(10, 60),
    },
)
RESOURCES = {"executors": st.integers(1, 30), "cores": st.integers(1, 8), "heap": st.integers(512, 5000)}
POLICIES = st.builds(
    Policy,
    strategy=st.sampled_from(["auto", "ratio"]),
    min_runs=st.integers(1, 2),
    rerunnable=st.booleans(),
    fargate=st.booleans(),
    deadline=st.none() | st.integers(1, 5000),
    pins=st.just({}) | st.fixed_dictionaries({}, optional=RESOURCES),
    bounds=st.dictionaries(
        st.sampled_from(["min", "max"]), st.fixed_dictionaries({}, optional=RESOURCES), max_size=1
    ),
    largest_pod=st.fixed_dictionaries({}, optional={"memory": st.integers(8192, 60000)}),
)
RUNS = st.fixed_dictionaries(
    {"volume": st.sampled_from([0, 0.5, 1, 1, 1, 12]), "measured": st.booleans()},
    optional={
        "cause": st.sampled_from([*get_args(Cause), *[None] * 10]),
        "context": st.dictionaries(st.sampled_from(["retry", "backfill", "probe_in_flight"]), st.booleans()),
        "peak_non_heap_rss_bytes": st.integers(1, 9000).map(lambda mib: mib * MIB),
        "peak_unified_bytes": st.integers(1, 2**34),
        "peak_cached_bytes": st.none() | st.integers(0, 2**36),
        "driver_peak_heap_bytes": st.integers(1, 2**33),
    },
)


@settings(max_examples=120)
@given(PROPERTIES, POLICIES, st.booleans(), st.lists(RUNS, min_size=4, max_size=9))
def test_no_decision_leaves_its_bounds_or_emits_what_spark_refuses(properties, policy, python, runs):
    job = Job(properties=properties, policy=policy, python=python, need_mib=400)
    asked, pins = size_of(job.request), policy.pins.given()
    least, most = policy.bounds.min.given(), policy.bounds.max.given()
    for fields in map(dict, runs):
        cause = fields.pop("cause", None)
        decision = (job.fail(cause, **fields) if cause else job.run(**fields)).decision
        size, conf = decision.size, properties | decision.conf
        assert size_of(replace(job.request, properties=conf)) == size
        assert requested(conf) == properties
        assert decision.reasons and size.heap_mib >= 512
        assert size.cpu_millicores == 1000 * size.cores
        for key, value in list(asdict(size).items())[:-1]:
            bound = most.get(key, max(2 * getattr(asked, key), least.get(key, 0)))
            assert (
                value == max(pins[key], int(conf.get("spark.task.cpus", 1)) if key == "cores" else 0)
                if key in pins
                else value <= max(bound, int(conf.get("spark.task.cpus", 1)))
            )
            assert key in pins or value >= least.get(key, 1) or decision.bound_by in ("largest pod", "pin")
        if pod := policy.largest_pod.memory:
            assert size.heap_mib + size.overhead_mib + extra_mib(job.request) <= pod
        assert size.cores >= min(asked.cores, int(conf.get("spark.task.cpus", 1)))
        for key, value in decision.conf.items():
            assert re.fullmatch(r"[1-9]\d*[mg]" if "memory" in key else r"\d+s?|.*=.*", value)
        if conf.get("spark.dynamicAllocation.enabled") == "true":
            for key in (
                "dynamicAllocation.minExecutors",
                "dynamicAllocation.initialExecutors",
                "executor.instances",
            ):
                assert int(conf.get(f"spark.{key}", 0)) <= size.executors


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("spark.executor.memory", "1.5g"),
        ("spark.executor.memory", "4Gi"),
        ("spark.driver.memory", "0"),
        ("spark.executor.cores", "0"),
        ("spark.executor.instances", "many"),
        ("spark.executor.memoryOverheadFactor", "nan"),
    ],
)
def test_a_value_that_spark_refuses_is_named(key, value):
    with pytest.raises(BadInput, match=key):
        size_of(Request(properties={key: value}))


@pytest.mark.parametrize(
    ("properties", "python", "overhead"),
    [
        ({}, False, 1024),
        ({}, True, 4096),
        ({"spark.kubernetes.memoryOverheadFactor": "0.2"}, True, 2048),
        (
            {"spark.kubernetes.memoryOverheadFactor": "0.2", "spark.executor.memoryOverheadFactor": "0.01"},
            True,
            384,
        ),
        ({"spark.executor.memoryOverhead": "700"}, True, 700),
    ],
)
def test_overhead_follows_sparks_rules(properties, python, overhead):
    request = Request(properties={"spark.executor.memory": "10GB"} | properties, python=python)
    assert size_of(request).overhead_mib == overhead


@pytest.mark.parametrize(
    "rules",
    [
        {"pins": {"heap": 4}},
        {"pins": {"heap": "16g"}, "largest_pod": {"memory": "8g"}},
        {"bounds": {"min": {"heap": "4g"}, "max": {"heap": "2g"}}},
    ],
)
def test_a_policy_that_cannot_be_meant_is_refused(rules):
    with pytest.raises(ValidationError):
        Policy(**rules)


@pytest.mark.parametrize(
    ("setting", "policy", "field", "least"),
    [
        ({"spark.task.cpus": "2"}, {"pins": {"cores": 1}}, "cores", 2),
        ({"spark.task.cpus": "2"}, {"bounds": {"max": {"cores": 1}}}, "cores", 2),
        ({"spark.task.cpus": "2"}, {"largest_pod": {"cores": 1}}, "cores", 2),
        ({"spark.executor.extraJavaOptions": "-Xms6g"}, {"pins": {"heap": "2g"}}, "heap_mib", 6144),
    ],
)
def test_no_pin_or_bound_gives_a_size_that_spark_cannot_start_on(setting, policy, field, least):
    properties = {"spark.executor.memory": "8g", "spark.executor.cores": "4"} | setting
    decision = Job(properties=properties, policy=Policy(**policy)).decide()
    assert getattr(decision.size, field) == least
    assert decision.bound_by == "startable"
