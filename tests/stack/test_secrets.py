import gzip
import json
import re
import zlib
from contextlib import suppress
from dataclasses import replace

import pytest
from botocore.exceptions import ClientError

from rightsizer.aws import deployment
from rightsizer.aws.clients import client
from rightsizer.aws.s3.objects import files_under
from rightsizer.client import Client
from rightsizer_tools.local.calls import refuse
from tests.stack.rig import HOUR, failure_replay, heap_replay, local_stack, no_log, request

SECRET = "hunter2-s3cr3t"


def leaky(engine):
    """The log has the secret in its properties already. This adds it wherever Spark keeps users' text."""

    def run(job_run):
        result = engine(job_run)
        ((name, log),) = result.logs.items()
        for field in (
            b'"Description":"',
            b'"description":"',
            b'"Details":"',
            b'"Message":"',
            b'"Stage Name":"',
        ):
            log = log.replace(field, field + f"password={SECRET} ".encode())
        return replace(
            result, logs={name: log}, stderr=SECRET.encode(), details=f"Could not log in with {SECRET}"
        )

    return run


def test_a_secret_in_a_request_or_a_log_is_kept_nowhere_else(deploy, cli, tmp_path):
    own = request(more=f"--conf spark.jdbc.url=jdbc:x://db?password={SECRET}")
    own["jobDriver"]["sparkSubmitJobDriver"]["entryPointArguments"] = ["--token", SECRET]
    stack = deploy(request=own)
    for engine in (heap_replay("join"), failure_replay("python-exception")):
        stack.emr.engine = leaky(engine)
        stack.run({"job": "orders"})
    stack.calls.interceptors.append(
        lambda call, proceed: (
            refuse("ValidationException", f"Bad value {call.params['jobDriver']}")
            if call.operation == "StartJobRun"
            else proceed()
        )
    )
    assert "ValidationException" in stack.run({"job": "orders"}).error.message
    stack.timeline.advance(HOUR)

    cli("report", "--stack", "rightsizer", "--output", tmp_path / "report.html")
    where = deployment.current()
    items = client("dynamodb").scan(TableName=where.table)["Items"]
    kept = {
        "items": [(item, zlib.decompress(item["body"]["B"]) if "body" in item else b"") for item in items],
        "profiles": [
            gzip.decompress(file.open().read()) for file in files_under(f"{where.data_uri}/profiles/")
        ],
        "log lines": stack.lambdas.output.getvalue(),
        "histories": [(each.history, each.output) for each in stack.step_functions.executions.values()],
        "report": [path.read_text() for path in tmp_path.iterdir()],
        "alerts": stack.topic.alerts,
        "templates": json.dumps(stack.assembly.template),
    }
    assert all(kept.values())
    assert [name for name, content in kept.items() if SECRET in repr(content)] == []
    assert all(
        SECRET.encode() in file.open().read() for file in files_under(f"{where.private_uri}/requests/")
    )


@pytest.mark.parametrize("password", [SECRET, "Xk9=2mQ&7pLw;Tz4", "q7z"])
@pytest.mark.parametrize("refused", [True, False], ids=["refusal", "state details"])
def test_nothing_that_emr_says_is_kept(deploy, caplog, password, refused):
    said = f"Value '{password}' at 'jobDriver.entryPointArguments' failed to satisfy constraint"
    own = request()
    own["jobDriver"]["sparkSubmitJobDriver"]["entryPointArguments"] = ["--password", password]
    stack = deploy(no_log(False, details=said, failure_reason="VALIDATION_ERROR"), request=own)
    stack.calls.interceptors.append(
        lambda call, proceed: (
            refuse("ValidationException", said, call.operation)
            if refused and call.operation == "StartJobRun"
            else proceed()
        )
    )
    execution = stack.run({"job": "orders"})
    with suppress(ClientError):  # the refusal of the caller's own request is the caller's to see
        Client().start_job_run(own)
    assert (
        "ValidationException, about jobDriver" if refused else "VALIDATION_ERROR"
    ) in execution.error.message
    assert stack.topic.alerts
    kept = [bodies(), stack.topic.alerts, execution.history, execution.error.message, caplog.text]
    assert password not in repr([*kept, stack.lambdas.output.getvalue()])


def bodies():
    items = client("dynamodb").scan(TableName=deployment.current().table)["Items"]
    return b" ".join(zlib.decompress(item["body"]["B"]) for item in items if "body" in item).decode()


def test_no_stored_digest_that_follows_a_password_is_the_same_under_two_keys():
    def digests(password):
        own = request(more=f"--conf spark.sql.pin={password}")
        own["jobDriver"]["sparkSubmitJobDriver"]["entryPointArguments"] = ["--password", password]
        with local_stack(request=own) as stack:
            stack.run({"job": "orders", "trigger": "same"})
            profiles = files_under(f"{deployment.current().data_uri}/profiles/")
            kept = bodies() + "".join(gzip.decompress(file.open().read()).decode() for file in profiles)
        assert "settings_digest" in kept
        return set(re.findall(r"\b[0-9a-f]{8,64}\b", kept))

    one, two, other = digests("4711"), digests("4711"), digests("4712")
    assert one - other and (one & two) - other == set()
