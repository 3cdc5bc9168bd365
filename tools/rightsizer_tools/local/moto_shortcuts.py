"""The commonest DynamoDB and S3 calls, made straight to moto's backends. HTTP would take ten times as long.

The data stays in moto. A method returns None for a call that it doesn't handle, which then goes over HTTP.
"""

import io
import re
from typing import Any, Self
from unittest.mock import patch

from botocore import xform_name
from botocore.client import BaseClient
from botocore.exceptions import ClientError
from botocore.response import StreamingBody
from moto.dynamodb.comparisons import get_filter_expression
from moto.dynamodb.models import dynamodb_backends
from moto.s3.models import s3_backends

from rightsizer.aws.store.table import INDEX
from rightsizer_tools.local.calls import refuse
from rightsizer_tools.local.isolation import ACCOUNT, REGION
from rightsizer_tools.local.stack import LocalStack

Params = dict[str, Any]
_CONDITION = ("ConditionExpression", "ExpressionAttributeNames", "ExpressionAttributeValues")
_PUT = {"TableName", "Item", "ReturnConsumedCapacity", *_CONDITION}
_UPDATE = _PUT - {"Item"} | {"Key", "UpdateExpression", "ReturnValues"}
_QUERY = {
    "TableName",
    "IndexName",
    "KeyConditionExpression",
    "ScanIndexForward",
    "ReturnConsumedCapacity",
    "Limit",
    *_CONDITION[1:],
}
_LIST_AND_PREFIX = re.compile(r"\(?#0 = :0( AND begins_with \(#1, :1\)\))?")
_PAGE = 1000


class FastStack(LocalStack):
    """The local stack, for the demo, tests and benchmarks, which make thousands of calls."""

    def __enter__(self) -> Self:
        to_moto = BaseClient._make_api_call  # type: ignore[attr-defined]
        shortcuts: dict[str, object] = {}

        def make_call(client: Any, operation: str, params: Params) -> Any:
            method = getattr(
                shortcuts.get(client.meta.service_model.service_name), xform_name(operation), None
            )
            reply = method(**params) if method else None
            return to_moto(client, operation, params) if reply is None else reply

        self.enter_context(patch.object(BaseClient, "_make_api_call", make_call))
        super().__enter__()
        # The deployment uses HTTP, whose calls draw on the random numbers that also name resources.
        shortcuts |= {"dynamodb": DynamoDb(), "s3": S3()}
        return self


