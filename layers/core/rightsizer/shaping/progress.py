"""Follows today's run through one earlier run, to tell what is still to come.

The agent imports this: standard library only, Python 3.9.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from itertools import islice

from rightsizer.shaping.briefing import PastRun
from rightsizer.shaping.estimators import Estimator
from rightsizer.shaping.snapshot import LiveStage, Snapshot

LOOK_AHEAD = 8
"""How many stages today's run may leave out at once, and still be the same run."""
PASSED_OVER = 4
"""A stage is taken as left out once so many stages of later phases have started."""
SAME_STAGE_RATIO = 4
"""A stage whose task count changed more than this is another stage."""
EARLY = 0.75
"""A narrow stretch may end after this share of its usual time without delaying the run."""


class Progress:
    def __init__(self, past: PastRun, estimate: Estimator) -> None:
        self._past = past
        self._estimate = estimate
        self._parents = {index: stage.parents for index, stage in enumerate(past.stages)}
        self._waiting = dict(enumerate(past.stages))
        self._passed_over: Counter[int] = Counter()
        self._twin: dict[int, int] = {}
        """Today's stage ids to places in the earlier run."""
        self._growth = 1.0
        self._then_s = self._today_s = 1.0
        """The time that the stages finished so far took."""
        self._last_start_s = 0.0
        self._last_end = (0.0, 0.0)
        """Of the stage that got furthest: then, and today."""
        self._position_s = 0.0
        self._overdue_s = 0.0
        self._running: dict[int, int] = {}
        self._live: tuple[dict[int, int], dict[int, list[int]]] = ({}, {})
        self._widths: dict[int, tuple[dict[int, int], int]] = {}

    @property
    def started(self) -> bool:
        return bool(self._twin)

    def follow(self, snapshot: Snapshot) -> bool:
        """Take in a snapshot. False once the run has departed from this one."""
        for stage in sorted([*snapshot.finished, *snapshot.running], key=lambda s: (s.start_s, s.id)):
            if stage.id not in self._twin and not self._match(stage):
                return False
        for stage in snapshot.finished:
            past = self._past.stages[self._twin[stage.id]]
            self._then_s += past.end_s - past.start_s
            self._today_s += (stage.end_s or 0) - (stage.start_s or 0)
            self._last_end = max(self._last_end, (past.end_s, stage.end_s or 0))
        self._locate(snapshot)
        slots = {stage.id: self._slots_for(stage, snapshot.now_s) for stage in snapshot.running}
        self._running = {self._twin[stage]: count for stage, count in slots.items()}
        surprises = self._surprises(snapshot)
        # A running stage waits for nothing, not even for a parent that is being run again.
        parents = {stage.id: list(stage.parents) for stage in snapshot.pending} if surprises else {}
        self._live = ({**dict.fromkeys(parents, 0), **surprises, **slots}, parents)
        return True

    def width(self, within_s: float, enough: int) -> int:
        """The most slots that can be used now or by stages due within the time, counting up to `enough`."""
        since = self._last_start_s
        cutoff = since + (self._position_s + within_s * self._speed - since) / EARLY
        phases: dict[int, dict[int, int]] = defaultdict(dict)
        for index, slots in self._running.items():
            phases[self._past.stages[index].phase][index] = slots
        for index, stage in self._waiting.items():
            if stage.start_s > cutoff:
                break
            slots = math.ceil(stage.slots * self._growth) if stage.tasks > 1 else 1
            if slots >= enough:
                return enough
            phases[stage.phase][index] = slots
        widest = self._estimate(*self._live)
        for phase, tasks in phases.items():
            if widest < enough and sum(tasks.values()) > widest:
                if phase not in self._widths or self._widths[phase][0] != tasks:
                    self._widths[phase] = (tasks, self._estimate(tasks, self._parents))
                widest = max(widest, self._widths[phase][1])
        return min(widest, enough)

    def until_wider_s(self, slots: int) -> float:
        """How long until a stage wants more than `slots`, or else until the run ends."""
        due = (stage.start_s for stage in self._waiting.values() if stage.slots > slots)
        return self._until(next(due, self._past.duration_s))

    def until_shuffle_read_s(self) -> float:
        due = (stage.start_s for stage in self._waiting.values() if stage.reads_shuffle)
        return self._until(next(due, math.inf))

    def _until(self, then_s: float) -> float:
        # A stage that is far past its usual time is likely to go on for a good while yet.
        return max(0.0, then_s - self._position_s) / self._speed + self._overdue_s / 2

    @property
    def _speed(self) -> float:
        """Never under 1: it is safer to expect a stage too early than too late."""
        return max(1.0, self._then_s / self._today_s)

    def _match(self, stage: LiveStage) -> bool:
        """Adaptive execution gives many stages one name and no fixed order, so sizes help to pair them."""
        reach = max((past.phase for past in islice(self._waiting.values(), LOOK_AHEAD + 1)), default=0)
        best, least, first_phase = None, math.inf, None
        for index, past in self._waiting.items():
            if past.phase > reach or least == 0:
                break
            if past.site == stage.site:
                first_phase = past.phase if first_phase is None else first_phase
                change = abs(math.log((stage.tasks + 1) / (past.tasks + 1)))
                distance = change + (past.phase - first_phase) * math.log(2)
                if change <= math.log(SAME_STAGE_RATIO) and distance < least:
                    best, least = index, distance
        if best is None:
            return False
        twin = self._waiting.pop(best)
        self._twin[stage.id] = best
        self._last_start_s = max(self._last_start_s, twin.start_s)
        if twin.tasks >= SAME_STAGE_RATIO:
            self._growth = max(self._growth, stage.tasks / twin.tasks)
        self._pass_over(twin.phase)
        return True

    def _pass_over(self, phase: int) -> None:
        for index, past in self._waiting.items():
            if past.phase >= phase:
                break
            self._passed_over[index] += 1
        for index, times in list(self._passed_over.items()):
            if times >= PASSED_OVER:
                self._waiting.pop(index, None)
                del self._passed_over[index]

    def _locate(self, snapshot: Snapshot) -> None:
        """Find the moment of the earlier run that today's has reached."""
        self._position_s, today_s = self._last_end
        self._overdue_s = 0.0
        if not snapshot.running:
            self._position_s += (snapshot.now_s - today_s) * self._speed
        for stage in snapshot.running:
            past = self._past.stages[self._twin[stage.id]]
            elapsed_s = snapshot.now_s - (stage.start_s or 0)
            self._position_s = max(self._position_s, min(past.end_s, past.start_s + elapsed_s * self._speed))
            self._overdue_s = max(self._overdue_s, elapsed_s - (past.end_s - past.start_s))

    def _slots_for(self, stage: LiveStage, now_s: float) -> int:
        past = self._past.stages[self._twin[stage.id]]
        # On fewer slots it takes longer in proportion. Far past that, its tasks are not brief today.
        usual_s = (past.end_s - past.start_s) * past.tasks / past.slots
        if past.slots == past.tasks or now_s - (stage.start_s or 0) > 2 * usual_s:
            return stage.unfinished
        return min(stage.unfinished, math.ceil(past.slots * max(1, stage.tasks / past.tasks)))

    def _surprises(self, snapshot: Snapshot) -> dict[int, int]:
        """Stages in today's graph, not yet started, that are wider than anything expected of their kind."""
        if not snapshot.pending:
            return {}
        widest: dict[int, int] = {}
        for past in self._waiting.values():
            if past.tasks > widest.get(past.site, 0):
                widest[past.site] = past.tasks
        return {
            stage.id: stage.tasks
            for stage in snapshot.pending
            if stage.tasks > widest.get(stage.site, 0) * self._growth
        }
