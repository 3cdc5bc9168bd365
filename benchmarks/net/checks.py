"""What the plugin promises besides a rescue. Each check takes a Spark version, asserts, and gives figures."""

import json
import math
import re

from benchmarks.net.rescues import DYNAMIC
from benchmarks.net.runs import (
    JAR,
    JOBS,
    LARGE_POD_MIB,
    REQUEST,
    SMALL,
    SMALL_POD_MIB,
    Run,
    broken_jars,
    jobs_jar,
    net,
    run,
)
from rightsizer_tools.local.kubernetes.kubelet import Cluster

ONE = {"spark.executor.instances": 1}
_NAP_S = 1
_IN_THE_METER = ["throws-SafetyNet-executorPlugin", "throws-SafetyNet-receive"]


def blocks_move_and_nothing_runs_twice(version):
    rescued = run(version, ["false_alarm", 60], SMALL | net())
    assert rescued.printed("RESULT") == ["[[1683, 1617, 1650], 3]"]
    assert rescued.log.reports == ["ready", "rescued heap_oom"]
    assert [pod.memory_mib for pod in rescued.pods] == [SMALL_POD_MIB] * 2 + [LARGE_POD_MIB] * 2
    assert [pod.ending for pod in rescued.pods[:2]] == ["Completed"] * 2
    assert sorted(rescued.log.task_endings) == ["ExceptionFailure"] + ["Success"] * (2 + 3 + 3)


def a_wide_stage_restores_the_count(version):
    """Its history had 6 tasks. It is cut to one executor of four, and gets 48."""
    return _restored(version, {"spark.executor.instances": 4}, ONE)


def a_wide_stage_restores_the_dynamic_maximum(version):
    maximum = "spark.dynamicAllocation.maxExecutors"
    return _restored(version, DYNAMIC | ONE | {maximum: 4}, DYNAMIC | ONE | {maximum: 1})


def _restored(version, request, cut):
    requested = run(version, ["naps", 48], SMALL | request)
    restored = run(version, ["naps", 48], SMALL | cut | net(executors=4, restoreAboveTasks=12))
    assert restored.printed("RESULT") == requested.printed("RESULT") == ["1128"]
    assert restored.log.reports == ["ready", "restored wide_stage"]
    assert [pod.memory_mib for pod in restored.pods] == [SMALL_POD_MIB] * 4
    allowed_s = requested.log.seconds + 2 * restored.pod_start_s + _NAP_S
    figures = {"request_s": requested.log.seconds, "restored_s": restored.log.seconds, "allowed_s": allowed_s}
    assert restored.log.seconds <= allowed_s, figures
    return figures


def long_tasks_restore_the_count(version):
    restored = run(version, ["naps", 12], SMALL | ONE | net(executors=2, restoreAboveTaskSeconds=2))
    assert restored.printed("RESULT") == ["66"]
    assert restored.log.reports == ["ready", "restored task_time"]
    assert len(restored.pods) == 2


def a_filling_disk_restores_the_count(version):
    restored = run(version, ["wide_rows", 12], SMALL | ONE | net(executors=2, restoreAboveDiskMiB=3))
    assert restored.printed("RESULT") == ["12"]
    assert restored.log.reports == ["ready", "restored disk"]
    assert len(restored.pods) == 2


def the_jobs_own_settings_keep_working(version):
    """It also replaces spark.jars in its code, and has off-heap and PySpark memory."""
    own = {
        "spark.jars": f"{jobs_jar()},{JAR}",
        "spark.plugins": "Extensions",
        "spark.extraListeners": "Extensions",
        "spark.kubernetes.executor.pod.featureSteps": "Extensions",
        "spark.kubernetes.executor.podTemplateFile": JOBS / "sidecar.yaml",
        "spark.memory.offHeap.enabled": "true",
        "spark.memory.offHeap.size": "16m",
    }
    rescued = run(version, ["python_worker.py", jobs_jar()], SMALL | net() | own)
    assert rescued.succeeded
    assert rescued.log.reports == ["ready", "rescued container_oom"]
    assert rescued.printed("OWN") == ["PLUGIN", "LISTENER"]
    for pod in rescued.pods:
        assert (pod.env["OWN_STEP"], pod.manifest["metadata"]["labels"]["team"]) == ("ran", "risk")
    last = rescued.pods[-1]
    assert (last.heap_mib, last.limit_mib("memory")) == (1024, LARGE_POD_MIB + 16)
    assert last.memory_mib == LARGE_POD_MIB + 16 + 64


