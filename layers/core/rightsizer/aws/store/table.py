"""The one table. Every record is a versioned, compressed JSON document under two keys."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

import msgspec
from pynamodb.attributes import (
    BinaryAttribute,
    NumberAttribute,
    TTLAttribute,
    UnicodeAttribute,
    VersionAttribute,
)
from pynamodb.exceptions import PynamoDBException, TransactWriteError
from pynamodb.indexes import AllProjection, GlobalSecondaryIndex
from pynamodb.models import Model
from pynamodb.transactions import TransactWrite

from rightsizer.aws import deployment
from rightsizer.errors import WorkFailed

FORMAT_VERSION = 1
INDEX = "listing"
_MAX_RACES = 20
T = TypeVar("T")


class Listing(GlobalSecondaryIndex["Item"]):  # type: ignore[no-untyped-call]
    """Sparse: it holds the records that name a list, in that list's order."""

    class Meta:
        index_name = INDEX
        projection = AllProjection()

    list_name = UnicodeAttribute(hash_key=True)
    position = UnicodeAttribute(range_key=True)


class _DeployedTable:
    def __get__(self, instance: object, owner: type) -> str:
        return deployment.current().table


class Item(Model):
    class Meta:
        table_name: Any = _DeployedTable()
        max_retry_attempts = 2

    pk = UnicodeAttribute(hash_key=True)
    sk = UnicodeAttribute(range_key=True)
    format_version = NumberAttribute(default=FORMAT_VERSION)
    revision = VersionAttribute()
    body = BinaryAttribute(legacy_encoding=False)
    exact_body = BinaryAttribute(legacy_encoding=False, null=True)
    """Never written now. Where an earlier release wrote it, it is the true document and `body` is not."""
    list_name = UnicodeAttribute(null=True)
    position = UnicodeAttribute(null=True)
    expires = TTLAttribute(null=True)
    listing = Listing()

    def decode(self, kind: type[T]) -> T:
        if self.format_version > FORMAT_VERSION:
            raise WorkFailed(
                f"The record {self.pk} {self.sk} has format version {self.format_version}, "
                f"and this release reads up to {FORMAT_VERSION}. Upgrade Rightsizer."
            )
        return msgspec.json.decode(zlib.decompress(self.exact_body or self.body), type=kind)


@dataclass(frozen=True)
class Record(Generic[T]):
    """One record's address. Every write is conditional on what was read, so none is ever lost."""

    kind: type[T]
    pk: str
    sk: str
    listed_as: Callable[[T], tuple[str, str] | None] = lambda _: None
    """The list that a value belongs to, and its position there."""
    expires: Callable[[T], datetime | None] = lambda _: None

    def read(self) -> T | None:
        item = self._item()
        return item.decode(self.kind) if item else None

    def require(self) -> T:
        value = self.read()
        if value is None:
            raise WorkFailed(f"The record {self.pk} {self.sk} is gone.")
        return value

    def create(self, value: T) -> T:
        """Returns whichever value came first."""
        return value if self._write(value, None) else self.require()

    def revise(self, edit: Callable[[T | None], T]) -> T:
        """Calls `edit` again if another writer came between. An unchanged value is not written."""
        for _ in range(_MAX_RACES):
            item = self._item()
            before = item.decode(self.kind) if item else None
            after = edit(before)
            if after == before or self._write(after, item):
                return after
        raise WorkFailed(f"The record {self.pk} {self.sk} kept changing. Try again.")

    def change(self, **fields: Any) -> T:
        """Sets fields of a record that exists."""

        def edit(value: Any) -> Any:
            known: Any = self.require() if value is None else value
            return msgspec.structs.replace(known, **fields)

        return self.revise(edit)

    def delete(self) -> None:
        Item(self.pk, self.sk).delete(add_version_condition=False)

    def _item(self) -> Item | None:
        try:
            return Item.get(self.pk, self.sk, consistent_read=True)
        except Item.DoesNotExist:
            return None

    def _write(self, value: T, over: Item | None) -> bool:
        try:
            self._replacement(value, over).save()
        except PynamoDBException as error:
            if lost_race(error):
                return False
            raise
        return True

    def _replacement(self, value: T, over: Item | None) -> Item:
        body = zlib.compress(msgspec.json.encode(value))
        item = Item(self.pk, self.sk, body=body, expires=self.expires(value))
        if listed := self.listed_as(value):
            item.list_name, item.position = listed
        if over:
            item.revision = over.revision
        return item


def revise_together(records: Sequence[Record[Any]], edit: Callable[..., Sequence[Any]]) -> list[Any]:
    """Like `revise`, with all of them written or none. Returns the values that `edit` was last given."""
    for _ in range(_MAX_RACES):
        items = [record._item() for record in records]
        before = [item and item.decode(record.kind) for record, item in zip(records, items, strict=True)]
        after = list(edit(*before))
        if after == before:
            return before
        try:
            with TransactWrite(connection=Item._get_connection().connection) as transaction:
                for record, value, item in zip(records, after, items, strict=True):
                    transaction.save(record._replacement(value, item))
        except TransactWriteError as error:
            reasons = {reason.code for reason in error.cancellation_reasons if reason}
            if not reasons & {"ConditionalCheckFailed", "TransactionConflict"}:
                raise
        else:
            return before
    raise WorkFailed(f"The records of {records[0].pk} kept changing. Try again.")


def lost_race(error: PynamoDBException) -> bool:
    return error.cause_response_code == "ConditionalCheckFailedException"


def listed(
    kind: type[T], name: str, *, prefix: str = "", newest_first: bool = False, limit: int | None = None
) -> Iterator[T]:
    """A list's records. It can trail the table by a moment."""
    within = Item.position.startswith(prefix) if prefix else None
    for item in Item.listing.query(name, within, scan_index_forward=not newest_first, limit=limit):
        yield item.decode(kind)
