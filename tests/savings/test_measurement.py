from collections import Counter

import pytest

from benchmarks.savings.fleets import Fleet, month_of
from rightsizer.savings.measurement import Comparison, compared, expected_cost, measure
from rightsizer.savings.schedule import is_control_run


def job(estimate, controls, expected=None, runs=24):
    expected = expected or estimate
    total = Comparison().plus(compared(estimate, expected, control=False), runs)
    for cost in controls:
        total = total.plus(compared(cost, expected, control=True))
    return total


def test_each_block_has_one_control_run_which_follows_no_weekday():
    places = [run for run in range(25 * 700) if is_control_run(b"key", "orders", run)]
    assert [run // 25 for run in places] == list(range(700))
    assert all(70 < times < 130 for times in Counter(run % 7 for run in places).values())
    for key, name in ((b"other", "orders"), (b"key", "sales")):
        assert sum(is_control_run(key, name, run) for run in places) < 50


def test_it_takes_five_control_runs():
    assert measure(10, [job(1, [1])] * 4) is None
    assert measure(10, [job(1, [1])] * 5).saving == 10


@pytest.mark.parametrize("expected", [None, 3])
def test_each_jobs_error_is_weighted_by_its_cost_whatever_was_expected(expected):
    found = measure(100, [job(10, [8], expected), *[job(1, [1.1], expected)] * 4])
    assert found.saving == pytest.approx(100 - 24 * 2 + 4 * 24 * 0.1)
    assert found.low < found.saving < found.high


def test_a_job_with_no_control_run_gets_the_others_error_and_widens_the_interval():
    tested = job(1, [0.9] * 5)
    alone, both = measure(10, [tested]), measure(10, [tested, job(2, [])])
    assert (alone.saving, both.saving) == pytest.approx((10 - 2.4, 10 - 7.2))
    assert 0 < alone.high - alone.low < 0.06 * 24 and both.high - both.low > 0.4 * 48


def test_one_jobs_interval_is_students():
    found = measure(0, [job(10, [8, 9, 10, 11, 12], runs=100)])
    assert found.high == pytest.approx(100 * 2.776 * (2.5 / 5) ** 0.5, rel=0.01)


@pytest.mark.parametrize(
    ("earlier", "amount", "cost"),
    [
        ([(10, 2), (20, 3)], 40, 5),
        ([(10, 2), (10, 2)], 20, 4),
        ([(10, 3), (20, 1)], 40, 2),
        ([(None, 1), (10, 3)], None, 2),
    ],
)
def test_the_expected_cost_follows_the_input(earlier, amount, cost):
    assert expected_cost(earlier, amount) == pytest.approx(cost)


def test_the_interval_holds_the_true_saving_where_the_estimate_is_far_off():
    months = [month_of(Fleet(jobs=40, error=(0.1, 0.3)), seed) for seed in range(20)]
    found = [(measure(month.estimate, month.comparisons), month) for month in months]
    assert sum(each.low < month.true_saving < each.high for each, month in found) >= 18
    assert all(month.estimate > each.high for each, month in found)
