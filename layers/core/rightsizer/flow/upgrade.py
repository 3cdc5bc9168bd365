"""Converting what release 0.1.0 remembered of a layer."""

import msgspec

from rightsizer.flow.candidates import PEAK_MARGIN
from rightsizer.flow.state import STEP_S, LayerState
from rightsizer.flow.throttling import Throttling

_SLOT_S = 1200
"""It kept the highest demand in each slot of this length, for nine days."""


def upgrade(state: LayerState) -> None:
    """Its floor stays. Its peaks and surges become history, and the last day comes from the forecaster."""
    if not (old := state.safeguards):
        return
    state.safeguards, state.throttling = None, msgspec.convert(old["throttling"], Throttling)
    peaks, forecaster = old["history"]["peaks"], state.auto.forecaster
    first = (old["history"]["slot"] + 1 - len(peaks)) * _SLOT_S
    demand = {at: peaks[(at - first) // _SLOT_S] for at in range(first, int(forecaster.at), STEP_S) if peaks}
    for age, root in enumerate(reversed(forecaster.roots)):
        demand[int(forecaster.at) - age * STEP_S] = root**2
    for start, end, peak, _, _, unmeasured in old["surges"]:
        height = max(peak, state.own_units / PEAK_MARGIN) if unmeasured else peak
        demand |= dict.fromkeys(range(int(start), int(end) + 1, STEP_S), height)
        # A surge from before the slots still has to read as a jump.
        demand.setdefault(int(start) - STEP_S, old["base"])
        demand.setdefault(int(end) + STEP_S, old["base"])
    for at in sorted(each for each in demand if each <= forecaster.at):
        state.history.record(at, demand[at])
