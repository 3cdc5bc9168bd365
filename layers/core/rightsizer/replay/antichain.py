"""The most tasks that a graph of unfinished stages can run at once.

Parents that are not in `tasks` have finished, or were skipped, and order nothing.
The agent imports this: standard library only, Python 3.7.
"""

from __future__ import annotations

from typing import Mapping, Sequence

Tasks = Mapping[int, int]
Parents = Mapping[int, Sequence[int]]


def antichain(tasks: Tasks, parents: Parents) -> int:
    """The exact answer: the heaviest set of stages of which none waits for another.

    By Dilworth's theorem that is the fewest slots that can run every task, when a slot may only pass from
    a stage to one that waits for it. Start from a greedy assignment, then reroute while that saves a slot.
    """
    slots = _SlotFlow(*numbered(tasks, parents))
    while slots.reroute():
        pass
    return sum(slots.fresh)


def numbered(tasks: Tasks, parents: Parents) -> tuple[list[int], list[list[int]]]:
    """Weights and parents by position. Spark numbers a stage after its parents, so ids give the order.

    An edge that runs the other way is dropped, which can only widen the estimate, and rules out cycles.
    """
    order = sorted(tasks)
    position = {stage: index for index, stage in enumerate(order)}
    producers = [
        [position[parent] for parent in parents.get(stage, ()) if parent < stage and parent in position]
        for stage in order
    ]
    return [tasks[stage] for stage in order], producers


class _SlotFlow:
    """A flow of slots along the graph's edges, with at least a stage's tasks passing through each stage."""

    def __init__(self, weights: list[int], producers: list[list[int]]) -> None:
        self.producers = producers
        self.fresh = list(weights)
        """Slots that a stage got from no parent."""
        self.spare = list(weights)
        """Slots that a stage passed to no child."""
        self.passing = [0] * len(weights)
        """Slots that go through a stage without running any of its tasks."""
        self.handed: list[dict[int, int]] = [{} for _ in weights]
        """Slots passed on, by stage and then by child."""
        last_reader = {source: stage for stage, sources in enumerate(producers) for source in sources}
        for stage, sources in enumerate(producers):
            for source in sources:
                offered = self.spare[source]
                # A stage's last reader takes all that is left, to carry it further down.
                moved = offered if last_reader[source] == stage else min(offered, self.fresh[stage])
                if moved:
                    used = min(moved, self.fresh[stage])
                    self.handed[source][stage] = self.handed[source].get(stage, 0) + moved
                    self.spare[source] -= moved
                    self.fresh[stage] -= used
                    self.passing[stage] += moved - used
                    self.spare[stage] += moved - used

    def reroute(self) -> bool:
        """One sweep of searches from stages with fresh slots to stages with spare ones.

        A stage is two nodes: its entry, `stage`, and its exit, `~stage`. Dead ends stay closed for the
        sweep, and a sweep that moves nothing proves that the flow is the smallest.
        """
        closed: set[int] = set()
        moved = False
        for stage in range(len(self.fresh)):
            while self.fresh[stage] and stage not in closed:
                path = self._path_to_spare(stage, closed)
                if path:
                    self._move(path)
                    moved = True
        return moved

    def _path_to_spare(self, start: int, closed: set[int]) -> list[int]:
        came_from = {start: start}
        queue = [start]
        for node in queue:
            if node >= 0:
                steps = [~source for source in self.producers[node]]
                if self.passing[node]:
                    steps.append(~node)
            else:
                steps = [~node, *self.handed[~node]]
            for step in steps:
                if step in came_from or step in closed:
                    continue
                came_from[step] = node
                if step < 0 and self.spare[~step]:
                    path = [step]
                    while path[-1] != start:
                        path.append(came_from[path[-1]])
                    return path
                queue.append(step)
        closed.update(queue)
        return []

    def _move(self, path: list[int]) -> None:
        """Send slots along `path`, which runs from an exit with spare ones to an entry with fresh ones."""
        hops = [(path[index], path[index + 1]) for index in range(len(path) - 1)]
        amount = min(self.spare[~path[0]], self.fresh[path[-1]])
        for here, there in hops:
            if here == ~there:
                amount = min(amount, self.passing[there]) if here < 0 else amount
            elif here >= 0:
                amount = min(amount, self.handed[~there][here])
        self.spare[~path[0]] -= amount
        self.fresh[path[-1]] -= amount
        for here, there in hops:
            if here == ~there:
                self.passing[max(here, there)] += amount if here >= 0 else -amount
            elif here < 0:
                self.handed[~here][there] = self.handed[~here].get(there, 0) + amount
            else:
                self.handed[~there][here] -= amount
                if not self.handed[~there][here]:
                    del self.handed[~there][here]
