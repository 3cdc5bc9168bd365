"""A job's history, sorted by what each run says of the run that is being sized."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from rightsizer.sizing.constants import ORDINARY_RUNS, RECENT_RUNS
from rightsizer.sizing.evidence.circumstances import Circumstance, Circumstances
from rightsizer.sizing.evidence.history import is_same_request, remembered, requested_size, telling_runs
from rightsizer.sizing.evidence.input_size import growth_to, stated_growth
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Run, RunContext
from rightsizer.spark.dimensions import Size
from rightsizer.spark.size import Request


@dataclass(frozen=True)
class Evidence:
    request: Request
    policy: Policy
    context: RunContext
    asked: Size
    """The request's size, as it takes effect."""
    history: list[Run]
    telling: list[Run]
    """The history less backfills and runs on almost no input, which teach nothing."""
    same_request: list[Run]
    """The history since the request's size was last edited. Requests that take turns are no edits."""
    reliable: list[Run]
    """Those of `same_request` that succeeded and left a whole log, and so show how little the job needs."""

    @cached_property
    def latest(self) -> Run | None:
        """The newest run that was no backfill."""
        return next((run for run in reversed(self.same_request) if not run.context.backfill), None)

    @cached_property
    def last_good(self) -> Size:
        """The last size that succeeded by itself. After a control run, the job goes on from where it was."""
        runs = (run for run in self.same_request if not (run.context.backfill or run.control))
        good = (run.size for run in runs if run.succeeded_unaided)
        return [self.asked, *good][-1]

    @cached_property
    def circumstances(self) -> Circumstances:
        return Circumstances([run for run in self.history if not run.context.backfill])

    @cached_property
    def today(self) -> set[Circumstance]:
        return self.circumstances.of(self.context)

    @cached_property
    def similar(self) -> list[Run]:
        """The recent reliable runs: those with today's arguments and about today's input, if enough are."""
        runs, today = self.reliable[-RECENT_RUNS:], self.context.traits.items()
        ignored = self.circumstances.ids | {"code"}
        alike = [run for run in runs if {key for key, _ in run.context.traits.items() ^ today} <= ignored]
        runs = alike if len(alike) >= self.policy.min_runs else runs
        return ([run for run in runs if self.growth(run) > 1 / 2] or runs)[-ORDINARY_RUNS:]

    @cached_property
    def has_new_value(self) -> bool:
        """An argument or a setting has a value that has not succeeded yet, and is no id."""
        known, today = (
            [run.context.traits for run in self.reliable if run.context.traits],
            self.context.traits,
        )
        keys = (
            (today.keys() | known[-1].keys()) - self.circumstances.ids - {"code"} if known and today else ()
        )
        return any(all(traits.get(key) != today.get(key) for traits in known) for key in keys)

    def echoes(self, run: Run) -> bool:
        """Today has an argument, hour, weekday or day in common with the run, soon enough after it."""
        return bool(self.circumstances.shared(run, self.context, self.today))

    def growth(self, run: Run) -> float:
        """Today's input over the run's, where today's is known. Otherwise 1."""
        return stated_growth(run.context, self.context) or growth_to(self.context.input, run)

    def growth_beyond(self, runs: Sequence[Run]) -> float:
        """A measure can be wrong, so it adds to what the runs show and never takes away."""
        return max(1, min(map(self.growth, runs), default=1))

    def age(self, run: Run) -> timedelta:
        """Counted from the newest run, so that a job that was paused forgets nothing."""
        return self.history[-1].started_at - run.started_at


def evidence_for(request: Request, history: Sequence[Run], policy: Policy, context: RunContext) -> Evidence:
    runs = remembered(history)
    same = [is_same_request(request, run.request) for run in runs]
    edits = [index for index, run in enumerate(runs) if not same[index] and not run.context.backfill]
    take_turns = sum(same[index - 1] for index in edits if index) > 1
    first = 0 if take_turns else max(edits, default=-1) + 1
    since = [run for run, alike in zip(runs[first:], same[first:], strict=True) if alike]
    asked = requested_size(request, since)
    return Evidence(request, policy, context, asked, runs, telling_runs(runs), since, reliable_runs(since))


def reliable_runs(runs: Sequence[Run]) -> list[Run]:
    return [run for run in telling_runs(runs) if not run.uncertainty]
