"""Peers' rules, written from their published descriptions: none of them installs as a library."""

import math
import random
from collections import defaultdict, deque

import numpy as np
from msgspec.structs import replace

from benchmarks.sizing.fleet.spark import MIB
from benchmarks.sizing.loop import (
    MAX_SLOWDOWN,
    Choice,
    default_overhead,
    pod_price,
    rung_above,
    with_heap,
)
from benchmarks.sizing.stages import durations_on
from rightsizer.eventlog.profile import RunProfile
from rightsizer.sizing.limits.limit import largest
from rightsizer.sizing.records import Fallback, RunContext
from rightsizer.spark.dimensions import Size
from rightsizer.spark.size import Request

HEAPS_MIB = tuple(step << doublings for doublings in range(8) for step in (512, 768))


class Static:
    """The user's size. The others build on it, and are given a recovery that most of them lack:
    a retry gets the request's executors and at least its heap, and half as much again as failed."""

    recovers = False

    def __init__(self, start: Size) -> None:
        self.start = self.size = self.advice = start

    def choose(self, request: Request, context: RunContext) -> Choice:
        size = self.advice
        if context.retry and self.recovers:
            size = with_heap(self.start, max(self.start.heap_mib, self.size.heap_mib * 3 // 2))
        self.size = size
        return Choice(size, {})

    def learn(self, choice: Choice, profile: RunProfile) -> float:
        self.size = choice.size
        self.observe(profile)
        return 0

    def observe(self, profile: RunProfile) -> None:
        if profile.outcome == "succeeded":
            self.advice = self.advise(profile)

    def advise(self, profile: RunProfile) -> Size:
        return self.start

    def heap(self, heap_mib: float) -> Size:
        return with_heap(self.start, min(HEAPS_MIB[-1], max(512, math.ceil(heap_mib / 128) * 128)))


class WithNet:
    """Gives a baseline the same safety net, and lets it cut memory only where the net can rescue that."""

    def __init__(self, baseline: Static) -> None:
        self.baseline = baseline
        self.recent: deque[tuple[int, float]] = deque(maxlen=14)

    def choose(self, request: Request, context: RunContext) -> Choice:
        start, size = self.baseline.start, self.baseline.choose(request, context).size
        if not context.can_rescue and size.heap_mib < start.heap_mib:
            size = replace(size, heap_mib=start.heap_mib, overhead_mib=start.overhead_mib)
        tasks, task_s = map(max, zip(*self.recent, strict=True)) if self.recent else (0, 0)
        fallback = Fallback(
            size=largest([start, size]), above_tasks=round(1.5 * tasks), above_task_s=round(1.5 * task_s)
        )
        return Choice(size, {}, fallback=fallback)

    def learn(self, choice: Choice, profile: RunProfile) -> float:
        tasks = max((stage.planned_tasks for stage in profile.stages), default=0)
        self.recent.append((tasks, (profile.executor_run_time_ms or 0) / 1000))
        return self.baseline.learn(choice, profile)


class Engineer(Static):
    """A day's work: a margin over recent peaks, and the fewest executors that a replay finds fast enough."""

    recovers = True

    def __init__(self, start: Size, margin: float, window: int) -> None:
        super().__init__(start)
        self.margin = margin
        self.recent: deque[tuple[float, float, int]] = deque(maxlen=window)

    def advise(self, profile: RunProfile) -> Size:
        start = self.start
        durations = durations_on(profile, np.arange(1.0, start.executors + 1) * start.cores)
        executors = 1 + int(np.argmax(durations <= (1 + MAX_SLOWDOWN) * durations[-1]))
        self.recent.append((profile.peak_heap_bytes or 0, profile.peak_non_heap_rss_bytes or 0, executors))
        heap, outside, executors = map(max, zip(*self.recent, strict=True))
        heap_mib = min(start.heap_mib, max(512, math.ceil(self.margin * heap / MIB)))
        overhead_mib = min(start.overhead_mib, max(384, math.ceil(self.margin * outside / MIB)))
        return replace(start, executors=executors, heap_mib=heap_mib, overhead_mib=overhead_mib)


class Vpa(Static):
    """Kubernetes' vertical autoscaler: a decaying 90th percentile of pod memory, plus a margin."""

    def __init__(self, start: Size, margin: float, half_life: float) -> None:
        super().__init__(start)
        self.margin, self.half_life = margin, half_life
        self.peaks: list[float] = []

    def observe(self, profile: RunProfile) -> None:
        peak = (profile.peak_rss_bytes or 0) / MIB
        if profile.outcome != "succeeded":  # every failure is taken for a kill, which helps it
            peak = max(peak, self.size.heap_mib + self.size.overhead_mib)
            peak = max(1.2 * peak, peak + 100)
        self.peaks = [*self.peaks[-400:], peak]
        order = np.argsort(self.peaks)
        weight = np.cumsum(2 ** (order / self.half_life))
        p90 = self.peaks[order[np.searchsorted(weight, 0.9 * weight[-1])]]
        bucket = math.floor(math.log(p90 * 0.05 / 10 + 1, 1.05))
        pod = 10 * (1.05 ** (bucket + 1) - 1) / 0.05 * self.margin
        fixed = self.start.overhead_mib != default_overhead(self.start.heap_mib)
        self.advice = self.heap(pod - self.start.overhead_mib if fixed else min(pod - 384, pod / 1.1))


class DrElephant(Static):
    """JvmUsedMemoryHeuristic: a margin over the peak, for a heap above 2 GiB that is mostly idle."""

    recovers = True

    def __init__(self, start: Size, margin: float, window: int) -> None:
        super().__init__(start)
        self.margin, self.window = margin, window
        self.peaks: list[float] = []

    def advise(self, profile: RunProfile) -> Size:
        self.peaks.append((profile.peak_heap_bytes or 0) / MIB)
        peak, heap = max(self.peaks[-self.window :]), self.size.heap_mib
        if heap > 2048 and heap >= 1.25 * (peak + 300):
            return self.heap(min(heap, math.ceil(self.margin * peak / 1024) * 1024))
        return self.size


class EmrAdvisor(Static):
    """Executors while one more still gains enough, and a heap from the tasks' execution memory."""

    recovers = True

    def __init__(self, start: Size, gain: float, margin: float, rerun: bool) -> None:
        super().__init__(start)
        self.gain, self.margin, self.rerun = gain, margin, rerun
        self.advises = True

    def advise(self, profile: RunProfile) -> Size:
        if not self.advises:
            return self.size
        self.advises = self.rerun
        cores = self.start.cores
        counts = np.arange(1.0, 129)
        durations = durations_on(profile, counts * cores)
        worthwhile = counts[1:][durations[:-1] / durations[1:] - 1 >= self.gain]
        task_mib = max(stage.peak_task_memory_bytes or 0 for stage in profile.stages) / MIB
        heap_mib = self.margin * max(2048, math.ceil((cores * task_mib + 300) / 1024) * 1024)
        return replace(self.heap(heap_mib), executors=int(max(worthwhile, default=1)))


class Arima(Static):
    """ARIMA(p, 1, 0) forecasts of peak heap and of task time, by least squares on the differences."""

    recovers = True

    def __init__(self, start: Size, margin: float, order: int, busy: float) -> None:
        super().__init__(start)
        self.margin, self.order, self.busy = margin, order, busy
        self.peaks: list[float] = []
        self.work_s: list[float] = []
        self.own_s: list[float] = []

    def advise(self, profile: RunProfile) -> Size:
        self.peaks.append((profile.peak_heap_bytes or 0) / MIB)
        self.work_s.append((profile.executor_run_time_ms or 0) / 1000)
        if len(self.peaks) <= 3:
            self.own_s.append(profile.duration_s or 0)
            return self.size
        # Enough executors to do the forecast work in the usual time, when this busy.
        slots = self._forecast(self.work_s) / self.busy / float(np.median(self.own_s))
        executors = min(self.start.executors, max(1, math.ceil(slots / self.start.cores)))
        heap_mib = min(self.margin * self._forecast(self.peaks), max(self.start.heap_mib, self.size.heap_mib))
        return replace(self.heap(heap_mib), executors=executors)

    def _forecast(self, series: list[float]) -> float:
        steps = np.diff(series[-90:])
        if len(steps) < 3 * self.order:
            return max(series[-3:])
        windows = np.lib.stride_tricks.sliding_window_view(steps, self.order + 1)
        weights = np.linalg.lstsq(windows[:, :-1], windows[:, -1])[0]
        return float(series[-1] + steps[-self.order :] @ weights)


class QLearning(Static):
    """Tabular Q-learning. A state is a size; an action keeps it, or moves heap or executors a step."""

    recovers = True
    MOVES = ((0, -1), (-1, 0), (0, 0), (0, 1), (1, 0))

    def __init__(self, start: Size, explore: float, discount: float) -> None:
        super().__init__(start)
        self.explore, self.discount = explore, discount
        self.random = random.Random(0)
        self.values: dict[tuple[int, int], dict[tuple[int, int], float]] = defaultdict(dict)
        self.state, self.move = (0, 0), (0, 0)
        self.first: tuple[float, float] | None = None
        self.runs = 0
        self.failed_heap_step = -math.inf

    def observe(self, profile: RunProfile) -> None:
        if self.size != self.advice:  # a retry, which the agent did not choose
            return
        self.runs += 1
        reached = (self.state[0] + self.move[0], self.state[1] + self.move[1])
        future = max(self.values[reached].values(), default=0.0)
        reward = self._reward(profile)
        target = reward + self.discount * future
        old = self.values[self.state].get(self.move, target)
        self.values[self.state][self.move] = (old + target) / 2
        if profile.outcome == "succeeded":
            self.state = reached
            self.values[reached].setdefault((0, 0), reward / (1 - self.discount))
        self.move = self._next_move() if profile.outcome == "succeeded" else self._escape()
        self.advice = self._size_at(self.state[0] + self.move[0], self.state[1] + self.move[1])

    def _reward(self, profile: RunProfile) -> float:
        if profile.outcome != "succeeded":
            return -10
        duration = (profile.duration_s or 0) / (profile.input_bytes or 1)
        pod = pod_price(self.size.cores, self.size.heap_mib + self.size.overhead_mib)
        cost = duration * self.size.executors * pod
        self.first = self.first or (duration, cost)
        return 1 - cost / self.first[1] - (duration > self.first[0] * (1 + MAX_SLOWDOWN))

    def _escape(self) -> tuple[int, int]:
        """Back to the last size, or to more heap if that is what failed. That heap is not tried again."""
        self.failed_heap_step = max(self.failed_heap_step, self.state[1] + self.move[1])
        if self.move[1] >= 0:
            self.state = (self.state[0], self.state[1] + 1)
        return (0, 0)

    def _next_move(self) -> tuple[int, int]:
        moves = [move for move in self.MOVES if self.state[1] + move[1] > self.failed_heap_step]
        if self.random.random() < self.explore / math.sqrt(self.runs):
            return self.random.choice(moves)
        values = self.values[self.state]
        staying = values.get((0, 0), -20)
        # An untried step down looks a little better than staying, and an untried step up no better.
        return max(moves, key=lambda move: values.get(move, staying - 0.01 * sum(move)))

    def _size_at(self, executor_steps: int, heap_steps: int) -> Size:
        rung = HEAPS_MIB.index(rung_above(HEAPS_MIB, self.start.heap_mib)) + heap_steps
        heap_mib = HEAPS_MIB[min(max(rung, 0), len(HEAPS_MIB) - 1)]
        executors = max(1, round(self.start.executors * 1.25**executor_steps))
        return replace(self.heap(heap_mib), executors=executors)
