"""A job's history, sorted by what each run says of the run that is being sized."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from rightsizer.sizing.constants import BLAME, ORDINARY_RUNS, RECENT_RUNS
from rightsizer.sizing.evidence.circumstances import covers, differences, ids_in, stated_growth
from rightsizer.sizing.evidence.history import remembered, telling_runs
from rightsizer.sizing.evidence.input_size import growth_to, logged_input, quantity
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Input, Peak, Run, RunContext
from rightsizer.spark.dimensions import Size
from rightsizer.spark.properties import count
from rightsizer.spark.size import Request, is_dynamic, size_of


@dataclass(frozen=True)
class Evidence:
    request: Request
    policy: Policy
    context: RunContext
    asked: Size
    """The request's size, as it takes effect."""
    history: list[Run]
    same_request: list[Run]
    """Since the request was last edited. A request that keeps coming back is a variant, and no edit."""
    reliable: list[Run]
    """Those of `same_request` that show how little the job needs."""

    @cached_property
    def latest(self) -> Run | None:
        """The newest run that was no backfill."""
        return next((run for run in reversed(self.same_request) if not run.context.backfill), None)

    @cached_property
    def last_good(self) -> Size:
        """The last size that succeeded by itself."""
        good = (run for run in self.same_request if run.outcome == "succeeded" and not run.rescued)
        return [self.asked, *(run.size for run in good if not run.context.backfill)][-1]

    @cached_property
    def similar(self) -> list[Run]:
        """The recent evidence: of this variant of the job and at about today's input, if there is enough."""
        runs, today = self.reliable[-RECENT_RUNS:], self.context.traits.items()
        variant = [
            run
            for run in runs
            if {key for key, _ in run.context.traits.items() ^ today} <= self.ids | {"code"}
        ]
        runs = variant if len(variant) >= self.policy.min_runs else runs
        return ([run for run in runs if self.growth(run) > 1 / 2] or runs)[-ORDINARY_RUNS:]

    @cached_property
    def peaks(self) -> list[tuple[Run, Peak, bool]]:
        """Every remembered peak, with whether it covers this run."""
        holders = [(run, differences(run.context, self.context)) for run in self.history if run.peaks]
        return [
            (run, peak, covers(peak, differing)) for run, differing in holders for peak in run.peaks or ()
        ]

    @cached_property
    def heeds_every_peak(self) -> bool:
        """Where no net would catch a peak that comes at a new time, or such peaks have become common."""
        return not self.context.can_rescue or any(
            peak.of == "shortage" and peak.times > 1 and self.age(run) < BLAME for run, peak, _ in self.peaks
        )

    def ordinary(self, figure: str) -> list[Run]:
        """The similar runs in which the figure did not stand out."""
        return [
            run for run in self.similar if all(peak.of != figure for peak in run.peaks or ())
        ] or self.similar

    def standing_out(self, figure: str, *, every: bool = False) -> list[Run]:
        return [run for run, peak, covering in self.peaks if peak.of == figure and (covering or every)]

    @cached_property
    def planned_for(self) -> list[Run]:
        """The runs whose work the size must suit. Anything clearly heavier is left to the net."""
        heavy = [run for run in self.standing_out("work", every=True) if run.late and self.age(run) < BLAME]
        # With no net, heavy nights that have twice come unforeseen may come on any night.
        heavy = self.standing_out("work") + heavy * (len(heavy) > 1 and not self.context.can_restore)
        dynamic = is_dynamic(self.request)  # they outlast an edit, unless it changed how executors come
        heavy = [run for run in heavy if not run.uncertainty and is_dynamic(run.request) == dynamic]
        return [*self.ordinary("work"), *heavy[-4:]]

    @cached_property
    def changed(self) -> bool:
        """The code, an argument or a setting has a value that has not succeeded yet, and is no id."""
        known, today = (
            [run.context.traits for run in self.reliable if run.context.traits],
            self.context.traits,
        )
        if not (known and today):  # only the digest of the whole request can tell
            codes = {run.request.code for run in self.reliable[-ORDINARY_RUNS:]} - {None}
            return 0 < len(codes) < 3 and self.request.code not in {*codes, None}
        keys = (today.keys() | known[-1].keys()) - self.ids
        return any(all(traits.get(key) != today.get(key) for traits in known) for key in keys)

    def growth(self, run: Run) -> float:
        """Today's input over the run's, where today's is known. Otherwise 1."""
        return stated_growth(run.context, self.context) or growth_to(self.context.input, run)

    def growth_beyond(self, runs: Sequence[Run]) -> float:
        """A measure can be wrong, so it adds to what the runs show and never takes away."""
        return max(1, min(map(self.growth, runs), default=1))

    @cached_property
    def expected_input(self) -> Input | None:
        """As logs count it: that of a peak which recurs at this time, or else a usual recent run's."""
        recurring = [
            run for run, peak, covering in self.peaks if peak.of == "work" and covering and peak.times > 1
        ]
        runs = [run for run in recurring or self.similar[-3:] if logged_input(run)]
        measures = [
            Input(logged_input(run) * self.growth(run), run.metrics.input.source)
            for run in runs
            if run.metrics.input
        ]
        return sorted(measures, key=lambda each: each.amount)[len(measures) // 2] if measures else None

    @property
    def input_reason(self) -> str:
        if (given := self.context.input) and any(self.growth(run) != 1 for run in self.similar):
            return f"Today's input is {quantity(given)}."
        return f"Today's input is forecast at {quantity(self.expected_input)}." if self.expected_input else ""

    @cached_property
    def cores_are_free(self) -> bool:
        """No other setting would have to change with the executors' cores."""
        properties = self.request.properties
        tied = any(f"spark.kubernetes.executor.{kind}.cores" in properties for kind in ("request", "limit"))
        return not tied and count(properties, "spark.task.cpus", 1) == 1

    def is_current(self, run: Run) -> bool:
        """The run is one of `same_request`."""
        since = bool(self.same_request) and run.started_at >= self.same_request[0].started_at
        return since and _same_request(self.request, run.request)

    def age(self, run: Run) -> timedelta:
        """Counted from the newest run, so that a job that was paused forgets nothing."""
        return self.history[-1].started_at - run.started_at

    @cached_property
    def ids(self) -> set[str]:
        return ids_in([run for run in self.history if not run.context.backfill])


def evidence_for(request: Request, history: Sequence[Run], policy: Policy, context: RunContext) -> Evidence:
    runs = remembered(history)
    same = [_same_request(request, run.request) for run in runs]
    edits = [index for index, run in enumerate(runs) if not same[index] and not run.context.backfill]
    if sum(same[index - 1] for index in edits if index) > 1:
        edits = []
    same_request = [
        run for run, alike in list(zip(runs, same, strict=True))[max(edits, default=-1) + 1 :] if alike
    ]
    # Where the request is silent, the cluster's defaults show in a run that was left as written.
    written = [run.size for run in same_request if not run.sized and run.usage and run.usage.curve]
    asked = written[-1] if written else size_of(request)
    return Evidence(request, policy, context, asked, runs, same_request, reliable_runs(same_request))


def reliable_runs(runs: Sequence[Run]) -> list[Run]:
    return [run for run in telling_runs(runs) if not run.uncertainty]


def _same_request(request: Request, earlier: Request) -> bool:
    if request.code and not earlier.code:
        # A request read from a log also holds the cluster's defaults.
        return request.properties.items() <= earlier.properties.items()
    return request.properties == earlier.properties
