from collections import Counter

from botocore.exceptions import ClientError

from rightsizer.aws.store.jobs import run_record, runs_of
from rightsizer.aws.store.table import Record, revise_together
from rightsizer_tools.local.moto_shortcuts import FastStack
from rightsizer_tools.local.stack import LocalStack
from tests.stack.rig import HOUR, MIDNIGHT, assembly, config, heap_replay

COMPARED = ("Item", "Items", "Attributes", "Count", "ETag", "KeyCount", "IsTruncated", "ContentLength")


def transcript(shortcuts):
    replies = []

    def listen(call, proceed):
        try:
            reply = proceed()
        except ClientError as error:
            reasons = [each["Code"] for each in error.response.get("CancellationReasons", [])]
            replies.append((call.operation, error.response["Error"]["Code"], reasons))
            raise
        if call.service in ("dynamodb", "s3"):
            objects = [(each["Key"], each["Size"], each["ETag"]) for each in reply.get("Contents", [])]
            replies.append((call.operation, {key: reply[key] for key in COMPARED if key in reply}, objects))
        return reply

    with (FastStack if shortcuts else LocalStack)(
        config(), heap_replay("scan"), assembly(), MIDNIGHT
    ) as stack:
        stack.calls.interceptors.append(listen)
        for name in ("first", "second"):
            stack.finish(stack.start({"job": "orders"}, name))
        stack.timeline.advance(HOUR / 10)
        (newest,) = runs_of("orders", 1)
        run_record("orders", newest.run.id).create(newest)
        counters = [Record(int, "test", name) for name in "ab"]

        def overtaken_once(a, b):
            counters[1].create(5)
            return [1, (b or 0) + 1]

        revise_together(counters, overtaken_once)
        assert [each.read() for each in counters] == [1, 6]
    return replies


def test_the_shortcuts_answer_as_moto_does_over_http(monkeypatch):
    monkeypatch.setattr("secrets.token_bytes", bytes)  # the stack's key for digests
    direct = transcript(shortcuts=True)
    assert direct == transcript(shortcuts=False)
    operations = Counter(operation for operation, *_ in direct)
    assert operations.keys() >= {
        "GetItem",
        "PutItem",
        "Query",
        "TransactWriteItems",
        "ListObjectsV2",
        "GetObject",
    }
    assert (
        "TransactWriteItems",
        "TransactionCanceledException",
        ["None", "ConditionalCheckFailed"],
    ) in direct
