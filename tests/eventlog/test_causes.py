"""Failures that are easy to misread: real ones on Kubernetes, and small logs of reported kinds."""

import re
from base64 import urlsafe_b64decode

import pytest

from rightsizer.safety_net.signs import sign_properties
from rightsizer.spark.diagnosis import cause_in_state_details
from rightsizer.spark.properties import local_dirs_in_memory
from rightsizer_tools.logs import load_profiles
from tests.eventlog.test_failures import ABORTED, OOM, pod
from tests.eventlog.writing import Log

GIB = 2**30


@pytest.mark.parametrize(
    ("name", "outcome", "trouble", "peak"),
    [
        ("healthy", "succeeded", [], 3),
        ("dynamic", "succeeded", [], 3),
        ("shaped", "succeeded", [], 3),
        ("oom", "failed", ["container_oom"], 1),
        ("oom-once", "succeeded", ["container_oom"], 1),
        ("oom-single", "failed", ["container_oom"], 1),
        ("evict", "succeeded", ["disk_full"], 1),
        ("evict-decom", "succeeded", ["disk_full"], 1),
        ("node-loss", "succeeded", ["executor_lost"], 1),
        ("drain-decom", "succeeded", ["executor_lost"], 2),
        ("shaped-drain-last", "succeeded", ["executor_lost"], 3),
    ],
)
def test_runs_on_kubernetes(recorded, name, outcome, trouble, peak):
    [run] = load_profiles([str(recorded / f"kubernetes/{name}.zstd")])
    assert (run.outcome, run.trouble, run.executors_peak) == (outcome, trouble, peak)
    assert run.failure == (trouble[0] if outcome == "failed" else None)


@pytest.mark.parametrize(
    ("name", "outcome", "cause"),
    [
        ("k8s-heartbeat-killed-by-driver", "succeeded", "gc_stall"),
        ("fetch-enomem-fatal", "failed", "native_oom"),
        ("fetch-netty-oom", "failed", "direct_oom"),
        ("python-crash-recovered", "succeeded", "python_crash"),
        ("python-driver-137", "failed", "driver_container_oom"),
        ("gluten-offheap-fatal", "failed", "offheap_oom"),
        ("metaspace", "failed", "metaspace_oom"),
        ("sidecar-oom-137", "failed", "sidecar_oom"),
        ("diskpressure-admission", "succeeded", "capacity"),
        ("wrapped-oom", "succeeded", "heap_oom"),
        ("array-limit-driver", "failed", "application"),
        ("pyspark-memory-limit", "failed", "python_limit"),
    ],
)
def test_reported_kinds_of_failure(recorded, name, outcome, cause):
    [run] = load_profiles([str(recorded.parent / "cases" / name / "run0")])
    assert (run.outcome, run.trouble, run.failure) == (
        outcome,
        [cause],
        cause if outcome == "failed" else None,
    )


@pytest.mark.parametrize(
    ("name", "trouble"),
    [
        ("killed-while-spilling/run0", []),
        ("native-crash/exit134", ["executor_crash"]),
        ("native-crash/exit139", ["executor_crash"]),
    ],
)
def test_what_is_neither_memory_nor_the_cluster(recorded, name, trouble):
    [run] = load_profiles([str(recorded.parent / "cases" / name)])
    assert (run.trouble, run.failure) == (trouble, next(iter(trouble), None))


ERROR = "java.lang.OutOfMemoryError"
ARRAY_LIMITS = [
    f"{ERROR}: Requested array size exceeds VM limit",
    f"{ERROR}: Required array length 2147483639 + 9 is too large",
    f"{ERROR}: Required array size too large",
    f"{ERROR}: UTF16 String size is 1207959550, should be less than 1073741823",
    f"{ERROR}\n\tat java.io.ByteArrayOutputStream.hugeCapacity(ByteArrayOutputStream.java:123)",
]
SPILL = "org.apache.spark.memory.SparkOutOfMemoryError: error while calling spill() on Sorter@1f : "


def thrown_as(trace):
    name, _, description = trace.split("\n")[0].partition(": ")
    fields = {"Class Name": name, "Description": description, "Full Stack Trace": trace}
    return {"Reason": "ExceptionFailure", **fields}


@pytest.mark.parametrize(
    ("trace", "cause"),
    [
        (f"HoodieUpsertException: Failed\n\tat a.B\nCaused by: X: y\nCaused by: {OOM}", "heap_oom"),
        (f"org.apache.hudi.exception.HoodieMetadataException: {OOM}", "heap_oom"),
        (f"java.util.concurrent.ExecutionException: {OOM}", "heap_oom"),
        ("SparkException: Task failed\nCaused by: java.io.IOException: No space left on device", "disk_full"),
        (f"PSQLException: Ran out of memory retrieving query results.\nCaused by: {OOM}", "heap_oom"),
        (f"java.sql.SQLException: Query failed (#1): {OOM}", "application"),
        (f"org.apache.hadoop.ipc.RemoteException({ERROR}): Java heap space", "application"),
        (f"java.lang.RuntimeException: HTTP 500 from the scorer: {OOM}", "application"),
        ("PSQLException: ERROR: could not extend file: No space left on device", "application"),
        (f"PythonException: Traceback\nrequests.exceptions.HTTPError: 500: {OOM}", "application"),
        ("java.lang.IllegalStateException: Subprocess exited with status 139", "application"),
        (SPILL + "Input/output error", "application"),
        (SPILL + "No space left on device", "disk_full"),
        *((trace, "application") for trace in ARRAY_LIMITS),
    ],
)
def test_the_reader_and_the_plugins_signs_judge_an_error_by_its_own_cause(trace, cause):
    log = Log()
    run = log.job(during=lambda n: log.task(n, reason=thrown_as(trace)), error=ABORTED + trace).end().read()
    assert (run.failure, run.trouble) == (cause, [cause])
    signs = urlsafe_b64decode(sign_properties()["spark.rightsizer.net.taskSigns"] + "==").decode()
    rows = (line.split(" ", 1) for line in signs.split("\n"))
    sign = next((name for name, pattern in rows if re.search(pattern, trace.lower())), "-")
    assert sign == (cause if cause == "heap_oom" else "-")


