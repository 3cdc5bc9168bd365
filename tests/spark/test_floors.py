import pytest

from rightsizer.spark.floors import least_heap
from rightsizer.spark.properties import sizing_properties
from rightsizer_tools.logs import load_profiles

OPTIONS, FETCH = "spark.executor.extraJavaOptions", "spark.network.maxRemoteBlockSizeFetchToMem"


@pytest.mark.parametrize(
    ("properties", "floor"),
    [
        ({OPTIONS: "-XX:+UseG1GC -Dpassword=hunter2"}, None),
        ({OPTIONS: "-Xms8g -Dpassword=hunter2 -XX:InitialHeapSize=4G"}, (4096, "-Xms")),
        ({"spark.executor.defaultJavaOptions": "-Xms8g", OPTIONS: "-Xms2g"}, (2048, "-Xms")),
        ({OPTIONS: "-Xms4g -Xmn3g"}, (6144, "-Xmn")),
        ({OPTIONS: "-XX:MaxNewSize=1073741824"}, (2048, "-Xmn")),
        ({OPTIONS: "-XX:SoftMaxHeapSize=5g"}, (5120, "-XX:SoftMaxHeapSize")),
        ({FETCH: "1g"}, (1154, FETCH)),
        ({"spark.maxRemoteBlockSizeFetchToMem": "1g"}, (1154, "spark.maxRemoteBlockSizeFetchToMem")),
        ({FETCH: "plenty"}, None),
    ],
)
def test_a_floor_survives_storing_and_holds_only_its_own_role(properties, floor):
    stored = sizing_properties(properties)
    assert least_heap(properties, "executor") == least_heap(stored, "executor") == floor
    assert least_heap(stored, "driver") is None
    assert sizing_properties(stored) == stored and "hunter2" not in str(stored)


def test_a_log_shows_its_floor(recorded):
    [run] = load_profiles([str(recorded.parent / "cases/fetch-to-mem-floor/run0")])
    assert least_heap(run.properties, "executor") == (2304, FETCH)
