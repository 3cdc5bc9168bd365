"""Five weeks of a layer's demand, and what was forecast, in four bytes a reading."""

import math

import numpy as np
from msgspec import Struct, field

from rightsizer.flow.quotas import DAY

REMEMBERED_S = 35 * DAY
"""A month, and some days for a monthly batch that comes late."""
# A value is stored as its logarithm in 16 bits, which is right to 0.4%. The code 0 means "missing".
_CODE = np.dtype("<u2")
_CODES_PER_E = 256
_CODE_SCALE = 100
_VALUES = np.append(np.nan, np.expm1(np.arange(2**14) / _CODES_PER_E) / _CODE_SCALE)
_LONGEST_BRIDGED_S = 600
"""EC2 reports every five minutes, so a reading stands for the time since the last, up to this long."""


class DemandHistory(Struct):
    """One row a step. A row's number is its time divided by the step."""

    step_s: float = 60
    first_row: int = 0
    demand: bytearray = field(default_factory=bytearray)
    forecast: bytearray = field(default_factory=bytearray)
    """The forecast that was made at each row, for one resize's lag later."""

    @property
    def rows(self) -> int:
        return len(self.demand) // _CODE.itemsize

    @property
    def end_row(self) -> int:
        return self.first_row + self.rows

    def rows_in(self, seconds: float) -> int:
        return max(round(seconds / self.step_s), 1)

    def record(self, at: float, demand: float, forecast: float | None = None) -> None:
        row = self._row(at)
        missed = row - self.end_row if self.rows else 0
        if missed >= 0:
            missed, count = (0, missed + 1) if missed * self.step_s <= _LONGEST_BRIDGED_S else (missed, 1)
            codes = _encoded(demand) * count, _encoded(forecast) * count
            self.extend(DemandHistory(self.step_s, row + 1 - count, *codes))

    def raise_since(self, at: float, demand: float) -> None:
        """Puts a floor under the rows from that time on, but for the latest."""
        rows = self._between(self.end_row - 1 - self._row(at), 1)
        np.maximum(rows, np.frombuffer(_encoded(demand), _CODE), out=rows)

    def extend(self, later: "DemandHistory") -> None:
        """Adds its rows, which win where the two overlap, and forgets the oldest."""
        most = math.ceil(REMEMBERED_S / self.step_s)
        if not (self.rows and 0 <= later.first_row - self.first_row < self.rows + most):
            self.first_row = later.first_row
        offset = (later.first_row - self.first_row) * _CODE.itemsize
        for codes, more in ((self.demand, later.demand), (self.forecast, later.forecast)):
            codes[offset:] = bytes(max(offset - len(codes), 0)) + more
            del codes[: -most * _CODE.itemsize]
        self.first_row = later.end_row - self.rows

    def since(self, row: int) -> "DemandHistory":
        row = max(row, self.first_row)
        offset = (row - self.first_row) * _CODE.itemsize
        return DemandHistory(self.step_s, row, self.demand[offset:], self.forecast[offset:])

    def series(self) -> tuple[np.ndarray, np.ndarray]:
        """Demand and forecast by row, with NaN where they are missing."""
        return _VALUES[np.frombuffer(self.demand, _CODE)], _VALUES[np.frombuffer(self.forecast, _CODE)]

    def peak(self, oldest: int, newest: int) -> float:
        """The highest demand between two ages, which count rows before the latest. 0 without readings."""
        return float(_VALUES[self._between(oldest, newest).max(initial=1)])

    def trough(self, oldest: int, newest: int) -> float:
        """The lowest demand between two ages. Infinite without readings."""
        codes = self._between(oldest, newest)
        codes = codes[codes > 0]
        return float(_VALUES[codes.min()]) if len(codes) else math.inf

    def weekday_seconds(self) -> float:
        """The time that readings from Monday to Friday cover, in UTC, since the first with any demand."""
        codes = np.frombuffer(self.demand, _CODE)
        rows = np.flatnonzero(codes * np.maximum.accumulate(codes > 1))
        days = (self.first_row + rows) * self.step_s // DAY
        return float(np.is_busday(days.astype("datetime64[D]")).sum() * self.step_s)

    def _row(self, at: float) -> int:
        return math.floor(at / self.step_s + 1e-6)

    def _between(self, oldest: int, newest: int) -> np.ndarray:
        rows = self.rows
        return np.frombuffer(self.demand, _CODE)[max(rows - 1 - oldest, 0) : max(rows - newest, 0)]


def _encoded(value: float | None) -> bytearray:
    code = 0 if value is None else 1 + int(_CODES_PER_E * math.log1p(value * _CODE_SCALE))
    return bytearray(min(code, len(_VALUES) - 1).to_bytes(_CODE.itemsize, "little"))
