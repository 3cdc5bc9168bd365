"""The request of a shaped run."""

import random

import pytest

from rightsizer.agent.loop import BRIEFING
from rightsizer.agent.request import shaped_request
from rightsizer.config.request_checks import limit_mistakes
from rightsizer.shaping.briefing import Briefing
from rightsizer.spark.job_request import driver_of, properties_of
from rightsizer.spark.shaping import AGENT
from tests.eventlog.writing import Log
from tests.shaping.runs import GIB, run_of

URI = "s3://agent/0123456789abcdef/rightsizer-agent.zip"
HISTORY = [run_of(("load", 16, 20), ("fit", 2, 100))]
DYNAMIC = "--conf spark.dynamicAllocation.enabled=TRUE"


def request(entry_point="s3://code/job.py", parameters=""):
    driver = {"entryPoint": entry_point, "entryPointArguments": ["--day", "1"]}
    driver["sparkSubmitParameters"] = f"--num-executors 8 {parameters}"
    return {"virtualClusterId": "cluster1", "jobDriver": {"sparkSubmitJobDriver": driver}}


def shaped(given, history=HISTORY, **options):
    return shaped_request(given, history, URI, **options)


@pytest.mark.parametrize(
    "given",
    [
        request(parameters="--py-files s3://a/x.zip --conf spark.executor.heartbeatInterval=30s"),
        request("s3://code/job.jar", "--class Job"),
        request(parameters=DYNAMIC),
        {"jobDriver": {"sparkSqlJobDriver": {"entryPoint": "s3://code/job.sql"}}},
    ],
)
def test_every_kind_of_job_is_served_and_keeps_its_program_and_settings(given):
    shaping = shaped(given)
    (before, parameters), (after, _) = driver_of(given), driver_of(shaping.request)
    assert shaping.served
    assert after | {parameters: ""} == before | {parameters: ""}
    assert properties_of(given).items() | {(AGENT, URI)} <= properties_of(shaping.request).items()


@pytest.mark.parametrize(
    ("parameters", "overhead"), [("", "473m"), ("--conf spark.driver.memoryOverhead=2g", "2112m")]
)
def test_the_driver_gets_room_for_the_agent_and_sizing_sees_its_own_size(parameters, overhead):
    given = request(parameters=parameters)
    properties = properties_of(shaped(given).request)
    assert properties["spark.driver.memoryOverhead"] == overhead
    plain, carrying = (Log(properties=each).job().end().read() for each in (properties_of(given), properties))
    assert carrying.properties == plain.properties
    assert carrying.settings_digest == plain.settings_digest


def test_dynamic_allocation_keeps_its_minimum_and_gets_no_valleys():
    given = request(parameters=f"{DYNAMIC} --conf spark.dynamicAllocation.minExecutors=3")
    limits = Briefing.decode(properties_of(shaped(given).request)[BRIEFING]).limits
    assert (limits.dynamic, limits.min_executors, limits.release_in_lulls) == (True, 3, False)


@pytest.mark.parametrize(
    ("given", "history", "why"),
    [
        (
            request(parameters="--conf spark.storage.decommission.rddBlocks.enabled=false"),
            HISTORY,
            "switches",
        ),
        (request(parameters="--num-executors 1"), HISTORY, "one executor"),
        (request(parameters=f"--conf a={'x' * 102_300}"), HISTORY, "does not fit"),
        (request("a.jar", "--driver-memory 7g --conf spark.driver.memoryOverhead=1g"), HISTORY, "no room"),
        (request(), [], "no earlier run"),
        (request(), [run_of(("load", 16, 20), outcome="failed")], "no earlier run"),
        (request(), [run_of(("load", 16, 20), streaming=True)], "streaming"),
        (request(), [run_of(("load", 16, 20), hazards=["local_checkpoint"])], "localCheckpoint"),
        (request(), [run_of(("load", 16, 20), peak_cached_bytes=9 * GIB)], "keep all"),
    ],
)
def test_a_job_that_cannot_be_served_is_left_as_it_is_with_a_reason(given, history, why):
    shaping = shaped(given, history, largest_pod_mib=8192)
    assert (shaping.request, shaping.served) == (given, False)
    assert why in shaping.reason


def test_a_long_history_stays_within_the_limits_of_parameters():
    rng = random.Random(0)
    runs = [
        run_of(*((f"s{n % 50}", rng.randint(1, 999), rng.random()) for n in range(2000))) for _ in range(3)
    ]
    shaping = shaped(request(), runs)
    assert shaping.served
    assert limit_mistakes(shaping.request) == []
