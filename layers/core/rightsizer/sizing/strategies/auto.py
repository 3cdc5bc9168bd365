"""The default strategy: the cheapest size within the limits that is predicted to be fast enough."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache, partial
from statistics import median
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from rightsizer.sizing.constants import HEADROOM, NOISE, WORTH_A_CHANGE
from rightsizer.sizing.evidence.evidence import Evidence
from rightsizer.sizing.limits.limit import Limit, resolve, span
from rightsizer.sizing.models.duration import DurationModel
from rightsizer.sizing.models.memory import LADDER, cache_room, holds_cache
from rightsizer.sizing.reasons import SAVES_NOTHING
from rightsizer.spark.dimensions import Size
from rightsizer.spark.prices import cost_of, paid_for_mib
from rightsizer.spark.properties import spelled
from rightsizer.spark.size import is_dynamic, pod_mib, slots_per_executor


class Option(NamedTuple):
    size: Size
    slowdown: float
    """In the worst of the runs that today's may be like."""
    cost: float


def auto(
    evidence: Evidence, model: DurationModel, limits: Sequence[Limit], _: datetime
) -> tuple[Size, list[str]]:
    search = _Search(evidence, model, limits)
    best = search.best()
    return best.size, [search.verdict(best), *search.remarks(best.size), evidence.input_reason]


