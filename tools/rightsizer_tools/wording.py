"""Figures as people read them, in commands and pages alike. Each is rounded once, so pass it unrounded."""

import math
from datetime import UTC, datetime

from rightsizer.money import RESIDUE
from rightsizer.money import dollars as dollars
from rightsizer.sizing.records import Prediction

NONE = "-"


def percent(share: float | None) -> str:
    """Whole, or to two significant digits below 1%."""
    if share is None:
        return NONE
    if abs(share) < RESIDUE:
        return "0%"
    small = float(f"{abs(share):.1e}")
    return f"{share:.{-1 - math.floor(math.log10(small)) if small < 0.01 else 0}%}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NONE
    if round(seconds) < 100:
        return f"{seconds:.{int(round(seconds, 1) < 10)}f} s"
    if (minutes := round(seconds / 60, 1)) < 60:
        return f"{minutes:g} min"
    return "{} h {:02} min".format(*divmod(round(seconds / 60), 60))


def predicted(time: Prediction) -> str:
    return f"{duration(time.duration_s)} ({duration(time.low_s)} to {duration(time.high_s)})"


def moment(at: datetime | float) -> str:
    return f"{at.astimezone(UTC) if isinstance(at, datetime) else datetime.fromtimestamp(at, UTC):%F %R}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
