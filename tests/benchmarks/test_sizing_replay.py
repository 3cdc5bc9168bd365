"""The recordings, and the default strategy in closed loop on them."""

import json
import random
from statistics import median

import pytest
import zstandard
from click.testing import CliRunner

from benchmarks.sizing.__main__ import main
from benchmarks.sizing.catalogue import HELD_OUT_JOBS, TUNING_JOBS
from benchmarks.sizing.descent import START, descend, doubling, growth
from benchmarks.sizing.prediction import trials
from benchmarks.sizing.published import published_sweeps
from benchmarks.sizing.recordings import FOLDER, ReplayedJob, recorded_size
from benchmarks.sizing.timing import fitted_seconds
from rightsizer.eventlog.profile import Executor, RunProfile


def test_recordings_hold_no_system_properties_or_class_path():
    logs = list(FOLDER.glob("*/*.zstd"))
    assert logs
    for log in logs:
        lines = zstandard.decompress(log.read_bytes()).splitlines()
        environment = json.loads(next(line for line in lines if b"SparkListenerEnvironmentUpdate" in line))
        assert environment["System Properties"] == environment["Classpath Entries"] == {}
        assert not any(b"site-packages" in line for line in lines)


def test_a_heap_between_two_recordings_is_billed_as_the_larger():
    job = ReplayedJob("merge_join")
    assert job.duration_s(0, recorded_size(1100)) == job.duration_s(0, recorded_size(1536))
    assert job.cost(0, recorded_size(1100)) == job.cost(0, recorded_size(1536))


def test_fitted_times_lose_the_machines_speed_and_keep_the_heaps_effect():
    heaps, slowness = 2 * [512, 1024, 2048, 4096], [1, 2, 1, 1.5, 2, 1, 1.5, 1]
    steady = [30 if heap == 512 else 10 for heap in heaps]
    runs = [
        RunProfile(
            complete=True,
            outcome="succeeded",
            duration_s=seconds * slow,
            cache_evicted=heap == 512,
            executors=[Executor(id="0", cores=2, added_s=3 * slow)],
        )
        for heap, seconds, slow in zip(heaps, steady, slowness, strict=True)
    ]
    assert fitted_seconds(heaps, runs) == pytest.approx([1.25 * seconds for seconds in steady])


@pytest.mark.parametrize("name", TUNING_JOBS + HELD_OUT_JOBS)
def test_advice_for_a_person_shrinks_from_8_gib_without_a_failure_in_any_order_of_repeats(name):
    job, shuffler = ReplayedJob(name, days=10), random.Random(0)
    for _ in range(5):
        descent = descend(job, rerunnable=False)
        assert descent.shrink_failures == 0
        assert min(descent.heaps) < START.heap_mib
        for repeats in job.cells.values():
            shuffler.shuffle(repeats)


@pytest.mark.parametrize("name", TUNING_JOBS + HELD_OUT_JOBS)
def test_a_shrunk_job_survives_twice_the_input_when_the_caller_states_it(name):
    assert min(doubling(name, told=True)) > 0


@pytest.mark.parametrize("name", ["broadcast", "collect_list", "skew", "hash_join"])
def test_half_the_heap_needed_succeeds_within_two_growth_steps(name):
    job = ReplayedJob(name)
    heaps = growth(job)
    assert heaps[0] < job.needed.heap_mib <= heaps[-1]
    assert len(heaps) <= 3


def test_the_command_runs_without_the_public_data(tmp_path):
    result = CliRunner().invoke(main, ["prediction", "--public", str(tmp_path / "absent")])
    assert "No public data" in result.stdout and "Recorded sweeps" in result.stdout


def test_prediction_beats_a_straight_line_on_the_sweeps_from_real_clusters():
    every = [trial for (sweep,) in published_sweeps().values() for trial in trials(sweep)]
    error = median(abs(trial.prediction.duration_s / trial.true_s - 1) for trial in every)
    assert error < min(0.12, median(abs(trial.line_s / trial.true_s - 1) for trial in every))
    for trial in every:
        assert trial.prediction.low_s < trial.true_s < trial.prediction.high_s
        assert trial.caches or trial.prediction.high_s <= 2 * trial.prediction.low_s
