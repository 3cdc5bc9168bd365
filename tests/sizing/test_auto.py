import itertools

import msgspec
import pytest

from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Run
from rightsizer.spark.properties import UNBOUNDED
from rightsizer.spark.size import size_of, within
from tests.sizing.pretend import GIB, MIB, Job, asking, changes, said, settled

LEAN = {"nodes": [{"cores": 16, "memory": "4g"}, {"cores": 16, "memory": "128g"}]}
"""Nodes on which every MiB has a price."""


def test_the_count_and_memory_fall_after_min_runs():
    runs = Job().runs(20)
    own, last = runs[0], runs[-1]
    assert [run.decision.applied for run in runs[:4]] == [False, False, False, True]
    assert [run.size.heap_mib < 16384 for run in runs].index(True) == 3
    for before, after in itertools.pairwise(runs):
        assert after.outcome == "succeeded" and not after.rescued
        assert after.size.executors >= before.size.executors / 2
        assert after.duration_s <= 1.1 * own.duration_s
    assert last.cost < 0.3 * own.cost
    assert last.saving == pytest.approx(own.cost - last.cost, rel=0.05)
    assert changes(runs[8:]) <= 1


def test_no_pod_shrinks_below_the_memory_that_comes_with_its_cores():
    size = settled(need_mib=50).decide().size
    assert 7900 < size.heap_mib + size.overhead_mib <= 8192
    rich = settled(need_mib=50, policy=Policy(nodes=[{"cores": 16, "memory": "128g"}]))
    assert rich.decide().size.heap_mib == 16384
    assert settled(need_mib=50, policy=Policy(**LEAN)).decide().size.heap_mib <= 1024


@pytest.mark.parametrize(("gc_ms", "settles_low"), [(290, True), (600, False)])
def test_a_rise_in_gc_takes_a_step_back_but_its_usual_noise_does_not(gc_ms, settles_low):
    job = Job(net=True, properties=asking(executor_instances=4))
    for _ in range(16):
        heap = job.decide().size.heap_mib
        peak = min(5000, 0.8 * heap) * MIB
        job.run(executor_run_time_ms=1000, gc_time_ms=150 if heap > 8000 else gc_ms, peak_heap_bytes=peak)
    assert (job.decide().size.heap_mib <= 8000) == settles_low


@pytest.mark.parametrize(
    ("options", "always"),
    [
        ({}, {"driver_peak_rss_bytes": 9900 * MIB}),
        ({}, {"driver_peak_rss_bytes": None}),
        ({}, {"duration_s": 1100}),
        ({"driver_extraJavaOptions": "-Xms16g"}, {}),
    ],
    ids=["large Python", "unmeasured", "long outside stages", "-Xms"],
)
def test_the_driver_is_left_alone(options, always):
    always = {"driver_peak_heap_bytes": 900 * MIB, "driver_peak_rss_bytes": 1200 * MIB} | always
    job = settled(
        properties=asking(driver_memory="16g", **options), always=always, policy=Policy(rerunnable=True)
    )
    assert job.decide().size.driver_heap_mib == 16384


@pytest.mark.parametrize("net", [True, False])
def test_python_workers_that_live_in_unused_heap_keep_their_room(net):
    for run in settled(net=net, python=True, always={"peak_non_heap_rss_bytes": 10 * GIB}).history:
        pod = run.size.heap_mib + run.size.overhead_mib
        assert 10240 + 1.25 * 1500 < pod <= 16384 + 6553


@pytest.mark.parametrize("heap", ["4g", "6g", "16g"])
def test_no_pod_grows_past_its_request_without_a_named_cause(heap):
    always = {"peak_non_heap_rss_bytes": 3 * GIB}
    job = settled(net=True, python=True, properties=asking(executor_memory=heap), always=always)
    job.fail("application"), job.runs(3)
    pods = [run.size.heap_mib + run.size.overhead_mib for run in job.history]
    assert max(pods) == pods[0]


def test_a_release_that_adds_work_is_not_held_against_the_size():
    job = settled(net=True)
    usual, job.stretch = job.decide().size, lambda _: 2
    assert job.runs(8)[-1].size.heap_mib == usual.heap_mib


