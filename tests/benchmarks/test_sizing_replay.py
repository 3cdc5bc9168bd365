"""The recordings, and the default strategy in closed loop on them."""

import json

import pytest
import zstandard
from click.testing import CliRunner

from benchmarks.sizing.__main__ import main
from benchmarks.sizing.catalogue import HELD_OUT_JOBS, TUNING_JOBS
from benchmarks.sizing.descent import START, descend, growth
from benchmarks.sizing.recordings import FOLDER, ReplayedJob, recorded_size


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


def test_levelling_evens_out_time_and_keeps_the_memory_readings():
    measured, level = ReplayedJob("merge_join"), ReplayedJob("merge_join", level=True)
    assert level.duration_s(0, START) == pytest.approx(level.duration_s(0, recorded_size(512)))
    before, after = measured.cells[512][0], level.cells[512][0]
    assert after.peak_heap_bytes == before.peak_heap_bytes
    assert after.gc_time_ms / after.executor_run_time_ms == pytest.approx(
        before.gc_time_ms / before.executor_run_time_ms, abs=1e-3
    )


@pytest.mark.parametrize("name", TUNING_JOBS + HELD_OUT_JOBS)
def test_the_default_policy_shrinks_from_8_gib_without_a_failure(name):
    descent = descend(ReplayedJob(name, level=True), rerunnable=False)
    assert descent.shrink_failures == 0
    assert min(descent.heaps) < START.heap_mib


@pytest.mark.parametrize("name", ["broadcast", "skew", "hash_join"])
def test_half_the_heap_needed_succeeds_within_two_growth_steps(name):
    job = ReplayedJob(name)
    heaps = growth(job)
    assert heaps[0] < job.needed.heap_mib <= heaps[-1]
    assert len(heaps) <= 3


def test_the_command_runs_without_the_public_data(tmp_path):
    arguments = [
        "--public",
        str(tmp_path / "absent"),
        "--jobs",
        "tuning",
        "--strategy",
        "auto",
        "--start",
        "4x",
    ]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert "merge_join" in result.stdout
    assert "Recorded sweeps" in result.stdout
    assert "simulated" not in result.stdout