def it_finishes_on_small_pods_when_no_large_one_schedules(version):
    never = Cluster(start_delay_s=lambda pod: math.inf if pod.heap_mib > 512 else 0)
    settings = SMALL | net(roomSeconds=6, giveUpSeconds=10)
    finished = run(version, ["dies_once", 0], settings, cluster=never)
    assert finished.printed("RESULT") == ["[0, 1, 2, 3, 4, 5]"]
    assert finished.log.reports == ["ready", "rescued sigkill", "off no_room"]
    # One died and the other made room, so the job finished on pods that were made after the fence was lifted.
    assert sorted(pod.ending for pod in finished.pods[:2]) == ["Completed", "Error"]
    assert {pod.memory_mib for pod in finished.pods if pod.started_s} == {SMALL_POD_MIB}


def a_job_that_fails_on_its_request_fails_after_one_rescue(version):
    failed = run(version, ["heap", 1500], SMALL | net())
    assert not failed.succeeded
    assert failed.log.reports == ["ready", "rescued sigkill"]
    assert LARGE_POD_MIB in [pod.memory_mib for pod in failed.pods if pod.exit_code == 137]


def a_lost_or_drained_node_fences_nothing(version):
    def lose_nodes(kubelet):
        if b"Finished task" in kubelet.driver.stderr:
            kubelet.lose(kubelet.pods[1])
            kubelet.drain(kubelet.pods[2])

    finished = run(
        version, ["naps", 8], SMALL | {"spark.executor.instances": 3} | net(), meanwhile=lose_nodes
    )
    assert finished.printed("RESULT") == ["28"]
    assert finished.log.reports == ["ready"]
    assert [pod.ending for pod in finished.pods[:3]] == ["Lost", "Drained", "Deleted"]
    assert {pod.memory_mib for pod in finished.pods} == {SMALL_POD_MIB}


def a_healthy_run_keeps_its_pods_and_its_cpu(version):
    job = ["many_tasks", 20_000]
    thresholds = {"executors": 4, "restoreAboveTasks": 40_000, "restoreAboveTaskSeconds": 10_000}
    plain, carrying = run(version, job, SMALL), run(version, job, SMALL | net(**thresholds))
    assert carrying.printed("RESULT") == plain.printed("RESULT") == ["59997"]
    assert carrying.log.reports == ["ready"]
    assert _pod_specs(carrying) == _pod_specs(plain)
    # The listener runs on a thread of Spark's, so it is charged with whatever that thread's share grew by.
    shared = "spark-listener-group-executorManagement"
    figures = {
        "own_thread": _cpu_share(carrying, "rightsizer-safety-net"),
        "listener": _cpu_share(carrying, shared) - _cpu_share(plain, shared),
    }
    assert sum(figures.values()) < 0.01, figures
    return figures


def _pod_specs(finished: Run) -> list[str]:
    """Without what differs between any two runs: ports, random names and the order of Java's options."""
    varying = r"(?<=[:=])\d{5}\b|[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{16}|rightsizer-\w{8}|(?<=JAVA_OPT_)\d+"
    specs = (re.sub(varying, "", json.dumps(pod.manifest["spec"], indent=0)) for pod in finished.pods)
    return [sorted(spec.splitlines()) for spec in specs]


def _cpu_share(finished: Run, thread: str) -> float:
    nanos = {name: int(time) for time, name in (line.split(" ", 1) for line in finished.printed("CPU"))}
    return nanos[thread] / nanos["all"]


def in_one_driver(version, trials: dict[str, list], settings: dict, **engine) -> Run:
    """Each trial has a Spark context and a copy of the plugin to itself, and is a job, a jar and settings."""
    arguments = [",".join(map(str, [name, *trial])) for name, trial in trials.items()]
    settings = {key: value for key, value in settings.items() if key != "spark.jars"}
    finished = run(version, ["contexts", *arguments], settings, **engine)
    assert finished.succeeded, finished.stderr[-3000:]
    assert len(finished.printed("STARTED")) == len(finished.printed("RESULT")) == len(trials)
    return finished


def survives_errors(version, faults: list[str]):
    """The job sets off a rescue, so that every entry point is reached, with or without a fence to lift."""
    trials = {fault.lower(): ["false_alarm", broken_jars()[fault]] for fault in faults}
    if init := trials.get("throws-safetynet-init"):
        # It fails before it takes its name out of the list, so executors need the jar, as a request gives it.
        init.append(f"spark.jars={jobs_jar()}+{init[1]}")
    finished = in_one_driver(
        version, trials, SMALL | ONE | net() | {"spark.executor.heartbeatInterval": "1s"}
    )
    assert set(finished.printed("RESULT")) == {"[[1683, 1617, 1650], 3]"}
    assert all("RAISED" in output for output in finished.stdout.split("STARTED")[1:])
    for name, log in finished.logs.items():
        # By the time of a shutdown, the net has lasted the whole run.
        at_the_end = name.endswith(("shutdown", "onapplicationend"))
        assert log.reports[-1] == ("rescued heap_oom" if at_the_end else "off error"), name
    return {"faults": len(faults)}


