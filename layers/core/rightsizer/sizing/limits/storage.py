"""Cached data must fit the executors' heaps, and shuffle their disks. Both depend on the whole size."""

import math
from functools import cached_property

from rightsizer.sizing.constants import USABLE_STORAGE
from rightsizer.sizing.estimate import Needs
from rightsizer.sizing.records import Run
from rightsizer.spark.dimensions import Size
from rightsizer.spark.prices import vcpus_of
from rightsizer.spark.properties import local_dirs_in_memory
from rightsizer.spark.size import is_dynamic, pod_mib, storage_mib

SPARE_DISK_MIB = 5 * 1024
"""What a node is taken to have free for an executor of the request's size, where no limit is stated."""
DISK_MARGIN = 2
"""Nothing can rescue a pod that is evicted for disk, and shuffle is seldom spread evenly."""


class Storage:
    def __init__(self, needs: Needs) -> None:
        evidence = needs.evidence
        self._needs, self._request, self._asked = needs, evidence.request, evidence.asked
        limits = evidence.request.stated.disk_limit_mib, evidence.policy.disk
        self.stated_disk_mib = min(filter(None, limits), default=None)
        runs, remote = [run for run in evidence.telling if run.usage], self._request.stated.remote_shuffle
        written = (run.metrics.spill_mib if remote else run.metrics.disk_mib for run in runs)
        self.written_mib = max(written, default=0) * evidence.growth_beyond(runs)
        """The most shuffle and spill that any remembered run has left on its executors' disks."""

    def holds(self, size: Size) -> bool:
        return self.holds_cache(size) and self.holds_disk(size)

    def holds_cache(self, size: Size) -> bool:
        executors = size.executors
        if self.cache_mib and is_dynamic(self._request) and size.heap_mib < self._asked.heap_mib:
            executors = min(executors, max(run.metrics.executors for run in self._needs.planned_for))
        return not self.cache_mib or executors * storage_mib(size, self._request) >= self.cache_mib

    def holds_disk(self, size: Size) -> bool:
        return not self.written_mib or size.executors * self.disk_mib(size) >= self._wanted_disk_mib

    def disk_mib(self, size: Size) -> float:
        """What one executor may write."""
        return self.stated_disk_mib or self._fitted_disk_mib * self._share_of_node(size)

    @cached_property
    def cache_mib(self) -> float:
        """The storage memory, across all executors, that keeps the cached data in memory."""

        def wanted(run: Run) -> float:
            usage = run.metrics
            had = usage.executors * storage_mib(run.size, self._request)
            cached = math.inf if usage.cached_mib is None else usage.cached_mib
            return 2 * had if usage.evicted else min(had, cached / USABLE_STORAGE)

        evidence = self._needs.evidence
        runs = [each.run for each in self._needs.of("cache").expected]
        runs += [run for run in evidence.reliable if run.metrics.evicted]
        asked = self._asked.executors * storage_mib(self._asked, self._request)
        return min(asked, max(map(wanted, runs)) * evidence.growth_beyond(runs))

    @cached_property
    def _wanted_disk_mib(self) -> float:
        return min(DISK_MARGIN * self.written_mib, self._asked.executors * self.disk_mib(self._asked))

    @cached_property
    def _fitted_disk_mib(self) -> float:
        runs = [run for run in self._needs.evidence.reliable if run.metrics.disk_mib]
        fitted = [
            run.metrics.disk_mib / run.metrics.executors / self._share_of_node(run.size) for run in runs
        ]
        return max([1 if local_dirs_in_memory(self._request.properties) else SPARE_DISK_MIB, *fitted])

    def _share_of_node(self, size: Size) -> float:
        """Against the request's pod. Smaller pods pack closer, so each has less of its node's own disk."""

        def held(size: Size, gib_per_vcpu: float) -> float:
            gib = pod_mib(size, self._request, "executor") / 1024
            return max(vcpus_of(size, self._request, "executor"), gib / gib_per_vcpu)

        offers = self._needs.evidence.policy.gib_per_vcpu
        return min(1, *(held(size, offer) / held(self._asked, offer) for offer in offers))