class _Search:
    def __init__(self, evidence: Evidence, model: DurationModel, limits: Sequence[Limit]) -> None:
        self.evidence, self.model, self.limits = evidence, model, limits
        self.least, self.most = span(limits)
        self.cache_mib = cache_room(evidence)
        self._holds_cache = partial(holds_cache, evidence, self.cache_mib)
        self.runs = evidence.planned_for
        self.growth = evidence.growth_beyond(self.runs)
        self.harbour = resolve(evidence.asked, limits)
        sizes = [replace(pod, executors=count) for pod in self._pods() for count in self._counts(pod)]
        self.options, asked_s = self._options([evidence.asked, self.harbour, evidence.last_good, *sizes])
        self.budget = evidence.policy.max_slowdown
        if deadline := evidence.policy.deadline:  # one that the request would miss makes the budget negative
            self.budget = (deadline - median(run.startup_s for run in self.runs)) / asked_s / (1 + NOISE) - 1

    def best(self) -> Option:
        _, harbour, running, *others = self.options
        options = [harbour, *(option for option in others if self._holds_cache(option.size))]
        fast_enough = self.budget - HEADROOM * abs(self.budget)
        if (fastest := min(each.slowdown for each in options)) > fast_enough:
            fast_enough = fastest + WORTH_A_CHANGE
        best = min((each for each in options if each.slowdown <= fast_enough), key=lambda each: each.cost)
        allowed = resolve(running.size, self.limits) == running.size and self._holds_cache(running.size)
        # A trifle is no reason to leave the size that is running, or the request.
        for stay in (running, harbour) if allowed else (harbour,):
            if (
                stay.slowdown <= max(self.budget * (1 - HEADROOM / 3), best.slowdown)
                and stay.cost * (1 - WORTH_A_CHANGE) <= best.cost
            ):
                return stay
        return best

    def _pods(self) -> Iterator[Size]:
        evidence, asked, good = self.evidence, self.evidence.asked, self.evidence.last_good
        cores = {asked.cores, good.cores}
        # With few executors a whole one is a coarse step, so narrower ones fill the gaps.
        if evidence.cores_are_free and good.executors <= 4 and not is_dynamic(evidence.request):
            cores |= set(range(math.ceil(min(run.size.cores for run in self.runs) / 2), asked.cores)[:4])
        for count in sorted({min(max(count, self.least.cores), self.most.cores) for count in cores}):
            pod = self._smallest_pod(count)
            yield pod
            # More heap can pay where tasks are slow on the least, or where cached data needs the room.
            if self._stretch(pod) > 1.01 or self.cache_mib:
                heaps = [heap for heap in LADDER if pod.heap_mib < heap < asked.heap_mib]
                for heap in sorted({*heaps[:: len(heaps) // 4 + 1], max(pod.heap_mib, asked.heap_mib)}):
                    yield resolve(replace(pod, heap_mib=heap), self.limits)

    def _stretch(self, pod: Size) -> float:
        """Against the request, in the worst of the runs."""
        both = self.model.sizes(self.evidence.asked, pod)
        return float(
            max(ours / own for own, ours in (self.model.stretch(run, both) for run in self.runs[-5:]))
        )

    def _smallest_pod(self, cores: int) -> Size:
        """What the limits allow, and the memory that comes with the cores anyway, in the request's shares."""
        evidence, asked, least = self.evidence, self.evidence.asked, self.least
        more = max(1, cores / evidence.last_good.cores)
        pod = replace(asked, cores=cores, driver_heap_mib=least.driver_heap_mib)
        own = asked.heap_mib + asked.overhead_mib
        free = (
            paid_for_mib(cores, evidence.request, evidence.policy)
            - pod_mib(asked, evidence.request, "executor")
            + own
        )
        overhead = max(min(asked.overhead_mib, round(more * least.overhead_mib)), least.overhead_mib)
        overhead = max(overhead, asked.overhead_mib * min(free, own) // own // 128 * 128)
        heap = min(asked.heap_mib, max(round(more * least.heap_mib), (free - overhead) // 256 * 256))
        return resolve(replace(pod, heap_mib=heap, overhead_mib=overhead), self.limits)

    def _counts(self, pod: Size) -> list[int]:
        """From half the fewest slots that have run, or the plan's width if less, up to the request."""
        evidence, per_executor = self.evidence, slots_per_executor(pod.cores, self.evidence.request)
        useful = math.ceil(max(run.metrics.width for run in self.runs) * self.growth / per_executor)
        half = min(run.metrics.executors * run.size.cores for run in self.runs) / 2 / pod.cores
        most = min(useful, self.most.executors if evidence.policy.deadline else evidence.asked.executors)
        fewest = max(1, min(most, math.ceil(half)))
        counts = {round(fewest * 2 ** (step / 32)) for step in range(int(32 * math.log2(most / fewest)) + 1)}
        counts |= {most, min(evidence.last_good.executors, evidence.asked.executors)}
        counts |= {evidence.asked.executors} if is_dynamic(evidence.request) or self.cache_mib else set()
        return sorted({min(max(count, self.least.executors), self.most.executors) for count in counts})

    def _options(self, sizes: list[Size]) -> tuple[list[Option], float]:
        """The first size is the request's. Also gives its longest duration."""
        evidence, model, many = self.evidence, self.model, self.model.sizes(*sizes)
        seconds = np.array([model.seconds(run, many, self.growth) for run in self.runs])
        held_s = [
            model.executor_seconds(run, many, each) for run, each in zip(self.runs, seconds, strict=True)
        ]
        price = cache(
            lambda pod: [cost_of(pod, evidence.request, evidence.policy, *unit) for unit in ((1, 0), (0, 1))]
        )
        driver, executor = np.array([price(replace(size, executors=1)) for size in sizes]).T
        costs = driver * (seconds.mean(axis=0) + self.runs[-1].startup_s) + executor * np.mean(held_s, axis=0)
        slowdowns = (seconds / seconds[:, :1]).max(axis=0) - 1
        return list(map(Option, sizes, slowdowns.tolist(), costs.tolist())), seconds[:, 0].max()

    def verdict(self, best: Option) -> str:
        policy = self.evidence.policy
        allowed = (
            f"the deadline of {policy.deadline:,.0f} s"
            if policy.deadline
            else f"the {policy.max_slowdown:.0%} slowdown allowed"
        )
        change = round(100 * (best.cost / own - 1)) if (own := self.options[0].cost) else 0
        cost = f"{abs(change)}% {'less' if change < 0 else 'more'} than" if change else "as much as"
        slower = round(100 * best.slowdown)
        speed = f"{abs(slower)}% {'slower' if slower > 0 else 'faster'}" if slower else "as fast"
        if best.slowdown > self.budget:
            closest = f"the closest costs {cost} the request and runs {speed}"
            return f"No size within the limits is sure to keep {allowed}: {closest}."
        if best.size == self.evidence.asked or not (change or slower):
            return f"{SAVES_NOTHING}: no safe size costs less and keeps {allowed}. A looser max_slowdown may."
        return f"It is predicted to cost {cost} the request and run {speed}, within {allowed}."

    def remarks(self, size: Size) -> Iterator[str]:
        evidence, last = self.evidence, self.evidence.similar[-1].metrics
        if (slots := self.model.asked_slots) > last.width and not is_dynamic(evidence.request):
            yield f"The plan can fill only {last.width} of the request's {slots} task slots."
        smallest = self._smallest_pod(size.cores)
        if (stretch := self._stretch(smallest)) > 1.02:
            yield f"Tasks take about {stretch - 1:.0%} longer on {spelled(smallest.heap_mib)} of heap."
        if size.heap_mib == smallest.heap_mib > self.least.heap_mib:
            yield f"A heap below {spelled(size.heap_mib)} frees nothing: a node gives that with the cores."
        if last.cached_mib is None:
            yield "The job caches an unmeasured amount of data, so its executors' total heap does not shrink."
        elif self.cache_mib:
            yield f"Cached data needs {self.cache_mib:,.0f} MiB of storage memory across the executors."
