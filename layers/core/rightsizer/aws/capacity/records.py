"""Flow control's records: each resource's state, each tick's entries, and the fitted dependencies."""

import copy
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta

import numpy as np

from rightsizer.aws.store.table import Record, listed
from rightsizer.flow.dependencies import Dependency
from rightsizer.flow.history import DemandHistory
from rightsizer.flow.settings import Layer
from rightsizer.flow.state import STEP_S, LayerState
from rightsizer.flow.steering import TickEntry

KEPT = timedelta(days=14)
_MOST_ROWS_IN_STATE = 1800
"""The state is written every minute and paid for by its size, so older history is written once a day."""
_ROWS_THAT_MAY_CHANGE = 120


def state_record(layer: Layer) -> Record[LayerState]:
    """Kept by resource, so that renaming a flow or a layer doesn't forget what was spent of a quota."""
    return Record(LayerState, f"resource#{layer.identity}", "state")


def history_record(layer: Layer) -> Record[DemandHistory]:
    """At most 202 KB of readings, so well inside an item's 400 KB."""
    return Record(DemandHistory, f"resource#{layer.identity}", "demand")


def with_whole_history(
    layer: Layer, stored: LayerState | None, edit: Callable[[LayerState], None]
) -> LayerState:
    """Edits a copy that holds all of the layer's history, and returns the state to store."""
    state = copy.deepcopy(stored) or LayerState()
    if state.archived_until:
        recent, state.history = state.history, history_record(layer).read() or DemandHistory()
        state.history.extend(recent)
    edit(state)
    whole = state.history
    if whole.end_row - max(state.archived_until, whole.first_row) > _MOST_ROWS_IN_STATE:
        # It is written first, and the two overlap, so a crash or another tick in between loses nothing.
        history_record(layer).revise(lambda _: whole)
        state.archived_until = whole.end_row - _ROWS_THAT_MAY_CHANGE
    state.history = whole.since(state.archived_until)
    return state


def dependencies_record(flow: str) -> Record[list[Dependency]]:
    return Record(list[Dependency], f"flow#{flow}", "dependencies")


def entry_record(flow: str, entry: TickEntry) -> Record[TickEntry]:
    at = datetime.fromtimestamp(entry.at, UTC)
    position = f"{at:%FT%T.%f}#{entry.action}"
    return Record(
        TickEntry,
        f"flow#{flow}#{entry.layer}",
        position,
        listed_as=lambda _: (f"flow#{flow}#{entry.layer}", position),
        expires=lambda _: at + KEPT,
    )


def recent_entries(flow: str, layer: str, limit: int) -> list[TickEntry]:
    """A layer's newest decisions, about one a minute, with their readings. Oldest first."""
    return list(listed(TickEntry, f"flow#{flow}#{layer}", newest_first=True, limit=limit))[::-1]


def demand_by_minute(
    entries: Iterable[TickEntry], start: float, minutes: int, exact: bool = False
) -> np.ndarray:
    """As `simulate` and `fit` take it, with NaN for a gap. `exact` leaves out saturated readings."""
    demand = np.full(minutes, np.nan)
    for entry in entries:
        for reading in entry.readings:
            slot = int((reading.at - start) // STEP_S)
            if 0 <= slot < minutes and not (exact and reading.saturated):
                demand[slot] = reading.demand
    return demand