@pytest.mark.parametrize("trace", ARRAY_LIMITS)
@pytest.mark.parametrize("code", [52, 137])
def test_no_exit_code_makes_the_array_limit_a_lack_of_memory(trace, code):
    log, lost = Log().executor("2"), f"{ABORTED}ExecutorLostFailure {pod(code)}"
    log.job(
        during=lambda n: log.task(n, reason=thrown_as(trace), executor="2").remove("2", pod(code)), error=lost
    )
    runs = [
        log.end().read(),
        Log().job(error=f"Task serialization failed: {trace}").end(ExitCode=code).read(),
        Log().job().end(ExitCode=code).read(f'Exception in thread "main" {trace}\n'),
    ]
    assert [(run.failure, run.trouble) for run in runs] == [("application", ["application"])] * 3


def test_an_executor_that_crashes_as_it_is_let_go_is_no_trouble():
    log = Log().executor("2").remove("2", "Executor decommission.").remove("2", pod(134)).job()
    assert log.remove("1", pod(50)).end().read().trouble == []


def test_a_profile_shows_shuffle_files_that_lie_in_memory(recorded):
    [run] = load_profiles([str(recorded.parent / "cases/tmpfs-overhead/run0")])
    assert local_dirs_in_memory(run.properties) and run.shuffle_write_bytes == 8 * GIB


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("java.lang.OutOfMemoryError: Cannot reserve 4096 bytes of direct buffer memory", "direct_oom"),
        ("java.lang.OutOfMemoryError: unable to create native thread", "native_oom"),
        ("java.lang.OutOfMemoryError: Compressed class space", "metaspace_oom"),
        (OOM, "heap_oom"),
    ],
)
@pytest.mark.parametrize("code", [52, 137])
def test_a_tasks_error_explains_the_exit_that_follows(error, cause, code):
    name, _, description = error.partition(": ")
    thrown = {"Reason": "ExceptionFailure", "Class Name": name, "Description": description}
    log = Log().executor("2")
    log.job(during=lambda n: log.task(n, reason=thrown, executor="2").remove("2", pod(code)))
    assert log.end().read().trouble[0] == cause
    assert ("heap_oom" in log.read().trouble) == (cause == "heap_oom")


def test_sparks_own_pool_is_off_the_heap_when_that_is_on():
    refused = "Unable to acquire 65536 bytes of memory, got 0"
    thrown = {"Reason": "ExceptionFailure", "Class Name": "SparkOutOfMemoryError", "Description": refused}
    log = Log({"spark.memory.offHeap.enabled": "true", "spark.memory.offHeap.size": "1g"})
    run = log.job(during=lambda n: log.task(n, reason=thrown), error=ABORTED + refused).end().read()
    assert (run.failure, run.trouble) == ("offheap_oom", ["offheap_oom"])


def test_an_idle_executor_killed_by_the_driver_was_released():
    assert Log().executor("2").remove("2", "Executor killed by driver.").job().end().read().trouble == []


@pytest.mark.parametrize(
    ("details", "cause"),
    [
        ("0/3 nodes are available: 3 Insufficient cpu", "capacity"),
        ("Driver container was OOMKilled", "driver_container_oom"),
        ("Main Spark container terminated with exit code 137", "driver_oom"),
        ("Container emr-container-fluentd was OOMKilled", "sidecar_oom"),
        ("Executor pod spark-1-exec-4 was OOMKilled", "container_oom"),
        ("The pod was evicted", "driver_lost"),
        ("Jobrun failed. Please refer logs uploaded to S3/CloudWatch", None),
        ("exit code 1370", None),
        ("Main Spark container terminated with exit code 134", None),
    ],
)
def test_state_details_speak_of_the_driver(details, cause):
    assert cause_in_state_details(details) == cause


@pytest.mark.parametrize(("other", "rss"), [(900 * GIB, 3 * GIB), (GIB, 4 * GIB)])
def test_before_3_5_7_only_an_impossible_other_rss_is_dropped(other, rss):
    memory = {
        "JVMHeapMemory": GIB,
        "ProcessTreeJVMRSSMemory": 2 * GIB,
        "ProcessTreePythonRSSMemory": GIB,
        "ProcessTreeOtherRSSMemory": other,
    }
    log = Log()
    run = log.job(during=lambda n: log.task(n, memory=memory)).end().read()
    assert (run.spark_version, run.peak_python_rss_bytes, run.peak_rss_bytes) == ("3.5.6", GIB, rss)