def test_each_prediction_is_stored_beside_what_happened():
    for run in Job().runs(8)[1:]:
        assert run.decision.prediction.duration_s == pytest.approx(run.duration_s, rel=0.05)
        assert run.decision.prediction.low_s < run.duration_s < run.decision.prediction.high_s


def test_without_heap_metrics_only_the_count_shrinks():
    decision = settled(always={"peak_heap_bytes": None}).decide()
    assert decision.size.heap_mib == 16384
    assert decision.size.executors < 20


@pytest.mark.parametrize("seed", range(3))
def test_noise_ratchets_nothing(seed):
    job = Job(noise=0.15)
    job.random.seed(seed)
    runs = job.runs(45)
    quiet = settled().decide().size
    assert changes(runs[12:]) <= 2
    assert quiet.executors - 1 <= runs[-1].size.executors <= 2 * quiet.executors


def test_a_step_that_proves_slow_is_taken_back_for_good():
    runs = Job(stretch=lambda size: 1.8 if size.executors < 9 else 1).runs(25)
    assert sum(run.duration_s > 1.1 * runs[0].duration_s for run in runs) <= 2
    assert 9 <= runs[-1].size.executors < 20
    assert changes(runs[10:]) == 0


def test_a_heap_that_proves_slow_without_any_symptom_is_taken_back():
    runs = Job(
        stretch=lambda size: 1.8 if size.heap_mib < 8192 else 1, properties=asking(executor_instances=4)
    ).runs(25)
    assert 1 <= sum(run.duration_s > 1.1 * runs[0].duration_s for run in runs) <= 2
    assert 8192 <= runs[-1].size.heap_mib < 16384


def test_a_loose_deadline_allows_more_than_max_slowdown():
    first, *_, last = settled(policy=Policy(deadline="30m"), scan_tasks=1600, narrow_tasks=1).history
    assert 1.5 * first.duration_s < last.duration_s < 1800


def test_a_deadline_that_the_request_misses_adds_executors():
    job = Job(properties=asking(executor_instances=2), policy=Policy(deadline="12m"))
    runs = job.runs(8)
    assert runs[0].duration_s > 720 > runs[-1].duration_s


def test_a_deadline_out_of_reach_is_reported():
    assert "no size within the limits" in said(settled(policy=Policy(deadline="1m")).decide())


def test_one_executor_gives_up_cores_that_the_plan_cannot_fill():
    job = settled(properties=asking(executor_instances=1, executor_cores=8), scan_tasks=2, narrow_tasks=2)
    assert job.decide().size.cores == 2


def test_a_few_executors_give_up_cores_where_a_whole_executor_is_too_much():
    size = settled(properties=asking(executor_instances=2), scan_tasks=6, narrow_tasks=6).decide().size
    assert (size.executors, size.cores) == (2, 3)


def test_python_workers_get_their_overhead_back_with_their_cores():
    properties = asking(executor_instances=1, executor_cores=8, executor_memoryOverhead="4g")
    job = Job(properties=properties, scan_tasks=2, need_mib=100)
    for job.narrow_tasks in 14 * [2] + 6 * [8]:
        size = job.decide().size
        assert size.overhead_mib >= 400 * size.cores
        job.run(peak_non_heap_rss_bytes=400 * size.cores * MIB)
    assert (job.history[13].size.cores, size.cores) == (2, 8)


def test_cached_data_still_fits():
    size = settled(always={"peak_cached_bytes": 40 * GIB, "cache_evicted": False}).decide().size
    assert 40 * 1024 < size.executors * (size.heap_mib - 300) * 0.6 < 100 * 1024


def test_an_unmeasured_cache_keeps_the_total_heap():
    size = settled(always={"peak_cached_bytes": None}).decide().size
    assert size.executors * size.heap_mib >= 20 * 16384


def test_on_fargate_memory_is_not_cut_below_the_shape_that_is_paid_for_anyway():
    size = settled(policy=Policy(fargate=True)).decide().size
    assert 4096 <= size.heap_mib < 16384 and size.heap_mib + size.overhead_mib + 256 <= 8192


@pytest.mark.parametrize("measured", [True, False])
def test_steady_growth_never_runs_out_of_heap(measured):
    job = Job(need_mib=3000)
    runs = [job.run(1.03**day, measured=measured) for day in range(55)]
    assert all(run.outcome == "succeeded" for run in runs)
    assert runs[-1].size.heap_mib > 2 * runs[9].size.heap_mib


