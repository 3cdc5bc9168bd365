"""What sizing is given, what it decides, and what it remembers of a run."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import force_setattr, replace

from rightsizer.eventlog.profile import Outcome
from rightsizer.spark.causes import Cause
from rightsizer.spark.dimensions import CPU_REQUEST, Size
from rightsizer.spark.quantities import quantity
from rightsizer.spark.size import Request, size_of


class Input(Struct, frozen=True):
    amount: float
    source: str
    """`bytes`, `rows`, `s3`, `stream` or `log`. Amounts from different sources are never compared."""


class RunContext(Struct, frozen=True, kw_only=True):
    """What is particular to the run being sized."""

    logical_date: datetime
    input: Input | None = None
    retry: bool = False
    backfill: bool = False
    paused: bool = False
    probe_in_flight: bool = False
    """Another run of the job is trying an unproven size."""
    executor_budget: int | None = None
    """The most executors that a flow's budget allows."""
    traits: dict[str, str] = {}
    """Keyed digests of the code, of each argument and of each setting, to tell which of them changed."""
    date_range_days: float | None = None
    """From the first date among the arguments to the last."""
    for_person: bool = False
    """A person will read the advice and judge it, so it needs no way back, and has wide margins."""
    can_restore: bool = False
    """The safety net is ready to give executors back. In shadow mode: it could be attached."""
    can_rescue: bool = False
    """Likewise for memory, which also needs tasks that may run twice."""
    sized_runs: int = 0
    """How many of the job's earlier runs were sized, or were control runs."""
    control_turn: bool = False
    """It is the one in its block that gets the request, if the limits allow that."""

    @property
    def regular(self) -> bool:
        return not (self.retry or self.backfill)


class Prediction(Struct, frozen=True):
    duration_s: float
    low_s: float
    high_s: float


class Fallback(Struct, frozen=True, kw_only=True):
    """What the safety net may give back, and when the run has clearly more work than planned."""

    size: Size
    above_tasks: int | None = None
    """In one stage."""
    above_task_s: int | None = None
    above_disk_mib: int | None = None
    """Written by one executor."""
    above_cpu_wait: int | None = None
    """Per cent of the slots' time."""
    larger: Size | None = None
    """For a run that lacks memory even on `size`."""
    ungrown: Size | None = None
    """For a run whose grown pods find no room."""


class SpotAdvice(Struct, frozen=True, kw_only=True):
    """What Spot would save and risk. `spot/wording.py` has its sentences."""

    code: str
    why_not: str = ""
    """Empty where the run may go on Spot. Otherwise the figures below say what that would be worth."""
    share: float = 0
    saving: float = 0
    """Dollars a run, net of the losses and waits that are expected."""
    assumes_on_demand: bool = False
    """Nothing says what the request's nodes cost, and they may be Spot already."""
    chance: float = 0
    """That a run loses its Spot executors or finds no room."""
    worst_delay_s: float = 0


