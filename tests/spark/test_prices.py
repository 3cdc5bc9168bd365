import pytest
from msgspec.structs import replace

from rightsizer.aws.emr.sidecars import submitter_of
from rightsizer.sizing.policy import Policy
from rightsizer.spark.prices import cost_of
from rightsizer.spark.size import Request, size_of
from rightsizer.spark.stated import Stated
from tests.stack.rig import request

REQUEST = Request(
    properties={
        "spark.executor.cores": "2",
        "spark.executor.memory": "7g",
        "spark.executor.memoryOverhead": "1g",
        "spark.driver.memory": "3g",
        "spark.driver.memoryOverhead": "1g",
    }
)


@pytest.mark.parametrize(
    ("own", "driver", "executor"),
    [
        ({}, 0.1 + 4 * 0.01, 2 * 0.1 + 8 * 0.01),
        ({"executor": {"vcpu_hour": 0.03, "gib_hour": 0.002}}, 0.1 + 4 * 0.01, 2 * 0.03 + 8 * 0.002),
        ({"driver": {"vcpu_hour": 0}}, 4 * 0.01, 2 * 0.1 + 8 * 0.01),
    ],
)
def test_executors_and_the_driver_each_pay_their_own_price(own, driver, executor):
    policy = Policy(prices={"vcpu_hour": 0.1, "gib_hour": 0.01} | own)
    cost = cost_of(size_of(REQUEST), REQUEST, policy, duration_s=3600, executor_s=5 * 3600)
    assert cost == pytest.approx(driver + 5 * executor)


UPLIFT, COMPUTE = 2 * 0.007084 + 8 * 0.000777875, 2 * 0.033 + 8 * 0.00375
"""For an executor's hour."""


@pytest.mark.parametrize(
    ("policy", "hourly"),
    [
        ({}, UPLIFT + 0.45 * COMPUTE),
        ({"prices": {"spot_discount": "70%"}}, UPLIFT + 0.3 * COMPUTE),
        ({"prices": {"executor": {"vcpu_hour": 0.03, "gib_hour": 0.002}}}, 2 * 0.03 + 8 * 0.002),
    ],
)
def test_spot_lowers_only_the_executors_compute(policy, hourly):
    spot, size = replace(REQUEST, stated=Stated(spot_executors=True)), size_of(REQUEST)
    assert cost_of(size, spot, Policy(**policy), 0, 3600) == pytest.approx(hourly)
    assert cost_of(size, spot, Policy(**policy), 3600, 0) == cost_of(size, REQUEST, Policy(), 3600, 0)


def test_under_volcano_fewer_executors_save_only_the_uplift():
    gang, size = replace(REQUEST, stated=Stated(gang="volcano")), size_of(REQUEST)
    both, one = (cost_of(replace(size, executors=n), gang, Policy(), 3600, n * 3600) for n in (2, 1))
    assert both == pytest.approx(cost_of(size, REQUEST, Policy(), 3600, 2 * 3600))
    assert both - one == pytest.approx(UPLIFT)


@pytest.mark.parametrize(
    ("release", "graceful", "stays"),
    [
        ("emr-7.13.0", None, True),
        ("emr-7.13.0", "true", False),
        ("emr-7.14.0", None, False),
        ("emr-7.14.0", "false", True),
        ("emr-spark-8.0.0", None, True),
        ("emr-spark-8.1.0", None, False),
    ],
)
def test_the_submitter_is_paid_for_while_it_stays(release, graceful, stays):
    entry = {
        "classification": "emr-job-submitter",
        "properties": {"jobsubmitter.gracefulTermination": graceful},
    }
    own = request(
        releaseLabel=f"{release}-latest",
        configurationOverrides={"applicationConfiguration": [entry] * bool(graceful)},
    )
    paid = (replace(REQUEST, submitter=submitter_of(own)), REQUEST)
    with_it, without = (cost_of(size_of(REQUEST), each, Policy(), 3600, 0) for each in paid)
    # 0.8 cores and 0.5 GiB, and the 1.1 GiB that those cores strand.
    assert with_it - without == pytest.approx(
        stays * (0.8 * 0.040084 + 0.5 * 0.004528 + 1.1 * 0.00375), abs=1e-5
    )
