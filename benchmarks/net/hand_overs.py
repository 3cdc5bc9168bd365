"""Hand-overs other than a plain rescue, and rescues in hard places. Each check takes a Spark version."""

import math
from functools import partial

from benchmarks.net.checks import ONE, in_one_driver
from benchmarks.net.rescues import CASES, Case
from benchmarks.net.runs import JAR, LARGE_POD_MIB, REQUEST, SMALL, SMALL_POD_MIB, jobs_jar, net, run
from rightsizer.safety_net.signs import task_code_signs
from rightsizer_tools.local.kubernetes.api_server import stand_in_api
from rightsizer_tools.local.kubernetes.kubelet import Cluster

_GROWN = {"spark.executor.memory": "2048m", "spark.executor.memoryOverhead": "512m"}
_GROWN_POD_MIB = 2560
_NO_FALLBACK = {"heapMiB": None, "overheadMiB": None}
_NO_LARGE_PODS = Cluster(start_delay_s=lambda pod: math.inf if pod.heap_mib > 512 else 0)
_CLAIM = "spark.kubernetes.executor.volumes.persistentVolumeClaim.spark-local-dir-1"
_CAPPED_CLAIMS = {
    f"{_CLAIM}.options.claimName": "OnDemand",
    f"{_CLAIM}.options.storageClass": "gp3",
    f"{_CLAIM}.options.sizeLimit": "1Gi",
    f"{_CLAIM}.mount.path": "/data",
    f"{_CLAIM}.mount.readOnly": "false",
    "spark.kubernetes.driver.waitToReusePersistentVolumeClaim": "true",
}


def unseen_code_with_effects_runs_once(version):
    """Without the signs, the heavy task is rescued and 800 rows are sent about 1,200 times."""
    finished = run(version, ["python_jobs.py", "effects", 800], SMALL | net() | task_code_signs())
    assert finished.printed("RESULT") == ["(800, 800, 800)"]
    assert [each.split()[0] for each in finished.log.reports] == ["ready", "handed_over"]
    assert finished.log.reported("handed_over")[0]["executors"] == ["1", "2"]
    assert set(finished.log.task_endings) == {"Success"}
    assert [pod.memory_mib for pod in finished.pods] == [SMALL_POD_MIB] * 2 + [LARGE_POD_MIB] * 2


def a_registered_java_udf_is_a_sign_and_sparks_own_functions_are_not(version):
    settings = SMALL | ONE | net() | task_code_signs() | {"spark.jars": f"{jobs_jar()},{JAR}"}
    finished = run(version, ["python_jobs.py", "registered_udf", 10], settings)
    assert finished.printed("RESULT") == ["(45, 45)"]
    assert finished.log.reports == ["ready", "handed_over user_code"]
    assert finished.log.reported("handed_over")[0]["time"] >= finished.log.of("SQLExecutionStart")[-1]["time"]


def a_sign_kills_nothing_when_no_large_pod_comes(version):
    settings = SMALL | ONE | net(roomSeconds=3, giveUpSeconds=12) | task_code_signs()
    finished = run(version, ["shuffled_naps", 8], settings, cluster=_NO_LARGE_PODS)
    assert finished.succeeded
    assert [each.split()[0] for each in finished.log.reports] == ["ready", "handed_over", "gave_up"]
    assert set(finished.log.task_endings) == {"Success"}


def grown_pods_that_stay_pending_give_way_to_the_request(version):
    nowhere = Cluster(start_delay_s=lambda pod: math.inf if pod.heap_mib > 1024 else 0)
    _back_on_the_request(version, cluster=nowhere)


def grown_pods_that_are_refused_give_way_to_the_request(version):
    _back_on_the_request(version, api_server=partial(stand_in_api, quota_mib=_GROWN_POD_MIB - 1))


def _back_on_the_request(version, **engine):
    grown = net(**_NO_FALLBACK, requestHeapMiB=1024, requestOverheadMiB=512, pendingSeconds=12)
    finished = run(version, ["count", 0], _GROWN | ONE | grown, **engine)
    assert finished.printed("RESULT") == ["4"]
    assert finished.log.reports == ["ready", "handed_over no_room"]
    started = [(pod.heap_mib, pod.limit_mib("memory")) for pod in finished.pods if pod.started_s]
    assert started == [(1024, LARGE_POD_MIB)]


def _survives_a_request_that_is_too_small(case: Case, version):
    finished = case.past_its_request(version)
    assert finished.succeeded
    assert [each.split()[0] for each in finished.log.reports] == ["ready", "enlarged"]
    assert finished.printed("RESULT") == case.as_requested(version).printed("RESULT") != []


