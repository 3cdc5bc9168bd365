"""Mean units at equal unserved demand: python -m benchmarks.flow [TRACE...] [--ration NAME]"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.flow.baselines import FixedGain, TargetTracking
from rightsizer.flow.control import Control, Controller
from rightsizer.flow.rations import Ration
from rightsizer.flow.services import SERVICES
from rightsizer.flow.simulation import simulate
from rightsizer_tools.flows.traces import read_trace

TRACES = Path(__file__).parents[3] / "shared/data/public/traces/rate"
ROWS, MEAN_UNITS, LAG_ROWS = 20_000, 20, 3
RATIONS = {"none": Ration()} | {name: SERVICES[name].ration for name in ("kinesis", "dynamodb", "flink")}
TARGETS = (1, 0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.22, 0.15, 0.1, 0.06, 0.035, 0.02, 0.01)
# Tight enough to matter, and loose enough for some controller to reach on such a trace.
LEVELS = {"smooth": (0.01, 0.001), "bursty": (0.2, 0.1, 0.03)}

Variant = tuple[Control, Callable[[], Controller | None]]
_OWN: Callable[[], None] = lambda: None  # noqa: E731
FAMILIES: dict[str, list[Variant]] = {
    "default": [(Control(), _OWN)],
    "tracking 2/15": [(Control(), TargetTracking)],
    "tracking, tuned": [
        (Control(), partial(TargetTracking, up, down))
        for up, down in [(1, 3), (1, 15), (1, 60), (3, 60), (2, 240)]
    ],
    "adaptive": [(Control(controller="adaptive", gain=gain), _OWN) for gain in (0.003, 0.01, 0.03, 0.1)],
    "fixed gain": [(Control(), partial(FixedGain, gain)) for gain in (0.003, 0.01, 0.03, 0.1, 0.3)],
}


def costs(
    variant: Variant, demand: list[float], step_s: float, ration: Ration, levels: tuple[float, ...]
) -> np.ndarray:
    """The least mean size that leaves at most each level unserved, interpolated between targets."""
    settings, controller = variant
    points = []
    for target in TARGETS:
        control = replace(settings, target=target, lag_s=LAG_ROWS * step_s, period_s=step_s, ration=ration)
        # Everyone starts at the same size, so that none gains from a lucky first row.
        replay = simulate(demand, control, step_s, initial=MEAN_UNITS, controller=controller())
        points.append((replay.mean_units, replay.unserved))
        if replay.unserved < min(levels) / 2:
            break
    units, unserved = np.array(sorted(points)).T
    served = -np.log(np.minimum.accumulate(unserved) + 1e-9)
    on_front = np.diff(served, prepend=-np.inf) > 0
    return np.asarray(np.interp(-np.log(levels), served[on_front], units[on_front], right=np.inf))


def report(path: Path, rations: list[str]) -> None:
    trace = read_trace(path)
    values = trace.column()[:ROWS]
    demand = values * MEAN_UNITS / values.mean()
    ideal = np.ceil(demand).mean()
    levels = LEVELS["smooth" if np.abs(np.diff(demand)).mean() < 0.1 * MEAN_UNITS else "bursty"]
    print(f"\n{path.stem}: perfect foresight needs {ideal:.1f}\n")
    print("| Ration | Unserved |", " | ".join(FAMILIES), "| Waste against 2/15 | Cost against the best |")
    print("|---" * (len(FAMILIES) + 4) + "|")
    for ration in rations:
        best = [
            np.min(
                [costs(each, demand.tolist(), trace.step_s, RATIONS[ration], levels) for each in variants], 0
            )
            for variants in FAMILIES.values()
        ]
        for level, (ours, *others) in zip(levels, np.transpose(best), strict=True):
            cells = [f"{units:.1f}" if units < np.inf else "never" for units in (ours, *others)]
            waste = (
                (ours - ideal) / (others[0] - ideal) - 1
                if ideal < others[0] and max(ours, others[0]) < np.inf
                else None
            )
            cost = ours / min(others) - 1 if max(ours, min(others)) < np.inf else None
            cells += ["" if ratio is None else f"{ratio:+.0%}" for ratio in (waste, cost)]
            print(f"| {ration} | {level:.1%} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="*", type=Path, default=sorted(TRACES.glob("*.csv")))
    parser.add_argument("--ration", action="append", choices=RATIONS)
    arguments = parser.parse_args()
    if not arguments.traces:
        parser.error(f"name some traces: there are none in {TRACES}")
    for each in arguments.traces:
        report(each, arguments.ration or list(RATIONS))
