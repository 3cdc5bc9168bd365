"""Advice after the failures that people report."""

import pytest

from rightsizer.sizing.decide import decide
from rightsizer.sizing.from_logs import histories, next_context
from rightsizer.sizing.policy import Policy
from rightsizer_tools.logs import load_profiles
from tests.sizing.pretend import said

POLICY = Policy(min_runs=1, nodes=[{"cores": 16, "memory": "4g"}, {"cores": 16, "memory": "128g"}])


def advice(folder):
    [runs] = histories(load_profiles([folder]), POLICY).values()
    context = next_context(runs)
    return runs[-1].size, decide(runs[-1].request, runs, POLICY, context, context.logical_date)


@pytest.mark.parametrize(
    ("case", "more", "no_less", "no_more"),
    [
        ("k8s-heartbeat-killed-by-driver", "", "heap_mib", ""),
        ("fetch-enomem-fatal", "overhead_mib", "heap_mib", ""),
        ("fetch-netty-oom", "", "overhead_mib", ""),
        ("python-crash-recovered", "", "overhead_mib", ""),
        ("tmpfs-overhead", "", "overhead_mib executors", ""),
        ("gluten-offheap-fatal", "", "", "heap_mib"),
        ("metaspace", "", "", "heap_mib"),
        ("sidecar-oom-137", "", "", "heap_mib overhead_mib"),
        ("diskpressure-admission", "", "", "executors"),
        ("wrapped-oom", "", "heap_mib", ""),
        ("killed-while-spilling", "", "", "heap_mib overhead_mib"),
        ("array-limit-driver", "", "", "heap_mib driver_heap_mib driver_overhead_mib"),
        ("pyspark-memory-limit", "", "", "heap_mib overhead_mib"),
    ],
)
def test_each_case_moves_only_the_resource_that_it_is_about(recorded, case, more, no_less, no_more):
    last, decision = advice(recorded.parent / "cases" / case)
    for fields, allowed in ((more, {1}), (no_less, {0, 1}), (no_more, {-1, 0})):
        for field in fields.split():
            change = getattr(decision.size, field) - getattr(last, field)
            assert (change > 0) - (change < 0) in allowed, field


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("gluten-offheap-fatal", "off-heap"),
        ("metaspace", "etaspace"),
        ("pyspark-memory-limit", "spark.executor.pyspark.memory"),
    ],
)
def test_a_lack_that_no_size_relieves_is_named(recorded, case, words):
    assert words in said(advice(recorded.parent / "cases" / case)[1])


def test_the_heap_stays_above_what_an_executor_needs_to_start(recorded):
    assert advice(recorded.parent / "cases/fetch-to-mem-floor")[1].size.heap_mib >= 2304
