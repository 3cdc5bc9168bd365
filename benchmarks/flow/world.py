"""A resource with a ground truth, under the tick's own sensors and steering."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rightsizer.aws.capacity.sensors import ACTUATORS
from rightsizer.flow.settings import Layer
from rightsizer.flow.state import LayerState, MetricSample, Resource
from rightsizer.flow.steering import LayerObservation, TickEntry, steer

START = 1_804_118_400
"""Midnight before a Thursday, so that a day or two of history are weekdays."""
Serve = Callable[[float, int], float]
"""How much of a minute's demand some units serve."""


@dataclass
class World:
    layer: Layer
    units: int
    serve: Serve = min
    share: int | None = None
    state: LayerState = field(default_factory=LayerState)
    sizes: list[int] = field(default_factory=list)
    unserved: list[float] = field(default_factory=list)
    entries: list[TickEntry] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._asked = self.units
        self._under_way: deque[tuple[float, int]] = deque()
        self._samples: deque[MetricSample] = deque(maxlen=2)

    def run(self, demand: Any, history: Any = None, **seen: Any) -> "World":
        """Demand is in units, by the minute. `history` is what CloudWatch holds of the time before."""
        for value in np.asarray(demand, dtype=float).tolist():
            now = START + 60 * len(self.sizes)
            while self._under_way and self._under_way[0][0] <= now:
                self.units = self._under_way.popleft()[1]
            past = (
                None
                if history is None
                else [*map(self._sample, range(now - 60 * len(history), now, 60), history)]
            )
            self._tick(now, history=past, **seen)
            history = None
            self.sizes.append(self.units)
            self.unserved.append(value - self.serve(value, self.units))
            self._samples.append(self._sample(now, value))
        return self

    def _tick(self, now: float, **seen: Any) -> None:
        if self.layer.service in ("ecs", "autoscaling"):
            resource = Resource(units=self._asked, serving=self.units)
        else:
            resource = Resource(units=self.units, updating=bool(self._under_way))
        entry = steer(
            self.state,
            LayerObservation(
                now=now,
                name="it",
                layer=self.layer,
                ceiling=self.share or self.layer.max,
                resource=resource,
                samples=list(self._samples)[:-1],  # The newest minute may still be filling.
                **seen,
            ),
        )
        self.entries.append(entry)
        if entry.action != "hold" and entry.after and not entry.shadow:
            self._asked = entry.after
            self._under_way.append((now + self.layer.lag_s, entry.after))

    def _sample(self, at: float, demand: float) -> MetricSample:
        served = self.serve(demand, self.units)
        rejected = round(demand - served, 9)
        metrics = {
            "kinesis": {
                "records": 60_000 * served,
                "throttled": 60_000 * rejected,
                "bytes": 0,
                "read": 0,
                "behind": 0,
            },
            "dynamodb": {"consumed": 60 * served, "throttled": 60 * rejected},
        }.get(self.layer.service, {"cpu": 100 * served / self.units})
        return ACTUATORS[self.layer.service].samples({key: {at: value} for key, value in metrics.items()})[0]


def world(service: str, units: int, serve: Serve = min, share: int | None = None, **settings: Any) -> World:
    layer = {"service": service, "resource": "it", "min": 1, "max": 128 if service == "flink" else 10_000}
    return World(Layer.model_validate(layer | settings), units, serve, share)


def in_bursts(seconds: float) -> Serve:
    """Each minute's demand comes within some seconds of it."""
    return lambda demand, units: min(demand, units * seconds / 60)


def with_hot_key(share: float) -> Serve:
    """One key has a share of the demand, and lands on one unit. The rest is spread evenly."""

    def serve(demand: float, units: int) -> float:
        each = demand * (1 - share) / units
        return min(each + demand * share, 1) + min(each, 1) * (units - 1)

    return serve


def batches(
    days: float, period: int, length: int, jitter: float = 0, seed: int = 0, least: float = 1
) -> tuple[np.ndarray, int]:
    """From `least` to 1 during a batch and 0 between, and when the second begins. Times are in minutes."""
    random, busy = np.random.default_rng(seed), np.zeros(round(days * 1440))
    due = np.arange(jitter + random.uniform(0.3, 0.9) * period, len(busy), period)
    starts = np.round(due + random.uniform(-jitter, jitter, len(due))).astype(int)
    for start in starts:
        busy[start : start + length] = random.uniform(least, 1)
    return busy, int(starts[1])


def daily_cycle(days: float, night: float) -> np.ndarray:
    """From `night` at midnight to 1 at noon."""
    return night + (1 - night) * (1 - np.cos(np.arange(round(days * 1440)) * math.tau / 1440)) / 2
