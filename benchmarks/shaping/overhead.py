"""The CPU time of one re-evaluation of a large graph: python -m benchmarks.shaping.overhead"""

import random
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import mean

from rightsizer.replay.antichain import antichain
from rightsizer.replay.snapshot import LiveExecutor, LiveStage, Snapshot
from rightsizer.shaping.briefing import Briefing, Limits, PastRun, PastStage
from rightsizer.shaping.estimators import tree
from rightsizer.shaping.history import RUNS
from rightsizer.shaping.release import Shaper

STAGES, EXECUTORS, TICKS = 2000, 200, 250
Graph = list[list[int]]


def graphs(rng: random.Random) -> Iterator[tuple[str, Graph]]:
    """Each is a single job, which is the worst case, as jobs in sequence are estimated one by one."""

    def within(reach: int) -> Graph:
        return [rng.sample(range(max(0, n - reach), n), min(n, rng.randint(1, 3))) for n in range(STAGES)]

    yield "chain", [[n - 1] if n else [] for n in range(STAGES)]
    yield "joins of recent stages", within(8)
    yield "joins of any stages", within(STAGES)


def cpu_ms(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return (time.process_time() - start) * 1000


def evaluations(graph: Graph, tasks: list[int], slots: int) -> list[float]:
    """A stage ends and another starts at every tick, and all of the graph is within the horizon."""
    past = [PastStage(n, 0, graph[n], tasks[n], tasks[n], n, n + 1, False, False) for n in range(STAGES)]
    limits = Limits(EXECUTORS, max(1, slots // EXECUTORS), release_in_lulls=False)
    shaper = Shaper(Briefing(limits, [PastRun(STAGES, past)] * RUNS))
    live = [LiveStage(n, n, tasks[n], tasks[n], graph[n]) for n in range(STAGES)]
    executors = [LiveExecutor(str(n), running=1) for n in range(EXECUTORS)]
    snapshots = (
        Snapshot(
            now_s=n,
            executors=executors,
            running=[live[n]._replace(start_s=n)],
            pending=live[n + 1 :],
            finished=[live[n - 1]._replace(start_s=n - 1, end_s=n)] if n else [],
        )
        for n in range(TICKS)
    )
    return [cpu_ms(partial(shaper.decide, snapshot)) for snapshot in snapshots]


def main() -> None:
    rng = random.Random(0)
    period_ms = Limits(1, 1).period_s * 1000
    print(f"{STAGES:,} stages, {RUNS} earlier runs, every {period_ms:,.0f} ms. CPU time in ms.")
    print(
        f"{'graph':<24}{'size':<14}{'tree':>6}{'antichain':>11}{'decision':>10}{'slowest':>9}{'of core':>11}"
    )
    for name, graph in graphs(rng):
        tasks = [rng.randint(1, 400) for _ in graph]
        arguments = (dict(enumerate(tasks)), dict(enumerate(graph)))
        cold = [min(cpu_ms(partial(each, *arguments)) for _ in range(3)) for each in (tree, antichain)]
        width = antichain(*arguments)
        for size, slots in (("half its width", width // 2), ("twice", width * 2)):
            times = evaluations(graph, tasks, slots)
            print(
                f"{name:<24}{size:<14}{cold[0]:>6.1f}{cold[1]:>11.1f}{mean(times):>10.1f}{max(times):>9.1f}"
                f"{mean(times) / period_ms:>11.2%}"
            )


if __name__ == "__main__":
    main()
