"""Numbers and times as spreadsheets write them. A whole column decides what an unclear cell means."""

import re
import warnings
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from dateutil import parser

from rightsizer.errors import BadInput

MISSING = {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none"}
_PADDING = re.compile(r"[\s'\u2019%]")
_NUMERIC = re.compile(r"[+-]?[.,]?\d[\d.,]*(e[+-]?\d+)?", re.IGNORECASE)
_TIMELIKE = re.compile(r"\d[-/.:]\d|\d.*\b\d{4}\b|\d-[a-z]{3}-\d|^\d{8}T\d", re.IGNORECASE)
_SPELLING = {
    ".": re.compile(r"[+-]?(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?(e[+-]?\d+)?", re.IGNORECASE),
    ",": re.compile(r"[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?(e[+-]?\d+)?", re.IGNORECASE),
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def is_number(cell: str) -> bool:
    return bool(_NUMERIC.fullmatch(_PADDING.sub("", cell)))


def is_time(cell: str) -> bool:
    if is_number(cell):
        return True
    try:
        return bool(_TIMELIKE.search(cell) and _moment(cell, day_first=False) is not None)
    except (ValueError, OverflowError):
        return False


def numbers(cells: Sequence[str], lines: Sequence[int], decimal: str | None, usual: str | None) -> np.ndarray:
    """`decimal` is the user's word on the decimal mark; `usual` settles a column that allows both."""
    bare = ["" if cell.lower() in MISSING else _PADDING.sub("", cell) for cell in cells]
    marks = [decimal] if decimal else list(_SPELLING)
    for cell, text, line in zip(cells, bare, lines, strict=True):
        marks = [mark for mark in marks if _SPELLING[mark].fullmatch(text)]
        if not marks or (text and not _NUMERIC.fullmatch(text)):
            raise BadInput(f"line {line}: {cell[:40]!r} is not a number, or not written like those above it")
    unclear = next((index for index, text in enumerate(bare) if "." in text or "," in text), None)
    if len(marks) > 1 and unclear is not None and not usual:
        raise BadInput(
            f"line {lines[unclear]}: {cells[unclear]!r} could have a decimal mark or a thousands separator. "
            "Say which with --decimal . or --decimal ,"
        )
    mark = usual if usual and len(marks) > 1 else marks[0]
    plain = str.maketrans({",": None} if mark == "." else {".": None, ",": "."})
    values = np.array([float(text.translate(plain) or "nan") for text in bare])
    if (huge := np.abs(values) > 1e18).any():
        raise BadInput(f"line {lines[huge.argmax()]}: {cells[huge.argmax()][:40]!r} is too large")
    return values


def seconds(cells: Sequence[str], lines: Sequence[int]) -> np.ndarray:
    """Dates and times as epoch seconds. Day and month go in the order that keeps the rows closest."""
    readings, failure = [], ""
    for day_first in (False, True):
        moments = []
        for cell, line in zip(cells, lines, strict=True):
            try:
                moments.append(_moment(cell, day_first))
            except (ValueError, OverflowError):
                failure = f"line {line}: {cell[:40]!r} is not a date or time"
                break
        else:
            readings.append(np.array(moments))
    if not readings:
        raise BadInput(failure)
    times = min(readings, key=np.ptp)
    if times.max() < 86400:
        # Times of day alone: each fall of more than half a day is a midnight.
        return np.unwrap(times, period=86400)
    return times


def _moment(cell: str, day_first: bool) -> float:
    try:
        moment = datetime.fromisoformat(cell)
    except ValueError:
        with warnings.catch_warnings(action="ignore"):  # An unknown zone's name shifts every row alike.
            moment = parser.parse(cell[:80], default=_EPOCH, dayfirst=day_first and not cell[:4].isdigit())
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
