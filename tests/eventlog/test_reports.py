"""The safety net's reports, and the hazards that rule a rescue out."""

import pytest

from rightsizer.eventlog.released import released_executor_seconds
from rightsizer.safety_net.wording import interventions
from tests.eventlog.writing import SQL, Log, rdd

SMALL, LARGE = 400 << 20, 2200 << 20
REPLACED = "Executor decommission: Dismissed by Rightsizer"


def report(log, what, executors=(), detail=""):
    fields = {"time": log.now, "what": what, "executors": list(executors), "detail": detail}
    return log.add("rightsizer.plugin.Report", fields)


def blocks(log, name, memory):
    return log.add("BlockManagerAdded", {"Block Manager ID": {"Executor ID": name}, "Maximum Memory": memory})


def rescued(detail="", reason=REPLACED, memories=None, properties=None):
    """Executors 1 and 2 are replaced by 3 and 4."""
    log = Log(properties).executor("2")
    log.add(
        "ResourceProfileAdded",
        {"Resource Profile Id": 0, "Executor Resource Requests": {"memory": {"Amount": 1024}}},
    )
    report(log, "ready")
    report(log, "rescued", ["1", "2"], detail).executor("3").executor("4")
    for name, memory in zip("1234", memories or (), strict=False):
        blocks(log, name, memory)
    return log.remove("1", reason).remove("2", reason).job().end().read()


def enlarged(profile):
    return [executor.id for executor in profile.executors if executor.enlarged]


@pytest.mark.parametrize(
    "reason",
    [REPLACED, "The executor with id 1 exited with exit code 137", "Remote RPC client disassociated"],
)
def test_a_hand_over_is_no_loss_no_peak_and_no_saving(reason):
    profile = rescued("cause=container_oom", reason)
    assert [each.what for each in profile.reports] == ["ready", "rescued"]
    assert profile.reported("rescued").executors == ["1", "2"]
    assert (profile.outcome, profile.trouble) == ("succeeded", ["container_oom"])
    assert [executor.loss for executor in profile.executors] == [None] * 4
    assert (profile.executors_peak, enlarged(profile)) == (2, ["3", "4"])
    assert released_executor_seconds(profile) == 0


@pytest.mark.parametrize(
    ("detail", "lack"),
    [
        ("", "heap_oom"),
        (None, "heap_oom"),
        ("who knows", "heap_oom"),
        ("sigkill, 4096", "sigkill"),
        ("cause=unknown heapMiB=1024", "container_oom"),
    ],
)
def test_a_rescue_is_a_lack_of_memory_whatever_its_detail(detail, lack):
    assert rescued(detail).trouble == [lack]


def test_only_names_and_numbers_are_kept_of_a_detail():
    profile = rescued("cause=heap_oom failed on password=hunter2 heapMiB=4096")
    assert profile.reported("rescued").detail == "cause=heap_oom heapMiB=4096"


def test_block_managers_show_which_executors_were_larger():
    assert enlarged(rescued(memories=[SMALL, SMALL, SMALL, LARGE])) == ["4"]
    assert enlarged(rescued("heapMiB=1024 overheadMiB=2048", memories=[SMALL] * 4)) == ["3", "4"]


def test_executors_are_ordinary_again_after_a_rescue_is_given_up():
    log = report(Log(), "rescued", ["1"], "cause=heap_oom")
    report(log, "off", detail="cause=no_room").remove("1", "The pod was evicted").executor("2")
    profile = log.job().end().read()
    assert (enlarged(profile), profile.trouble) == ([], ["heap_oom", "executor_lost"])


@pytest.mark.parametrize(
    ("what", "cause", "trouble", "hazards", "words"),
    [
        ("handed_over", "user_code", [], ["user_code"], "a stage ran the job's own code"),
        ("handed_over", "starved", [], [], "waited for CPU"),
        ("enlarged", "heap_oom", ["heap_oom"], [], "more memory than its request"),
        ("rescued", "gc_thrash", ["gc_stall"], [], "garbage collection"),
    ],
)
def test_other_changes_of_size_replace_executors_as_a_rescue_does(what, cause, trouble, hazards, words):
    log = report(Log(), what, ["1"], f"cause={cause} heapMiB=4096 cpuMillicores=2000").executor("2")
    profile = log.remove("1", "Remote RPC client disassociated").job().end().read()
    assert [(each.retired, each.enlarged) for each in profile.executors] == [(True, False), (False, True)]
    assert (profile.trouble, profile.hazards, profile.executors_peak) == (trouble, hazards, 1)
    assert words in interventions(profile)[0]


