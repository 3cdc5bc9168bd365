"""What the agent sees of a running application, and what it does about it. The replay uses the same.

The agent imports this: standard library only, Python 3.9. Times are seconds since the application's start.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class LiveStage(NamedTuple):
    id: int
    site: int
    tasks: int
    unfinished: int
    parents: Sequence[int] = ()
    start_s: float | None = None
    """None while it waits for its parents."""
    end_s: float | None = None
    retried: bool = False
    fetching: bool = False
    """It has shuffle blocks still to read."""


@dataclass
class LiveExecutor:
    id: str
    running: int = 0
    shuffle_bytes: int = 0
    cached_bytes: int = 0
    """In memory."""
    cached_disk_bytes: int = 0

    @property
    def stored_bytes(self) -> int:
        return self.shuffle_bytes + self.cached_bytes + self.cached_disk_bytes


class Snapshot(NamedTuple):
    now_s: float
    executors: Sequence[LiveExecutor]
    """Those that are not draining."""
    running: Sequence[LiveStage] = ()
    pending: Sequence[LiveStage] = ()
    """Stages of submitted jobs that have yet to start."""
    finished: Sequence[LiveStage] = ()
    """Since the last snapshot."""


class Order(NamedTuple):
    executors: int
    """How many the application is to ask for from now on."""
    drain: Sequence[str]
    reason: str
    final: bool = False
    """Shaping stands down after this order."""
