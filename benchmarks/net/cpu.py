"""The CPU request, with pods held to it as on a full node. The times mean little on a busy machine."""

import socketserver
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.net.checks import ONE
from benchmarks.net.runs import REQUEST, Run, net, run
from rightsizer_tools.local.kubernetes.kubelet import Cluster

_FULL_NODES = Cluster(holds_cpu=True)
_SLOTS = 2
_TASK_S = 1
_WINDOW_S = 10
_AS_REQUESTED = REQUEST | ONE | {"spark.executor.cores": _SLOTS}
_CUT = {"spark.kubernetes.executor.request.cores": "1"} | net(
    cpuMillicores=1000 * _SLOTS, cpuWindowSeconds=_WINDOW_S
)


class _SlowAnswer(socketserver.BaseRequestHandler):
    def handle(self):
        time.sleep(2 * _TASK_S)
        self.request.sendall(b"\0")


@contextmanager
def _slow_server() -> Iterator[dict]:
    """Gives the setting by which tasks find it."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _SlowAnswer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield {"spark.executorEnv.SLOW_PORT": server.server_address[1]}
        finally:
            server.shutdown()


def the_meter_costs_under_half_a_percent_of_a_core(version):
    finished = run(version, ["meter", 30], _AS_REQUESTED | net())
    [share] = map(float, finished.printed("RESULT"))
    assert 0 < share < 0.005, share
    return {"share_of_a_core": share}


def the_meter_counts_python_workers(version):
    tasks = 16
    finished = run(version, ["python_jobs.py", "computes", tasks], _AS_REQUESTED | net(cpuWindowSeconds=10))
    measured_s = int(finished.log.reported("cpu")[-1]["cpuSeconds"])
    logged_s = sum(each["Task Metrics"]["Executor CPU Time"] for each in finished.log.of("TaskEnd")) / 1e9
    figures = {"workers_s": tasks * _TASK_S, "meter_s": measured_s, "task_metrics_s": logged_s}
    assert finished.profile.complete and finished.profile.pod_cpu[-1][1] == measured_s
    assert logged_s < tasks * _TASK_S < measured_s, figures
    return figures


def a_jvm_job_that_waits_keeps_its_time_on_half_the_cpu(version):
    return _waiting(version, ["waits", 40])


def a_python_job_that_waits_keeps_its_time_on_half_the_cpu(version):
    return _waiting(version, ["python_jobs.py", "waits", 40])


def _waiting(version, job):
    with _slow_server() as server:
        requested = run(version, job, _AS_REQUESTED | server, cluster=_FULL_NODES)
        cut = run(version, job, _AS_REQUESTED | server | _CUT, cluster=_FULL_NODES)
    assert cut.printed("RESULT") == requested.printed("RESULT") == ["780"]
    assert cut.log.reports == ["ready"]
    figures = {
        "request_s": requested.log.seconds,
        "cut_s": cut.log.seconds,
        "vcpu_seconds_saved": 1 - _vcpu_seconds(cut) / _vcpu_seconds(requested),
    }
    assert cut.log.seconds <= 1.1 * requested.log.seconds and figures["vcpu_seconds_saved"] >= 0.4, figures
    return figures


def _vcpu_seconds(finished: Run) -> float:
    return sum(pod.cpu * (pod.ended_s - pod.started_s) for pod in finished.pods if pod.started_s)


def a_jvm_job_that_turns_cpu_bound_gets_its_cpu_back(version):
    return _turning(version, ["computes", 60])


def a_python_job_that_turns_cpu_bound_gets_its_cpu_back(version):
    return _turning(version, ["python_jobs.py", "computes", 60])


def _turning(version, job):
    """A pod takes one window to come, which is 30 s by default. Where pods come at once, the bound fails.

    The plugin watches for two windows, so a run at half speed is late by one window and half a pod's start.
    """
    slow_to_come = Cluster(holds_cpu=True, start_delay_s=_WINDOW_S)
    requested = run(version, job, _AS_REQUESTED, cluster=slow_to_come)
    cut = run(version, job, _AS_REQUESTED | _CUT, cluster=slow_to_come)
    assert cut.printed("RESULT") == requested.printed("RESULT") == ["1770"]
    assert cut.log.reports == ["ready", "handed_over starved"]
    assert [pod.cpu for pod in cut.pods] == [1, _SLOTS]
    assert set(cut.log.task_endings) == {"Success"}
    allowed_s = requested.log.seconds + 2 * (_WINDOW_S + cut.pod_start_s) + _TASK_S
    figures = {"request_s": requested.log.seconds, "cut_s": cut.log.seconds, "allowed_s": allowed_s}
    assert cut.log.seconds <= allowed_s, figures
    return figures


def a_starved_run_works_on_when_no_new_pod_comes(version):
    full = Cluster(holds_cpu=True, capacity_mib=2000)
    settings = _AS_REQUESTED | _CUT | {"spark.rightsizer.net.giveUpSeconds": 5}
    finished = run(version, ["computes", 40], settings, cluster=full)
    assert finished.printed("RESULT") == ["780"]
    assert finished.log.reports == ["ready", "handed_over starved", "gave_up no_room"]
    assert [pod.cpu for pod in finished.pods if pod.started_s] == [1]


ON_EVERY_SPARK = [the_meter_counts_python_workers]
ON_ONE_SPARK = [
    the_meter_costs_under_half_a_percent_of_a_core,
    a_jvm_job_that_waits_keeps_its_time_on_half_the_cpu,
    a_python_job_that_waits_keeps_its_time_on_half_the_cpu,
    a_jvm_job_that_turns_cpu_bound_gets_its_cpu_back,
    a_python_job_that_turns_cpu_bound_gets_its_cpu_back,
    a_starved_run_works_on_when_no_new_pod_comes,
]
