"""Waste at a limit on unserved demand: python -m benchmarks.flow [TRACE[:FIRST_ROW[:END]]...]"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any, NamedTuple

import numpy as np

from benchmarks.flow.baselines import FixedGain, TargetTracking, adaptive_law
from rightsizer.flow.control import Control
from rightsizer.flow.simulation import Simulation, simulate
from rightsizer_tools.flows.traces import read_trace

TRACES = Path(__file__).parents[3] / "shared/data/public/traces/rate"
TUNED_ON = ("worldcup98_1min.csv:0:20000", "nab_twitter_volume_aapl.csv")
HELD_OUT = ("worldcup98_1min.csv:20000", "nab_elb_request_count_8c0756.csv", "nab_ec2_network_in_257a54.csv")
MEAN_UNITS, LAG_ROWS = 20, 3
TARGETS = (0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3)
LOW_TARGETS = (0.22, 0.15, 0.1, 0.06, 0.035, 0.02, 0.01)
"""On the burstiest traces no controller serves 95% at any of the usual targets."""
MOST_UNSERVED = {"smooth": 0.001, "bursty": 0.05}

LIMITS = (3, 2, 1.5, 1.2, 1, 0.85, 0.7, 0.5, 0.3, 0.1)
"""The default's own setting is `max_unserved`. It is swept as the targets are, in multiples of the limit."""

FAMILIES: dict[str, list[Callable[[], Any]]] = {
    "default with a target": [lambda: None],
    "tracking 2/15": [TargetTracking],
    "tracking, tuned": [
        partial(TargetTracking, *runs) for runs in [(1, 15), (2, 15), (1, 1), (1, 3), (1, 60), (2, 240)]
    ],
    "adaptive": [partial(adaptive_law, gain) for gain in (0.003, 0.01, 0.03, 0.1)],
    "fixed gain": [partial(FixedGain, gain) for gain in (0.003, 0.01, 0.03, 0.1)],
}
OURS = ("default", "default, untuned", "default with a target")


class Result(NamedTuple):
    waste: float
    """The mean size above what perfect foresight needs."""
    unserved: float

    @classmethod
    def of(cls, replay: Simulation) -> "Result":
        return cls(replay.mean_units - replay.ideal_units, replay.unserved)

    def __str__(self) -> str:
        return f"{self.waste:.1f} ({self.unserved:.2%})"


def best(
    family: list[Callable[[], Any]], demand: list[float], control: Control, most: float, to_beat: float
) -> Result | None:
    """The least waste with at most `most` unserved.

    Quotas and floors can make a higher target waste more, so a sweep goes on past the first that
    serves enough, until a target's own headroom is more than the waste to beat.
    """
    found: list[Result] = []
    for controller in family:
        served = False
        for target in TARGETS + LOW_TARGETS:
            if served and MEAN_UNITS / target - MEAN_UNITS - 1 > min(min(found).waste, to_beat):
                break
            settings = replace(control, target=target, max_unserved=most)
            replay = simulate(demand, settings, control.period_s, controller=controller(), most_unserved=most)
            if len(replay.capacity) == len(demand) and replay.unserved <= most:
                found.append(Result.of(replay))
                served = True
    return min(found, default=None)


def best_limit(demand: list[float], control: Control, most: float) -> Result | None:
    for multiple in LIMITS:
        settings = replace(control, max_unserved=multiple * most)
        replay = simulate(demand, settings, control.period_s, most_unserved=most)
        if len(replay.capacity) == len(demand) and replay.unserved <= most:
            return Result.of(replay)
    return None


def left_alone(demand: np.ndarray, most: float) -> Result:
    """The least fixed size that would have done."""
    replays = (Simulation(demand, [units], []) for units in range(1, int(demand.max()) + 2))
    return Result.of(next(each for each in replays if each.unserved <= most))


def compare(name: str, service: Any, families: list[str]) -> dict[str, Result | None]:
    path, first, end = [*name.split(":"), "", ""][:3]
    trace = read_trace(Path(path) if Path(path).exists() else TRACES / path)
    values = trace.column()[int(first or 0) : int(end) if end else None]
    demand = values * MEAN_UNITS / values.mean()
    most = MOST_UNSERVED["smooth" if np.abs(np.diff(demand)).mean() < 0.1 * MEAN_UNITS else "bursty"]
    control = Control(lag_s=LAG_ROWS * trace.step_s, period_s=trace.step_s)
    control = control if service == "none" else control.on(service)
    untuned = simulate(demand.tolist(), replace(control, max_unserved=most), control.period_s)
    results = {"default": best_limit(demand.tolist(), control, most), "default, untuned": Result.of(untuned)}
    strongest = alone = left_alone(demand, most)
    for each in families:
        results[each] = result = best(FAMILIES[each], demand.tolist(), control, most, strongest.waste)
        if result and each not in OURS:
            strongest = min(strongest, result)
    results["default"] = min(
        filter(None, (results["default"], results["default with a target"])), default=None
    )
    return results | {"left alone": alone, "the best baseline": strongest}


def pool(cases: list[dict[str, Result | None]]) -> None:
    """Over the cases in which both kept to the limit, since the others have no waste to compare."""
    for name in list(cases[0])[len(OURS) :]:
        pairs = [(ours, theirs) for case in cases if (ours := case["default"]) and (theirs := case[name])]
        if pairs:
            ratios = [ours.waste / theirs.waste for ours, theirs in pairs]
            unserved = [fmean(each.unserved for each in side) for side in zip(*pairs, strict=True)]
            print(
                f"Against {name}, in {len(pairs)} of {len(cases)} cases: "
                f"{geometric_mean(ratios):.2f} of the waste, at worst {max(ratios):.2f}, "
                f"with {unserved[0]:.2%} unserved against {unserved[1]:.2%}."
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="*", default=HELD_OUT, help=f"tuned on: {' '.join(TUNED_ON)}")
    parser.add_argument("--service", action="append", choices=["none", "kinesis", "dynamodb", "ecs", "flink"])
    parser.add_argument("--quick", action="store_true", help="no baselines but tracking 2/15 and left alone")
    arguments = parser.parse_args()
    families = list(FAMILIES)[: 2 if arguments.quick else None]
    heads, cases = ["Trace", "Service", *OURS, *families[1:], "left alone", "the best baseline"], []
    print("|", " | ".join(heads), "|\n" + "|---" * len(heads) + "|")
    for name in arguments.traces:
        for service in arguments.service or ["kinesis", "dynamodb", "ecs"]:
            cases.append(case := compare(name, service, families))
            print(
                "|",
                " | ".join([name, service, *(str(each or "never") for each in case.values())]),
                "|",
                flush=True,
            )
    pool(cases)
