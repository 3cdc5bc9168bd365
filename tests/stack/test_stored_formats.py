"""What version 1 stored. The samples are never rewritten: a later version adds its own."""

import json
import zlib
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import pytest

from rightsizer.aws import deployment
from rightsizer.aws.capacity.records import TickEntry
from rightsizer.aws.clients import client
from rightsizer.aws.s3.objects import put_object
from rightsizer.aws.store.attempts import Attempt
from rightsizer.aws.store.claims import Claim
from rightsizer.aws.store.controls import Controls
from rightsizer.aws.store.jobs import History, JobSummary, StoredRun, history_record, runs_of
from rightsizer.aws.store.months import JobMonth
from rightsizer.aws.store.nets import ClusterSecurity
from rightsizer.aws.store.notices import Pager
from rightsizer.aws.store.pacing import seconds_until_turn
from rightsizer.aws.store.probes import Probe
from rightsizer.aws.store.profiles import load_profile
from rightsizer.aws.store.requests import thaw
from rightsizer.aws.store.table import Item, Record
from rightsizer.config.loading import load_config
from rightsizer.errors import WorkFailed
from rightsizer.flow.dependencies import Dependency
from rightsizer.flow.state import LayerState
from rightsizer.safety_net.records import JobNet, PlatformState
from rightsizer.triage.incidents import Notice
from tests.stack.rig import DAY, request, submitted

V1 = Path(__file__).parent.parent / "data/stored/v1"
KINDS = {
    "attempt": Attempt,
    "claim": Claim,
    "controls": Controls,
    "dependencies": list[Dependency],
    "history": History,
    "line": dict[str, datetime],
    "probe": Probe,
    "run": StoredRun,
    "state": LayerState,
    "summary": JobSummary,
    "sweep": datetime,
    "task": str,
}
RARER_KINDS = {
    "direct-log": bool,
    "last": tuple[datetime, str],
    "month": JobMonth,
    "net": JobNet,
    "notice": Notice,
    "pager": Pager,
    "platform": PlatformState,
    "security": ClusterSecurity,
}


def store(item, version=1):
    """The samples show bodies uncompressed."""
    attributes = {key: {"S" if isinstance(value, str) else "N": str(value)} for key, value in item.items()}
    attributes["format_version"] = {"N": str(version)}
    for key in item.keys() & {"body", "exact_body"}:
        attributes[key] = {"B": zlib.compress(json.dumps(item[key]).encode())}
    client("dynamodb").put_item(TableName=deployment.current().table, Item=attributes)


def holds(read, stored):
    """Everything that was stored is still there. What was read may have more fields.

    A run's `peaks` only marked which of its stored figures stood out. That is now worked out on reading.
    """
    if isinstance(stored, dict):
        stored = {
            key: value for key, value in stored.items() if (key, "occasion" in stored) != ("peaks", True)
        }
        return all(key in read and holds(read[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds, read, stored))
    return read == stored


def samples(name):
    return [json.loads(line) for line in (V1 / name).read_text().splitlines()]


def kind_of(item):
    return (KINDS | RARER_KINDS).get(item["sk"].partition("#")[0], TickEntry)


@pytest.fixture(scope="module")
def items():
    return samples("table.jsonl")


def test_every_record_opens_whole_and_the_job_goes_on_from_them(deploy, items):
    stack = deploy(policy={"rerunnable": True})
    kinds = set()
    for item in items:
        store(item)
        if "body" in item:
            kinds.add(kind := kind_of(item))
            read = Record(kind, item["pk"], item["sk"]).require()
            assert holds(json.loads(msgspec.json.encode(read)), item["body"]), item["sk"]
    assert kinds == {*KINDS.values(), TickEntry}
    stack.timeline.advance(DAY / 4)
    assert stack.run({"job": "orders"}).status == "SUCCEEDED"
    assert runs_of("orders", 1)[0].run.size.heap_mib < 8192


@pytest.mark.parametrize(
    "item",
    [item for item in samples("more-table.jsonl") + samples("later-table.jsonl") if "body" in item],
    ids=lambda item: item["sk"].partition("#")[0],
)
def test_every_field_of_a_record_is_read(item):
    """These samples are of several moments and stacks, so they make no one table."""
    stored = Item(
        format_version=item["format_version"], body=zlib.compress(json.dumps(item["body"]).encode())
    )
    assert holds(json.loads(msgspec.json.encode(stored.decode(kind_of(item)))), item["body"])


def test_a_record_with_an_exact_body_opens_as_that_and_is_rewritten_without_it(deploy):
    """Commit 255ba4e wrote these, after a run that lacked direct memory. Its `body` names another cause."""
    stack = deploy()
    for item in samples("exact-table.jsonl"):
        store(item)
        read = Record(kind_of(item), item["pk"], item["sk"]).require()
        assert holds(json.loads(msgspec.json.encode(read)), item.get("exact_body", item["body"])), item["sk"]
    assert Item.get("job#orders", "history").exact_body
    stack.timeline.advance(DAY / 4)
    assert stack.run({"job": "orders"}).status == "SUCCEEDED"
    assert Item.get("job#orders", "history").exact_body is None
    assert [run.failure for run in history_record("orders").require().runs] == [
        None,
        "direct_oom",
        None,
        None,
    ]


def test_the_pace_counter_goes_on_from_its_last_turn(deploy, items):
    deploy()
    store(pace := next(item for item in items if item["pk"] == "pace"))
    assert seconds_until_turn(datetime.fromtimestamp(pace["last_turn"] - 30, UTC)) == 31


def test_every_field_of_a_profile_and_of_a_frozen_request_is_read(deploy):
    deploy()
    for sample in samples("more-objects.jsonl"):
        folder, *names = sample["key"].removesuffix(".json.gz").split("/")
        body = json.dumps(sample["body"]).encode()
        if folder == "requests":
            put_object(uri := f"{deployment.current().private_uri}/{sample['key']}", body)
            assert thaw(uri) == sample["body"]
        else:
            put_object(f"{deployment.current().data_uri}/{sample['key']}", zlib.compress(body, wbits=31))
            assert holds(json.loads(msgspec.json.encode(load_profile(*names))), sample["body"]), sample["key"]


def test_a_profile_and_a_configuration_open_whole(deploy):
    deploy()
    sample = (V1 / "profile.json").read_bytes()
    put_object(f"{deployment.current().data_uri}/profiles/orders/1.json.gz", zlib.compress(sample, wbits=31))
    assert holds(json.loads(msgspec.json.encode(load_profile("orders", "1"))), json.loads(sample))
    config = load_config(V1 / "rightsizer.yaml")
    assert (config.policy_for("orders").bounds.max.heap, list(config.flows)) == (32768, ["clicks"])


def test_a_newer_record_is_refused_and_left_alone_and_the_job_still_runs(deploy):
    stack = deploy()
    store({"pk": "job#orders", "sk": "history", "revision": 7, "body": {"new": "layout"}}, version=2)
    key = {
        "TableName": deployment.current().table,
        "Key": {"pk": {"S": "job#orders"}, "sk": {"S": "history"}},
    }
    before = client("dynamodb").get_item(**key)["Item"]
    with pytest.raises(WorkFailed, match=r"format version 2.*Upgrade Rightsizer"):
        history_record("orders").revise(lambda _: History())
    assert stack.run({"job": "orders"}).status == "SUCCEEDED"
    stack.timeline.advance(3600)
    assert [submitted(run) for run in stack.emr.runs.values()] == [request()]
    assert client("dynamodb").get_item(**key)["Item"] == before
