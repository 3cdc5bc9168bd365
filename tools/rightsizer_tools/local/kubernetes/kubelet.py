"""The scheduler and the kubelets of a cluster in which each pod has a node to itself."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rightsizer_tools.local.kubernetes.client import Api, Manifest
from rightsizer_tools.local.kubernetes.image import Image
from rightsizer_tools.local.kubernetes.pod import Ending, Pod
from rightsizer_tools.local.kubernetes.worker import PodWorker

MAX_EXECUTORS = 12
"""More stay pending, so that dynamic allocation can't swamp this machine."""
_LOOK_EVERY_S = 0.2


@dataclass(frozen=True)
class Cluster:
    """All but `cgroup` apply to executors alone."""

    start_delay_s: float | Callable[[Pod], float] = 0
    """How long a pod stays pending. With `math.inf` it never starts."""
    capacity_mib: float = math.inf
    """A pod stays pending until its memory request fits beside those that run."""
    disk_mib: float = math.inf
    """A pod that writes more is evicted, as is one that passes its own ephemeral-storage limit."""
    cgroup: Literal[1, 2] = 2
    """Past its memory limit, version 2 kills the whole container, and version 1 its largest process."""
    holds_cpu: bool = False
    """Whether nodes are so full that a pod gets no more CPU than it requests. It needs Linux."""


class Kubelet:
    def __init__(self, api: Api, image: Image, cluster: Cluster, folder: Path) -> None:
        self._api, self._image, self._cluster, self._folder = api, image, cluster, folder
        self._began = time.monotonic()
        self._pods: dict[str, Pod] = {}
        self._workers: dict[str, PodWorker] = {}

    @property
    def now(self) -> float:
        return time.monotonic() - self._began

    @property
    def pods(self) -> list[Pod]:
        """Every pod so far, oldest first."""
        return list(self._pods.values())

    @property
    def driver(self) -> Pod:
        return self.pods[0]

    @property
    def executors(self) -> list[Pod]:
        """Those that run now."""
        return [pod for pod in self.pods if pod.executor and pod.is_running]

    def run(self, driver: Manifest, meanwhile: Callable[["Kubelet"], object]) -> None:
        """Until the driver ends. `meanwhile` is called five times a second."""
        self._api("POST", "pods", driver)
        try:
            while self._look().ended_s is None:
                meanwhile(self)
                time.sleep(_LOOK_EVERY_S)
        finally:
            for pod in self.pods:
                self._remove(pod, "Deleted")

    def drain(self, pod: Pod) -> None:
        """Deletes the pod with its grace period, as `kubectl drain` does."""
        if not pod.ending:
            pod.ending = "Drained"
            self._api("DELETE", f"pods/{pod.name}")

    def lose(self, pod: Pod) -> None:
        """The pod's node goes without warning, and Kubernetes forgets the pod."""
        self._remove(pod, "Lost")
        self._api("DELETE", f"pods/{pod.name}", {"gracePeriodSeconds": 0})

    def fail(self, pod: Pod) -> None:
        """The pod's node goes without warning, and Kubernetes marks the pod as failed."""
        self._remove(pod, "Lost")
        self._api("PATCH", f"pods/{pod.name}/status", {"status": {"phase": "Failed", "reason": "Terminated"}})

    def _look(self) -> Pod:
        listed = {each["metadata"]["name"]: each for each in self._api("GET", "pods")["items"]}
        for name, manifest in listed.items():
            self._pods.setdefault(name, Pod(manifest, self.now)).manifest = manifest
        for pod in self.pods:
            if pod.name not in listed:
                self._remove(pod, "Deleted")
            elif pod.is_running:
                self._tend(self._workers[pod.name])
            elif not pod.ending and self._may_start(pod):
                self._start(pod)
        return self.driver

    def _may_start(self, pod: Pod) -> bool:
        delay, running = self._cluster.start_delay_s, self.executors
        return not pod.executor or (
            self.now >= pod.created_s + (delay(pod) if callable(delay) else delay)
            and sum(each.memory_mib for each in [*running, pod]) <= self._cluster.capacity_mib
            and len(running) < MAX_EXECUTORS
        )

    def _start(self, pod: Pod) -> None:
        binding = {
            "metadata": {"name": pod.name},
            "target": {"kind": "Node", "name": f"node-{pod.executor or 0}"},
        }
        is_bound = "nodeName" in pod.manifest["spec"]  # by a real scheduler
        if is_bound or self._api("POST", f"pods/{pod.name}/binding", binding):
            folder = self._folder / pod.name
            worker = PodWorker(pod, self._api, self._image, folder, self.now, self._cluster.holds_cpu)
            self._workers[pod.name] = worker
            worker.report_running()

    def _tend(self, worker: PodWorker) -> None:
        pod = worker.pod
        worker.hold_to_memory(whole_container=self._cluster.cgroup == 2)
        worker.hold_to_disk(self._cluster.disk_mib if pod.executor else math.inf, self.now)
        grace_s = pod.manifest["metadata"].get("deletionGracePeriodSeconds")
        if grace_s is not None:
            worker.stop("Deleted", grace_s, self.now)
        if worker.is_over(self.now):
            worker.end(self.now)
            worker.report_end()
            if self._api("GET", f"pods/{pod.name}").get("metadata", {}).get("deletionTimestamp"):
                self._api("DELETE", f"pods/{pod.name}", {"gracePeriodSeconds": 0})

    def _remove(self, pod: Pod, ending: Ending) -> None:
        if pod.is_running:
            self._workers[pod.name].end(self.now, ending)
        elif pod.ended_s is None:
            pod.ending, pod.ended_s = pod.ending or ending, self.now
