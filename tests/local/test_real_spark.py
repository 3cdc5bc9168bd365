"""Real Spark on pods. `python -m benchmarks.pods` meets every failure, on more Sparks."""

import gzip
import io
import re
import zipfile
from dataclasses import replace

import pytest

from benchmarks.pods.failures import FAILURES, meet
from benchmarks.pods.sparks import spark_home
from rightsizer.aws.s3.objects import files_under
from rightsizer.aws.store.jobs import runs_of
from rightsizer.spark.job_request import monitoring
from rightsizer_tools.local.emr import Result, upload
from rightsizer_tools.local.spark import RealSpark
from tests.stack.rig import heap_replay, local_stack, request

TEMPLATE = b"""
apiVersion: v1
kind: Pod
spec:
  containers:
    - name: spark
    - {name: logs, image: fluentd, resources: {requests: {memory: 512Mi}}}
"""


@pytest.mark.spark
@pytest.mark.parametrize("name", ["Python worker killed", "driver out of heap", "lost node"])
def test_a_failure_gets_its_cause_and_the_right_next_size(name):
    assert meet(FAILURES[name], "3.5").mistakes == []


@pytest.mark.spark
def test_a_sql_job_runs_with_its_files_in_s3_and_dynamic_allocation():
    parameters = (
        "--executor-memory 512m --jars s3://jars/udfs.jar --conf spark.sql.catalogImplementation=in-memory"
        " --conf spark.dynamicAllocation.enabled=true"
        " --conf spark.kubernetes.executor.podTemplateFile=s3://code/pod.yaml"
    )
    driver = {"sparkSqlJobDriver": {"entryPoint": "s3://code/sum.sql", "sparkSqlParameters": parameters}}
    spark, jar = RealSpark(home=spark_home("3.5"), time_limit_s=300), io.BytesIO()
    zipfile.ZipFile(jar, "w").close()
    with local_stack(spark, request=request(jobDriver=driver)) as stack:
        upload("s3://jars/udfs.jar", jar.getvalue())
        upload("s3://code/pod.yaml", TEMPLATE)
        upload("s3://code/sum.sql", b"SELECT sum(id) FROM range(0, 101, 1, 1);")
        assert stack.run({"job": "orders"}).status == "SUCCEEDED"
    [(run_id, result)] = stack.emr.results.items()
    _, executor = spark.pods[run_id]
    assert result.stdout.split()[-1] == b"5050"
    assert (executor.heap_mib, executor.memory_mib) == (512, 512 + 384 + 512)
    assert b"udfs.jar" in executor.stderr


@pytest.mark.parametrize(
    ("fields", "suffix"), [({}, ""), ({"retryPolicyConfiguration": {"maxAttempts": 3}}, r"-\w{5}")]
)
def test_the_drivers_output_arrives_where_emr_puts_it(fields, suffix):
    result = Result(True, 60, stdout=b"out", stderr=b"err")
    with local_stack(lambda run: result, request=request(**fields)) as stack:
        stack.run({"job": "orders"})
        [(run_id, run)] = stack.emr.runs.items()
        folder = monitoring(run)["s3MonitoringConfiguration"]["logUri"]
        pod = f"{folder}/cluster1/jobs/{run_id}/containers/spark-{run_id}/spark-{run_id}-driver"
        files = {
            each.path.removeprefix(pod): gzip.decompress(each.open().read()) for each in files_under(pod)
        }
    assert re.fullmatch(f"{suffix}/stderr.gz {suffix}/stdout.gz", " ".join(files))
    assert list(files.values()) == [b"err", b"out"]


@pytest.mark.parametrize(("mode", "cause"), [("apply", "driver_container_oom"), ("shadow", "unknown")])
def test_the_submitters_log_is_kept_where_only_it_can_explain_a_failure(mode, cause):
    status = b"container name: spark-kubernetes-driver\nexit code: 137\ntermination reason: OOMKilled\n"

    def engine(run):
        return replace(heap_replay("join")(run), succeeded=False, submitter=status)

    with local_stack(engine, policy={"mode": mode}) as stack:
        for _ in range(2):
            stack.run({"job": "orders"})
            stack.timeline.advance(3600)
        assert [each.run.failure for each in runs_of("orders", 2)] == [cause, cause]


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ("--num-executors 13", "at most 12 executors"),
        ("--jars lib/missing.jar", "is not on this machine"),
        ("--jars s3://code/../../outside.jar", "leads out of its bucket"),
    ],
)
def test_a_run_that_cannot_be_had_here_fails_with_the_reason(parameters, words, capsys):
    with local_stack(RealSpark(), request=request(more=parameters)) as stack:
        upload("s3://code/orders.py", b"")
        assert stack.run({"job": "orders"}).error and words in capsys.readouterr().err
