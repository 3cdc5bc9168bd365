"""The limits that the user set, and the pod that must fit on a node."""

from collections.abc import Iterator

from msgspec.structs import asdict

from rightsizer.sizing.evidence.evidence import Evidence
from rightsizer.sizing.limits.limit import Limit, Strength
from rightsizer.sizing.reasons import because
from rightsizer.spark.dimensions import MEMORY, SMALLEST_HEAP_MIB, Size
from rightsizer.spark.prices import FARGATE_CORES, FARGATE_MIB
from rightsizer.spark.properties import UNBOUNDED, count, initial_heap_mib, spelled
from rightsizer.spark.size import extra_mib

USUAL_POD_MIB = 56 * 1024
"""What fits on a 64 GiB node. A pod that fits nowhere stays pending, which is worse than a failure."""


def users_limits(evidence: Evidence) -> list[Limit]:
    limits = list(_as_set(evidence))
    return [*limits, *_startable(evidence, limits)]


def _as_set(evidence: Evidence) -> Iterator[Limit]:
    policy = evidence.policy
    if (budget := evidence.context.executor_budget) is not None:
        allowed = {"executors": max(1, budget)}
        yield Limit(because("flow budget", amounts=allowed), {}, allowed, Strength.BOUND)
    least, most = policy.bounds.min.given(), policy.bounds.max.given()
    for field, asked in asdict(evidence.asked).items():
        if field in least:
            lower = {field: least[field]}
            yield Limit(because("bounds.min", amounts=lower), lower, {}, Strength.BOUND)
        upper = {field: most.get(field, max(2 * asked, least.get(field, 0)))}
        if field in most or (upper[field] < UNBOUNDED and field != "cpu_millicores"):  # it follows the cores
            code = "bounds.max" if field in most else "bounds.default"
            yield Limit(because(code, amounts=upper), {}, upper, Strength.BOUND)
    if cores := policy.largest_pod.cores or (FARGATE_CORES if policy.fargate else None):
        yield Limit(because("largest pod", most=f"{cores} cores"), {}, {"cores": cores}, Strength.LARGEST_POD)
    for field, value in policy.pins.given().items():
        yield Limit(because("pin", amounts={field: value}), {field: value}, {field: value}, Strength.PIN)


def _startable(evidence: Evidence, limits: list[Limit]) -> Iterator[Limit]:
    """One pin or bound may cover many jobs, and must not stop any of them from starting."""
    properties = evidence.request.properties
    least = {"cores": ("spark.task.cpus", count(properties, "spark.task.cpus", 1))}
    least |= {heap: ("-Xms", initial_heap_mib(properties, role)) for role, (heap, _) in MEMORY.items()}
    for field, (key, value) in least.items():
        if any(limit.at_most.get(field, value) < value for limit in limits):
            reason = because("startable", key=key, amounts={field: value})
            yield Limit(reason, {field: value}, {}, Strength.STARTABLE)


def largest_pod(evidence: Evidence, size: Size) -> Iterator[Limit]:
    """Cuts a pod that is too large: first what it has above the request, then heap and overhead alike."""
    policy, pins = evidence.policy, evidence.policy.pins.given()
    usual = (
        FARGATE_MIB if policy.fargate else max((node.memory for node in policy.nodes), default=USUAL_POD_MIB)
    )
    for role, fields in MEMORY.items():
        extra = extra_mib(evidence.request) if role == "executor" else 0
        wanted = [pins.get(field, getattr(size, field)) for field in fields]
        asked = [getattr(evidence.asked, field) for field in fields]
        pod = policy.largest_pod.memory or (usual if policy.fargate else max(usual, sum(asked) + extra))
        room, base = pod - extra, list(map(min, wanted, asked))
        if sum(wanted) <= room:
            continue
        if fields[0] in pins or fields[1] in pins:
            heap = wanted[0] if fields[0] in pins else room - wanted[1]
        elif sum(base) <= room:
            heap = base[0] + (wanted[0] - base[0]) * (room - sum(base)) // (sum(wanted) - sum(base))
        else:
            heap = base[0] * room // sum(base)
        heap = max(heap, SMALLEST_HEAP_MIB)
        at_most = dict(zip(fields, (heap, max(1, room - heap)), strict=True))
        yield Limit(
            because("largest pod", most=f"{spelled(pod)} of memory"), {}, at_most, Strength.LARGEST_POD
        )
