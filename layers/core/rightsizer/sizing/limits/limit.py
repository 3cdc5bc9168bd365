"""Limits on a size, and how they combine."""

from collections.abc import Iterable, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from msgspec.structs import asdict, astuple, replace

from rightsizer.sizing.evidence.evidence import Evidence
from rightsizer.sizing.reasons import Reason
from rightsizer.spark.dimensions import CPU_REQUEST, MEMORY, Size
from rightsizer.spark.properties import UNBOUNDED


class Strength(IntEnum):
    """Where two limits conflict, the stronger has the last word. Of two as strong, the later has."""

    NEED = auto()
    """What past runs were measured to use, with a margin."""
    GUARD = auto()
    """A cut that is not allowed, since a wrong guess could fail the run."""
    RECOVERY = auto()
    """The answer to a run that failed or was late."""
    DECIDED_ELSEWHERE = auto()
    """Fixed by the job's code, a template, a scheduler or another autoscaler."""
    BOUND = auto()
    LARGEST_POD = auto()
    PIN = auto()
    STARTABLE = auto()


class Limit(NamedTuple):
    reason: Reason
    at_least: dict[str, int] = {}
    """By field of `Size`."""
    at_most: dict[str, int] = {}
    strength: Strength = Strength.GUARD


def values_of(size: Size, fields: Iterable[str]) -> dict[str, int]:
    return {field: getattr(size, field) for field in fields}


def largest(sizes: Iterable[Size]) -> Size:
    """The most of each resource."""
    most = map(max, zip(*map(astuple, sizes), strict=True))
    return Size(**dict(zip(Size.__struct_fields__, most, strict=True)))


def resolve(size: Size, limits: Sequence[Limit]) -> Size:
    values = asdict(size)
    for limit in sorted(limits, key=lambda limit: limit.strength):
        values |= {field: max(values[field], least) for field, least in limit.at_least.items()}
        values |= {field: min(values[field], most) for field, most in limit.at_most.items()}
    return Size(**values)


def fit(size: Size, limits: Sequence[Limit], evidence: Evidence) -> Size:
    """Like `resolve`, with the two rules that tie one part of a size to another."""
    size, asked, memory = resolve(size, limits), evidence.asked, MEMORY["executor"]
    # Measured needs only hold a shrink back: they never make a pod larger than the request's.
    if sum(values_of(size, memory).values()) >= sum(values_of(asked, memory).values()):
        stronger = [limit for limit in limits if limit.strength > Strength.NEED]
        size = resolve(replace(size, **values_of(asked, memory)), stronger)
    # Other cores than the request's bring their own CPU, unless the user has said how much.
    if size.cores != asked.cores and CPU_REQUEST not in evidence.request.properties:
        set_by_user = [limit for limit in limits if limit.strength >= Strength.BOUND]
        size = resolve(replace(size, cpu_millicores=1000 * size.cores), set_by_user)
    return size


def span(limits: Sequence[Limit]) -> tuple[Size, Size]:
    """The least and the most of each resource that the limits leave open."""
    least, most = (Size(**dict.fromkeys(Size.__struct_fields__, value)) for value in (1, UNBOUNDED))
    return resolve(least, limits), resolve(most, limits)


def binding(size: Size, limits: Sequence[Limit]) -> list[Limit]:
    """The limits that `size` rests on, strongest first: for each field, the strongest at its value."""
    ranked = sorted(limits, key=lambda limit: limit.strength)[::-1]
    found = [
        next((limit for limit in ranked if value in (limit.at_least.get(key), limit.at_most.get(key))), None)
        for key, value in asdict(size).items()
    ]
    return [limit for limit in ranked if limit in found]
