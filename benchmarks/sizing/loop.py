"""The closed loop: a strategy picks a size, the job runs on it, and the strategy sees what happened."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from msgspec.structs import replace

from benchmarks.sizing.fleet.spark import hourly
from rightsizer.eventlog.profile import RunProfile
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Fallback, RunContext
from rightsizer.spark.dimensions import Size
from rightsizer.spark.size import Request

ATTEMPTS = 3
MAX_SLOWDOWN = Policy().max_slowdown


@dataclass(frozen=True)
class Choice:
    size: Size
    conf: dict[str, str]
    """Laid over the request's properties."""
    reasons: tuple[str, ...] = ()
    fallback: Fallback | None = None


class Strategy(Protocol):
    def choose(self, request: Request, context: RunContext) -> Choice: ...

    def learn(self, choice: Choice, profile: RunProfile) -> float:
        """What came of a choice. Gives the saving that it claims."""


class Job(Protocol):
    name: str
    days: int
    needed: Size

    def start(self, factor: float) -> Size: ...

    def request(self, day: int, size: Size) -> Request: ...

    def context(self, day: int) -> RunContext: ...

    def run(self, day: int, size: Size, properties: dict[str, str]) -> RunProfile: ...

    def cost(self, day: int, size: Size) -> float: ...

    def duration_s(self, day: int, size: Size) -> float | None:
        """None if the job fails on that size."""

    def limit(self, day: int, longest_s: float) -> float:
        """The cost of the cheapest size that would have finished in time."""


@dataclass(frozen=True)
class Day:
    """One trigger, with its retries."""

    choices: tuple[Choice, ...]
    failures: int
    shrink_failed: bool
    """The first attempt failed where the user's own size would have succeeded."""
    slow: bool
    cost: float
    limit: float


def play(job: Job, strategy: Strategy, start: Size, first_day: int = 0) -> list[Day]:
    return [_play_day(job, strategy, start, day) for day in range(first_day, job.days)]


def _play_day(job: Job, strategy: Strategy, start: Size, day: int) -> Day:
    request = job.request(day, start)
    own_s = job.duration_s(day, start)
    reference_s = own_s or job.duration_s(day, replace(job.needed, executors=start.executors))
    assert reference_s, f"{job.name} fails on the heap it needs"
    longest_s = reference_s * (1 + MAX_SLOWDOWN)

    choices, failures, cost, slow = [], 0, 0.0, False
    for attempt in range(ATTEMPTS):
        choice = strategy.choose(request, replace(job.context(day), retry=attempt > 0))
        profile = job.run(day, choice.size, request.properties | choice.conf)
        started_at = job.context(day).logical_date.replace(hour=1 + attempt)
        strategy.learn(choice, replace(profile, app_id=f"{job.name}-{day}-{attempt}", started_at=started_at))
        choices.append(choice)
        cost += job.cost(day, choice.size)
        if duration_s := job.duration_s(day, choice.size):
            slow = duration_s > longest_s
            break
        failures += 1
    else:
        cost += job.cost(day, job.needed)  # somebody reruns it by hand
    shrink_failed = failures > 0 and own_s is not None
    return Day(tuple(choices), failures, shrink_failed, slow, cost, job.limit(day, longest_s))


def pod_price(cores: int, memory_mib: int) -> float:
    """Dollars a second."""
    return float(hourly(cores, memory_mib)) / 3600


def default_overhead(heap_mib: int) -> int:
    return max(384, heap_mib // 10)


def properties_of(size: Size) -> dict[str, str]:
    properties = {
        "spark.executor.instances": str(size.executors),
        "spark.executor.cores": str(size.cores),
        "spark.executor.memory": f"{size.heap_mib}m",
        "spark.driver.memory": f"{size.driver_heap_mib}m",
    }
    if size.overhead_mib != default_overhead(size.heap_mib):
        properties["spark.executor.memoryOverhead"] = f"{size.overhead_mib}m"
    return properties


def with_heap(size: Size, heap_mib: int) -> Size:
    """An overhead that the user left at its default follows the heap."""
    follows = size.overhead_mib == default_overhead(size.heap_mib)
    overhead_mib = default_overhead(heap_mib) if follows else size.overhead_mib
    return replace(size, heap_mib=heap_mib, overhead_mib=overhead_mib)


def rung_above(ladder: Iterable[int], value: float) -> int:
    rungs = sorted(ladder)
    return next((rung for rung in rungs if rung >= value), rungs[-1])
