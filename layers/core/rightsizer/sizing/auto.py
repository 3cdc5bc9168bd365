"""The default strategy: the cheapest size within the limits that is predicted to be fast enough."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import median

from msgspec.structs import astuple, replace

from rightsizer.sizing.case import Case, used
from rightsizer.sizing.cost import cost_of
from rightsizer.sizing.duration import mean_executors, predict
from rightsizer.sizing.limits import Limit, span
from rightsizer.sizing.memory import LADDER, beyond_heap, cache_room, memory_runs, overhead_for
from rightsizer.sizing.model import Size
from rightsizer.sizing.pace import Pace
from rightsizer.sizing.size import UNBOUNDED, describe, slots_of, slots_per_executor, spelled, storage_mib

HEADROOM = 0.3
"""The share of the slowdown budget that a new size must leave unused. The current one leaves half that."""
WORTH_A_CHANGE = 0.01
"""The least saving, as a share of the cost, for which a size is changed."""
WORTH_A_MOVE = 0.02
"""What another executor count must save beyond that, so that the count does not jitter."""
WORTH_A_RISK = 0.01
"""What an untried heap must save beyond that, for a job that can't be rerun."""
WORTH_OF_TIME = 0.1
"""A run that is 10% slower must cost at least 1% less."""
WORTH_MORE_SLOTS = 0.1
"""More slots than were asked for rarely pay as well as a replay says, so they must promise this much."""
FEW_EXECUTORS = 4
"""Up to here a whole executor is a coarse step, so executors with fewer cores fill the gaps."""


@dataclass(frozen=True)
class Option:
    size: Size
    slowdown: float
    cost: float
    """In dollars, were the request's size to take one hour."""


