"""Limits on a size, and how they combine."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import asdict, replace

from rightsizer.sizing.model import Size
from rightsizer.sizing.size import UNBOUNDED


@dataclass(frozen=True)
class Limit:
    name: str
    reason: str
    """Empty where the limit is not worth a mention."""
    at_least: dict[str, int] = field(default_factory=dict)
    """By field of `Size`."""
    at_most: dict[str, int] = field(default_factory=dict)

    def apply(self, size: Size) -> Size:
        raised = {key: max(getattr(size, key), value) for key, value in self.at_least.items()}
        cut = {key: min(raised.get(key, getattr(size, key)), value) for key, value in self.at_most.items()}
        return replace(size, **(raised | cut))

    def presses_on(self, size: Size) -> bool:
        return any(getattr(size, key) <= value for key, value in self.at_least.items())


def no_less_than(size: Size, name: str, reason: str) -> Limit:
    return Limit(name, reason, at_least=asdict(size))


def exactly(values: dict[str, int], name: str, reason: str) -> Limit:
    return Limit(name, reason, at_least=values, at_most=values)


def largest(sizes: Iterable[Size]) -> Size:
    """The most of each resource."""
    first, *others = sizes
    for other in others:
        first = no_less_than(other, "", "").apply(first)
    return first


def resolve(size: Size, limits: Sequence[Limit]) -> Size:
    """`limits` are weakest first, so a stronger one has the last word."""
    for limit in limits:
        size = limit.apply(size)
    return size


def span(limits: Sequence[Limit]) -> tuple[Size, Size]:
    """The least and the most of each resource that the limits leave open."""
    least, most = (Size(**dict.fromkeys(Size.__struct_fields__, value)) for value in (1, UNBOUNDED))
    return resolve(least, limits), resolve(most, limits)


def binding(size: Size, limits: Sequence[Limit]) -> list[Limit]:
    """The limits that `size` rests on, strongest first: for each field, the strongest at its value."""
    found: list[Limit] = []
    for key, value in asdict(size).items():
        found += [limit for limit in limits if value in (limit.at_least.get(key), limit.at_most.get(key))][
            -1:
        ]
    return [limit for limit in reversed(limits) if limit in found and limit.reason]