def test_a_sudden_tenfold_input_gets_at_least_the_request():
    job = Job()
    job.runs(10, measured=True)
    assert within(size_of(job.request), job.decide(10).size)
    assert job.run(10, measured=True).outcome == "succeeded"
    assert job.decide(1).size.executors <= 5


def test_measures_from_different_sources_are_not_compared():
    job = settled()
    assert job.decide(1000).size == job.decide().size


@pytest.mark.parametrize("bound", [{}, {"spark.dynamicAllocation.maxExecutors": "50"}])
def test_dynamic_allocation_gets_consistent_bounds(bound):
    properties = asking(dynamicAllocation_enabled="true", dynamicAllocation_minExecutors=30) | bound
    job = Job(properties=properties, net=True)
    assert job.decide().size.executors == (50 if bound else UNBOUNDED)
    job.runs(10)
    conf = properties | job.decide().conf
    least, most = (int(conf[f"spark.dynamicAllocation.{key}Executors"]) for key in ("min", "max"))
    assert least <= most < 20
    assert int(conf["spark.executor.instances"]) <= most


def test_a_run_survives_json_in_a_few_kilobytes():
    run = settled().history[-1]
    encoded = msgspec.json.encode(run)
    assert msgspec.json.decode(encoded, type=Run) == run
    assert len(encoded) < 4000


def test_a_lower_count_bears_as_many_lost_executors_as_the_request():
    assert settled().decide().conf["spark.executor.maxNumFailures"] == "40"


def test_the_fallback_is_the_request_within_its_bounds():
    job = settled(net=True, policy=Policy(bounds={"max": {"executors": 12}}))
    fallback = job.decide().fallback
    assert (fallback.size.executors, fallback.size.heap_mib) == (12, 16384)
    assert 160 < fallback.above_tasks < 320 and 7200 < fallback.above_task_s < 14400


@pytest.mark.parametrize(("for_person", "heap"), [(False, 3072), (True, 3584)])
def test_advice_for_a_person_has_a_wider_margin(for_person, heap):
    job = Job(net=not for_person, policy=Policy(**LEAN), always={"peak_heap_bytes": 2300 * MIB})
    assert job.runs(12, context={"for_person": for_person})[-1].size.heap_mib == heap


def test_advice_for_a_person_holds_a_hash_join_in_the_part_of_the_heap_that_spark_lends():
    job = Job(
        net=False,
        always={"peak_heap_bytes": 1700 * MIB, "peak_unified_bytes": 1500 * MIB},
        policy=Policy(**LEAN),
    )
    assert job.runs(12, context={"for_person": True})[-1].size.heap_mib == 3584


def test_advice_for_a_person_keeps_the_pods_of_unmeasured_python_workers():
    assert Job(net=False, python=True).runs(8, context={"for_person": True})[-1].size.heap_mib == 16384


@pytest.mark.parametrize(("rerunnable", "heap"), [(False, 16384), (True, 3584)])
def test_only_a_rerunnable_job_s_driver_shrinks_to_twice_its_process_tree(rerunnable, heap):
    always = {"driver_peak_heap_bytes": 900 * MIB, "driver_peak_rss_bytes": 2500 * MIB}
    size = (
        settled(properties=asking(driver_memory="16g"), always=always, policy=Policy(rerunnable=rerunnable))
        .decide()
        .size
    )
    assert (size.driver_heap_mib, size.driver_overhead_mib) == (heap, 1638)


@pytest.mark.parametrize(("rerunnable", "shrinks"), [(False, False), (True, True)])
def test_with_no_net_the_count_stops_at_half_and_memory_falls_only_if_the_job_may_run_again(
    rerunnable, shrinks
):
    size = settled(net=False, policy=Policy(rerunnable=rerunnable)).decide().size
    assert (size.executors, size.cores, size.heap_mib < 16384) == (10, 4, shrinks)


@pytest.mark.parametrize(("bound", "least"), [({"dynamicAllocation_maxExecutors": 50}, 25), ({}, UNBOUNDED)])
def test_with_no_net_dynamic_allocation_keeps_half_its_maximum(bound, least):
    job = settled(net=False, properties=asking(dynamicAllocation_enabled="true", **bound))
    assert job.decide().size.executors == least
