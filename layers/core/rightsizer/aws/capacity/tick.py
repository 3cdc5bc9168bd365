"""One tick of a flow: read, decide, store the decision, and only then act on it."""

import dataclasses
import logging
import math
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime

from botocore.exceptions import BotoCoreError, ClientError
from msgspec.structs import replace

from rightsizer.aws.alerts import alert
from rightsizer.aws.capacity.actuator import Metrics
from rightsizer.aws.capacity.cloudwatch import Metric
from rightsizer.aws.capacity.records import (
    dependencies_record,
    entry_record,
    state_record,
    with_whole_history,
)
from rightsizer.aws.capacity.sensors import ACTUATORS, read_history, read_layers, resizable
from rightsizer.aws.store.controls import Controls, controls_for_flow
from rightsizer.flow.dependencies import Dependency
from rightsizer.flow.forecast import Forecaster
from rightsizer.flow.history import REMEMBERED_S
from rightsizer.flow.settings import Flow, Layer
from rightsizer.flow.state import STEP_S, LayerState, MetricSample
from rightsizer.flow.steering import LOOK_BACK_S, LayerObservation, TickEntry, needs_history, steer

_RECALLING_S = 10
"""A tick starts to read no more history after this long. The next tick goes on."""
logger = logging.getLogger(__name__)


def tick_metric(stack: str, flow: str, layer: str, name: str) -> Metric:
    """What the handler publishes for the dashboard, since few services publish their own size."""
    return Metric("Rightsizer/Flow", (("Layer", f"{stack}/{flow}/{layer}"),), name, "Maximum")


def tick(name: str, flow: Flow, now: datetime, only: Collection[str] | None = None) -> list[TickEntry]:
    """Returns an entry for each layer that no other tick has handled in this minute."""
    controls = controls_for_flow(name)
    if (controls.mode or flow.mode) == "off":
        return []
    layers, blind = resizable(flow), False
    try:
        metrics = read_layers(layers, now, LOOK_BACK_S)
    except (BotoCoreError, ClientError):
        # The tick goes on, since a pause or a Spark run needs no readings.
        logger.exception("Could not read the metrics of the flow %s", name)
        blind = True
        metrics = {
            key: {each: {} for each in ACTUATORS[layer.service].metrics(layer)}
            for key, layer in layers.items()
        }
    fits = dependencies_record(name).read() or []
    # A Spark run that raises its tables doesn't wait for their history.
    recall_until = time.monotonic() + _RECALLING_S if only is None and not blind else -math.inf
    this = _Tick(name, flow, now.timestamp(), controls, metrics, fits, blind, recall_until)
    return [entry for key in layers if (only is None or key in only) and (entry := this.run(key))]


@dataclass
class _Tick:
    name: str
    flow: Flow
    now: float
    controls: Controls
    metrics: dict[str, Metrics]
    fits: list[Dependency]
    blind: bool
    recall_until: float
    forecasters: dict[str, Forecaster] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.ceilings = self.flow.ceilings()

    def run(self, key: str) -> TickEntry | None:
        try:
            return self._size(key)
        except Exception as error:  # Whatever it is, the other layers still get their turn.
            logger.exception("Could not size %s in the flow %s", key, self.name)
            entry = TickEntry(at=self.now, layer=key, action="failed", reason=f"Failed: {error}"[:1000])
            self._record(entry)
            return entry

    def _size(self, key: str) -> TickEntry | None:
        seen = self._observe(key)
        entry = None

        def decide(state: LayerState) -> None:
            nonlocal entry
            history = self._history(seen.layer, state) if needs_history(state, self.now) else None
            entry = steer(state, dataclasses.replace(seen, history=history))

        def edit(stored: LayerState | None) -> LayerState:
            nonlocal entry
            if stored and stored.ticked_at // STEP_S >= self.now // STEP_S:
                entry = None
                return stored
            return with_whole_history(seen.layer, stored, decide)

        # The conditional write is the claim: of any ticks that overlap, one stores its decision.
        state = state_record(seen.layer).revise(edit)
        self.forecasters[key] = state.auto.forecaster
        if entry is None:
            return None
        self._record(entry)
        if entry.alert:
            alert(f"{self.name} undoes a shrink of {key}", entry.alert)
        if entry.shadow or entry.after is None or entry.action == "hold":
            return entry
        try:
            ACTUATORS[seen.layer.service].resize(seen.layer, seen.resource, entry.after)
        except ClientError as error:
            reason = f"The resize to {entry.after} was refused: {error}"[:1000]
            entry = replace(entry, action="refused", after=entry.before, reason=reason, readings=[], alert="")
            self._record(entry)
            if state.real and not state.real.failures:
                alert(f"{self.name} could not resize {key}", f"{reason}\nIt will be tried again.")
        return entry

    def _observe(self, key: str) -> LayerObservation:
        layer: Layer = self.flow.layers[key]
        if not self.controls.paused:
            layer = layer.tuned(self.controls.tuning.get(key, {}))
        streams = {
            name: self._samples(name) for name, each in self.flow.layers.items() if each.service == "kinesis"
        }
        lags = {
            name: [each.behind_s for each in samples if each.behind_s is not None][-3:]
            for name, samples in streams.items()
            if samples
        }
        worst = max(filter(None, lags.values()), key=lambda lag: lag[-1], default=[0])
        behind_s = worst[-1] if worst[-1] > self.flow.max_behind else 0
        driver = self.flow.upstream_of(key)
        fit = next((each for each in self.fits if (each.layer, each.driver) == (key, driver)), None)
        return LayerObservation(
            now=self.now,
            name=key,
            layer=layer,
            ceiling=self.ceilings[key],
            resource=ACTUATORS[layer.service].describe(layer, self.metrics[key]),
            samples=self._samples(key),
            blind=self.blind,
            shadow=(self.controls.mode or self.flow.mode) == "shadow",
            paused=self.controls.paused,
            behind_s=behind_s,
            lag_unknown=layer.service != "dynamodb" and [] in (lags.get(key), lags.get(driver or "")),
            catching_up=0 < behind_s < worst[0],
            upstream=(fit, self.forecasters[fit.driver]) if fit and fit.driver in self.forecasters else None,
        )

    def _history(self, layer: Layer, state: LayerState) -> list[MetricSample] | None:
        if time.monotonic() > self.recall_until:
            return None
        try:
            missed_s = min(self.now - state.watched_until, REMEMBERED_S)
            return read_history(layer, datetime.fromtimestamp(self.now - LOOK_BACK_S, UTC), missed_s)
        except (BotoCoreError, ClientError):
            logger.exception("Could not read the history of %s", layer.identity)
            return None

    def _samples(self, key: str) -> list[MetricSample]:
        return ACTUATORS[self.flow.layers[key].service].samples(self.metrics[key])

    def _record(self, entry: TickEntry) -> None:
        try:
            entry_record(self.name, entry).create(entry)
        except Exception:  # The log keeps it, and the resize matters more.
            logger.exception("Could not record %s", entry)
