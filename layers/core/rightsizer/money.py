"""Dollars as people read them, in alerts, commands and pages alike."""

import math

RESIDUE = 1e-9
"""What is left in a total after its amounts have been added and taken off again."""


def dollars(amount: float | None) -> str:
    """To the cent, or to two significant digits where that says more."""
    if amount is None:
        return "-"
    if abs(amount) < RESIDUE:
        return "$0"
    places = max(2, 1 - math.floor(math.log10(float(f"{abs(amount):.1e}"))))
    return f"{'-' if amount < 0 else ''}${abs(amount):,.{places}f}"
