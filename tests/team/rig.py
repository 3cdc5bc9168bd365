"""A team whose own scheduler starts its runs."""

import json

from rightsizer.aws.clients import client
from rightsizer.client import Client
from tests.stack.rig import DAY, request


def observed(stack, name="nightly", nights=1, **fields):
    """Runs that the stack only hears of."""
    for _ in range(nights):
        given = request(**{"more": "--conf spark.eventLog.dir=s3://own-logs/spark"} | fields)
        client("emr-containers").start_job_run(**given | {"name": f"{name}-{stack.timeline.now():%F}"})
        stack.timeline.advance(DAY / 24)


def advised(stack, memory="8g", name="nightly", **context):
    """One run through the client. Gives it as EMR has it."""
    run_id = Client().start_job_run(request(memory, name=name), **context)["id"]
    stack.timeline.advance(300)
    return stack.emr.runs[run_id]


def document(result, status=0):
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)