def test_grown_executors_that_found_room_stay_beside_those_of_the_request():
    profile = report(Log(), "handed_over", ["1"], "cause=no_room").executor("2").job().end().read()
    assert [(each.retired, each.enlarged) for each in profile.executors] == [(False, False), (False, True)]
    assert (profile.trouble, profile.executors_peak) == ([], 2)


def test_after_a_hand_over_is_given_up_executors_are_as_before():
    log = report(report(Log(), "handed_over", ["1"], "cause=starved"), "gave_up", ["2"], "cause=no_room")
    profile = log.executor("3").job().end().read()
    assert not any(each.retired or each.enlarged for each in profile.executors)
    assert "found no room" in interventions(profile)[1]


def test_spot_executors_and_the_cpu_totals_are_kept():
    log = Log().executor("2").executor("3")
    for name, seconds in (("1", 10), ("3", 250)):
        report(report(log, "spot", [name]), "cpu", detail=f"cpuSeconds={seconds} waitSeconds=7")
    profile = report(log, "left_spot", detail="cause=losses").job().end().read()
    assert [each.spot for each in profile.executors] == [True, False, True]
    assert [totals for _, *totals in profile.pod_cpu] == [[10, 7], [250, 7]]
    assert [each.what for each in profile.reports].count("cpu") == 1
    assert "lost several Spot executors" in interventions(profile)[0]
    assert Log().job().end().read().pod_cpu == []


def test_a_report_of_a_later_release_is_no_damage():
    profile = report(Log(), "pondered").job().end().read()
    assert profile.whole
    assert profile.reports == []


def test_the_plugin_is_no_change_of_size_or_settings():
    own = {"spark.jars": "s3://code/lib.jar", "spark.executor.memory": "4g"}
    carried = own | {
        "spark.jars": "s3://code/lib.jar,s3://a/0f/rightsizer-plugin.jar",
        "spark.rightsizer.net.heapMiB": "4096",
    }
    without, carrying = (Log(properties).job().end().read() for properties in (own, carried))
    assert (carrying.properties, carrying.settings_digest) == (without.properties, without.settings_digest)


@pytest.mark.parametrize(
    ("stage", "hazards"),
    [
        ({}, []),
        ({"name": "foreachPartition at /my jobs/etl.py:9"}, ["outside_effects"]),
        ({"name": "foreach at Etl.scala:9"}, ["outside_effects"]),
        ({"name": "runJob at EsSparkSQL.scala:103"}, ["outside_effects"]),
        ({"name": "runJob at SparkHadoopWriter.scala:83"}, ["user_code"]),
        ({"rdds": [rdd(1) | {"Barrier": True}]}, ["barrier_stage"]),
        ({"rdds": [rdd(1) | {"Callsite": "localCheckpoint at Etl.scala:4"}]}, ["local_checkpoint"]),
    ],
)
def test_hazards_of_stages(stage, hazards):
    assert Log().job(**stage).end().read().hazards == hazards


@pytest.mark.parametrize(
    ("plan", "outside"),
    [
        (
            "SaveIntoDataSourceCommand datasources.jdbc.JdbcRelationProvider@1f",
            True,
        ),
        ("SaveIntoDataSourceCommand org.apache.spark.sql.kafka010.KafkaSourceProvider@1f", True),
        ("SaveIntoDataSourceCommand org.opensearch.spark.sql.DefaultSource@1f", True),
        ("SaveIntoDataSourceCommand org.apache.spark.sql.delta.sources.DeltaDataSource@1f", False),
        (
            "SaveIntoDataSourceCommand com.example.Source@1f\n+- Relation [id] org.apache.hudi.Relation@2b",
            True,
        ),
        ("(2) SaveIntoDataSourceCommand\nArguments: org.apache.hudi.Spark3DefaultSource@1f, Append", False),
        ("(3) AppendData\nInput [1]: [id#0L]\nArguments: Lambda@1f, com.example.DocumentWrite@2b", True),
        (
            "(3) AppendData\nInput [1]: [id#0L]\nArguments: Lambda@1f, IcebergWrite(table=t, format=ORC)",
            False,
        ),
        ("OverwriteByExpression Lambda@1f, datasources.noop.NoopWrite$@2b", False),
        ("InsertIntoHadoopFsRelationCommand +- Scan JDBCRelation(orders)", False),
    ],
)
def test_writes_that_spark_does_not_commit(plan, outside):
    log = Log().add(f"{SQL}Start", {"executionId": 0, "physicalPlanDescription": plan})
    assert log.job().end().read().hazards == ["outside_effects"] * outside
