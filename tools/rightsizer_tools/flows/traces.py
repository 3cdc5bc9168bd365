"""A CSV file with a time column and one or more measures, as people export it."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rightsizer.errors import BadInput
from rightsizer_tools.flows import cells

MAX_BYTES = 100 * 2**20
MAX_STEPS = 5_000_000
_TIME_NAME = re.compile(r"time|date|^(ts|t|minutes?|seconds?|hours?|day|epoch|period|when)$", re.IGNORECASE)
_SUMMARY = re.compile(r"(grand )?total|sum\b|average|mean\b|#", re.IGNORECASE)
_UNIT_S = {"sec": 1, "min": 60, "hour": 3600, "day": 86400}

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Trace:
    times: np.ndarray
    """Seconds, rising."""
    columns: dict[str, np.ndarray]
    """NaN marks an empty cell."""

    @property
    def step_s(self) -> float:
        gaps = np.diff(np.unique(self.times))
        return float(np.quantile(gaps, 0.5, method="lower")) if len(gaps) else 60

    def column(self, name: str | None = None) -> np.ndarray:
        wanted = [name.strip().lower()] if name else ["demand", "value"]
        found = [
            key for key in self.columns if key.lower() in wanted or (not name and len(self.columns) == 1)
        ]
        if len(found) != 1:
            raise BadInput(f"choose the demand with --column, from: {', '.join(self.columns)}")
        return self.columns[found[0]]

    def slots(self, measures: int = 1) -> np.ndarray:
        """For each row, the steps since the first."""
        slots = np.rint((self.times - self.times[0]) / self.step_s)
        if slots[-1] * measures > MAX_STEPS:
            raise BadInput(f"the times span more than {MAX_STEPS:,} readings of {self.step_s:g} s")
        return np.asarray(slots.astype(int))

    def evenly_spaced(self) -> dict[str, np.ndarray]:
        """The columns with NaN for the rows that were left out."""
        slots = self.slots(len(self.columns))
        spaced = {name: np.full(slots[-1] + 1, np.nan) for name in self.columns}
        for name, values in self.columns.items():
            spaced[name][slots] = values
        return spaced


def read_trace(path: Path, decimal: str | None = None) -> Trace:
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{path.name} is over {MAX_BYTES >> 20} MiB; export a shorter stretch")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    try:
        if "\0" in text:
            raise BadInput("this isn't UTF-8 text; save it as CSV UTF-8")
        return _parse(text, decimal)
    except (BadInput, csv.Error) as error:
        raise BadInput(f"{path.name}: {error}") from None


def _parse(text: str, decimal: str | None) -> Trace:
    delimiter = _delimiter(text)
    rows = [row for row in _rows(text, delimiter) if not _SUMMARY.match(next(filter(None, row[1])))]
    data = [index for index, (_, row) in enumerate(rows[:200]) if _is_data(row)]
    if not data:
        raise BadInput(
            "found no rows with a time and a number, such as 2026-01-31 09:00,1250. "
            "Export numbers without units"
        )
    first = data[0]
    while first and cells.is_time(rows[first - 1][1][0]):  # Opening rows may lack their readings.
        first -= 1
    header = rows[first - 1][1] if first and sum(map(bool, rows[first - 1][1])) > 1 else []
    body = [(line, row) for line, row in rows[first:] if row != header]
    while sum(map(bool, body[-1][1])) == 1 and not cells.is_time(next(filter(None, body[-1][1]))):
        body.pop()  # A note under the table.
    width = len(header) or len(rows[data[0]][1])
    for line, row in body:
        if any(row[width:]):
            raise BadInput(
                f"line {line} has more than {width} cells; quote numbers that hold a {delimiter!r}"
            )
    lines = [line for line, _ in body]
    table = {}
    for index, name in enumerate(header or [""] * width):
        column = [row[index] if index < len(row) else "" for _, row in body]
        if any(column):
            table[name if name and name not in table else f"column {index + 1}"] = column
    times = _take_times(table, lines)
    order = np.argsort(times, kind="stable")
    columns = {
        name: cells.numbers(column, lines, decimal, "." if delimiter == "," else None)[order]
        for name, column in table.items()
        if any(map(cells.is_number, column)) and not _is_row_number(name, column)
    }
    if not columns:
        raise BadInput("there is no column of numbers beside the time")
    if len(np.unique(times)) <= len(times) / 2:
        raise BadInput(
            "most times appear more than once; export one row for each time, with seconds if needed"
        )
    for name in [name for name in table if name not in columns]:
        _check_one_series(name, table[name], times, lines)
    return Trace(times[order], columns)


def _check_one_series(name: str, labels: list[str], times: np.ndarray, lines: list[int]) -> None:
    """Rows of two streams, read as one, would be a demand that leaps between them."""
    if any(map(cells.is_number, labels)):
        return
    seen: dict[float, str] = {}
    for time, label, line in zip(times.tolist(), labels, lines, strict=True):
        if label and seen.setdefault(time, label) != label:
            raise BadInput(
                f"line {line} repeats a time with another {name[:40]!r}; "
                "export one series, or give each its own column"
            )


def _rows(text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return [(line, row) for line, row in rows if any(row)]


def _is_data(row: list[str]) -> bool:
    return sum(map(cells.is_time, row)) > 1 and any(map(cells.is_number, row))


def _delimiter(text: str) -> str:
    """The one that gives the most rows of data. A comma comes last, since it also occurs in numbers."""
    sample = "\n".join(text.split("\n", 200)[:200])
    counts = Counter({each: sum(_is_data(row) for _, row in _rows(sample, each)) for each in "\t;|,"})
    return counts.most_common(1)[0][0]


def _is_row_number(name: str, column: list[str]) -> bool:
    unnamed = name.lower() in ("column 1", "id", "index", "row", "#", "no", "no.")
    return unnamed and any(column == [str(start + n) for n in range(len(column))] for start in (0, 1))


def _take_times(table: dict[str, list[str]], lines: list[int]) -> np.ndarray:
    """Removes the time from the table: one column, or a date beside a time of day."""
    dated = [name for name, column in table.items() if _is_date(column[0])]
    if dated:
        days = table.pop(dated[0])
        if dated[1:] and ":" not in days[0] and re.match(r"\d\d?:", table[dated[1]][0]):
            days = [f"{day} {time}" for day, time in zip(days, table.pop(dated[1]), strict=True)]
        for name in dated[1:]:
            table.pop(name, None)
        return cells.seconds(days, lines)
    name = next((name for name in table if _TIME_NAME.search(name)), next(iter(table)))
    counts = cells.numbers(table.pop(name), lines, None, ".")
    if (empty := np.isnan(counts)).any():
        raise BadInput(f"line {lines[empty.argmax()]} has no time")
    if counts.min() > 1e8:  # Since 1970, in seconds or a thousandth, millionth or billionth of one.
        return np.asarray(counts / 1000 ** int(np.log10(counts.min() / 1e8) // 3))
    gap = float(np.median(np.abs(np.diff(counts)))) if len(counts) > 1 else 1
    if gap < 1 and counts.min() > 30_000:  # A spreadsheet's days since 1900.
        return np.asarray(np.rint((counts - 25569) * 86400))
    unit = next((size for word, size in _UNIT_S.items() if word in name.lower()), 1 if gap >= 30 else 60)
    return np.asarray(counts * unit)


def _is_date(cell: str) -> bool:
    dotted = re.fullmatch(r"\d\d?\.\d\d?\.\d{2,4}", cell)
    return bool(dotted) or (not cells.is_number(cell) and cells.is_time(cell))
