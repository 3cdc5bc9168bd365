"""What the agent sees of a running application, and what it does about it. The replay uses the same.

The agent imports this: standard library only, Python 3.7. Times are seconds since the application's start.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

EXIT_S = 2.0
"""How long an executor with nothing to move takes to leave."""
MOVE_BYTES_PER_S = 50 * 2**20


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


class ScalingAction(NamedTuple):
    executors: int
    """How many the application is to ask for from now on."""
    drain: Sequence[str]
    reason: str
    final: bool = False
    """Shaping stops after this action."""


def move_s(executor: LiveExecutor) -> float:
    return executor.stored_bytes / MOVE_BYTES_PER_S


def call_site(stage_name: str) -> int:
    """A checksum of what stays the same from run to run in a name like `count at /tmp/x1/job.py:12`."""
    first_line = stage_name.partition("\n")[0]
    return zlib.crc32(re.sub(r"(?<= at )\S*/|\d+(?= paths)", "", first_line).encode())
