"""The strategies. To add one, write its function and name it here and in `Policy.strategy`."""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol

from rightsizer.sizing.evidence.evidence import Evidence
from rightsizer.sizing.limits.limit import Limit
from rightsizer.sizing.models.duration import DurationModel
from rightsizer.sizing.strategies.auto import auto
from rightsizer.sizing.strategies.ratio import ratio
from rightsizer.spark.dimensions import Size


class Strategy(Protocol):
    def __call__(
        self, evidence: Evidence, model: DurationModel, limits: Sequence[Limit], now: datetime, /
    ) -> tuple[Size, list[str]]:
        """The size that it would like, and why. The limits are applied to it afterwards."""


STRATEGIES: dict[str, Strategy] = {"auto": auto, "ratio": ratio}
