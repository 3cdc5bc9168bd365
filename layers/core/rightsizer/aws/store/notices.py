"""Alerts that wait to be sent, and which ones were sent recently."""

from datetime import UTC, datetime, timedelta

from msgspec import Struct

from rightsizer.aws.store.table import Record, listed
from rightsizer.sizing.records import Blame
from rightsizer.triage.incidents import Notice, Streak

_UNTOLD = "notices"
KEPT = timedelta(days=7)


class Pager(Struct, frozen=True, kw_only=True):
    streaks: dict[Blame, Streak] = {}
    holder: str = ""
    busy_until: datetime | None = None
    """With `holder`, a lease on sending, so that two Lambdas never send the same alert."""


def notice_record(job: str, run_id: str) -> Record[Notice]:
    return Record(
        Notice,
        f"job#{job}",
        f"notice#{run_id}",
        listed_as=lambda notice: None if notice.told else (_UNTOLD, f"{notice.at.astimezone(UTC):%FT%T}"),
        expires=lambda notice: notice.at + KEPT,
    )


def untold_notices() -> list[Notice]:
    return list(listed(Notice, _UNTOLD))


def pager_record() -> Record[Pager]:
    return Record(Pager, "alerts", "pager")


def last_alert_record(kind: str) -> Record[tuple[datetime, str]]:
    """When the last alert of a kind went out, and for what."""
    return Record(tuple[datetime, str], "alerts", f"last#{kind}")
