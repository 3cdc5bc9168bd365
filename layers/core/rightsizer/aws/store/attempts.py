"""One attempt at a trigger: the exact request, and the EMR run that it became."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct, field

from rightsizer.aws.store.claims import KEPT
from rightsizer.aws.store.table import Record, listed
from rightsizer.safety_net.records import Net
from rightsizer.sizing.records import Decision, RunContext
from rightsizer.spark.size import Request

TOKEN_PREFIX = "rightsizer-"
_OPEN = "open"


class Plan(Struct, frozen=True, kw_only=True):
    request: Request | None = None
    context: RunContext = field(name="occasion")
    decision: Decision | None = None
    changed: bool = False
    """What is submitted differs from the user's request."""
    shaped: bool = False
    net: Net = Net()
    notes: list[str] = []


class Attempt(Struct, frozen=True, kw_only=True):
    token: str
    """The EMR client token."""
    job: str
    trigger: str | None
    number: int = 1
    execution: str = ""
    """Empty, as `request_uri` is, where another scheduler starts the run and only asked for its size."""
    created_at: datetime
    cluster: str
    request_uri: str = ""
    plan: Plan
    task_token: str | None = None
    launched_at: datetime | None = None
    """The latest call of StartJobRun."""
    run_id: str | None = None
    rejection: str | None = None
    stopped: bool = False
    """Its run was cancelled because the execution was stopped."""
    open: bool = True
    """The reconciler still watches it."""


def attempt_record(token: str) -> Record[Attempt]:
    return Record(
        Attempt,
        f"attempt#{token}",
        "attempt",
        listed_as=lambda attempt: (_OPEN, f"{attempt.execution}#{attempt.number}") if attempt.open else None,
        expires=lambda attempt: None if attempt.open else attempt.created_at + KEPT,
    )


def attempt_with(client_token: str) -> Attempt | None:
    return attempt_record(client_token).read()


def open_attempts(execution: str | None = None) -> Iterator[Attempt]:
    return listed(Attempt, _OPEN, prefix=f"{execution}#" if execution else "")
