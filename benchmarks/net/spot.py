"""Executors on Spot, and the way back from it. Each check takes a Spark version."""

import json
import math
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from benchmarks.net.checks import ONE
from benchmarks.net.rescues import DYNAMIC
from benchmarks.net.runs import JOBS, SMALL, Run, encoded, net, run
from benchmarks.pods.real_api import real_api
from rightsizer_tools.local.kubernetes.kubelet import Cluster, Kubelet
from rightsizer_tools.local.kubernetes.pod import Pod

LABEL = "karpenter.sh/capacity-type"
PENDING_S = 12
_TOLERATION = {"key": "spot", "operator": "Exists", "effect": "NoSchedule"}
_SPOT = encoded(json.dumps({"selector": {LABEL: "spot"}, "tolerations": [_TOLERATION]}))
_ON_DEMAND = {"selector": {LABEL: "on-demand"}}
# Plan raises these by what two total losses can use.
_LIMITS = {
    "spark.task.maxFailures": 6,
    "spark.executor.maxNumFailures": 8,
    "spark.stage.maxConsecutiveAttempts": 6,
}
_JOBS = {
    "JVM": (["shuffled_naps", 8], "{0=0, 1=1, 2=2, 3=3, 4=4, 5=5, 6=6, 7=7}"),
    "SQL": (["shuffled_naps.sql"], "92"),
    "PySpark": (["python_jobs.py", "shuffled_naps", 8], str([(key, key) for key in range(8)])),
}
"""Each with what it prints on its request."""
_ALLOCATIONS = {"static": {}, "dynamic": DYNAMIC}


def on_spot(**properties) -> dict:
    """The small pods are this job's request, so there is nothing to rescue."""
    placed = {"spotPercent": 100, "spotNodes": _SPOT, "fallbackNodes": encoded(json.dumps(_ON_DEMAND))}
    unsized = {"heapMiB": None, "overheadMiB": None, "pendingSeconds": PENDING_S}
    return SMALL | _LIMITS | net(**unsized | placed | properties)


def _is_spot(pod: Pod) -> bool:
    return pod.node_selector.get(LABEL) == "spot"


def _no_room(version, job, settings) -> Run:
    none = Cluster(start_delay_s=lambda pod: math.inf if _is_spot(pod) else 0)
    finished = run(version, job, on_spot() | settings, cluster=none)
    assert finished.log.reports == ["ready", "left_spot pending"]
    # The request's first pods would have been made when the first Spot pod was.
    late_s = min(pod.created_s for pod in finished.pods if pod.started_s) - finished.pods[0].created_s
    assert late_s <= PENDING_S + finished.pod_start_s, late_s
    return finished


def _taken(take, version, job, settings, *, replacements_too=False) -> Run:
    """Every Spot pod is taken while the shuffle is being read."""
    taken = []

    def interrupt(kubelet: Kubelet) -> None:
        running = list(filter(_is_spot, kubelet.executors))
        if not taken:
            victims = running if any(b"in stage 1.0" in pod.stderr for pod in running) else []
        else:
            victims = [pod for pod in running if replacements_too and b"Running task" in pod.stderr]
        for pod in victims:
            taken.append(pod)
            take(kubelet, pod)

    # With a higher bar for leaving, the first replacements are on Spot as well.
    placed = on_spot(spotLosses=3) if replacements_too else on_spot()
    finished = run(version, job, placed | settings, meanwhile=interrupt)
    assert len(taken) >= (3 if replacements_too else 2)
    assert finished.log.reports == ["ready", "left_spot losses"]
    registered = {each["Executor ID"] for each in finished.log.of("ExecutorAdded")}
    assert (
        _reported_on_spot(finished) == {pod.executor for pod in finished.pods if _is_spot(pod)} & registered
    )
    return finished


def _reported_on_spot(finished: Run) -> set[str]:
    return {executor for report in finished.log.reported("spot") for executor in report["executors"]}


_TROUBLES = {
    "no room": _no_room,
    "drained": partial(_taken, Kubelet.drain),
    "vanished": partial(_taken, Kubelet.lose),
    "marked as failed": partial(_taken, Kubelet.fail),
    "replacements taken too": partial(_taken, Kubelet.fail, replacements_too=True),
}


def _ends_with_the_requests_output(trouble, kind, allocation, version):
    job, output = _JOBS[kind]
    finished = _TROUBLES[trouble](version, job, _ALLOCATIONS[allocation])
    assert finished.printed("RESULT") == [output]
    return {"seconds": finished.log.seconds}