class DynamoDb:
    @property
    def _backend(self) -> Any:
        return dynamodb_backends[ACCOUNT][REGION]

    def get_item(self, TableName: str, Key: Params, **options: Any) -> Params | None:
        if TableName not in self._backend.tables or options.keys() - {
            "ConsistentRead",
            "ReturnConsumedCapacity",
        }:
            return None
        item = self._backend.get_item(TableName, Key)
        return {"Item": _attributes(item)} if item else {}

    def put_item(self, **put: Any) -> Params | None:
        if not self._is_plain(put):
            return None
        if not self._holds(put):
            refuse("ConditionalCheckFailedException", "The conditional request failed", "PutItem")
        self._backend.put_item(put["TableName"], put["Item"], overwrite=True)
        return {}

    def update_item(self, **update: Any) -> Params | None:
        if (
            update.keys() != _UPDATE
            or update["ReturnValues"] != "ALL_NEW"
            or update["TableName"] not in self._backend.tables
        ):
            return None
        if not self._holds(update | {"Item": update["Key"]}):
            refuse("ConditionalCheckFailedException", "The conditional request failed", "UpdateItem")
        condition, names, values = (update[key] for key in _CONDITION)
        item = self._backend.update_item(
            update["TableName"],
            update["Key"],
            update["UpdateExpression"],
            names,
            values,
            condition_expression=condition,
        )
        return {"Attributes": _attributes(item)}

    def transact_write_items(self, TransactItems: list[Params], **_: Any) -> Params | None:
        puts = [part.get("Put", {}) for part in TransactItems]
        if not all(map(self._is_plain, puts)):
            return None
        codes = ["None" if self._holds(put) else "ConditionalCheckFailed" for put in puts]
        if set(codes) != {"None"}:
            error: Any = {
                "Error": {"Code": "TransactionCanceledException"},
                "CancellationReasons": [{"Code": code} for code in codes],
            }
            raise ClientError(error, "TransactWriteItems")
        for put in puts:
            self._backend.put_item(put["TableName"], put["Item"], overwrite=True)
        return {}

    def query(self, **query: Any) -> Params | None:
        """Of the stack's own index, in one page."""
        is_plain = query.keys() <= _QUERY and _LIST_AND_PREFIX.fullmatch(
            query.get("KeyConditionExpression", "")
        )
        if not is_plain or query.get("IndexName") != INDEX or query["TableName"] not in self._backend.tables:
            return None
        values = query["ExpressionAttributeValues"]
        name, prefix = values[":0"]["S"], values.get(":1", {"S": ""})["S"]
        found = [
            item
            for partition in self._backend.tables[query["TableName"]].items.values()
            for item in partition.values()
            if "list_name" in (own := item.attrs)
            and own["list_name"].value == name
            and own["position"].value.startswith(prefix)
        ]
        found.sort(
            key=lambda item: item.attrs["position"].value, reverse=not query.get("ScanIndexForward", True)
        )
        items = list(map(_attributes, found[: query.get("Limit")]))
        reply: Params = {"Items": items, "Count": len(items), "ScannedCount": len(items)}
        if len(items) < len(found):
            reply["LastEvaluatedKey"] = {key: items[-1][key] for key in ("pk", "sk", "list_name", "position")}
        return reply

    def _is_plain(self, put: Params) -> bool:
        return put.keys() <= _PUT and put.get("TableName") in self._backend.tables

    def _holds(self, put: Params) -> bool:
        current = self._backend.get_item(put["TableName"], put["Item"])
        return bool(get_filter_expression(*map(put.get, _CONDITION)).expr(current))


def _attributes(item: Any) -> Params:
    return {name: value.to_regular_json() for name, value in item.attrs.items()}


class S3:
    @property
    def _backend(self) -> Any:
        return s3_backends[ACCOUNT]["aws"]

    def create_bucket(self, Bucket: str, **options: Any) -> Params | None:
        return None if options or Bucket not in self._backend.buckets else {}

    def put_object(self, Bucket: str, Key: str, Body: Any = b"", **options: Any) -> Params | None:
        if options or Bucket not in self._backend.buckets or not isinstance(Body, bytes):
            return None
        return {"ETag": self._backend.put_object(Bucket, Key, Body, disable_notification=True).etag}

    def get_object(self, Bucket: str, Key: str, **options: Any) -> Params | None:
        found = not options and Bucket in self._backend.buckets and self._backend.get_object(Bucket, Key)
        if not found:
            return None
        body = StreamingBody(io.BytesIO(found.value), found.size)
        return {"Body": body, "ContentLength": found.size, "ETag": found.etag}

    def list_objects_v2(self, Bucket: str, Prefix: str = "", **options: Any) -> Params | None:
        if options:
            return None
        if Bucket not in self._backend.buckets:
            refuse("NoSuchBucket", "The specified bucket does not exist", "ListObjectsV2")
        names = sorted(name for name in self._backend.buckets[Bucket].keys if name.startswith(Prefix))
        if len(names) > _PAGE:
            return None
        found = filter(None, (self._backend.get_object(Bucket, name) for name in names))
        contents = [
            {"Key": each.name, "Size": each.size, "ETag": each.etag, "LastModified": each.last_modified}
            for each in found
        ]
        return {"IsTruncated": False, "KeyCount": len(contents)} | (
            {"Contents": contents} if contents else {}
        )
