"""The flow monitor: each layer's recent ticks, and a replay of them under other settings."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import pairwise
from typing import Any

from rightsizer import clock
from rightsizer.aws.capacity.records import demand_by_minute, dependencies_record, recent_entries
from rightsizer.aws.store.controls import controls_for_flow
from rightsizer.flow.control import Control, Reading
from rightsizer.flow.services import SERVICES
from rightsizer.flow.settings import Flow, Layer
from rightsizer.flow.simulation import Simulation, simulate
from rightsizer.flow.state import STEP_S
from rightsizer.flow.steering import STALE_S, TickEntry
from rightsizer_tools.console.draft import spelled
from rightsizer_tools.console.figures import AMBER, BLUE, GREEN, GREY, Figure, figure, line, stamp
from rightsizer_tools.console.tuning import fields_of
from rightsizer_tools.flows.bill import LONGEST_BRIDGED_S, FlowBill, bill_of, total

HOURS = (1, 6, 24)
_ENTRIES_AN_HOUR = 70
"""One a tick, and a second for each resize that is refused."""
_ENTRIES_TO_TOP_UP = 15


class EntryCache:
    """An entry never changes, so a page that is shown again reads only each layer's newest."""

    def __init__(self) -> None:
        self._kept: dict[tuple[str, str, int], list[TickEntry]] = {}

    def recent(self, flow: str, layer: str, limit: int) -> list[TickEntry]:
        kept = self._kept.get((flow, layer, limit), [])
        newest = recent_entries(flow, layer, _ENTRIES_TO_TOP_UP) if kept else []
        if newest and newest[0] in kept:
            kept = (kept[: kept.index(newest[0])] + newest)[-limit:]
        else:
            kept = recent_entries(flow, layer, limit)
        self._kept[flow, layer, limit] = kept
        return kept


@dataclass(frozen=True)
class LayerView:
    name: str
    layer: Layer
    """With the overrides."""
    overridden: dict[str, str]
    """What the configuration has for each setting that is overridden."""
    ceiling: int
    entries: list[TickEntry]

    @property
    def unit(self) -> str:
        return SERVICES[self.layer.service].unit

    @property
    def readings(self) -> list[Reading]:
        return [reading for entry in self.entries for reading in entry.readings]

    @property
    def fields(self) -> dict[str, str]:
        return fields_of(self.layer)

    @cached_property
    def bill(self) -> FlowBill:
        return bill_of(self.entries, self.layer.hourly_price)

    @property
    def why_not_billed(self) -> str:
        if self.layer.service == "spark":
            return "its runs are in the Statement"
        return "" if self.bill.hours else "no price" if self.readings else "no readings"

    def replay(self, layer: Layer) -> Simulation:
        first, last = self.readings[0], self.readings[-1]
        demand = demand_by_minute(self.entries, first.at, int((last.at - first.at) // STEP_S) + 1)
        # Without the layer's history, the first day's hold on its size would hide what the settings do.
        control = replace(Control.of(layer, self.ceiling), own=layer.min)
        return simulate(demand.tolist(), control, STEP_S, first.at, first.units)


def monitor_page(
    name: str, flow: Flow, hours: int, trial: tuple[str, Layer] | None, cache: EntryCache
) -> dict[str, Any]:
    """`trial` is a layer's name, and the settings to preview for it."""
    controls, ceilings = controls_for_flow(name), flow.ceilings()
    entries = {key: cache.recent(name, key, hours * _ENTRIES_AN_HOUR) for key in flow.layers}
    # The window ends at the newest tick, so that a flow that has stopped still shows how.
    newest = max((each[-1].at for each in entries.values() if each), default=0)
    views = {
        key: LayerView(
            key,
            flow.layers[key].tuned(controls.tuning.get(key, {})),
            {
                each: spelled(each, value) if (value := getattr(flow.layers[key], each)) else "default"
                for each in controls.tuning.get(key, {})
            },
            ceilings[key],
            [entry for entry in entries[key] if entry.at > newest - hours * 3600],
        )
        for key in flow.upstream_first()
    }
    replays, previews = {}, {}
    if trial and (view := views[trial[0]]).readings:
        replays = {"In force": view.replay(view.layer), "Preview": view.replay(trial[1])}
        previews = {view.name: replays["Preview"]}
    events = [entry for view in views.values() for entry in view.entries if entry.action != "hold"]
    return {
        "name": name,
        "flow": flow,
        "mode": "paused" if controls.paused else controls.mode or flow.mode,
        "hours": hours,
        "newest": newest,
        "stale": clock.now().timestamp() - newest > STALE_S,
        "views": views,
        "figure": _figure([view for view in views.values() if view.readings], previews),
        "replays": replays,
        "events": sorted(events, key=lambda entry: -entry.at),
        "bill": total([view.bill for view in views.values()]),
        "left_out": [f"{key} ({why})" for key, view in views.items() if (why := view.why_not_billed)],
        "dependencies": [fit for fit in dependencies_record(name).read() or [] if fit.found],
    }


def _figure(views: list[LayerView], previews: dict[str, Simulation]) -> Figure | None:
    """One row for each layer, on one time axis."""
    traces: list[Figure] = []
    layout: dict[str, Any] = {"height": 190 * len(views) + 90, "hoversubplots": "axis", "margin": {"l": 72}}
    for row, view in enumerate(views):
        axis, top = str(row + 1) if row else "", 1 - row / len(views)
        layout[f"yaxis{axis}"] = {
            "domain": [max(0, top - 1 / len(views)), top - 0.12 / len(views)],
            "title": {"text": f"{view.name}, {view.unit}"},
        }
        layout["xaxis"] = {"anchor": f"y{axis}"}
        for trace in _traces(view, previews.get(view.name)):
            named = any(each["name"] == trace["name"] for each in traces)
            traces.append(
                trace | {"yaxis": f"y{axis}", "legendgroup": trace["name"], "showlegend": not named}
            )
    return figure(traces, **layout)


def _traces(view: LayerView, preview: Simulation | None) -> list[Figure]:
    def at(seconds: float) -> str:
        return stamp(datetime.fromtimestamp(seconds, UTC))

    readings = view.readings
    points: list[tuple[str, float | None, int | None]] = []
    for before, reading in pairwise([readings[0], *readings]):
        if reading.at - before.at > LONGEST_BRIDGED_S:
            points.append((at(before.at + STEP_S), None, None))
        points.append((at(reading.at), reading.demand, reading.units))
    times, demand, units = zip(*points, strict=True)
    traces = [line("Demand", times, demand, GREY), line("In service", times, units, BLUE, shape="hv")]
    if any(entry.shadow for entry in view.entries):
        sizes = [entry.after if entry.shadow else None for entry in view.entries]
        traces.append(line("Shadow", [at(entry.at) for entry in view.entries], sizes, GREEN, shape="hv"))
    if preview:
        minutes = [at(readings[0].at + row * STEP_S) for row in range(len(preview.capacity))]
        traces.append(line("Preview", minutes, preview.capacity, AMBER, shape="hv", dash="dot"))
    return traces