def half_of_the_pods_are_on_spot_beside_the_jobs_own_selector(version):
    own = {"spark.kubernetes.executor.node.selector.team": "risk"}
    everyone = {"spark.scheduler.minRegisteredResourcesRatio": 1}
    finished = run(version, ["naps", 8], on_spot(spotPercent=50) | own | everyone)
    assert finished.log.reports == ["ready"]
    assert [pod.node_selector for pod in finished.pods] == [{"team": "risk"}, {"team": "risk", LABEL: "spot"}]
    assert [pod.manifest["spec"].get("tolerations") for pod in finished.pods] == [None, [_TOLERATION]]
    assert _reported_on_spot(finished) == {"2"}


def a_job_that_demands_spot_tries_the_fallback_and_then_its_own_nodes_again(version):
    fallback = encoded(json.dumps(_ON_DEMAND | {"replaces": ["eks.amazonaws.com/capacityType"]}))
    template = {"spark.kubernetes.executor.podTemplateFile": JOBS / "demands_spot.yaml"}
    third_try = Cluster(start_delay_s=lambda pod: 0 if pod.executor == "3" else math.inf)
    settings = on_spot(spotNodes=None, fallbackNodes=fallback, pendingSeconds=4) | ONE | template
    finished = run(version, ["count", 0], settings, cluster=third_try)
    assert finished.printed("RESULT") == ["4"]
    assert finished.log.reports == ["ready", "left_spot pending", "left_fallback pending"]
    own = ({"team": "risk"}, ["eks.amazonaws.com/capacityType", "kubernetes.io/arch"])
    moved = ({"team": "risk", LABEL: "on-demand"}, ["kubernetes.io/arch"])
    assert [(pod.node_selector, _required_labels(pod)) for pod in finished.pods] == [own, moved, own]
    assert _reported_on_spot(finished) == {"3"}


def _required_labels(pod: Pod) -> list[str]:
    affinity = pod.manifest["spec"]["affinity"]["nodeAffinity"]
    [term] = affinity["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
    return [expression["key"] for expression in term["matchExpressions"]]


def a_sign_takes_the_run_off_spot_and_kills_nothing(version):
    finished = run(version, ["shuffled_naps", 8], on_spot(stageSigns=encoded(r"user_code \| mapvalues \|")))
    assert finished.printed("RESULT") == [_JOBS["JVM"][1]]
    assert finished.log.reports == ["ready", "handed_over user_code"]
    assert set(finished.log.task_endings) == {"Success"}
    assert [pod.node_selector for pod in finished.pods] == [{LABEL: "spot"}] * 2 + [{}] * 2


def the_real_scheduler_leaves_spot_pods_pending_and_places_the_fallback(programs: Path, version):
    """The cluster's one node is On-Demand. It comes after the driver has started, which needs none here."""
    room = {"cpu": "4", "memory": "8Gi", "pods": "10"}
    nodes = [
        {"metadata": {"name": "only", "labels": _ON_DEMAND["selector"]}, "status": {"allocatable": room}},
    ]
    once_bound = Cluster(start_delay_s=lambda pod: 0 if "nodeName" in pod.manifest["spec"] else math.inf)
    with real_api(programs, schedules=True) as api:

        def add_node(_kubelet):
            while nodes:
                api("POST", "/api/v1/nodes", nodes.pop())

        engine = {"cluster": once_bound, "meanwhile": add_node, "api_server": lambda: nullcontext(api)}
        finished = run(version, ["naps", 4], on_spot(), **engine)
    assert finished.printed("RESULT") == ["6"]
    assert finished.log.reports == ["ready", "left_spot pending"]
    assert [pod.manifest["spec"].get("nodeName") for pod in finished.pods] == [None, None, "only", "only"]
    assert finished.pods[0].manifest["status"]["conditions"][0]["reason"] == "Unschedulable"


ON_EVERY_SPARK = [a_job_that_demands_spot_tries_the_fallback_and_then_its_own_nodes_again]
ON_ONE_SPARK = [
    half_of_the_pods_are_on_spot_beside_the_jobs_own_selector,
    a_sign_takes_the_run_off_spot_and_kills_nothing,
]
LOSSES = {
    f"Spot, {trouble}, {kind}, {allocation}": partial(
        _ends_with_the_requests_output, trouble, kind, allocation
    )
    for kind in _JOBS
    for allocation in _ALLOCATIONS
    for trouble in _TROUBLES
}
