"""The default strategy: of the sizes within the limits that are fast enough, the least expected cost."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from statistics import median
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from rightsizer.sizing.estimate import Needs
from rightsizer.sizing.evidence.input_size import quantity
from rightsizer.sizing.limits.limit import Limit, fit, largest, span
from rightsizer.sizing.limits.memory import HEAPS
from rightsizer.sizing.limits.storage import Storage
from rightsizer.sizing.models.corrections import Floats
from rightsizer.sizing.models.duration import DurationModel
from rightsizer.sizing.reasons import Reason, because
from rightsizer.spark.dimensions import Size
from rightsizer.spark.prices import cost_of, paid_for_mib
from rightsizer.spark.properties import spelled
from rightsizer.spark.size import cores_are_free, is_dynamic, pod_mib, slots_per_executor, within

HEADROOM = 0.15
"""The share of the slowdown budget that a new size leaves unused, or less for a job whose runs vary less.
A size stays while a third of that is left."""
DEADLINE_MARGIN = 1.1
"""Runs of one job on one size differ by about this much."""
WORTH_A_CHANGE = 0.02
"""The least share of the cost for which a size is changed."""
CPU_STEP = 250
"""In millicores."""
COUNTS_TRIED = 96
"""Up to this many executors, every count is tried. Larger counts are tried in steps of under 1%."""


class SizeOption(NamedTuple):
    size: Size
    slowdown: float
    """At the slow end of the model's prediction, in the worst of the runs that today's may be like."""
    cost: float


def auto(
    needs: Needs, model: DurationModel, limits: Sequence[Limit], _: datetime
) -> tuple[Size, list[Reason]]:
    search = _Search(needs, model, limits)
    best = search.best()
    return best.size, [search.verdict(best), *search.remarks(best)]


class _Search:
    def __init__(self, needs: Needs, model: DurationModel, limits: Sequence[Limit]) -> None:
        self.needs, self.evidence, self.model, self.limits = needs, needs.evidence, model, limits
        self.least, self.most = span(limits)
        self.storage, self.runs = Storage(needs), needs.planned_for
        asked, policy = self.evidence.asked, self.evidence.policy
        self.growth = self.evidence.growth_beyond(self.runs)
        sizes = [asked, self._fit(asked), self._fit(self.evidence.last_good)]
        sizes += [replace(pod, executors=count) for pod in self._pods() for count in self._counts(pod)]
        (self.on_request, self.nearest_request, self.running, *self.others), asked_s = self._options(sizes)
        self.budget = policy.max_slowdown
        if policy.deadline:  # one that the request would miss makes the budget negative
            left_s = policy.deadline - median(run.startup_s for run in self.runs)
            self.budget = left_s / asked_s.max() / DEADLINE_MARGIN - 1
        varies = float(np.log(asked_s).std()) / 2 if len(asked_s) > 2 else math.inf
        self.headroom = min(HEADROOM * abs(self.budget), varies)

    def best(self) -> SizeOption:
        options = [self.nearest_request, *(each for each in self.others if self.storage.holds(each.size))]
        fast_enough = self.budget - self.headroom
        if (fastest := min(each.slowdown for each in options)) > fast_enough:
            fast_enough = fastest + WORTH_A_CHANGE
        best = min((each for each in options if each.slowdown <= fast_enough), key=lambda each: each.cost)
        # A small gain is no reason to leave the size that is running, or the request.
        may_stay = self.running.size == self.evidence.last_good and self.storage.holds(self.running.size)
        may_stay = may_stay and within(self.running.size, largest([self.nearest_request.size, best.size]))
        for stay in (self.running, self.nearest_request) if may_stay else (self.nearest_request,):
            in_time = stay.slowdown <= max(self.budget - self.headroom / 3, best.slowdown)
            if in_time and stay.cost * (1 - WORTH_A_CHANGE) <= best.cost:
                return stay
        return best

    def _fit(self, size: Size) -> Size:
        return fit(size, self.limits, self.evidence)

    def _pods(self) -> Iterator[Size]:
        request, asked, good = self.evidence.request, self.evidence.asked, self.evidence.last_good
        cores = {asked.cores, good.cores}
        # With few executors a whole one is a coarse step, so narrower ones fill the gaps.
        if cores_are_free(request) and good.executors <= 4 and not is_dynamic(request):
            cores |= set(range(math.ceil(min(run.size.cores for run in self.runs) / 2), asked.cores)[:4])
        shapes = [replace(asked, cores=count) for count in cores - {asked.cores}] + self._cpu_steps()
        for shape in dict.fromkeys(map(self._fit, shapes)):
            pods = [pod := self._smallest_pod(shape)]
            # More heap can pay where tasks are slow on the least, or it holds more, or it avoids rescues.
            crowded = self.storage.cache_mib or not self.storage.holds_disk(replace(pod, executors=1))
            if crowded or self._stretch(pod) > 1.01 or self.needs.rescue_chance(pod.heap_mib):
                heaps = [heap for heap in HEAPS if pod.heap_mib < heap < asked.heap_mib]
                pods += [replace(pod, heap_mib=heap) for heap in heaps[:: len(heaps) // 4 + 1]]
                pods.append(replace(pod, heap_mib=asked.heap_mib, overhead_mib=asked.overhead_mib))
            yield from dict.fromkeys(map(self._fit, pods))

    def _cpu_steps(self) -> list[Size]:
        """The request's pod, and those with less CPU, down from the least that slows no stage."""
        asked, model = self.evidence.asked, self.model
        least = math.ceil(self.least.cpu_millicores / CPU_STEP) * CPU_STEP
        steps = [replace(asked, cpu_millicores=cpu) for cpu in range(least, asked.cpu_millicores, CPU_STEP)]
        lost = [model.cpu_lost(self.runs, step, slow=True) for step in steps]
        enough = lost.index(0) if 0 in lost else len(steps)
        return [asked, *steps[: enough + 1][::-1][:: max(1, enough // 4)]]

    def _smallest_pod(self, shape: Size) -> Size:
        """What the limits allow, and the memory that comes with the CPU anyway, in the request's shares."""
        request, asked, least = self.evidence.request, self.evidence.asked, self.least
        more, own = max(1, shape.cores / self.evidence.last_good.cores), asked.heap_mib + asked.overhead_mib
        free = paid_for_mib(shape, request, self.evidence.policy) - pod_mib(asked, request, "executor") + own
        overhead = max(min(asked.overhead_mib, round(more * least.overhead_mib)), least.overhead_mib)
        overhead = max(overhead, asked.overhead_mib * min(free, own) // own // 128 * 128)
        heap = min(asked.heap_mib, max(round(more * least.heap_mib), (free - overhead) // 256 * 256))
        pod = replace(shape, heap_mib=heap, overhead_mib=overhead)
        return self._fit(replace(pod, driver_heap_mib=least.driver_heap_mib))

    def _counts(self, pod: Size) -> list[int]:
        """From half the fewest cores that have run, or from the plan's width if less, up to the request."""
        evidence, per_executor = self.evidence, slots_per_executor(pod.cores, self.evidence.request)
        useful = math.ceil(max(run.metrics.width for run in self.runs) * self.growth / per_executor)
        half = math.ceil(min(run.metrics.executors * run.size.cores for run in self.runs) / 2 / pod.cores)
        most = self.most.executors if evidence.policy.deadline else evidence.asked.executors
        # Executors that the plan can't fill may still be needed for their memory or their disks.
        top = min(most, max(useful, *(run.metrics.executors for run in evidence.reliable)))
        fewest = max(1, min(top, useful, half))
        counts = {*np.geomspace(fewest, top, 4 * COUNTS_TRIED).round().astype(int).tolist()}
        counts |= {*range(fewest, min(top, COUNTS_TRIED)), evidence.asked.executors}
        return sorted({min(max(count, self.least.executors), self.most.executors) for count in counts})

    def _options(self, sizes: list[Size]) -> tuple[list[SizeOption], Floats]:
        """The first size is the request's. Also gives each run's duration on it."""
        evidence, model, many = self.evidence, self.model, self.model.sizes(*sizes)
        seconds = np.array([model.seconds(run, many, self.growth) for run in self.runs])
        slow_s = np.array([model.slow_seconds(run, many, self.growth) for run in self.runs])
        held_s = [
            model.executor_seconds(run, many, each) for run, each in zip(self.runs, seconds, strict=True)
        ]
        pods = [replace(size, executors=1) for size in sizes]
        # A rescue is reckoned to cost the run a second time.
        prices = {
            pod: np.array(
                [cost_of(pod, evidence.request, evidence.policy, *unit) for unit in ((1, 0), (0, 1))]
            )
            * (1 + self.needs.rescue_chance(pod.heap_mib))
            for pod in set(pods)
        }
        driver, executor = np.array([prices[pod] for pod in pods]).T
        costs = driver * (seconds.mean(axis=0) + self.runs[-1].startup_s) + executor * np.mean(held_s, axis=0)
        slowdowns = (slow_s / seconds[:, :1]).max(axis=0) - 1
        return list(map(SizeOption, sizes, slowdowns.tolist(), costs.tolist())), seconds[:, 0]

    def _stretch(self, pod: Size) -> float:
        """How many times longer tasks take than on the request, in the worst of the latest runs."""
        asked = self.evidence.asked
        both = self.model.sizes(
            asked,
            replace(
                asked,
                cores=pod.cores,
                cpu_millicores=asked.cpu_millicores * pod.cores // asked.cores,
                heap_mib=pod.heap_mib,
            ),
        )
        return float(
            max(ours / own for own, ours in (self.model.stretch(run, both) for run in self.runs[-5:]))
        )

    def verdict(self, best: SizeOption) -> Reason:
        policy, latest = self.evidence.policy, self.evidence.latest
        allowed = f"the {policy.max_slowdown:.0%} slowdown allowed"
        allowed = f"the deadline of {policy.deadline:,.0f} s" if policy.deadline else allowed
        change = round(100 * (best.cost / self.on_request.cost - 1)) if self.on_request.cost else 0
        slower, too_slow = round(100 * best.slowdown), best.slowdown > self.budget
        if best.size == self.evidence.asked and not too_slow:
            return because("auto.nothing", allowed=allowed)
        return because(
            "auto.too_slow" if too_slow else "auto",
            verb="Keep" if latest and latest.size == best.size else "Use",
            size=best.size,
            cost=f"{abs(change)}% {'less' if change < 0 else 'more'} than" if change else "as much as",
            speed=f"{abs(slower)}% {'slower' if slower > 0 else 'faster'}" if slower else "as fast",
            allowed=allowed,
        )

    def remarks(self, best: SizeOption) -> Iterator[Reason]:
        evidence, storage, size, last = (
            self.evidence,
            self.storage,
            best.size,
            self.evidence.similar[-1].metrics,
        )
        if self.model.asked_slots > last.width and not is_dynamic(evidence.request):
            yield because("auto.narrow", width=last.width, slots=self.model.asked_slots)
        smallest = self._smallest_pod(size)
        if (stretch := self._stretch(smallest)) > 1.02:
            yield because("auto.slow_heap", slower=stretch - 1, heap=spelled(smallest.heap_mib))
        if (
            size.heap_mib == smallest.heap_mib > self.least.heap_mib
            and size.heap_mib < evidence.asked.heap_mib
        ):
            yield because(
                "auto.free_memory", heap=spelled(size.heap_mib), gib=evidence.policy.gib_per_vcpu[0]
            )
        if last.cpu_demand and self.least.cpu_millicores < evidence.asked.cpu_millicores:
            slots, (most, _) = slots_per_executor(size.cores, evidence.request), max(last.cpu_demand)
            yield because("cpu", used=slots * most, cpu=size.cpu_millicores / 1000)
        cheaper = [
            each.size for each in self.others if each.cost < best.cost and each.slowdown <= self.budget
        ]
        if not all(map(storage.holds_cache, cheaper)):
            yield because("cache.unmeasured" if last.cached_mib is None else "cache", mib=storage.cache_mib)
        if not all(map(storage.holds_disk, cheaper)):
            code = "disk" if storage.stated_disk_mib else "disk.assumed"
            yield because(code, written=storage.written_mib / 1024, each=storage.disk_mib(size) / 1024)
        if (given := evidence.context.input) and any(evidence.growth(run) != 1 for run in evidence.similar):
            yield because("input.given", amount=quantity(given))
        elif self.needs.expected_input:
            yield because("input.forecast", amount=quantity(self.needs.expected_input))
