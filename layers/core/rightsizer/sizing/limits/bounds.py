"""The limits that the user set, and the pod that must fit on a node."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import asdict

from rightsizer.sizing.evidence.evidence import Evidence
from rightsizer.sizing.limits.limit import Kind, Limit, Strength, exactly
from rightsizer.spark.dimensions import DIMENSIONS, SMALLEST_HEAP_MIB, Size
from rightsizer.spark.prices import FARGATE_CORES, FARGATE_MIB
from rightsizer.spark.properties import UNBOUNDED, spelled
from rightsizer.spark.size import extra_mib

USUAL_POD_MIB = 56 * 1024
"""What fits on a 64 GiB node. A pod that fits nowhere stays pending, which is worse than a failure."""
_bound = partial(Limit, "bounds", strength=Strength.BOUND, kind=Kind.USER_RANGE)


def bounds(evidence: Evidence) -> Iterator[Limit]:
    policy = evidence.policy
    if (budget := evidence.context.executor_budget) is not None:
        budget = max(1, budget)
        yield Limit(
            "flow budget",
            f"The flow's budget allows {budget} executors.",
            at_most={"executors": budget},
            strength=Strength.BOUND,
        )
    least, most = policy.bounds.min.given(), policy.bounds.max.given()
    for field, asked in asdict(evidence.asked).items():
        if field in least:
            yield _bound(
                f"The lower bound is {DIMENSIONS[field].describe(least[field])}.", {field: least[field]}
            )
        bound = most.get(field, max(min(2 * asked, UNBOUNDED), least.get(field, 0)))
        if bound != UNBOUNDED:
            origin = "" if field in most else ", twice the request" if bound == 2 * asked else ""
            yield _bound(
                f"The upper bound is {DIMENSIONS[field].describe(bound)}{origin}.",
                at_most={field: bound},
            )
    if cores := policy.largest_pod.cores or (FARGATE_CORES if policy.fargate else None):
        yield Limit(
            "largest pod",
            f"The largest pod has {cores} cores.",
            at_most={"cores": cores},
            strength=Strength.LARGEST_POD,
        )


def largest_pod(evidence: Evidence, size: Size) -> Iterator[Limit]:
    """Cuts a pod that is too large: first what it has above the request, then heap and overhead alike."""
    policy, pins = evidence.policy, evidence.policy.pins.given()
    for role, extra in (("", extra_mib(evidence.request)), ("driver_", 0)):
        fields = (f"{role}heap_mib", f"{role}overhead_mib")
        wanted = [pins.get(field, getattr(size, field)) for field in fields]
        asked = [getattr(evidence.asked, field) for field in fields]
        pod = policy.largest_pod.memory or (
            FARGATE_MIB if policy.fargate else max(USUAL_POD_MIB, sum(asked) + extra)
        )
        room = pod - extra
        if sum(wanted) <= room:
            continue
        base = list(map(min, wanted, asked))
        if fields[0] in pins or fields[1] in pins:
            heap = wanted[0] if fields[0] in pins else room - wanted[1]
        elif sum(base) <= room:
            heap = base[0] + (wanted[0] - base[0]) * (room - sum(base)) // (sum(wanted) - sum(base))
        else:
            heap = base[0] * room // sum(base)
        heap = max(heap, SMALLEST_HEAP_MIB)
        at_most = dict(zip(fields, (heap, max(1, room - heap)), strict=True))
        yield Limit(
            "largest pod",
            f"The largest pod has {spelled(pod)} of memory.",
            at_most=at_most,
            strength=Strength.LARGEST_POD,
        )


def pins(evidence: Evidence) -> Iterator[Limit]:
    for field, value in evidence.policy.pins.given().items():
        yield exactly(
            {field: value}, "pin", f"It is pinned to {DIMENSIONS[field].describe(value)}.", Strength.PIN
        )
