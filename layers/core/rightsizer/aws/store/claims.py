"""Which execution owns a trigger, and the order in which a job's scheduled runs start."""

from datetime import datetime, timedelta

from msgspec import Struct, field

from rightsizer.aws.store.table import Record
from rightsizer.sizing.records import RunContext

# An execution's name, the default trigger, is free again after 90 days. Expired items linger for a few.
KEPT = timedelta(days=80)


class Claim(Struct, frozen=True, kw_only=True):
    execution: str
    claimed_at: datetime
    request_uri: str
    """The user's request, with its dates filled in."""
    context: RunContext = field(name="occasion")


def claim_record(job: str, trigger: str) -> Record[Claim]:
    return Record(Claim, f"job#{job}", f"claim#{trigger}", expires=lambda claim: claim.claimed_at + KEPT)


def line_record(job: str) -> Record[dict[str, datetime]]:
    """The job's queue of scheduled executions, with when each arrived. The first unfinished one may run."""
    return Record(dict[str, datetime], f"job#{job}", "line")
