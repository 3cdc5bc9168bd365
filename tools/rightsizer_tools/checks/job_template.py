"""The smoke test's run from a job template, which it makes and deletes."""

import json
import uuid
from collections.abc import Iterator

from rightsizer import clock
from rightsizer.aws import deployment
from rightsizer.aws.clients import client
from rightsizer.aws.emr import runs
from rightsizer.aws.step_functions import describe_execution
from rightsizer.spark.job_request import JobRequest, properties_of
from rightsizer.spark.properties import INSTANCES
from rightsizer_tools.checks.finding import CheckResult, verdict
from rightsizer_tools.checks.tiny_run import LONGEST_RUN, Wait


def job_template_findings(request: JobRequest, wait: Wait) -> Iterator[CheckResult]:
    """The stack starts it with no role in the request, so that IAM has to take the template's."""
    job, cluster, since = runs.job_of(request), request["virtualClusterId"], clock.now()
    name, emr = f"{job}-{uuid.uuid4().hex[:12]}", client("emr-containers")
    driver = request["jobDriver"]["sparkSubmitJobDriver"] | {
        "sparkSubmitParameters": f"--conf {INSTANCES}=${{Executors}}"
    }
    data = {key: request[key] for key in ("executionRoleArn", "releaseLabel")} | {
        "jobDriver": {"sparkSubmitJobDriver": driver},
        "parameterConfiguration": {"Executors": {"type": "NUMBER"}},
    }
    template = emr.create_job_template(name=name, jobTemplateData=data, clientToken=name)["id"]
    own = {"name": name, "virtualClusterId": cluster, "jobTemplateId": template}
    order = {"job": job, "request": own | {"jobTemplateParameters": {"Executors": "1"}}}
    execution = None
    try:
        execution = client("stepfunctions").start_execution(
            stateMachineArn=deployment.current().state_machine, name=name, input=json.dumps(order)
        )["executionArn"]
        wait(lambda: describe_execution(execution)["status"] != "RUNNING", LONGEST_RUN)
    finally:
        if execution and describe_execution(execution)["status"] == "RUNNING":
            client("stepfunctions").stop_execution(executionArn=execution)
        emr.delete_job_template(id=template)
    found = [run for run in runs.listed(cluster, createdAfter=since - LONGEST_RUN) if run.get("name") == name]
    yield verdict(
        "smoke: job template",
        found and properties_of(runs.describe(cluster, found[0]["id"])).get(INSTANCES) == "1",
        "the stack may start a job template, and DescribeJobRun shows its parameters filled in.",
        f"See {execution}. If it started no run, put executionRoleArn in requests that name a template. "
        "If it did, such jobs run as written.",
    )
