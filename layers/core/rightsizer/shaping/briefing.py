"""What the agent is told before a run: its size, and the stages that earlier runs went through.

The agent imports this: standard library only, Python 3.7.
"""

from __future__ import annotations

import base64
import json
import zlib
from typing import NamedTuple

FORMAT_VERSION = 1


class PastStage(NamedTuple):
    """Its id is its place in the run's list of stages."""

    site: int
    """From `call_site`."""
    phase: int
    parents: list[int]
    tasks: int
    slots: int
    """Enough to run it with no delay worth noting. Fewer than `tasks` for a stage of brief tasks."""
    start_s: float
    end_s: float
    reads_shuffle: bool
    varies: bool
    """Its task count follows the data: some other run had no such stage with this count."""


class PastRun(NamedTuple):
    duration_s: float
    stages: list[PastStage]
    """In the order in which they started."""


class Limits(NamedTuple):
    executors: int
    """The planned size, which is never exceeded."""
    slots_per_executor: int
    min_executors: int = 1
    """Enough to hold earlier runs' shuffle, spill and cache, and at least dynamic allocation's minimum."""
    disk_bytes: int = 8 * 2**30
    """The most shuffle and spill that one remaining executor may hold."""
    cache_bytes: int = 2**30
    """The most cached data that one remaining executor may hold in memory."""
    pod_start_s: float = 60.0
    release_in_lulls: bool = True
    """Executors may leave during a narrow part of the run, and be asked for again before it ends."""
    estimator: str = "antichain"
    period_s: float = 1.0
    dynamic: bool = False
    """Dynamic allocation asks for executors, and `executors` is its maximum."""
    losses_per_s: float = 0.0
    """The job's own rate of lost executors, for each executor that it holds."""


class Briefing(NamedTuple):
    limits: Limits
    history: list[PastRun]

    def encode(self) -> str:
        """As text that EMR accepts in a parameter."""
        document = json.dumps([FORMAT_VERSION, *self], separators=(",", ":"))
        return base64.urlsafe_b64encode(zlib.compress(document.encode(), 9)).decode()

    @staticmethod
    def decode(text: str) -> Briefing:
        version, limits, history = json.loads(zlib.decompress(base64.urlsafe_b64decode(text)))
        if version != FORMAT_VERSION:
            raise ValueError(f"the briefing has format {version}, and this agent reads {FORMAT_VERSION}")
        runs = [PastRun(duration, [PastStage(*stage) for stage in stages]) for duration, stages in history]
        return Briefing(Limits(*limits), runs)
