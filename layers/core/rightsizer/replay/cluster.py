"""The executors of a replayed run: they come and go as the log says, unless shaping changes that."""

from dataclasses import dataclass, field

from rightsizer.replay.snapshot import EXIT_S, LiveExecutor, ScalingAction, move_s


@dataclass
class SimulatedExecutor(LiveExecutor):
    tasks: int = 0
    wrote: set[int] = field(default_factory=set)
    """The stages whose shuffle output it holds."""


class SimulatedCluster:
    def __init__(self, planned: int, slots_per_executor: int, pod_start_s: float) -> None:
        self.pods: list[SimulatedExecutor] = []
        self.supply = 0
        """How many executors the logged run had at this point."""
        self._target = planned
        self._slots = slots_per_executor
        self._pod_start_s = pod_start_s
        self._asked: list[tuple[float, int]] = []
        """When each raised target takes effect."""
        self._leaving: list[float] = []
        self._made = 0

    @property
    def paid_for(self) -> int:
        """A pod is paid for while it drains, and while it starts again."""
        starting = max((min(count, self.supply) - len(self.pods) for _, count in self._asked), default=0)
        return len(self.pods) + len(self._leaving) + max(0, starting)

    @property
    def next_change_s(self) -> float:
        return min([*self._leaving, *(at for at, _ in self._asked)], default=float("inf"))

    def apply(self, order: ScalingAction, now_s: float) -> None:
        self._leaving += [now_s + EXIT_S + move_s(pod) for pod in self.pods if pod.id in order.drain]
        self.pods = [pod for pod in self.pods if pod.id not in order.drain]
        self._asked = [(at, min(count, order.executors)) for at, count in self._asked]
        if order.executors > self._target:
            self._asked.append((now_s + self._pod_start_s, order.executors))
        self._target = min(self._target, order.executors)

    def advance_to(self, now_s: float, work_waits: bool) -> None:
        self._leaving = [at for at in self._leaving if at > now_s]
        self._target = max([self._target, *(count for at, count in self._asked if at <= now_s)])
        self._asked = [(at, count) for at, count in self._asked if at > now_s]
        supply = max(self.supply, work_waits)
        while len(self.pods) < min(supply, self._target):
            self._made += 1
            self.pods.append(SimulatedExecutor(str(self._made)))
        if len(self.pods) > supply:
            gone = {
                pod.id for pod in [pod for pod in self.pods if not pod.running][: len(self.pods) - supply]
            }
            self.pods = [pod for pod in self.pods if pod.id not in gone]

    def free_slots(self, wanted: int) -> list[SimulatedExecutor]:
        """Spark assigns tasks round-robin, so a few tasks keep many executors from being idle."""
        slots: list[SimulatedExecutor] = []
        for used in range(self._slots):
            if len(slots) < wanted:
                slots += [pod for pod in self.pods if pod.running <= used]
        return slots[:wanted]
