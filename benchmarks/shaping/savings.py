"""Replays public logs under each controller: python -m benchmarks.shaping.savings [FOLDER]"""

import argparse
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from benchmarks.shaping.baselines import DynamicAllocation, LiveTree
from benchmarks.shaping.hindsight import Logged, bounds, runs_under
from benchmarks.shaping.perturb import another_day
from rightsizer.eventlog.profile import RunProfile
from rightsizer.replay.simulation import Controller, RunReplay
from rightsizer.shaping.briefing import Briefing
from rightsizer.shaping.history import RUNS, obstacle_in, usable
from rightsizer.shaping.release import Shaper
from rightsizer.shaping.what_if import ShapingResult, briefing_for, compare

PUBLIC = Path(__file__).parents[3] / "shared/data/public/eventlogs"
BOUND, DEFAULT = "hindsight, releasing only", "default"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=PUBLIC)
    parser.add_argument("--seeds", type=int, default=5, help="made-up histories for each log")
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    rows: dict[str, list[list[ShapingResult]]] = defaultdict(list)
    found = runs_under(options.folder, fewest_executors=3)
    runs = [run for run in found if usable([run.profile]) and not obstacle_in(run.profile)]
    if len(runs) < 2:
        parser.error(f"too few logs with three or more executors under {options.folder}")
    print(f"The agent can serve {len(runs)} of {len(found)} jobs with three or more executors.")
    print(f"{'log':<34}{'seconds':>8}{'executors':>10}{'dynamic':>8}{'bound':>8}{'default':>9}{'slower':>8}")
    for run in runs:
        results: dict[str, list[ShapingResult]] = defaultdict(list)
        for name, result in measure(run, seeds):
            results[name].append(result)
        for name, each in results.items():
            rows[name].append(each)
        print(
            f"{(run.profile.app_id or '')[:33]:<34}{run.profile.duration_s:>8.0f}"
            f"{run.profile.executors_peak:>10}{'yes' * briefing_for(run.profile, []).limits.dynamic:>8}"
            f"{results[BOUND][0].saving:>8.1%}"
            f"{mean(each.saving for each in results[DEFAULT]):>9.1%}"
            f"{mean(each.slowdown for each in results[DEFAULT]):>8.1%}"
        )
    report(rows)


def measure(logged: Logged, seeds: range) -> Iterator[tuple[str, ShapingResult]]:
    run = logged.profile
    limits = briefing_for(run, []).limits
    replay = RunReplay(run, limits)
    allocated = compare(run, replay.unshaped, replay.unshaped).allocated_executor_seconds

    def under(controller: Controller, replay: RunReplay = replay) -> ShapingResult:
        return compare(run, replay.unshaped, replay.run(controller))

    releasing, following = bounds(logged, limits.slots_per_executor)
    yield BOUND, ShapingResult(allocated, allocated * (1 - releasing), 0)
    keeping_one, _ = bounds(logged, limits.slots_per_executor, fewest=1)
    yield "hindsight, releasing all but one", ShapingResult(allocated, allocated * (1 - keeping_one), 0)
    yield "hindsight, both ways", ShapingResult(allocated, allocated * (1 - following), 0)
    yield "tree, live graph only", under(LiveTree(limits))
    yield "dynamic allocation, defaults", under(DynamicAllocation(run, limits, 60, prompt_cleaning=False))
    for idle_s in (60, 30, 10):
        best_case = DynamicAllocation(run, limits, idle_s, prompt_cleaning=True)
        yield f"dynamic allocation, best case, {idle_s} s", under(best_case)
    yield "default, the run as its own history", under(Shaper(briefing_for(run, [run])).decide)
    slow_readers = RunReplay(run, limits, read_bytes_per_s=1e-9)
    for seed in seeds:
        rng = random.Random(seed)
        history = [another_day(run, rng) for _ in range(RUNS)]
        briefing = briefing_for(run, history)
        yield "tree, with history", under(Shaper(_as_published(run, history)).decide)
        yield DEFAULT, under(Shaper(briefing).decide)
        yield "default, one earlier run", under(Shaper(briefing_for(run, history[:1])).decide)
        yield "default, tasks read to their end", under(Shaper(briefing).decide, slow_readers)


def _as_published(run: RunProfile, history: list[RunProfile]) -> Briefing:
    """The tree over every task still to come, with no valleys, but behind the default's guards."""
    limits, runs = briefing_for(run, history, estimator="tree")
    whole = [past._replace(stages=[each._replace(slots=each.tasks) for each in past.stages]) for past in runs]
    return Briefing(limits._replace(release_in_lulls=False), whole)


def report(rows: dict[str, list[list[ShapingResult]]]) -> None:
    def pooled(logs: list[list[ShapingResult]]) -> float:
        allocated = sum(log[0].allocated_executor_seconds for log in logs)
        return 1 - sum(mean(each.shaped_executor_seconds for each in log) for log in logs) / allocated

    sizes = [log[0].allocated_executor_seconds for log in rows[BOUND]]
    largest = sizes.index(max(sizes))
    print(f"\n{len(sizes)} logs, replayed. The largest has {max(sizes) / sum(sizes):.0%} of the weight.")
    print(f"{'':<38}{'pooled':>8}{'without it':>12}{'slower':>8}{'worst':>8}")
    for name, logs in rows.items():
        slowdowns = [each.slowdown for log in logs for each in log]
        print(
            f"{name:<38}{pooled(logs):>8.1%}{pooled(logs[:largest] + logs[largest + 1 :]):>12.1%}"
            f"{mean(slowdowns):>8.1%}{max(slowdowns):>8.2%}"
        )


if __name__ == "__main__":
    main()
