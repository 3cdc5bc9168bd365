"""Numbers and codes, as people read them."""

import math
from datetime import UTC, datetime

from rightsizer.eventlog.profile import Cause

NONE = "–"
CAUSES: dict[Cause, str] = {
    "heap_oom": "an executor ran out of heap",
    "container_oom": "an executor passed its pod's memory limit",
    "sigkill": "an executor was killed (exit 137)",
    "gc_stall": "garbage collection stalled an executor",
    "driver_oom": "the driver ran out of memory",
    "disk_full": "a local disk filled up",
    "executor_lost": "executors were lost",
    "capacity": "the cluster had no room",
    "application": "the application raised an error",
    "unknown": "the cause is unknown",
}


def dollars(amount: float | None) -> str:
    """Whole dollars from $100, and two significant digits for a fraction of a cent."""
    if amount is None:
        return NONE
    size = round(abs(amount), 6)
    places = 0 if size >= 100 or not size else max(2, 1 - math.floor(math.log10(size)))
    return f"{'−' if amount < 0 and size else ''}${size:,.{places}f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NONE
    if seconds < 100:
        return f"{seconds:.{int(seconds < 10)}f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes:02} min" if hours else f"{round(seconds / 60, 1):g} min"


def moment(at: datetime | float) -> str:
    return f"{at.astimezone(UTC) if isinstance(at, datetime) else datetime.fromtimestamp(at, UTC):%F %R}"


def percent(share: float) -> str:
    return f"{share:.{2 if 0 < abs(share) < 0.01 else 0}%}".replace("-", "−")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
