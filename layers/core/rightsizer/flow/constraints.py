"""Constraints between two layers' units, as users write them: `5*workers >= stream`."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction

_TERM = re.compile(r"([+-])(\d+\.?\d*|\.\d+)?[*×·]?([A-Za-z]\w*)?")


@dataclass(frozen=True)
class Constraint:
    """units of `layer` ≥ slope × units of `driver` + offset, in exact arithmetic."""

    layer: str
    driver: str
    slope: Fraction
    offset: Fraction

    def least(self, driver_units: int) -> int:
        return math.ceil(self.slope * driver_units + self.offset)


def parse_constraint(text: str) -> Constraint:
    advice = f"{text!r}: relate two layers with >= or <=, such as 5*workers >= stream + 2"
    plain = "".join(text.split()).replace("≥", ">=").replace("≤", "<=")
    sides = plain.split(">=") if ">=" in plain else plain.split("<=")[::-1]
    if len(sides) != 2:
        raise ValueError(advice)
    surplus: dict[str, Fraction] = defaultdict(Fraction)
    for side, sign in zip(sides, (1, -1), strict=True):
        for term in re.split(r"(?=[+-])", side if side.startswith("-") else f"+{side}")[1:]:
            match = _TERM.fullmatch(term)
            if not match or not (match[2] or match[3]):
                raise ValueError(advice)
            surplus[match[3] or ""] += sign * Fraction(match[1] + (match[2] or "1"))
    constant = surplus.pop("", Fraction())
    names = sorted(surplus, key=surplus.__getitem__)
    if len(names) != 2 or not surplus[names[0]] < 0 < surplus[names[1]]:
        raise ValueError(advice)
    driver, layer = names
    return Constraint(layer, driver, -surplus[driver] / surplus[layer], -constant / surplus[layer])
