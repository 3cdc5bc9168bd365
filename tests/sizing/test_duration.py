"""The duration model, on made-up runs whose true time on every count is known."""

import heapq
import random
from datetime import timedelta

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from rightsizer.eventlog.profile import Executor, RunProfile, Stage
from rightsizer.replay.stage_time import stage_seconds
from rightsizer.sizing.models.duration import DurationModel
from rightsizer.sizing.models.prediction import predict
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.summary import summarise
from rightsizer.spark.size import Request, size_of
from tests.sizing.pretend import GIB, MONDAY, asking

REQUEST = Request(properties=asking(executor_instances=24))
ASKED = size_of(REQUEST)
BUSY = [[10] * 960]


def profile_of(stages, executors, *, heap="16g", beside_s=0, **fields):
    """Runs each stage's tasks, given in seconds, one by one on the first free slot."""
    ran, at = [], 50.0
    for tasks in stages:
        free = [at] * 4 * executors
        for seconds in tasks:
            heapq.heapreplace(free, free[0] + seconds)
        groups = [(1000 * seconds, tasks.count(seconds)) for seconds in sorted(set(tasks), reverse=True)]
        counts = {"planned_tasks": len(tasks), "tasks": len(tasks)}
        ran.append(Stage(id=len(ran), submitted_s=at, completed_s=max(free), task_ms=groups, **counts))
        at = max(free)
    profile = RunProfile(
        complete=True,
        outcome="succeeded",
        duration_s=at + beside_s,
        properties=asking(executor_instances=executors, executor_memory=heap),
        executors_peak=executors,
        input_bytes=GIB,
        peak_cached_bytes=0,
        executors=[Executor(id=str(number), cores=4, added_s=45) for number in range(executors)],
        stages=ran,
    )
    return replace(profile, **fields)


def model_of(*profiles):
    dated = [
        replace(profile, app_id=str(day), started_at=MONDAY + timedelta(days=day))
        for day, profile in enumerate(profiles)
    ]
    return DurationModel([summarise(profile, Policy(), []) for profile in dated], REQUEST, ASKED)


def on(model, *counts, **pod):
    return model.sizes(*(replace(ASKED, executors=count, **pod) for count in counts))


def predicted(model, count):
    return predict(model, model.runs, replace(ASKED, executors=count), None)


def slower(stages, factor):
    return [[seconds * factor for seconds in tasks] for tasks in stages]


@pytest.mark.parametrize("tasks", [6, 13, 14, 18, 22, 44])
def test_a_narrow_job_is_right_on_every_count_waves_included(tasks):
    draw, counts = random.Random(tasks), range(1, 25)
    shape = ((tasks, 240), (tasks - 1, 300), (6, 200))
    stages = [[seconds * draw.uniform(0.9, 1.1) for _ in range(count)] for count, seconds in shape]
    model = model_of(profile_of(stages, 24))
    true = [profile_of(stages, count).duration_s for count in counts]
    assert list(model.seconds(model.runs[0], on(model, *counts))) == pytest.approx(true, rel=0.06)


@pytest.mark.parametrize("seed", range(20))
def test_the_stored_curve_is_small_and_keeps_the_replay_on_every_count(seed):
    draw = random.Random(seed)
    stages = [
        [draw.choice(lengths) for _ in range(round(2 ** draw.uniform(1, 10)))]
        for lengths in ([draw.uniform(1, 60) for _ in range(draw.choice([1, 1, 5]))] for _ in range(6))
    ]
    profile, counts = profile_of(stages, draw.choice([4, 24, 100])), np.arange(1, 201)
    model = model_of(profile)
    (run,) = model.runs
    replayed = stage_seconds(profile.stages, list(4 * counts))
    replayed *= (run.duration_s - run.usage.fixed_s) / replayed[profile.executors_peak - 1]
    errors = abs(model.seconds(run, on(model, *counts)) / (replayed + run.usage.fixed_s) - 1)
    assert errors[replayed < 2 * run.duration_s].max() < 0.02 and errors.max() < 0.06
    assert len(msgspec.json.encode(run.usage)) < 1200


def test_a_coarse_curve_of_the_first_release_is_still_used():
    (run,) = model_of(profile_of(BUSY, 24)).runs
    stored = b"""{"executors": 24, "mean_executors": 16.8, "width": 960, "fixed_s": 50,
        "curve": [[1, 9600], [16, 600], [64, 150], [96, 100], [256, 40]], "task_s": 9600}"""
    old = replace(run, usage=msgspec.json.decode(stored, type=type(run.usage)))
    model = DurationModel([old], REQUEST, ASKED)
    assert list(model.seconds(old, on(model, 24, 10, 2))) == pytest.approx([150, 290, 1250])


