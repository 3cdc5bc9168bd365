import gzip
import random
from dataclasses import replace

import pytest

from rightsizer.eventlog.driver_output import read_driver_output
from rightsizer.eventlog.layout import output_of
from rightsizer.eventlog.reader import read_profiles
from rightsizer.spark.causes import CAUSES
from tests.eventlog.test_failures import ABORTED, HOOK, INFO, OOM, TRACEBACK
from tests.eventlog.writing import Log, file

BANNER = f'#\n# {OOM}\n# -XX:OnOutOfMemoryError="kill -9 %p"\n#   Executing /bin/sh -c "kill -9 17"...\n'
FRAMES = TRACEBACK.removesuffix("KeyError: 1\n")
PY4J = FRAMES + "py4j.protocol.Py4JJavaError: An error occurred while calling o9.collectToPython.\n"
WORKER = (
    "pyspark.errors.exceptions.captured.PythonException: \n"
    "  An exception was thrown from the Python worker. Please see the stack trace below.\n"
    'Traceback (most recent call last):\n  File "etl.py", line 4, in widen\nMemoryError\n'
)
JOB = "s3://logs/vc/jobs/1"
STDOUTS = [
    ("rows: 4\n" + BANNER, "driver_oom"),
    (BANNER + FRAMES + "py4j.protocol.Py4JNetworkError: Answer from Java side is empty\n", "driver_oom"),
    (PY4J + f": {OOM}\n\tat java.util.Arrays.copyOf(Arrays.java:1)\n", "driver_oom"),
    (FRAMES + "numpy.core._exceptions._ArrayMemoryError: Unable to allocate 9 GiB\n", "driver_container_oom"),
    (TRACEBACK, "application"),
    (TRACEBACK.replace("load()", "except MemoryError: load()"), "application"),
    (PY4J + f": org.apache.spark.SparkException: {ABORTED}{OOM}\nCaused by: {OOM}\n", "heap_oom"),
    (FRAMES + WORKER, "container_oom"),
    (TRACEBACK + "Carrying on without the table\n", None),
    ("Retrying, in case of an OutOfMemoryError\n", None),
]


@pytest.mark.parametrize(("stdout", "failure"), STDOUTS)
def test_stdout_tells_how_the_driver_ended(stdout, failure):
    run = Log().job().end().read(stdout=stdout)
    assert (run.outcome, run.failure, run.trouble) == (
        ("failed", failure, [failure]) if failure else ("succeeded", None, [])
    )


def attempt(suffix, stdout, modified):
    path = f"{JOB}/containers/spark-1/spark-1-driver-{suffix}/stdout.gz"
    return replace(file(path, gzip.compress(stdout.encode())), modified=modified)


def test_under_a_retry_policy_the_last_driver_ends_the_run_and_the_others_are_trouble():
    log = file(f"{JOB}/sparklogs/spark-1", Log().job().end().text)
    [run] = read_profiles([log, attempt("zz9", BANNER, 1), attempt("ab1", "done\n", 2)])
    assert (run.outcome, run.trouble) == ("succeeded", ["driver_oom"])
    [run] = read_profiles([log, attempt("zz9", BANNER, 2), attempt("ab1", TRACEBACK, 1)])
    assert run.failure == "driver_oom"


@pytest.mark.parametrize(
    ("container", "reason", "stderr", "cause"),
    [
        ("spark-kubernetes-driver", "OOMKilled", "", "driver_container_oom"),
        ("spark-kubernetes-driver", "Error", HOOK, "driver_container_oom"),
        ("spark-kubernetes-driver", "Error", "", "driver_oom"),
        ("emr-container-fluentd", "OOMKilled", "", None),
    ],
)
def test_the_submitter_tells_of_a_driver_that_was_killed(container, reason, stderr, cause):
    status = f"\t\t container name: {container}\n\t\t exit code: 137\n\t\t termination reason: {reason}\n"
    files = [
        file(f"{JOB}/control-logs/1-abcde/stderr", status.encode()),
        file(f"{JOB}/containers/spark-1/spark-1-driver/stderr", stderr.encode()),
    ]
    assert read_driver_output(files).cause == cause


def test_scrambled_output_never_costs_the_log():
    rng = random.Random(13)
    lines = "".join([HOOK, *(text for text, _ in STDOUTS), INFO]).encode().splitlines(True)
    log, seen = file("logs/app", Log().job().end().text), set()
    for _ in range(300):
        data = bytearray(b"".join(rng.choices(lines, k=rng.randrange(1, 40))))
        data = bytearray(gzip.compress(data)) if rng.random() < 0.3 else data
        for _ in range(rng.randrange(4)):
            at = rng.randrange(len(data))
            data[at : at + rng.randrange(9)] = rng.randbytes(rng.choice([1, 3, 5000]))
        [run] = read_profiles([log, file(f"logs/app.{rng.choice(['stdout', 'stderr'])}", bytes(data))])
        assert run.tasks == 1 and run.whole and (run.outcome == "failed") == (run.failure in CAUSES)
        seen.add(run.failure)
    assert len(seen) >= 4


@pytest.mark.parametrize(("older", "newer", "cause"), [("error", "", "driver_oom"), ("bug", "goes on", None)])
def test_the_parts_of_a_rotated_output_are_read_in_order_as_one(older, newer, cause):
    texts = {
        "error": b'Exception in thread "main" java.lang.OutOfMemoryError: Java heap space\n',
        "bug": b'Exception in thread "main" java.lang.IllegalStateException: no input\n',
        "goes on": b"27/03/01 00:00:09 INFO SparkContext: Starting job: save\n",
        "": b"",
    }
    pod = "s3://logs/cluster/jobs/1/containers/spark-1/spark-1-driver"
    parts = {"stderr_20270301_9.gz": older, "stderr_20270301_10.gz": newer, "stderr.gz": ""}
    assert all(output_of(f"{pod}/{name}") == ("", "spark-1") for name in parts)
    assert (
        read_driver_output(file(f"{pod}/{name}", texts[text]) for name, text in parts.items()).cause == cause
    )
