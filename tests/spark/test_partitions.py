import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec import structs

from rightsizer.aws.emr.baseline import baseline_of
from rightsizer.aws.emr.parsing import parse
from rightsizer.aws.emr.traits import request_digest
from rightsizer.eventlog.environment import settings_digest
from rightsizer.eventlog.files import File
from rightsizer.eventlog.reader import read_profiles
from rightsizer.sizing.conf import conf_for, requested
from rightsizer.spark.job_request import properties_of, with_properties
from rightsizer.spark.size import size_of
from tests.stack.rig import heap_replay, local_stack, request

DEFAULT = "spark.default.parallelism"
SCANS = "spark.sql.leafNodeDefaultParallelism"
COALESCING = "spark.sql.adaptive.coalescePartitions.minPartitionNum"
FIRST = "spark.sql.adaptive.coalescePartitions.parallelismFirst"
EIGHT_CORES = request(more="--num-executors 4")


def on_one_executor(own):
    baseline = baseline_of(parse(own))
    asked = size_of(baseline)
    return conf_for(structs.replace(asked, executors=1), baseline, asked)


def counts_in(conf):
    return {key: conf[key] for key in (DEFAULT, SCANS, COALESCING) if key in conf}


@pytest.mark.parametrize(
    ("own", "written"),
    [
        ({}, [SCANS, COALESCING]),
        ({FIRST: "true"}, [SCANS, COALESCING]),
        ({FIRST: "False"}, [SCANS]),
        ({SCANS: "500"}, [COALESCING]),
        ({COALESCING: "1"}, [SCANS]),
        ({DEFAULT: "500"}, []),
        ({"spark.dynamicAllocation.enabled": "true"}, []),
    ],
)
def test_only_counts_that_follow_the_cores_are_held_and_that_is_no_edit(own, written):
    asked = with_properties(EIGHT_CORES, own)
    conf = on_one_executor(asked)
    assert counts_in(conf) == dict.fromkeys(written, "8")
    sized = with_properties(asked, conf)
    assert requested(properties_of(sized)) == properties_of(asked)
    assert request_digest(parse(sized), str, b"key") == request_digest(parse(asked), str, b"key")
    assert settings_digest(properties_of(sized), "3.5") == settings_digest(properties_of(asked), "3.5")


def test_a_run_sized_by_the_first_release_gives_back_its_request():
    own = {"spark.executor.instances": "4", SCANS: "500"}
    sized = {
        "spark.executor.instances": "1",
        DEFAULT: "8",
        "spark.rightsizer.request": "executor.instances=4",
    }
    assert requested(own | sized) == own


def test_a_count_that_the_jobs_code_decides_is_learnt_from_its_log():
    engine = heap_replay("join")
    job = {"request": EIGHT_CORES, "policy": {"pins": {"executors": 1}}}
    with local_stack(lambda run: engine(with_properties(run, {DEFAULT: "500"})), **job) as stack:
        for _ in range(3):
            stack.run({"job": "orders"})
        held = [len(counts_in(properties_of(run))) for run in stack.emr.runs.values()]
    assert held == [2, 0, 0]


def test_a_setting_made_while_the_job_runs_is_seen():
    (log,) = heap_replay("join")(EIGHT_CORES | {"id": "1"}).logs.values()
    query = "org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart"
    log += json.dumps({"Event": query, "modifiedConfigs": {FIRST: "False"}}, separators=",:").encode() + b"\n"
    (profile,) = read_profiles([File("spark-1", len(log), lambda: io.BytesIO(log))])
    assert profile.properties[FIRST] == "false"


@pytest.mark.spark
def test_real_spark_makes_the_requests_partitions_on_a_quarter_of_its_cores(tmp_path):
    sizes = [(8, {}), (2, on_one_executor(EIGHT_CORES)), (2, {})]
    command = [sys.executable, Path(__file__).parent / "jobs/partitions.py", tmp_path, json.dumps(sizes)]
    environment = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    ran = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
    asked, sized, not_held = json.loads(ran.stdout.splitlines()[-1])
    assert sized == asked and asked["rdd shuffle"] == 2000
    assert [name for name in asked if not_held[name] < asked[name]] == ["range", "file splits", "sql shuffle"]
