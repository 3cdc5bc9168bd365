"""A CSV file with a time column and one or more measures, as people export it."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rightsizer.errors import BadInput
from rightsizer_tools.flows.cells import (
    Column,
    counts_as_seconds,
    dates_as_seconds,
    is_date,
    is_number,
    numbers,
    with_dates_spelled_out,
)

MAX_BYTES = 32 * 2**20
MAX_CELLS = 1_600_000
"""A year of minutes in three columns. Each cell takes up to 350 bytes while the file is read."""
MAX_STEPS = 5_000_000
_TIME_NAME = re.compile(r"time|date|^(ts|t|minutes?|seconds?|hours?|day|epoch|period|when)$", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*(/|%|\bper\b|yy).*|-|utc|gmt|iso.?8601|units?|count|percent|[kmg]i?b|bytes|[wr]cus?"
    r"|m?s|sec|seconds|min|minutes|h|hours|records|requests|shards|tasks|[rq]ps|int|float|datetime",
    re.IGNORECASE,
)
_SUMMARY = re.compile(r"(grand )?total|sum\b|average|mean\b|#", re.IGNORECASE)
_ROW_NUMBER_NAMES = ("column 1", "id", "index", "row", "#", "no", "no.")


@dataclass(frozen=True)
class Trace:
    times: np.ndarray
    """Seconds, rising."""
    columns: dict[str, np.ndarray]
    """NaN marks an empty cell."""

    @property
    def dated(self) -> bool:
        """Its times are moments, and not counts from a start."""
        return bool(self.times[0] > 1e8)

    @property
    def step_s(self) -> float:
        gaps = np.diff(np.unique(self.times))
        return float(np.quantile(gaps, 0.5, method="lower")) if len(gaps) else 60

    def column(self, name: str | None = None) -> np.ndarray:
        wanted = [name.strip().lower()] if name else ["demand", "value"]
        found = [key for key in self.columns if key.lower() in wanted or (not name and len(self.columns) < 2)]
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
        raise BadInput(f"{path.name} is over {MAX_BYTES >> 20} MiB; export a shorter period")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    try:
        if "\0" in text:
            raise BadInput("this isn't UTF-8 text; save it as CSV UTF-8")
        return _parse(text, decimal)
    except (BadInput, csv.Error) as error:
        raise BadInput(f"{path.name}: {error}") from None


def _parse(text: str, decimal: str | None) -> Trace:
    # csv.Sniffer is misled by titles and decimal commas. A comma comes last, as it also occurs in numbers.
    top = "\n".join(text.split("\n", 200)[:200])
    delimiter = max("\t;|,", key=lambda each: sum(_is_data(row) for _, row in _rows(top, each)))
    rows, cells = [], 0
    for line, row in _rows(text, delimiter):
        if (cells := cells + len(row)) > MAX_CELLS:
            raise BadInput(f"there are over {MAX_CELLS:,} cells; export a shorter period or fewer columns")
        rows.append((line, row))
    table = _table(rows, delimiter)
    times = _take_times(table)
    if len(np.unique(times)) <= len(times) / 2:
        raise BadInput("most times appear more than once; export a row for each, with seconds if needed")
    order, measures = np.argsort(times, kind="stable"), {}
    for name, column in table.items():
        if not any(map(is_number, column.values())):
            _check_one_series(name, column, times)
        elif not _is_row_number(name, list(column.values())):
            measures[name] = numbers(column, decimal, ask=delimiter != ",")[order]
    if not measures:
        raise BadInput("there is no column of numbers beside the time")
    return Trace(times[order], measures)


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """With their lines, and without empty rows, totals and comments."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for row in ([cell.strip() for cell in row] for row in reader):
        if any(row) and not _SUMMARY.match(next(filter(None, row))):
            yield reader.line_num, row


def _is_time(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _is_data(row: list[str]) -> bool:
    return any(map(is_number, row)) and sum(map(_is_time, row)) > 1


def _table(rows: list[tuple[int, list[str]]], delimiter: str) -> dict[str, Column]:
    """The columns by name, without the titles above them and the notes below."""
    first = next((index for index, (_, row) in enumerate(rows[:200]) if _is_data(row)), None)
    if first is None:
        raise BadInput("found no rows with a time and a number without units, such as 2026-01-31 09:00,1250")
    unnamed = [""] * len(rows[first][1])
    while first and _is_time(rows[first - 1][1][0]):  # Opening rows may lack their readings.
        first -= 1
    while len(last := list(filter(None, rows[-1][1]))) == 1 and not _is_time(last[0]):
        rows.pop()  # A note under the table.
    above = [row for _, row in rows[max(first - 2, 0) : first]]
    headings = above if len(above) == 2 and _names_then_units(*above) else above[-1:]
    header = headings[0] if headings and sum(map(bool, headings[0])) > 1 else unnamed
    body = {line: row for line, row in rows[first:] if row not in headings}
    if long := [line for line, row in body.items() if any(row[len(header) :])]:
        raise BadInput(
            f"line {long[0]} has more than {len(header)} cells; quote numbers with a {delimiter!r}"
        )
    table: dict[str, Column] = {}
    for index, name in enumerate(header):
        column = {line: row[index] if index < len(row) else "" for line, row in body.items()}
        if any(column.values()):
            table[name if name and name not in table else f"column {index + 1}"] = column
    return table


def _names_then_units(upper: list[str], lower: list[str]) -> bool:
    """The upper of two rows above the data may also be a title, or a note about the export."""
    if sum(map(bool, upper)) < max(sum(map(bool, lower)), 2) or any(map(_is_time, upper)):
        return False
    names_time, also = (any(map(_TIME_NAME.search, row)) for row in (upper, lower))
    return (names_time and not also) or all(map(_UNIT.fullmatch, filter(None, lower)))


def _take_times(table: dict[str, Column]) -> np.ndarray:
    """Removes the time from the table: one column, or a date beside a time of day."""
    named = list(filter(_TIME_NAME.search, table)) or list(table)[:1]
    table |= {name: with_dates_spelled_out(table[name]) for name in named}
    tops = {name: top for name, column in table.items() if is_date(top := next(iter(column.values())))}
    if not tops:
        return counts_as_seconds(table.pop(named[0]), named[0])
    dates, *others = map(table.pop, tops)
    date, *beside = tops.values()
    if beside and ":" not in date and re.match(r"\d\d?:", beside[0]):
        dates = {line: f"{dates[line]} {time}" for line, time in others[0].items()}
    return dates_as_seconds(dates)


def _is_row_number(name: str, cells: list[str]) -> bool:
    counting = ([str(start + n) for n in range(len(cells))] for start in (0, 1))
    return name.lower() in _ROW_NUMBER_NAMES and cells in counting


def _check_one_series(name: str, labels: Column, times: np.ndarray) -> None:
    """Rows of two streams, read as one, would be a demand that leaps between them."""
    seen: dict[float, str] = {}
    for time, (line, label) in zip(times.tolist(), labels.items(), strict=True):
        if label and seen.setdefault(time, label) != label:
            raise BadInput(f"line {line} repeats a time with another {name[:40]!r}; give each its own column")
