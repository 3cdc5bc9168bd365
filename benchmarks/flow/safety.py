"""The default against a layer left alone: python -m benchmarks.flow.safety [--seed N] [--service NAME]"""

import argparse
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.flow.baselines import TargetTracking
from benchmarks.flow.world import Serve, batches, daily_cycle, in_bursts, with_hot_key, world
from rightsizer.flow.control import Control
from rightsizer.flow.services import SERVICES, ServiceName
from rightsizer.flow.simulation import Simulation, simulate

PEAKS = {"kinesis": 40, "dynamodb": 1000, "ecs": 40, "autoscaling": 40, "flink": 40}
"""The highest demand of a case, in units."""
PERIODS = (5, 15, 60, 180, 360, 720, 1440, 3600, 10_080)
"""In minutes."""


class Case(NamedTuple):
    kind: str
    detail: str
    demand: np.ndarray
    units: int
    """The size that it is left alone at, which serves all of the demand."""
    counted_from: int = 0
    serve: Serve = min


class Result(NamedTuple):
    unserved: float
    cost: float
    """As a part of the cost when left alone."""


def cases(service: str, seed: int) -> Iterator[Case]:
    peak, random = PEAKS[service], np.random.default_rng([seed, *service.encode()])

    def noisy(shape: np.ndarray) -> np.ndarray:
        return peak * shape * random.lognormal(0, 0.03, len(shape))

    def between(low: float, high: float) -> float:
        return math.exp(random.uniform(math.log(low), math.log(high)))

    def ample(demand: np.ndarray, serve: Serve = min) -> int:
        most = float(demand.max())
        least = next(units for units in range(1, 10_000) if serve(most, units) > most - 1e-9)
        return math.ceil(least * random.uniform(1.06, 2))

    for period in PERIODS:
        days = min(max(3, 7 * period / 1440), 29)
        length, jitter = round(between(1, min(period / 3, 180))), random.uniform(0, 0.1) * period
        busy, second = batches(days, period, length, jitter, seed, least=random.choice([1, 0.7]))
        rest = between(0.02, 0.8)
        demand = noisy(rest * daily_cycle(days, random.choice([1, 0.3])) + (1 - rest) * busy)
        detail = f"{length} min in every {period} ± {jitter:.0f}, over {rest:.0%}"
        yield Case("Batches", detail, demand, ample(demand), second)
    yield Case("Daily cycle", "5 to 1", noisy(daily_cycle(10, 0.2)), math.ceil(peak / 0.7))
    for night in (1, 0.2) if service in ("kinesis", "dynamodb") else ():
        seconds, demand = round(between(5, 40)), noisy(daily_cycle(4, night) / 8)
        serve = in_bursts(seconds)
        yield Case("Bursts", f"{seconds} s a minute", demand, ample(demand, serve), serve=serve)
        if service == "kinesis":
            serve = with_hot_key(share := random.uniform(0.08, 0.15))
            yield Case("Hot key", f"{share:.0%} of writes", demand, ample(demand, serve), serve=serve)


def unserved_by_tracking(service: ServiceName, case: Case) -> float:
    control = Control(lag_s=SERVICES[service].lag_s).on(service)
    replay = simulate(case.demand.tolist(), control, initial=case.units, controller=TargetTracking())
    return Simulation(case.demand[case.counted_from :], replay.capacity[case.counted_from :], []).unserved


def measure(service: str, case: Case) -> Result:
    assert all(case.serve(each, case.units) > each - 1e-6 for each in case.demand.tolist())
    steered = world(service, case.units, case.serve).run(case.demand)
    unserved = sum(steered.unserved[case.counted_from :]) / case.demand[case.counted_from :].sum()
    return Result(unserved, float(np.mean(steered.sizes)) / case.units)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--service", action="append", choices=PEAKS)
    arguments = parser.parse_args()
    results: dict[str, list[Result]] = {}
    tracked = []
    for service in arguments.service or PEAKS:
        for case in cases(service, arguments.seed):
            results.setdefault(case.kind, []).append(result := measure(service, case))
            tracked += [unserved_by_tracking(service, case)] if case.kind == "Batches" else []
            figures = f"{result.unserved:.3%} unserved, cost {result.cost - 1:+.0%}"
            print(f"{service}, {case.kind}, {case.detail}: {figures}", flush=True)
    print("\n| Demand | Cases | Worst unserved | Mean cost | Worst cost |\n" + "|---" * 5 + "|")
    for kind, found in results.items():
        unserved, costs = np.transpose(found) - [[0], [1]]
        print(f"| {kind} | {len(found)} | {max(unserved):.3%} | {costs.mean():+.0%} | {max(costs):+.0%} |")
    print(f"\nTarget tracking leaves {np.mean(tracked):.1%} of demand unserved in the cases with batches.")