def a_rescue_goes_on_to_pods_larger_than_the_request(version):
    settings = SMALL | ONE | net(largerHeapMiB=2048, largerOverheadMiB=512) | {"spark.task.maxFailures": 6}
    finished = run(version, ["heap", 1200], settings | {"spark.executor.maxNumFailures": 6})
    assert finished.printed("RESULT") == ["[8, 9, 9602, 11, 12, 13]"]
    assert finished.log.reports == ["ready", "rescued sigkill", "enlarged sigkill"]
    assert finished.pods[-1].memory_mib == _GROWN_POD_MIB


def larger_pods_that_never_come_cost_no_executor(version):
    """Its task fails twice and would then succeed, as it does on the request."""
    larger = net(**_NO_FALLBACK, largerHeapMiB=1024, largerOverheadMiB=512, roomSeconds=3, giveUpSeconds=10)
    finished = run(version, ["two_false_alarms", 0], SMALL | ONE | larger, cluster=_NO_LARGE_PODS)
    assert finished.printed("RESULT") == ["6"]
    assert finished.log.reports == ["ready", "enlarged heap_oom", "gave_up no_room"]
    assert [pod.executor for pod in finished.pods if pod.started_s] == ["1"]


def gc_thrash_is_rescued(version):
    often = {"spark.executor.heartbeatInterval": "2s"}
    finished = run(version, ["thrash", 375], SMALL | ONE | net(thrashSeconds=4) | often)
    assert finished.printed("RESULT") == [f"[{375 * 4096 + 1008}]"]
    assert finished.log.reports == ["ready", "rescued gc_thrash"]
    assert finished.log.of("TaskEnd")[-1]["Task Info"]["Executor ID"] == "2"


def a_rescue_ends_an_executor_whose_blocks_cannot_move(version):
    stay = {"spark.storage.decommission.shuffleBlocks.enabled": "false"}
    finished = run(version, ["python_jobs.py", "heavy_between_reads", 60], SMALL | net(drainSeconds=5) | stay)
    assert finished.printed("RESULT") == ["(179700, 179700, [])"]
    assert finished.log.reports == ["ready", "rescued container_oom"]


def a_rescue_outlasts_a_quota_that_just_holds_the_request(version):
    quota = partial(stand_in_api, quota_mib=2 * LARGE_POD_MIB)
    finished = run(version, ["false_alarm", 0], SMALL | net(roomSeconds=12), api_server=quota)
    assert finished.printed("RESULT") == ["[[1683, 1617, 1650], 3]"]
    assert finished.log.reports == ["ready", "rescued heap_oom"]


def rescued_pods_keep_their_slots(version):
    finished = run(version, ["python_worker.py"], SMALL | ONE | net() | {"spark.executor.cores": 4})
    assert finished.succeeded
    assert finished.log.reports == ["ready", "rescued container_oom"]
    assert finished.log.of("ExecutorAdded")[-1]["Executor Info"]["Total Cores"] == 4


def a_second_context_has_a_net(version):
    finished = run(version, ["python_jobs.py", "again", 800], SMALL | ONE | net())
    assert finished.printed("RESULT") == ["[1, 800]"]
    assert finished.logs["second"].reports == ["ready", "rescued container_oom"]


def capped_claims_mean_no_net(version):
    settings = SMALL | ONE | _CAPPED_CLAIMS | net(executors=3, restoreAboveTasks=2)
    finished = run(version, ["naps", 4], settings)
    assert finished.printed("RESULT") == ["6"]
    assert finished.log.reports == ["off capped_claims"]


def a_spark_that_aborts_on_a_lost_commit_has_no_net(_version):
    finished = in_one_driver("3.4.1", {"old": ["count", JAR]}, REQUEST | ONE | net())
    assert finished.log.reports == ["off commit_abort"]


ON_EVERY_SPARK = [
    unseen_code_with_effects_runs_once,
    a_registered_java_udf_is_a_sign_and_sparks_own_functions_are_not,
    grown_pods_that_are_refused_give_way_to_the_request,
    a_rescue_outlasts_a_quota_that_just_holds_the_request,
    rescued_pods_keep_their_slots,
]
ON_ONE_SPARK = [
    a_sign_kills_nothing_when_no_large_pod_comes,
    grown_pods_that_stay_pending_give_way_to_the_request,
    a_rescue_goes_on_to_pods_larger_than_the_request,
    larger_pods_that_never_come_cost_no_executor,
    gc_thrash_is_rescued,
    a_rescue_ends_an_executor_whose_blocks_cannot_move,
    a_second_context_has_a_net,
    capped_claims_mean_no_net,
    a_spark_that_aborts_on_a_lost_commit_has_no_net,
]
# In a full cluster the larger pods never come, since nothing is killed to make room for them.
PAST_THE_REQUEST = {
    f"past the request, {name}": partial(_survives_a_request_that_is_too_small, case)
    for name, case in CASES.items()
    if not case.waits
}
