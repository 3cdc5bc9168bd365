"""What a request says of placement, disk and gangs."""

import pytest

from rightsizer.sizing.policy import Policy
from rightsizer.sizing.summary import summarise
from rightsizer.spark.stated import Stated, stated_in
from tests.eventlog.writing import Log

CLAIM = "spark.kubernetes.executor.volumes.persistentVolumeClaim.spark-local-dir-1.options."
EMPTY = "spark.kubernetes.executor.volumes.emptyDir.spark-local-dir-2.options."
WAIT = {"spark.kubernetes.driver.waitToReusePersistentVolumeClaim": "true"}
CAPACITY = "node.selector.karpenter.sh/capacity-type"


@pytest.mark.parametrize(
    ("properties", "mib"),
    [
        ({}, None),
        ({CLAIM + "sizeLimit": "50Gi"}, 51200),
        ({CLAIM + "sizeLimit": "1G"}, 953),
        ({CLAIM + "sizeLimit": "50Gi", EMPTY + "sizeLimit": "10Gi"}, 20480),
        ({CLAIM.replace("spark-local-dir-1", "models") + "sizeLimit": "50Gi"}, None),
        ({CLAIM.replace("executor", "driver") + "sizeLimit": "50Gi"}, None),
    ],
)
def test_the_smallest_local_directory_fills_first(properties, mib):
    assert stated_in(properties).disk_limit_mib == mib


@pytest.mark.parametrize(
    ("properties", "spot"),
    [
        ({f"spark.kubernetes.{CAPACITY}": "spot"}, True),
        ({"spark.kubernetes.executor.node.selector.eks.amazonaws.com/capacityType": "SPOT"}, True),
        ({f"spark.kubernetes.driver.{CAPACITY}": "spot"}, False),
        (
            {f"spark.kubernetes.executor.{CAPACITY}": "on-demand", f"spark.kubernetes.{CAPACITY}": "spot"},
            False,
        ),
        ({"spark.kubernetes.node.selector.team": "spot"}, False),
    ],
)
def test_spot_is_known_by_the_executors_capacity_label(properties, spot):
    assert stated_in(properties).spot_executors is spot


@pytest.mark.parametrize(
    ("manager", "remote"),
    [
        ("org.apache.spark.shuffle.celeborn.SparkShuffleManager", True),
        ("org.apache.spark.shuffle.RssShuffleManager", True),
        ("org.apache.spark.shuffle.sort.ColumnarShuffleManager", False),
        ("sort", False),
    ],
)
def test_only_a_shuffle_service_spares_the_local_disk(manager, remote):
    assert stated_in({"spark.shuffle.manager": manager}).remote_shuffle is remote


def test_claims_cap_the_count_only_if_the_driver_makes_and_reuses_them():
    made = WAIT | {CLAIM + "claimName": "OnDemand"}
    assert stated_in(made).claims_cap_count
    assert not stated_in(WAIT | {CLAIM + "claimName": "shared"}).claims_cap_count
    assert not stated_in(
        made | {"spark.kubernetes.driver.reusePersistentVolumeClaim": "false"}
    ).claims_cap_count


def test_a_log_states_the_same_as_its_request_but_for_its_labels():
    profile = Log({CLAIM + "sizeLimit": "50Gi", f"spark.kubernetes.{CAPACITY}": "spot"}).read()
    assert summarise(profile, Policy(), []).request.stated == Stated(
        disk_limit_mib=51200, spot_executors=True
    )