class Auto:
    def __init__(self, case: Case, pace: Pace, limits: Sequence[Limit]) -> None:
        self.case, self.pace = case, pace
        self.least, self.most = span(limits)
        self.outside_mib = beyond_heap(case)
        self.cache_mib = cache_room(case)
        self.budget = self._budget()
        sizes = (run.size for run in memory_runs(case))
        self.smallest = min(sizes, key=lambda size: (size.heap_mib, -size.cores), default=case.last_good)
        """The size with the least heap that has run."""

    def choose(self) -> tuple[Size, list[str]]:
        good = self.case.last_good
        own = self._option(self._limited(self.case.asked))
        stay = self._option(self._with_overhead(good, least_mib=good.overhead_mib))
        sizes = filter(self._fits, dict.fromkeys(map(self._with_overhead, self._sizes())))
        # The request is the fallback, unless the job has needed more heap than that.
        outgrown = max(self.smallest.heap_mib, self.least.heap_mib) > self.case.asked.heap_mib
        options = [stay if outgrown else own, *map(self._option, sizes)]

        strict = self.budget - HEADROOM * abs(self.budget)
        fast_enough = max(strict, min(option.slowdown for option in options))
        best = min((option for option in options if option.slowdown <= fast_enough), key=self._rank)
        if (
            self._fits(stay.size)
            and stay.slowdown <= max((strict + self.budget) / 2, best.slowdown)
            and self._rank(stay) * (1 - WORTH_A_CHANGE) <= self._rank(best)
        ):
            best = stay
        return best.size, [self._verdict(best), *self._remarks(best.size)]

    def _budget(self) -> float:
        """The slowdown that the policy allows. A deadline that the request would miss makes it negative."""
        case = self.case
        if not case.policy.deadline:
            return case.policy.max_slowdown
        time_s = case.policy.deadline - median(run.startup_s for run in case.evidence[-10:])
        longest_s = predict(case.evidence, case.last_good, case.workload).high_s
        return time_s / max(longest_s, 0.01) * (1 + self.pace.slowdown(case.last_good)) - 1

    def _sizes(self) -> Iterator[Size]:
        asked, good, least = self.case.asked, self.case.last_good, self.least
        top = max(good.heap_mib, asked.heap_mib)
        rungs = [heap for heap in LADDER if least.heap_mib < heap < top]
        proven = {run.size.heap_mib for run in self.case.similar}
        heaps = sorted({max(least.heap_mib, heap) for heap in (0, top, good.heap_mib, *rungs[:3], *proven)})
        for heap, (executors, cores) in product(heaps, self._shapes()):
            yield replace(least, executors=executors, cores=cores, heap_mib=heap)

    def _shapes(self) -> list[tuple[int, int]]:
        """The (executors, cores) to consider: from half the fewest that have run up to the plan's width."""
        case = self.case
        asked, good, runs = case.asked, case.last_good, case.similar
        width = max(used(run).width * max(1, case.workload.growth(run)) for run in runs[-8:])
        useful = math.ceil(width / slots_per_executor(asked.cores, case.request))
        # Executors beyond the width are idle, so giving them all up is no gamble.
        # What ran before a change of code is no evidence, but it does show how large a step is bold.
        before = [
            run for run in case.same_request if not run.doubt and run.started_at < case.same_job[0].started_at
        ]
        half = min(used(run).executors * run.size.cores for run in [*runs, *before[-5:]]) / 2
        fewest = min(useful, math.ceil(half / asked.cores))
        most = max(fewest, min(useful, self.most.executors))
        if asked.executors == UNBOUNDED:
            most = min(most, 2 * max(used(run).executors for run in case.evidence))
        counts = {round(fewest * 2 ** (step / 16)) for step in range(int(16 * math.log2(most / fewest)) + 1)}
        counts |= {most, UNBOUNDED if asked.executors == UNBOUNDED else min(useful, asked.executors)}
        shapes = [(good.executors, good.cores), *((count, asked.cores) for count in sorted(counts))]
        if case.cores_are_free and good.executors <= FEW_EXECUTORS and asked.executors != UNBOUNDED:
            narrowest = math.ceil(min(run.size.cores for run in runs) / 2)
            shapes += [
                (count, cores)
                for count in range(fewest, min(asked.executors, FEW_EXECUTORS) + 1)
                for cores in range(narrowest, min(asked.cores, narrowest + 16))
                if count * cores >= min(half, width)
            ]
        return shapes

    def _with_overhead(self, size: Size, least_mib: int = 0) -> Size:
        """The size within the limits, and the overhead that its heap and cores then call for."""
        size = self._limited(size)
        # Each task can bring a Python worker of its own.
        outside = self.outside_mib and round(self.outside_mib * max(1, size.cores / self.smallest.cores))
        overhead = max(least_mib, overhead_for(self.case, size.heap_mib, outside))
        return self._limited(replace(size, overhead_mib=overhead))

    def _limited(self, size: Size) -> Size:
        values = map(min, map(max, astuple(size), astuple(self.least)), astuple(self.most))
        return Size(**dict(zip(Size.__struct_fields__, values, strict=True)))

    def _option(self, size: Size) -> Option:
        slowdown = self.pace.slowdown(size)
        return Option(size, slowdown, self._cost(size, slowdown))

    def _cost(self, size: Size, slowdown: float) -> float:
        case, seconds = self.case, 3600 * (1 + slowdown)
        return cost_of(size, case.request, case.policy, seconds, mean_executors(case.similar, size) * seconds)

    def _fits(self, size: Size) -> bool:
        """The heap holds its tasks and the cached data, and leaves room for what lies beside it."""
        case = self.case
        # The least heap rests on runs with so many cores. More tasks at once need more.
        tasks_mib = self.least.heap_mib * max(1, size.cores / self.smallest.cores)
        return (
            (size.heap_mib >= tasks_mib or size.heap_mib >= case.asked.heap_mib > self.smallest.heap_mib)
            and size.executors * storage_mib(size, case.request) >= self.cache_mib
            and (size.heap_mib >= case.last_good.heap_mib or size.overhead_mib >= (self.outside_mib or 0))
        )

    def _rank(self, option: Option) -> float:
        """The cost, with a surcharge for whatever is not worth doing for a trifle."""
        case, size, good = self.case, option.size, self.case.last_good
        surcharge = (
            WORTH_OF_TIME * option.slowdown
            + WORTH_A_MOVE * ((size.executors, size.cores) != (good.executors, good.cores))
            + WORTH_A_RISK * (size.heap_mib < self.smallest.heap_mib and not case.policy.rerunnable)
            + WORTH_MORE_SLOTS * (slots_of(size, case.request) > self.pace.own_slots)
        )
        return option.cost * (1 + surcharge)

    def _verdict(self, best: Option) -> str:
        policy, size = self.case.policy, describe(best.size)
        allowed = f"the {policy.max_slowdown:.0%} slowdown allowed"
        if policy.deadline:
            allowed = f"the deadline of {policy.deadline:,.0f} s"
        speed = f"{abs(best.slowdown):.0%} {'slower' if best.slowdown >= 0 else 'faster'}"
        speed = "as fast" if speed.startswith("0%") else speed
        change = best.cost / (self._cost(self.case.asked, 0) or math.inf) - 1
        cost = f"{abs(change):.0%} {'less' if change <= 0 else 'more'} than"
        cost = "as much as" if cost.startswith("0%") else cost
        if best.slowdown > self.budget:
            closest = f"{size} comes closest: it would cost {cost} the request and run {speed}"
            return f"No size within the limits is sure to keep {allowed}. {closest}."
        if best.size == self.case.asked:
            return f"No other safe size is predicted to cost less and keep {allowed}."
        if change >= 0.005 and not policy.deadline:
            return f"{size} is the cheapest within the limits: {change:.0%} dearer than the request."
        return f"{size} is predicted to cost {cost} the request and run {speed}, within {allowed}."

    def _remarks(self, size: Size) -> Iterator[str]:
        asked, last = self.case.asked, used(self.case.similar[-1])
        if self.pace.own_slots > last.width and asked.executors != UNBOUNDED:
            yield f"The plan can fill only {last.width} of the request's {self.pace.own_slots} task slots."
        if (drag := self.pace.drag(size)) > 1.02:
            yield f"GC and spill make tasks about {drag - 1:.0%} longer on {spelled(size.heap_mib)} of heap."
        if self.least.heap_mib < size.heap_mib < asked.heap_mib:
            least = spelled(self.least.heap_mib)
            yield f"The heap could be {least}, but that would be slower or save too little."
        if last.cached_mib is None:
            yield "The job caches an unmeasured amount of data, so its executors' total heap does not shrink."
        elif self.cache_mib and not last.evicted:
            yield f"Cached data needs {self.cache_mib:,.0f} MiB of storage memory across the executors."
        overhead = spelled(size.overhead_mib)
        if self.outside_mib is None:
            if size.heap_mib < asked.heap_mib:
                yield f"Memory beside the heap was not measured, so the overhead stays at {overhead}."
            return
        held = f"At today's input an executor needs up to {self.outside_mib:,} MiB beside its heap"
        if self.outside_mib > size.overhead_mib:
            yield (
                f"{held}. That is more than its {overhead} of overhead, so it relies on unused heap, which "
                "is kept. Raising spark.executor.memoryOverhead in the request would be safer."
            )
        elif size.overhead_mib != asked.overhead_mib:
            halved = size.overhead_mib == self.case.last_good.overhead_mib // 2
            yield f"{held}. Overhead is {overhead}{', since one step at most halves it' * halved}."
