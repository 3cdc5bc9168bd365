"""Any request, run by the scripted Spark."""

import json
from contextlib import contextmanager
from dataclasses import dataclass, field

from rightsizer.aws.clients import client
from rightsizer_tools.local.emr import upload
from tests.scripted.spark import Night, world
from tests.stack.rig import CLUSTER, ROLE

S3_LOGS = {"s3MonitoringConfiguration": {"logUri": "s3://own-logs/spark/"}}
WATCH = {"cloudWatchMonitoringConfiguration": {"logGroupName": "/emr/jobs"}}
GROUPS = "yunikorn.apache.org/task-groups"


@dataclass(frozen=True)
class Given(Night):
    """A night with a whole request. `defaults` hold whatever a template or file hides."""

    written: dict = field(default_factory=dict)

    def request(self, job):
        return self.written | {"name": job}


def submit(parameters, defaults=None, release="7.9.0", entry="s3://code/job.py", logs=None, more=(), **keys):
    """Each of `defaults` is a Spark property without its `spark.`."""
    kind = "sparkSql" if entry.endswith(".sql") else "sparkSubmit"
    properties = {f"spark.{key}": str(value) for key, value in (defaults or {}).items()}
    entries = [{"classification": "spark-defaults", "properties": properties}] * bool(defaults) + list(more)
    overrides = {"applicationConfiguration": entries, "monitoringConfiguration": logs}
    return {
        "virtualClusterId": CLUSTER,
        "executionRoleArn": ROLE,
        "releaseLabel": f"emr-{release}-latest",
        "jobDriver": {f"{kind}JobDriver": {"entryPoint": entry, f"{kind}Parameters": parameters}},
        "configurationOverrides": {key: value for key, value in overrides.items() if value},
        **keys,
    }


def size(executors, cores, heap):
    count = f"--conf spark.executor.instances={executors} " if executors else ""
    return f"{count}--conf spark.executor.cores={cores} --conf spark.executor.memory={heap}"


def pods(name, *roles):
    return {f"kubernetes.{role}.podTemplateFile": f"s3://code/pods/{name}-{role}.yaml" for role in roles}


def put_pod(name, role, text):
    upload(f"s3://code/pods/{name}-{role}.yaml", text.encode())


def gang_of(executors, **more):
    groups = [
        {"name": "spark-driver", "minMember": 1, "minResource": {"cpu": "1200m", "memory": "15Gi"}},
        {"name": "spark-executor", "minMember": executors, "minResource": {"cpu": "1200m", "memory": "15Gi"}}
        | more,
    ]
    return f"metadata:\n  annotations:\n    {GROUPS}: |-\n      {json.dumps(groups)}\n"


def from_template(parameters, declared, values, name="template"):
    """Makes a job template, and gives a request that names it and has no role."""
    data = {key: value for key, value in submit(parameters).items() if key != "virtualClusterId"}
    data |= {"executionRoleArn": "${Role}", "parameterConfiguration": {"Role": {"type": "STRING"}} | declared}
    made = client("emr-containers").create_job_template(name=name, jobTemplateData=data, clientToken=name)
    return {
        "virtualClusterId": CLUSTER,
        "jobTemplateId": made["id"],
        "jobTemplateParameters": {"Role": ROLE} | values,
    }


@contextmanager
def fleet(**policy):
    """`started` has the latest request that EMR was given for each job."""
    with world(min_runs=1, control_runs=False, **policy) as made:
        made.started = {}

        def watch(call, proceed):
            if call.operation == "StartJobRun":
                made.started[call.params["name"]] = call.params
            return proceed()

        made.stack.calls.interceptors.append(watch)
        yield made