def _errors_in(*prefixes):
    """Not those of the meter, which runs only where executors get the jar, and never switches the net off."""
    found = [name for name in broken_jars() if name.startswith(tuple(f"throws-{each}" for each in prefixes))]
    return [name for name in found if name not in _IN_THE_METER]


def an_error_in_the_meter_leaves_the_job_and_its_net(version):
    faults = [*_IN_THE_METER, *_errors_in("CpuMeter", "CpuUse")]
    jars = {fault.lower(): broken_jars()[fault] for fault in faults}
    trials = {name: ["count", jar, f"spark.jars={jobs_jar()}+{jar}"] for name, jar in jars.items()}
    finished = in_one_driver(version, trials, SMALL | ONE | net())
    assert set(finished.printed("RESULT")) == {"4"}
    assert [log.reports for log in finished.logs.values()] == [["ready"]] * len(faults)
    assert len(finished.pods) == len(faults)
    return {"faults": len(faults)}


def an_error_in_the_listener_switches_it_off(version):
    return survives_errors(version, _errors_in("Listener"))


def an_error_at_another_entry_point_switches_it_off(version):
    return survives_errors(version, _errors_in("SafetyNet", "PodStep", "Supervisor"))


def an_error_in_a_rescue_lifts_the_fence(version):
    return survives_errors(version, _errors_in("SparkInternals"))


def a_missing_internal_switches_it_off(version, every=1):
    """The plugin looks for its internals before it looks at the master, so these need no pods."""
    missing = [name for name in broken_jars() if name.startswith("missing-")][::every]
    local = "spark.master=local"
    trials = {"whole": ["count", JAR, local]} | {
        name: ["count", broken_jars()[name], local] for name in missing
    }
    finished = in_one_driver(version, trials, SMALL | net())
    assert set(finished.printed("RESULT")) == {"4"}
    reports = {log.of("ApplicationStart")[0]["App Name"]: log.reports for log in finished.logs.values()}
    assert reports.pop("whole") == ["off not_on_pods"]
    for name in missing:
        cannot_report = name.endswith(("SparkContext-listenerBus", "LiveListenerBus-post"))
        assert reports[name] == ([] if cannot_report else ["off missing_internal"]), name
    return {"internals": len(missing)}


def jobs_that_a_rescue_could_harm_have_no_net(version):
    trials = {
        "missing-internal": ["count", broken_jars()["missing-reflected-doKillExecutors"]],
        "task-attempts": ["count", JAR, "spark.task.maxFailures=2"],
        "bad-settings": ["count", JAR, "spark.rightsizer.net.heapMiB=4g"],
        "local-checkpoint": ["local_checkpoint", JAR],
        "barrier-stage": ["barrier", JAR, "spark.scheduler.barrier.maxConcurrentTasksCheck.interval=1s"],
        "resource-profile": ["resource_profile", JAR, *(f"{key}={value}" for key, value in DYNAMIC.items())],
    }
    finished = in_one_driver(version, trials, SMALL | ONE | net())
    assert set(finished.printed("RESULT")) == {"4"}
    assert {name: log.reports[-1] for name, log in finished.logs.items()} == {
        name: f"off {name.replace('-', '_')}" for name in trials
    }


def a_run_on_its_request_has_nothing_to_rescue(version):
    finished = run(version, ["false_alarm", 0], REQUEST | ONE | net())
    assert finished.succeeded
    assert finished.log.reports == ["ready"]
    assert len(finished.pods) == 1


ON_EVERY_SPARK = [
    blocks_move_and_nothing_runs_twice,
    it_finishes_on_small_pods_when_no_large_one_schedules,
    a_wide_stage_restores_the_dynamic_maximum,
]
ON_ONE_SPARK = [
    a_missing_internal_switches_it_off,
    an_error_in_a_rescue_lifts_the_fence,
    an_error_in_the_listener_switches_it_off,
    an_error_at_another_entry_point_switches_it_off,
    an_error_in_the_meter_leaves_the_job_and_its_net,
    jobs_that_a_rescue_could_harm_have_no_net,
    the_jobs_own_settings_keep_working,
    a_healthy_run_keeps_its_pods_and_its_cpu,
    a_wide_stage_restores_the_count,
    long_tasks_restore_the_count,
    a_filling_disk_restores_the_count,
    a_job_that_fails_on_its_request_fails_after_one_rescue,
    a_lost_or_drained_node_fences_nothing,
    a_run_on_its_request_has_nothing_to_rescue,
]
