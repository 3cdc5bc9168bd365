"""The hand-over's rules, on seeded, made-up clusters of up to 40 executors, with the default waits."""

import json
import math
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="module")
def rescues(java):
    return hand_overs(java, "FORCEFUL", 500)


def hand_overs(java, manner, seeds=150):
    return [SimpleNamespace(**json.loads(line)) for line in java("MadeUpCluster", seeds, manner)]


def some(rescues, condition):
    chosen = list(filter(condition, rescues))
    assert len(chosen) > 20
    return chosen


def test_with_room_every_executor_is_replaced_and_nothing_is_lost(rescues):
    for each in some(rescues, lambda each: each.schedulable and each.capacity == 1000):
        assert (each.small, each.large, each.gave_up_s) == (0, each.count, -1), each
        assert (each.killed, each.left_under_reader) == (0, 0), each


def test_a_full_cluster_ends_with_as_many_large_pods_as_the_request_would_have_had(rescues):
    for each in some(rescues, lambda each: each.schedulable and each.capacity < 1000):
        assert each.small == 0, each
        assert each.large >= min(each.wanted, math.floor(each.capacity / each.ratio)), each


def test_executors_are_killed_only_after_a_wait_and_only_to_fit_one_large_pod(rescues):
    for each in some(rescues, lambda each: each.schedulable and each.killed):
        assert each.capacity < each.count + each.ratio, each
        assert each.first_kill_s >= 120, each
        assert each.killed <= math.ceil(each.ratio), each


def test_with_no_large_pod_the_fence_is_lifted_after_ten_minutes(rescues):
    for each in some(rescues, lambda each: not each.schedulable):
        assert (each.gave_up_s, each.fenced) == (600, 0), each
        assert each.small == max(0, each.count - math.ceil(5 * each.ratio)), each


def test_the_job_always_gets_its_own_target_back(rescues):
    for each in rescues:
        assert each.target == each.wanted, each
        assert each.most_pods <= 2 * each.count, each
        assert each.drained_while_busy == 0, each


@pytest.mark.parametrize("manner", ["LOSSLESS", "TENTATIVE", "ONE_FOR_ONE"])
def test_only_a_rescue_costs_a_task_or_a_block(java, manner):
    runs = hand_overs(java, manner)
    for each in runs:
        assert (each.lost_work, each.left_under_reader, each.drained_while_busy) == (0, 0, 0), each
        assert each.target == each.wanted, each
        assert manner == "LOSSLESS" or not each.killed, each
        assert manner != "ONE_FOR_ONE" or each.fewest_working == each.count, each
    for each in some(runs, lambda each: each.schedulable and each.capacity == 1000):
        assert (each.small, each.gave_up_s) == (0, -1), each
    for each in some(runs, lambda each: not each.schedulable):
        assert (each.gave_up_s, each.fenced) == (600, 0), each
