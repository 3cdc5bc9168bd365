import pytest
from msgspec import json
from msgspec.structs import replace

from rightsizer.aws.emr.baseline import baseline_of
from rightsizer.aws.emr.log_settings import with_logs
from rightsizer.aws.emr.parsing import parse
from rightsizer.aws.emr.traits import request_digest
from rightsizer.spark.job_request import classification
from rightsizer.spark.size import Request, code_differs, pod_mib, size_of
from tests.stack.rig import request

S3 = {"s3MonitoringConfiguration": {"logUri": "s3://mine/"}}
CLOUDWATCH = {"cloudWatchMonitoringConfiguration": {"logGroupName": "mine"}}


def monitored(monitoring, settings=None):
    entry = {"classification": "emr-containers-defaults", "properties": settings}
    overrides = {
        "monitoringConfiguration": monitoring,
        "applicationConfiguration": [entry] if settings else [],
    }
    return request(configurationOverrides=overrides)


def pods(request):
    baseline = baseline_of(parse(request))
    return [pod_mib(size_of(baseline), baseline, role) for role in ("driver", "executor")]


@pytest.mark.parametrize(
    ("own", "driver", "executor"),
    [
        (request(), 512, 0),
        (monitored(S3), 512, 512),
        (monitored(CLOUDWATCH, {"logging.request.memory": "1.5Gi"}), 1536, 1536),
        (monitored({"managedLogs": {"allowAWSToRetainLogs": "ENABLED"}}), 512, 512),
        (monitored(S3, {"executor.logging": "DISABLED", "logging.request.memory": "200M"}), 191, 0),
        (monitored({}, {"logging.request.memory": "lots"}), 512, 0),
    ],
)
def test_a_pod_counts_its_sidecar_and_logging_adds_none(own, driver, executor):
    assert pods(own) == pods(with_logs(own, "s3://ours/x")) == [1024 + 409 + driver, 8192 + 3276 + executor]


@pytest.mark.parametrize(("monitoring", "switch"), [({}, "DISABLED"), (S3, None), (CLOUDWATCH, None)])
def test_pods_keep_the_logs_that_the_user_asked_for(monitoring, switch):
    logged = with_logs(monitored(monitoring), "s3://ours/x")
    assert classification(logged, "emr-containers-defaults").get("executor.logging") == switch
    assert classification(logged, "emr-job-submitter").get("jobsubmitter.logging") == switch


def test_a_request_stored_by_the_first_release_is_not_taken_for_edited():
    own = monitored(S3, {"executor.logging": "DISABLED"})
    own["jobDriver"] = request(more="--conf spark.sql.leafNodeDefaultParallelism=9")["jobDriver"]
    stored = json.decode(
        """{"properties":{"spark.executor.instances":"1","spark.executor.cores":"2","spark.executor.memory":"8g"},
        "python":true,"code":"8b71c56730879696"}""",
        type=Request,
    )
    now = baseline_of(parse(own))
    now = replace(now, code=request_digest(parse(own), str, b"key"))
    assert now.properties == stored.properties
    assert not code_differs(now, stored)
    assert code_differs(
        now, replace(now, code=request_digest(parse(request(more="--conf a=b")), str, b"key"))
    )
