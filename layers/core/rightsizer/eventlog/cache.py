"""How much an application persisted, and whether it fitted."""

import re

from msgspec.json import Decoder

from rightsizer.eventlog import events
from rightsizer.eventlog.cache_estimate import CacheEstimate
from rightsizer.eventlog.executors import Executors, Process, most_at_once

_BLOCK = re.compile(r"rdd_(\d{1,10})_\d+")
_FULL = 0.85
"""Spark evicts only when unified memory is full. This allows for peaks between samples."""
_CACHE_FULL = 0.45
"""Tasks evict only down to half of unified memory, so a cache that lost blocks stays near that."""
_accumulables = Decoder(list[events.Accumulable]).decode


class Cache:
    """It is exact where block updates are logged, as on EMR. Elsewhere it uses memory and SQL metrics."""

    def __init__(self) -> None:
        self.used = False
        self.estimate = CacheEstimate()
        self._blocks: dict[str, dict[int, dict[str, int]]] = {}
        """Bytes in memory by executor, RDD and block."""
        self._bytes = self._peak = 0
        self._evicted = self._recomputed = False
        self._stage_rdds: dict[int, list[events.Rdd]] = {}
        self._built_with: dict[int, set[int]] = {}
        """The SQL metrics that changed when each persisted RDD was first computed in full."""
        self._unpersisted: set[int] = set()

    def submit(self, stage_id: int, rdds: list[events.Rdd], stored: list[events.Rdd]) -> None:
        if persisted := [rdd for rdd in stored if rdd.storage_level and rdd.storage_level.use_memory]:
            self.used = True
            self._stage_rdds[stage_id] = persisted
            self.estimate.submit(stage_id, rdds)

    def complete(self, stage: events.StageInfo, input_bytes: int | None) -> None:
        """A cached plan's metrics change only while it is computed, so a second change is a recomputation."""
        rdds = self._stage_rdds.pop(stage.stage_id, None)
        if rdds:
            self.estimate.complete(stage, rdds, input_bytes or 0)
        if not rdds or self._recomputed or stage.failure_reason is not None:
            return
        updated = {
            each.id for each in _accumulables(stage.accumulables) if each.name == "number of output rows"
        }
        for rdd in rdds:
            if rdd.rdd_id in self._built_with:
                self._recomputed |= not updated.isdisjoint(self._built_with[rdd.rdd_id])
            elif stage.number_of_tasks >= rdd.number_of_partitions:
                self._built_with[rdd.rdd_id] = updated

    def update(self, block: events.Block, leaving: bool) -> None:
        if not (name := _BLOCK.fullmatch(block.block_id)):
            return
        self.used = True
        rdd = int(name[1])
        blocks = self._blocks.setdefault(block.block_manager_id.executor_id, {}).setdefault(rdd, {})
        before = blocks.pop(block.block_id, 0)
        # A block that leaves memory is reported with the size that it had.
        now = max(0, block.memory_size) if block.storage_level.use_memory else 0
        if now:
            blocks[block.block_id] = now
        elif not leaving and rdd not in self._unpersisted:
            wanted = any(rdd == each.rdd_id for rdds in self._stage_rdds.values() for each in rdds)
            self._evicted |= bool(before or (wanted and block.disk_size))
        self._bytes += now - before
        self._peak = max(self._peak, self._bytes)

    def unpersist(self, rdd: int) -> None:
        self._unpersisted.add(rdd)
        self.estimate.unpersist(rdd)
        self._built_with.pop(rdd, None)
        for rdds in self._blocks.values():
            self._bytes -= sum(rdds.pop(rdd, {}).values())

    def drop_executor(self, executor_id: str) -> None:
        self._bytes -= sum(sum(blocks.values()) for blocks in self._blocks.pop(executor_id, {}).values())
        self._built_with.clear()

    def peak_bytes(self, executors: Executors) -> int | None:
        if self._peak:
            return self._peak
        held = [
            (process.added, process.gone, process.peak.storage + process.peak.off_heap_storage)
            for process in executors.workers or [executors.driver]
        ]
        return most_at_once(held) or None

    def evicted(self, executors: Executors) -> bool | None:
        if self._evicted:
            return True
        sampled = [
            process
            for process in executors.workers or [executors.driver]
            if process.peak.unified and process.unified_memory
        ]
        if sampled and not any(map(_was_full, sampled)):
            return False
        # Running a query twice also changes its metrics twice, so that counts only if memory was full.
        if sampled and self._recomputed:
            return True
        return False if self._peak and not self._recomputed else None


def _was_full(process: Process) -> bool:
    room = process.unified_memory or 0
    return process.peak.unified >= _FULL * room or process.peak.storage >= _CACHE_FULL * room
