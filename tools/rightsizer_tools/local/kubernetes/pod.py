"""What is known of one pod: what Spark asked for, and what became of it."""

import math
import re
from dataclasses import dataclass, field
from typing import Literal

from rightsizer.spark.properties import MIB, memory
from rightsizer_tools.local.kubernetes.client import Manifest

Ending = Literal["Completed", "Error", "OOMKilled", "Evicted", "Deleted", "Drained", "Lost"]
"""`Deleted` is by Spark, or with the driver."""


@dataclass
class Pod:
    """Times are seconds since the run began."""

    manifest: Manifest = field(repr=False)
    created_s: float
    started_s: float | None = None
    ended_s: float | None = None
    ending: Ending | None = None
    """The first thing that ended it."""
    exit_code: int | None = None
    oom_kills: int = 0
    peak_mib: float = 0
    pid: int | None = None
    stdout: bytes = field(default=b"", repr=False)
    stderr: bytes = field(default=b"", repr=False)

    @property
    def name(self) -> str:
        return str(self.manifest["metadata"]["name"])

    @property
    def executor(self) -> str | None:
        """The executor's id. The driver has none."""
        return self.env.get("SPARK_EXECUTOR_ID")

    @property
    def is_running(self) -> bool:
        return self.started_s is not None and self.ended_s is None

    @property
    def container(self) -> Manifest:
        """Spark's, which it puts after a template's sidecars. Those take room here, and aren't run."""
        found: Manifest = self.manifest["spec"]["containers"][-1]
        return found

    @property
    def env(self) -> dict[str, str]:
        fields = {"status.podIP": "127.0.0.1", "metadata.name": self.name}
        return {
            each["name"]: each.get("value")
            or fields.get(each.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath"), "")
            for each in self.container.get("env", [])
        }

    @property
    def heap_mib(self) -> int:
        """An executor's."""
        return memory(self.env, "SPARK_EXECUTOR_MEMORY", 0)

    @property
    def memory_mib(self) -> float:
        """What all its containers request."""
        requests = (
            each.get("resources", {}).get("requests", {}) for each in self.manifest["spec"]["containers"]
        )
        return sum(_mib(each.get("memory", "0")) for each in requests)

    @property
    def cpu(self) -> float:
        """The cores that Spark's container requests."""
        request: str = self.container["resources"]["requests"]["cpu"]
        return float(request[:-1]) / 1000 if request.endswith("m") else float(request)

    @property
    def node_selector(self) -> dict[str, str]:
        return dict(self.manifest["spec"].get("nodeSelector", {}))

    def limit_mib(self, resource: str) -> float:
        limit = self.container["resources"]["limits"].get(resource)
        return _mib(limit) if limit else math.inf


def _mib(quantity: str) -> float:
    number, prefix, binary = re.split(r"([kKMGTP]|$)", quantity, maxsplit=1)
    power = "KMGTP".index(prefix.upper()) + 1 if prefix else 0
    return float(number) * math.pow(1024 if binary else 1000, power) / MIB
