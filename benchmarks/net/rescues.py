"""Runs that fail on the small size. Each is run as requested, shrunk, and shrunk with the plugin."""

from dataclasses import dataclass, field

from benchmarks.net.runs import LARGE_POD_MIB, REQUEST, SMALL, Run, net, run
from rightsizer_tools.local.kubernetes.kubelet import Cluster

DYNAMIC = {
    "spark.dynamicAllocation.enabled": "true",
    "spark.dynamicAllocation.shuffleTracking.enabled": "true",
    "spark.dynamicAllocation.maxExecutors": 2,
}


@dataclass(frozen=True)
class Case:
    job: list
    settings: dict = field(default_factory=dict)
    engine: dict = field(default_factory=dict)
    """What differs in the cluster. None of it touches a run that has enough memory."""
    waits: dict = field(default_factory=dict)

    def as_requested(self, version: str) -> Run:
        return run(version, self.job, REQUEST | self.settings)

    def shrunk(self, version: str) -> Run:
        return run(version, self.job, SMALL | self.settings, **self.engine)

    def with_net(self, version: str) -> Run:
        return run(version, self.job, SMALL | self.settings | net(**self.waits), **self.engine)

    def past_its_request(self, version: str) -> Run:
        """The request is the small pods, 58% of the size that works, with Spark's usual four attempts."""
        larger = net(heapMiB=None, overheadMiB=None, largerHeapMiB=1024, largerOverheadMiB=512)
        return run(
            version, self.job, SMALL | self.settings | larger | {"spark.task.maxFailures": 4}, **self.engine
        )


CASES = {
    "heap, EMR's hook": Case(["heap", 600]),
    "heap, no hook": Case(["heap", 600], engine={"oom_hook": False}),
    "pod killed": Case(["python_worker.py"]),
    "Python worker killed": Case(["python_worker.py"], engine={"cluster": Cluster(cgroup=1)}),
    "hash join": Case(["hash_join.sql"], engine={"oom_hook": False}),
    "late stage": Case(["late_stage", 600]),
    "cached data": Case(["cached", 600]),
    "dynamic allocation": Case(["late_stage", 600], DYNAMIC),
    # Room for two small pods or one large, and for no small one beside a large.
    "no room for both": Case(
        ["late_stage", 600],
        engine={"cluster": Cluster(capacity_mib=LARGE_POD_MIB + 500)},
        waits={"roomSeconds": 5},
    ),
}


def outcome(finished: Run) -> dict:
    """What the campaign keeps of a run."""
    return {
        "succeeded": finished.succeeded,
        "result": finished.printed("RESULT"),
        "reports": finished.log.reports,
        "seconds": finished.log.seconds if finished.succeeded else None,
        "pod_start_s": finished.pod_start_s,
        "failed_tasks": [ending for ending in finished.log.task_endings if ending != "Success"],
        "driver_said": finished.stderr[-6000:] if finished.log.reports and not finished.succeeded else "",
    }
