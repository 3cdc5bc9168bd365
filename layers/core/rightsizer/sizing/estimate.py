"""Estimate: from what past runs showed to what today's run needs.

Today's run is sized for the job's ordinary runs, and for each heavy run that may come again today. Where
no rescue would catch a wrong guess, every heavy run counts.
"""

import math
from datetime import timedelta
from functools import cache, cached_property, partial
from statistics import median
from typing import NamedTuple

from rightsizer.sizing.constants import ALIKE, FLOOR_KEPT, HEAVY
from rightsizer.sizing.evidence.evidence import Evidence
from rightsizer.sizing.evidence.input_size import logged_input
from rightsizer.sizing.evidence.observations import Figure, Observation, observations
from rightsizer.sizing.records import Input, Run
from rightsizer.spark.size import is_dynamic

SPELL = timedelta(days=7)
"""Two heavy runs that nothing explains within this, or three within 100 days, may come again on any day."""


class Sorted(NamedTuple):
    """One figure's observations, by what they say of today."""

    ordinary: list[Observation]
    recurring: list[Observation]
    """Heavy runs that keep coming with an argument, hour, weekday or day of the month that today has."""
    possible: list[Observation]
    """Heavy runs that nothing explains, but that are frequent, or the latest, or had a day like today."""
    rare: list[Observation]
    """The other heavy runs that nothing explains."""
    other_days: list[Observation]
    """Heavy runs that are explained by something that today lacks."""

    @property
    def expected(self) -> list[Observation]:
        return [*self.ordinary, *self.recurring, *self.possible]


class Needs:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.of = cache(partial(_sorted, evidence))

    def memory(self, figure: Figure) -> Observation | None:
        """The most MiB that today's run may need, with the run that shows it. None if none measured it."""
        evidence, seen, of_driver = self.evidence, self.of(figure), figure.startswith("driver")
        if not seen.ordinary:
            return None
        counted = seen.expected
        if of_driver or not evidence.context.can_rescue:
            counted += [*seen.rare, *seen.other_days]
        cores = 0 if of_driver else evidence.last_good.cores  # more tasks at once need more
        value, run = max(((mib * max(1, cores / run.size.cores), run) for mib, run, _ in counted), key=_first)
        return Observation(value * evidence.growth_beyond([each.run for each in counted]), run, False)

    def rescue_chance(self, heap_mib: int) -> float:
        """The share of past runs that needed more heap than this, on a day that nothing announced."""
        evidence, runs = self.evidence, self.evidence.telling
        gap = evidence.age(evidence.similar[0]) / len(evidence.similar)
        count = max(len(runs), evidence.age(runs[0]) / gap if gap else 0)
        return sum(each.value > heap_mib for each in self.of("heap").rare) / count

    @cached_property
    def planned_for(self) -> list[Run]:
        """The runs whose work the count must suit. Anything clearly heavier only takes longer."""
        evidence, work, cpu = self.evidence, self.of("work"), self.of("cpu")
        seen = [*work.recurring, *work.possible, *cpu.recurring, *cpu.possible]
        # What is pasted into a request has to suit every day.
        seen += [*work.rare, *work.other_days] if evidence.context.for_person else []
        heavy = {
            run.id: run
            for _, run, _ in sorted(seen, key=lambda each: each.run.started_at)
            if (not run.uncertainty or (run.rescued and run.outcome == "succeeded"))
            and is_dynamic(run.request) == is_dynamic(evidence.request)
            # The net gives executors back, so work that is long past counts only on its own date.
            and (evidence.age(run) < FLOOR_KEPT or not evidence.context.can_restore or evidence.echoes(run))
        }
        not_today = {each.run.id for each in (*cpu.rare, *cpu.other_days)}
        ordinary = [each.run for each in work.ordinary if each.run.id not in not_today] or evidence.similar
        heaviest = sorted(heavy.values(), key=lambda run: run.metrics.work_s or 0)[-1:]
        return [*ordinary, *heaviest, *list(heavy.values())[-4:]]

    @cached_property
    def expected_input(self) -> Input | None:
        """As logs count it: that of heavy runs that recur at this time, or else a usual recent run's."""
        measures = [
            Input(logged_input(run) * self.evidence.growth(run), run.metrics.input.source)
            for run in ([each.run for each in self.of("work").recurring] or self.evidence.similar)[-3:]
            if run.metrics.input and logged_input(run)
        ]
        return sorted(measures, key=lambda each: each.amount)[len(measures) // 2] if measures else None


def _sorted(evidence: Evidence, figure: Figure) -> Sorted:
    seen, similar = observations(evidence.telling, figure), {run.id for run in evidence.similar}
    recent = [each for each in seen if each.run.id in similar]
    most = HEAVY * median([each.value for each in recent] or [math.inf])
    heavy = [each for each in seen if each.ran_short or each.value > most]
    patterns = [evidence.circumstances.pattern(each.run, _peers(each, heavy)) for each in heavy]
    unexplained = [each for each, pattern in zip(heavy, patterns, strict=True) if not pattern]
    found = Sorted([each for each in recent if each.value <= most], [], [], [], [])
    for each, pattern in zip(heavy, patterns, strict=True):
        if evidence.growth(each.run) < 1 / ALIKE:  # its input was stated, and today's is smaller
            found.other_days.append(each)
        elif pattern:
            (found.recurring if pattern & evidence.today else found.other_days).append(each)
        else:
            gaps = [abs(run.started_at - each.run.started_at) for run in _peers(each, unexplained)]
            frequent = any(gap <= SPELL for gap in gaps) or sum(gap <= FLOOR_KEPT for gap in gaps) > 1
            possible = frequent or each is seen[-1] or evidence.echoes(each.run)
            (found.possible if possible else found.rare).append(each)
    return found


def _peers(heavy: Observation, others: list[Observation]) -> list[Run]:
    """The other runs that needed about as much, or more."""
    return [each.run for each in others if each is not heavy and each.value * ALIKE >= heavy.value]


def _first(pair: tuple[float, Run]) -> float:
    return pair[0]
