"""One running pod: its volumes, its limits, how it is stopped, and the status that Spark reads."""

import math
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from rightsizer.spark.properties import MIB
from rightsizer_tools.local.kubernetes import full_node
from rightsizer_tools.local.kubernetes.client import Api, Manifest
from rightsizer_tools.local.kubernetes.container import Container
from rightsizer_tools.local.kubernetes.image import Image
from rightsizer_tools.local.kubernetes.objects import timestamp
from rightsizer_tools.local.kubernetes.pod import Ending, Pod

_SHORTEST_GRACE_S = 2


class PodWorker:
    def __init__(self, pod: Pod, api: Api, image: Image, folder: Path, now: float, holds_cpu: bool) -> None:
        self.pod, self._api, self._logs, self._disk = pod, api, folder, folder / "disk"
        (self._disk / "work-dir").mkdir(parents=True)
        mounts = {
            each["mountPath"]: self._mount(each["name"]) for each in pod.container.get("volumeMounts", [])
        }
        env = image.env | {
            key: ",".join(mounts.get(path, path) for path in value.split(","))
            for key, value in pod.env.items()
        }
        command = image.command(pod.container["args"], env)
        if holds_cpu and pod.executor:
            first_cpu = int(pod.executor) * math.ceil(pod.cpu)
            command = [sys.executable, "-IS", full_node.__file__, str(pod.cpu), str(first_cpu), *command]
        self._container = Container(command, env, self._disk / "work-dir", folder)
        pod.started_s, pod.pid = now, self._container.main.pid
        self._started = {"startedAt": timestamp()}
        self._terminate_at = self._kill_at = math.inf
        self._eviction: dict[str, str] = {}

    def report_running(self) -> None:
        self._report("Running", {"running": self._started}, startTime=self._started["startedAt"])

    def hold_to_memory(self, whole_container: bool) -> None:
        used = self._container.memory()
        used_mib = sum(used.values()) / MIB
        self.pod.peak_mib = max(self.pod.peak_mib, used_mib)
        if used_mib <= self.pod.limit_mib("memory"):
            return
        self.pod.oom_kills += 1
        largest = max(used, key=lambda process: used[process])
        if whole_container or largest.pid == self.pod.pid:
            self._container.kill()
        else:
            with suppress(psutil.NoSuchProcess):
                largest.kill()
                # Until it has let go of its memory, another look would find another victim.
                while largest.memory_info().rss:
                    pass

    def hold_to_disk(self, free_mib: float, now: float) -> None:
        """`free_mib` is what the node can spare, whatever the pod's own limit."""
        limit_mib = self.pod.limit_mib("ephemeral-storage")
        if self.pod.ending or min(limit_mib, free_mib) == math.inf:
            return
        used_mib = _size_of(self._disk) / MIB
        if used_mib > limit_mib:
            limit = self.pod.container["resources"]["limits"]["ephemeral-storage"]
            why = f"Pod ephemeral local storage usage exceeds the total limit of containers {limit}. "
        elif used_mib > free_mib:
            why = (
                f"The node was low on resource: ephemeral-storage. Container {self.pod.container['name']} was"
                f" using {used_mib * 1024:.0f}Ki, request is 0, has larger consumption of ephemeral-storage. "
            )
        else:
            return
        self._eviction = {"reason": "Evicted", "message": why}
        self.stop("Evicted", 0, now)

    def stop(self, ending: Ending, grace_s: float, now: float) -> None:
        if self._kill_at < math.inf:
            return
        self.pod.ending = self.pod.ending or ending
        self._terminate_at, self._kill_at = now, now + max(grace_s, _SHORTEST_GRACE_S)
        # The hook is Spark's decom.sh, which signals the executor and waits for it. The script itself must
        # never run outside a container: it picks whichever executor `ps` lists.
        if grace_s and "preStop" in self.pod.container.get("lifecycle", {}):
            self._container.main.send_signal(getattr(signal, "SIGPWR", signal.SIGTERM))
            self._terminate_at, self._kill_at = self._kill_at, self._kill_at + _SHORTEST_GRACE_S

    def is_over(self, now: float) -> bool:
        """Sends the signals that are due, and reads what the pod has printed."""
        if now >= self._terminate_at:
            self._terminate_at = math.inf
            self._container.main.terminate()
        self._read_logs()
        return now >= self._kill_at or self._container.main.poll() is not None

    def end(self, now: float, ending: Ending | None = None) -> None:
        pod = self.pod
        pod.exit_code, pod.ended_s = self._container.kill(), now
        pod.ending = pod.ending or ending or self._reason
        self._read_logs()
        shutil.rmtree(self._disk, ignore_errors=True)

    def report_end(self) -> None:
        ended = {"exitCode": self.pod.exit_code, "reason": self._reason, "finishedAt": timestamp()}
        phase = "Failed" if self.pod.exit_code or self._eviction else "Succeeded"
        self._report(phase, {"terminated": self._started | ended}, **self._eviction)

    @property
    def _reason(self) -> Ending:
        return "Completed" if not self.pod.exit_code else "OOMKilled" if self.pod.oom_kills else "Error"

    def _report(self, phase: str, state: Manifest, **more: Any) -> None:
        ready = phase == "Running"
        container = {key: self.pod.container[key] for key in ("name", "image")}
        status = {
            "phase": phase,
            "podIP": "127.0.0.1",
            "conditions": [{"type": "Ready", "status": str(ready)}],
            "containerStatuses": [
                container | {"imageID": "", "ready": ready, "restartCount": 0, "state": state}
            ],
        }
        self._api("PATCH", f"pods/{self.pod.name}/status", {"status": status | more})

    def _mount(self, name: str) -> str:
        folder = self._disk / name
        folder.mkdir(exist_ok=True)
        volume = next(each for each in self.pod.manifest["spec"]["volumes"] if each["name"] == name)
        if source := volume.get("configMap"):
            for key, text in self._api("GET", f"configmaps/{source['name']}").get("data", {}).items():
                (folder / key).write_text(text)
        return str(folder)

    def _read_logs(self) -> None:
        for stream in ("stdout", "stderr"):
            known = getattr(self.pod, stream)
            with (self._logs / stream).open("rb") as log:
                log.seek(len(known))
                setattr(self.pod, stream, known + log.read())


def _size_of(folder: Path) -> int:
    total = 0
    # Spark deletes files and folders while they are counted. The next look gets the figure.
    with suppress(FileNotFoundError):
        for path in folder.rglob("*"):
            total += path.lstat().st_size
    return total
