"""Follows today's run through one earlier run, to tell what is still to come.

The agent imports this: standard library only, Python 3.7.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

from rightsizer.replay.antichain import Parents, Tasks
from rightsizer.replay.snapshot import LiveStage, Snapshot
from rightsizer.shaping.briefing import PastRun, PastStage
from rightsizer.shaping.estimators import Estimator

LOOK_AHEAD = 8
"""How many stages in a row today's run may skip, and still match the earlier run."""
SKIPPED_AFTER = 4
"""A stage counts as skipped once this many stages of later phases have started."""
SAME_STAGE_RATIO = 4
"""A stage whose task count changed more than this is another stage."""
UNMATCHED_SHARE = 0.05
"""Adaptive execution adds a stage here and there. More than this, or a new call site, is another plan."""
QUIET_OPENING_S = 10
"""If executors are idle this long before the first stage, as in the earlier run, that counts as a match."""
STAGES_PER_S = 40
"""An estimate is reused for one second for every this many stages in it, to bound the agent's CPU."""
EARLY = 0.75
"""A narrow part of the run may end after this share of its usual time without delaying the run."""


class Progress:
    def __init__(self, past: PastRun, estimate: Estimator) -> None:
        self._past = past
        self._estimate = estimate
        self._parents = {index: stage.parents for index, stage in enumerate(past.stages)}
        self._waiting = dict(enumerate(past.stages))
        self._overtaken: Counter[int] = Counter()
        self._matches: dict[int, int] = {}
        """By today's stage id: the index of the matching stage in the earlier run."""
        self._sites = {stage.site for stage in past.stages}
        self._unmatched: set[int] = set()
        self._tasks_then = self._tasks_today = 0
        """Tasks so far, in the stages whose task count depends on the data."""
        self._then_s = self._today_s = 1.0
        """The time that the stages finished so far took."""
        self._last_start_s = 0.0
        self._last_end = (0.0, 0.0)
        """When the latest matched stage ended in the earlier run, and when it ended today."""
        self._position_s = 0.0
        self._overdue_s = 0.0
        self._snapshot = Snapshot(0, [])
        self._running: dict[int, int] = {}
        """Slots wanted, by today's stage id."""
        self._newest_pending = -1
        self._widths: dict[float, tuple[int, float]] = {}
        """By horizon: the last estimate, and until when it stands."""

    def is_recognised(self, idle_since_s: float) -> bool:
        """Whether today's run has shown anything in common with this one yet."""
        opening_s = self._past.stages[0].start_s if self._past.stages else 0
        return bool(self._matches) or min(self._position_s, opening_s) - idle_since_s >= QUIET_OPENING_S

    def follow(self, snapshot: Snapshot) -> bool:
        """Take in a snapshot. False once the run has departed from this one."""
        for stage in sorted([*snapshot.finished, *snapshot.running], key=lambda s: (s.start_s, s.id)):
            if stage.id not in self._matches and stage.id not in self._unmatched and not self._match(stage):
                self._unmatched.add(stage.id)
                if stage.site not in self._sites or len(self._unmatched) > UNMATCHED_SHARE * len(
                    self._matches
                ):
                    return False
        for stage in snapshot.finished:
            past = self._past_of(stage)
            if past:
                self._then_s += past.end_s - past.start_s
                self._today_s += (stage.end_s or 0) - (stage.start_s or 0)
                self._last_end = max(self._last_end, (past.end_s, stage.end_s or 0))
        self._snapshot = snapshot
        self._locate()
        self._running = {stage.id: self._slots_for(stage) for stage in snapshot.running}
        newest = max((stage.id for stage in snapshot.pending), default=-1)
        if newest > self._newest_pending:
            self._newest_pending = newest
            self._widths.clear()
        return True

    def width(self, within_s: float, enough: int) -> int:
        """The most slots that can be used now or by stages due within the time, counting up to `enough`.

        A graph only narrows as its stages end, so an estimate stays safe. That of a large graph is kept for
        a while, which holds the cost per second level at any size.
        """
        widest, until_s = self._widths.get(within_s, (0, 0))
        if self._snapshot.now_s >= until_s:
            widest = stages = 0
            for tasks, parents in self._graphs(within_s):
                stages += len(tasks)
                widest = max([widest, *tasks.values()])
                if widest < enough and sum(tasks.values()) > widest:
                    widest = max(widest, self._estimate(tasks, parents))
            self._widths[within_s] = (widest, self._snapshot.now_s + stages // STAGES_PER_S)
        return min(enough, max(widest, sum(self._running.values())))

    def _graphs(self, within_s: float) -> Iterator[tuple[Tasks, Parents]]:
        """Each phase of the earlier run that is due, and today's own graph if it has unexpected stages."""
        since = self._last_start_s
        cutoff = since + (self._position_s + within_s * self._speed - since) / EARLY
        phases: dict[int, dict[int, int]] = defaultdict(dict)
        for stage_id, slots in self._running.items():
            if stage_id in self._matches:
                index = self._matches[stage_id]
                phases[self._past.stages[index].phase][index] = slots
        for index, stage in self._waiting.items():
            if stage.start_s > cutoff:
                break
            phases[stage.phase][index] = self._today(stage, stage.slots)
        for tasks in phases.values():
            yield tasks, self._parents
        unexpected = self._unexpected_stages()
        if unexpected:
            # A running stage waits for nothing, not even for a parent that is being run again.
            parents = {stage.id: stage.parents for stage in self._snapshot.pending}
            yield {**dict.fromkeys(parents, 0), **unexpected, **self._running}, parents

    def until_wider_s(self, slots: int) -> float:
        """How long until a stage wants more than `slots`, or else until the run ends."""
        due = (stage.start_s for stage in self._waiting.values() if self._today(stage, stage.slots) > slots)
        return self._until(next(due, self._past.duration_s))

    def until_shuffle_read_s(self) -> float:
        due = (stage.start_s for stage in self._waiting.values() if stage.reads_shuffle)
        return self._until(next(due, math.inf))

    def _today(self, stage: PastStage, count: int) -> int:
        """A count of the earlier run, scaled as today's stages have been so far."""
        if stage.tasks == 1 or not self._tasks_then:
            return count
        scaled = round(count * self._tasks_today / self._tasks_then)
        return max(scaled, 1 if stage.varies else count)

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
        matched = self._waiting.pop(best)
        self._matches[stage.id] = best
        self._last_start_s = max(self._last_start_s, matched.start_s)
        if matched.varies or stage.tasks != matched.tasks:
            self._tasks_then += matched.tasks
            self._tasks_today += stage.tasks
        self._drop_skipped(matched.phase)
        return True

    def _drop_skipped(self, phase: int) -> None:
        for index, past in self._waiting.items():
            if past.phase >= phase:
                break
            self._overtaken[index] += 1
        for index, times in list(self._overtaken.items()):
            if times >= SKIPPED_AFTER:
                self._waiting.pop(index, None)
                del self._overtaken[index]

    def _past_of(self, stage: LiveStage) -> PastStage | None:
        return self._past.stages[self._matches[stage.id]] if stage.id in self._matches else None

    def _locate(self) -> None:
        """Find the moment of the earlier run that today's has reached."""
        now_s = self._snapshot.now_s
        self._position_s, today_s = self._last_end
        self._overdue_s = 0.0
        if not self._snapshot.running:
            self._position_s += (now_s - today_s) * self._speed
        for stage in self._snapshot.running:
            past = self._past_of(stage)
            if past:
                elapsed_s = now_s - (stage.start_s or 0)
                reached_s = min(past.end_s, past.start_s + elapsed_s * self._speed)
                self._position_s = max(self._position_s, reached_s)
                self._overdue_s = max(self._overdue_s, elapsed_s - (past.end_s - past.start_s))

    def _slots_for(self, stage: LiveStage) -> int:
        past = self._past_of(stage)
        if not past or past.slots == past.tasks:
            return stage.unfinished
        # On fewer slots it takes longer in proportion. Far past that, its tasks are not brief today.
        usual_s = (past.end_s - past.start_s) * past.tasks / past.slots
        if self._snapshot.now_s - (stage.start_s or 0) > 2 * usual_s:
            return stage.unfinished
        return min(stage.unfinished, math.ceil(past.slots * max(1, stage.tasks / past.tasks)))

    def _unexpected_stages(self) -> dict[int, int]:
        """Stages in today's graph, not yet started, that are wider than anything expected of their kind."""
        pending = self._snapshot.pending
        widest: dict[int, int] = {}
        for past in self._waiting.values() if pending else ():
            widest[past.site] = max(widest.get(past.site, 0), self._today(past, past.tasks))
        return {stage.id: stage.tasks for stage in pending if stage.tasks > widest.get(stage.site, 0)}
