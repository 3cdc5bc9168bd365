"""What a flow's capacity cost over some ticks, and what resizing it saved."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rightsizer.flow.state import STEP_S
from rightsizer.flow.steering import TickEntry

LONGEST_BRIDGED_S = 600
"""A shorter gap is ordinary: EC2 reports every five minutes, and a resize discards a reading."""


class FlowBill(NamedTuple):
    hours: float = 0
    """The time that readings cover. Nothing is guessed of the rest."""
    cost: float = 0
    daily: float = 0
    saving: float = 0
    """Against leaving the layer at the size that its owner gave it."""
    shadow_saving: float = 0
    at_peak: float = 0
    """The cost of a fixed size that just fits the highest demand."""


def bill_of(entries: Sequence[TickEntry], hourly_price: float | None) -> FlowBill:
    readings = [(reading, entry) for entry in entries for reading in entry.readings]
    if not hourly_price or not readings:
        return FlowBill()
    hours = cost = saving = shadow_saving = 0.0
    before = readings[0][0].at - STEP_S
    for reading, entry in readings:
        span = (reading.at - before if reading.at - before <= LONGEST_BRIDGED_S else STEP_S) / 3600
        before, hours, price = reading.at, hours + span, span * hourly_price
        cost += reading.units * price
        if entry.shadow:
            shadow_saving += (reading.units - (entry.before or reading.units)) * price
        else:
            saving += ((entry.own or reading.units) - reading.units) * price
    peak = math.ceil(max(reading.demand for reading, _ in readings))
    return FlowBill(hours, cost, 24 * cost / hours, saving, shadow_saving, peak * hours * hourly_price)


def total(bills: Sequence[FlowBill]) -> FlowBill:
    hours, *amounts = zip(*bills, strict=True)
    return FlowBill(max(hours), *map(sum, amounts))