class SpotUse(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a run met on Spot."""

    seconds: float = 0
    """From its first Spot executor's start to its last one's end."""
    moved_s: float = 0
    """Executor-seconds on another kind of node than the request's."""
    losses: float = 0
    """1 for each time that it lost all its Spot executors."""
    no_room: bool = False
    left: bool = False
    """The plugin sent new pods elsewhere."""
    saving: float | None = None
    """The placement's own, against the same size on the request's nodes."""
    counted: bool = False
    """The run's `saving` includes that."""

    @property
    def disrupted(self) -> bool:
        """The loss of up to a fifth is lost in the noise of a run's time."""
        return self.no_room or self.left or self.losses > 0.2

    @property
    def uncounted(self) -> float:
        return 0 if self.counted else self.saving or 0


class Decision(Struct, frozen=True, kw_only=True):
    action: Literal["shrink", "grow", "keep"]
    size: Size
    conf: dict[str, str]
    """Spark properties that give `size`, with the `spark.rightsizer.*` ones that carry the request."""
    applied: bool
    """Whether to launch with `conf`. False when the request is to run as written."""
    probe: bool = False
    """No run has yet succeeded on so little."""
    control: bool = False
    """A control run: it gets the request, to measure what the job's sized runs save."""
    reasons: list[str]
    codes: list[str] = []
    """Those of the reasons, as `reasons.py` lists them."""
    bound_by: str
    """The constraint that had the last word."""
    prediction: Prediction | None = None
    fallback: Fallback | None = None
    spot_share: float = 0
    """Of its executors, from 0 to 1. Sizing leaves this and `spot` to `spot/decide.py`."""
    spot: SpotAdvice | None = None


class MoreSaving(Struct, frozen=True, kw_only=True):
    """The one change to a job's policy that would let it save more."""

    key: str
    value: str
    per_run: float
    """In dollars, as an estimate."""


class Usage(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a run's log shows of its needs."""

    input: Input | None = None
    executors: int
    """The most that were there at once."""
    mean_executors: float
    width: int
    """The most tasks that the plan can run at once."""
    fixed_s: float
    """Time that more slots would not shorten: the driver's own work, and waiting for executors."""
    ready_s: float = 0
    """When most executors had arrived."""
    curve: list[tuple[int, float]] = []
    """(slots, seconds in stages), from replaying the stage graph. Straight in 1 / slots between points."""
    task_s: float = 0
    unexplained: float = 0
    """The share of the duration spent in stages beyond what the replay gives on the run's own slots."""
    gc_share: float = 0
    """Of task time."""
    cpu_demand: list[tuple[float, float]] = []
    """(cores per busy slot, share of the time in stages), if the plugin measured the pods' CPU."""
    cpu_wait_share: float = 0
    """Of task time."""
    spill_share: float = 0
    """Of task time: an estimate from the bytes spilled."""
    disk_mib: int = 0
    """Shuffle and spill, across all executors."""
    spill_mib: int = 0
    cached_mib: int | None = 0
    """None where data was cached but not measured. Likewise, the peaks below are None if not measured."""
    cache_estimated: bool = False
    """`cached_mib` is from the bytes that stages read, since the log shows no blocks."""
    evicted: bool = False
    """The cached data did not fit."""
    peak_heap_mib: int | None = None
    unified_mib: int | None = None
    """The part of an executor's heap that Spark lent to joins, sorts, broadcasts and cached data."""
    outside_heap_mib: int | None = None
    """The most that an executor held beside its heap, Python included."""
    driver_peak_heap_mib: int | None = None
    driver_rss_mib: int | None = None
    """The driver's whole process tree."""
    shape: str = ""
    """A digest of the plan's call sites and of the settings other than sizes."""
    dynamic: dict[str, int | float | None] | None = None
    """Settings that only records of format 1 hold."""
    repeatable: bool = False
    """Its log shows what its tasks do, and nothing against running one twice."""
    jdbc: bool = False
    streaming: bool = False
    local: bool = False
    """The tasks ran in the driver."""

    @property
    def work_s(self) -> float | None:
        """All its tasks' time. A record of format 1 has only what they would take on one slot."""
        return (self.task_s or self.curve[0][1]) if self.curve else None


Blame = Literal["healthy", "sizing", "job", "cluster", "unclear"]


class Assessment(Struct, frozen=True, kw_only=True, omit_defaults=True):
    blame: Blame
    reason: str
    """A code. `triage/verdict.py` has its sentence."""
    floor: dict[str, int] = {}
    """After trouble: what later runs should keep, by field of `Size`. Above the request, it is growth."""
    settled_by: str | None = None
    """The later run on the request that confirmed or revised it."""


class Run(Struct, frozen=True, kw_only=True):
    """One finished run, small enough that a job's whole history is one read."""

    id: str
    started_at: datetime
    request: Request
    context: RunContext = field(name="occasion")
    decision: Decision | None = None
    size: Size
    """As it took effect."""
    outcome: Outcome
    failure: Cause | None = None
    duration_s: float | None = None
    cost: float | None = None
    saving: float | None = None
    """An estimate against the request's own size. Negative for a failure that sizing caused."""
    shadow_saving: float | None = None
    """An estimate of what the advice would have saved, where it was not applied."""
    released_executor_s: float = 0
    """Handed back by shaping. `cost` and `saving` already count it."""
    startup_s: float = 0
    """Time outside the Spark application, such as the driver pod's start."""
    sized: bool = False
    """It ran on Rightsizer's properties, not on the request alone."""
    overridden: list[str] = []
    """Fields of `size` that took effect with another value than was submitted."""
    trouble: list[Cause] = []
    """Every cause seen, also in a run that recovered."""
    uncertainty: str | None = field(default=None, name="doubt")
    """Why it says nothing of how little the job needs, as in "the last run <uncertainty>"."""
    usage: Usage | None = None
    rescued: bool = False
    """The safety net gave it the fallback's memory. `trouble` says what it lacked."""
    restored: bool = False
    """The safety net gave it the fallback's executors."""
    waited: bool = False
    """Its executors came late, or not at all."""
    slowdown: float | None = None
    """Against the request's size, by the duration model. Waiting for pods is no part of it."""
    late: bool = False
    """Clearly slower than the policy allows."""
    slowed: bool = False
    """Below its request, its tasks took far longer than its input explains. The size may be why."""
    error_class: str | None = None
    """Of the exception that failed it, to tell one of the job's own errors from another."""
    requested: Size | None = None
    """Of a sized run: its request's size, with the cluster's defaults where the request is silent."""
    handed_over: bool = False
    """The safety net moved it to the request's pods as a precaution, with nothing lacking."""
    rescue_given_up: bool = False
    """The larger pods never came."""
    growth_refused: bool = False
    """Its grown pods never came, so the safety net gave it pods of the request's size."""
    spot: SpotUse | None = None
    assessment: Assessment | None = None
    """None in a record that was stored before runs were assessed."""

    def __post_init__(self) -> None:
        # A size that was stored before CPU was a dimension had the CPU that its request states.
        if not (self.assessment or self.requested) and (cpu := self.request.properties.get(CPU_REQUEST)):
            force_setattr(self, "size", replace(self.size, cpu_millicores=round(1000 * quantity(cpu))))

    @property
    def asked(self) -> Size:
        return (self.requested or size_of(self.request)) if self.sized else self.size

    @property
    def control(self) -> bool:
        return bool(self.decision and self.decision.control)

    @property
    def assessed(self) -> Assessment:
        """The assessment of a run from a history, where every run has one."""
        assert self.assessment
        return self.assessment

    @property
    def release(self) -> str:
        """It changes when the job's code or its stages do."""
        return self.context.traits.get("code", "") + (self.usage.shape if self.usage else "")

    @property
    def placed(self) -> bool:
        """Rightsizer put it on Spot, or gave it a way back from there."""
        return bool(self.decision and self.decision.applied and self.decision.spot_share)

    @property
    def larger_pods_came(self) -> bool:
        return (self.rescued or self.handed_over) and not self.rescue_given_up

    @property
    def succeeded_unaided(self) -> bool:
        return self.outcome == "succeeded" and not (self.rescued or self.handed_over or self.growth_refused)

    @property
    def size_known(self) -> bool:
        """Otherwise `size` holds only Spark's defaults."""
        return bool(self.usage) or not self.request.stated.size_hidden

    @property
    def metrics(self) -> Usage:
        """The usage of a run that is known to have left a log."""
        assert self.usage
        return self.usage