def test_each_slot_pays_once_for_warming_up_and_the_gain_runs_out():
    def warming(count):
        return profile_of([[2 + 10 * 4 * count / 480] * 480], count)

    model = model_of(*map(warming, (24, 12)))
    for count in (6, 3, 1):
        assert predicted(model, count).duration_s == pytest.approx(warming(count).duration_s, rel=0.07)
    # The slow end counts on no further gain.
    assert model.slow_seconds(model.runs[-1], on(model, 6))[0] >= 50 + 20 * 3


def test_time_that_the_replay_misses_is_learnt_from_two_counts():
    def missed(count):
        return profile_of(BUSY, count, beside_s=2400 / count)

    model = model_of(*map(missed, (24, 12)))
    assert predicted(model, 6).duration_s == pytest.approx(missed(6).duration_s, rel=0.03)


def test_the_slow_end_is_about_the_change_of_size_alone():
    model = model_of(
        *(profile_of(slower(BUSY, noise), count) for noise, count in ((1.1, 24), (0.9, 24), (1, 12)))
    )
    sizes, run = on(model, 24, 12, 16, 10, 6), model.runs[-1]
    extra = model.slow_seconds(run, sizes) - model.seconds(run, sizes)
    assert extra[0] == extra[1] == 0 < extra[2] and 0 < extra[3] < extra[4]

    narrow = model_of(profile_of([[300] * 16], 24))
    assert list(narrow.slow_seconds(narrow.runs[0], on(narrow, 24, 4))) == [350, 350]


@pytest.mark.parametrize("estimate", [None, 40 * GIB])
def test_a_run_with_no_cliff_is_no_proof_that_an_unmeasured_cache_fits_on_less(estimate):
    cache = {"peak_cached_bytes": None, "estimated_cached_bytes": estimate}
    model = model_of(*(profile_of(BUSY, count, **cache) for count in (24, 12)))
    same, half, fits_s = predicted(model, 12), predicted(model, 6), profile_of(BUSY, 6).duration_s
    assert same.high_s < 1.5 * same.low_s
    assert half.low_s < fits_s and half.high_s > 4 * fits_s


def test_a_measured_cache_widens_the_interval_only_where_it_overflows():
    model = model_of(profile_of(BUSY, 12, peak_cached_bytes=40 * GIB, cache_evicted=False))
    fits, overflows = predicted(model, 6), predicted(model, 3)
    assert fits.high_s <= 2 * fits.low_s
    assert overflows.low_s < profile_of(BUSY, 3).duration_s < overflows.duration_s / 1.5


ON_REQUEST, ON_LESS = (1, "16g"), (1, "8g")


@pytest.mark.parametrize(
    ("nights", "stretch"),
    [
        ([*3 * [ON_REQUEST], (2, "8g"), ON_REQUEST], 2),
        ([ON_REQUEST, (3, "16g"), ON_REQUEST, ON_LESS, (3, "8g"), ON_LESS], 1),
        ([*3 * [ON_REQUEST], ON_LESS, (2, "8g"), (2, "16g"), (2, "16g")], 1),
        ([*3 * [ON_REQUEST], (2, "8g"), ON_REQUEST, (5, "16g"), ON_REQUEST], 2),
    ],
    ids=["slow heap", "heavy night", "release", "a heavy night is no release"],
)
def test_only_slowness_that_the_request_does_not_share_is_held_against_a_heap(nights, stretch):
    model = model_of(*(profile_of(slower(BUSY, factor), 24, heap=heap) for factor, heap in nights))
    assert model.stretch(model.runs[0], on(model, 24, heap_mib=8192))[0] == pytest.approx(stretch)


def test_a_release_that_adds_time_in_the_driver_is_not_held_against_the_count():
    nights = ((24, 0), (24, 0), (24, 0), (12, 0), (12, 300), (24, 300))
    model = model_of(*(profile_of(BUSY, count, beside_s=seconds) for count, seconds in nights))
    assert list(model.seconds(model.runs[-1], on(model, 24, 12))) == pytest.approx([450, 550])


def test_a_cliff_hides_no_milder_step_above_it():
    nights = [*3 * [ON_REQUEST], (4, "4g"), *2 * [(1.3, "8g")], ON_REQUEST]
    model = model_of(*(profile_of(slower(BUSY, factor), 24, heap=heap) for factor, heap in nights))
    sizes = model.sizes(*(replace(ASKED, heap_mib=heap) for heap in (12288, 8192, 4096)))
    assert list(model.stretch(model.runs[0], sizes)) == pytest.approx([1, 1.3, 4])


def test_a_quicker_start_on_fewer_executors_is_expected_but_not_counted_on():
    model = model_of(*(profile_of([[300] * 8], count, beside_s=2 * count) for count in (24, 12)))
    run, sizes = model.runs[-1], on(model, 2)
    assert model.seconds(run, sizes)[0] < run.duration_s - 10
    assert model.slow_seconds(run, sizes)[0] == pytest.approx(run.duration_s)
