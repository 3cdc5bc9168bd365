"""Whether a run's tasks held the job's own code, as the log reader and the plugin's signs each see it.

The logs in tests/data/task-code are from Spark 3.5. The lines of Hudi, Iceberg and Delta were not recorded:
they are made up in the form that those projects print.
"""

import json
import re
from base64 import urlsafe_b64decode
from pathlib import Path

import pytest

from rightsizer.safety_net.signs import task_code_signs
from rightsizer_tools.logs import load_profiles
from tests.eventlog.writing import SQL, Log, rdd, read, text_of

ROOT = Path(__file__).parents[2]
RECORDED = sorted((ROOT / "tests/data/task-code").glob("*/*.zstd"))
STAGE_SIGNS, PLAN_SIGNS = (
    [line.split(" ", 1) for line in urlsafe_b64decode(signs + "==").decode().split("\n")]
    for signs in task_code_signs().values()
)
DELTA = "$anonfun$recordDeltaOperationInternal$1 at DatabricksLogging.scala:128"
V2 = (
    "(3) AppendData\nInput [1]: [id#0L]\nArguments: org.apache.spark.sql.v2.DataSourceV2Strategy$$Lambda@1f, "
)
HUDI = "(1) SaveIntoDataSourceCommand\nArguments: org.apache.hudi.Spark3DefaultSource@1f, [path=t], Append\n"


def plugin_finds(log):
    """Follows plugin/README.md."""
    lines = []
    for event in map(json.loads, log.splitlines()):
        lines += [(PLAN_SIGNS, line) for line in event.get("physicalPlanDescription", "").split("\n")]
        if event["Event"] == "SparkListenerStageSubmitted":
            lines.append((STAGE_SIGNS, "stage " + event["Stage Info"]["Stage Name"]))
            for each in event["Stage Info"]["RDD Info"]:
                scope = json.loads(each.get("Scope", "{}")).get("name", "")
                line = f"rdd {each['Name']} | {scope} | {each.get('Callsite', '')}"
                lines.append((STAGE_SIGNS, line.replace("\n", " ")))
    names = {
        next((name for name, sign in signs if re.search(sign, line.lower())), "-") for signs, line in lines
    }
    return sorted(names - {"-"})


def query(plan="Scan parquet", scope="Exchange", site="save at Etl.scala:9", stage=None, planned=True):
    log = Log()
    if planned:
        tree = {"nodeName": "Project", "simpleString": "Project"}
        log.add(f"{SQL}Start", {"executionId": 0, "physicalPlanDescription": plan, "sparkPlanInfo": tree})
    made = rdd(1) | {"Scope": json.dumps({"id": "1", "name": scope}), "Callsite": site}
    return log.job(rdds=[made], name=stage or site, properties={"spark.sql.execution.id": "0"}).end()


@pytest.mark.parametrize("path", RECORDED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_recorded_kinds_of_work(path):
    log, kind = text_of(path), path.parent.name
    expected = [] if kind == "harmless" else ["outside_effects"] * (path.stem == "foreach") + [kind]
    assert read(log).hazards == expected
    # `rdd`, `toLocalIterator` and `approxQuantile` run SQL operators with no plan in the log.
    assert read(log).tasks_checked == (path.stem not in ("udf-under-rdd", "sql"))
    # From one line, the plugin can tell neither a registered UDF nor where a plan's shuffles are.
    differs = {"registered-udf": [], "rand-after-shuffle": ["nondeterministic"]}
    assert plugin_finds(log) == differs.get(path.stem, expected)


def test_the_demos_jobs_qualify():
    runs = load_profiles([str(ROOT / "tools/rightsizer_tools/demo/recordings/daily-sales")])
    assert len(runs) == 5 and all(run.tasks_checked and not run.hazards for run in runs)


@pytest.mark.parametrize(
    ("work", "hazard"),
    [
        ({"scope": "mapToPair", "site": "mapToPair at HoodieJavaRDD.java:135"}, None),
        ({"scope": "map", "site": "foreach at HoodieSparkEngineContext.java:155"}, None),
        ({"scope": "map", "site": "mapPartitionsWithIndex at BaseSparkCommitActionExecutor.java:252"}, None),
        ({"scope": "map", "site": "map at RewriteDataFilesSparkAction.java:80"}, None),
        ({"scope": "mapPartitions", "site": DELTA}, None),
        (
            {"scope": "map", "site": "map at Etl.scala:4", "stage": "count at HoodieJavaRDD.java:9"},
            "user_code",
        ),
        ({"scope": "MapInPandas", "site": DELTA}, "user_code"),
        ({"scope": "flatMap", "site": "nightly load"}, "user_code"),
        ({"scope": "mapPartitionsInternal", "site": "nightly load"}, None),
        (
            {
                "plan": "+- MapPartitions (4)\n(4) MapPartitions\n"
                "Arguments: org.apache.spark.sql.delta.Snapshot$$Lambda$1/0x1@2f, obj#7: SingleAction"
            },
            None,
        ),
        (
            {"plan": "[UDF(_file_name_#3) AS one#4, monotonically_increasing_id() AS _row_id_#5L]"},
            None,
        ),
        ({"plan": "+- ArrowEvalPython"}, "user_code"),
        ({"plan": "+- FlatMapGroupsInPandas (3)"}, "user_code"),
        ({"plan": "+- MapInArrow (3)"}, "user_code"),
        ({"plan": "+- BatchEvalPythonUDTF (3)"}, "user_code"),
        ({"plan": "+- MapPartitions"}, "user_code"),
        ({"plan": "Output [1]: [HiveSimpleUDF#com.example.Mask(s#1) AS m#2]"}, "user_code"),
        ({"plan": "Output [1]: [UDF() AS key#2]"}, "user_code"),
        ({"plan": "Output [2]: [sample#1, udf#2, mapgroups#3, price(usd)#4, uuid#5]"}, None),
        ({"plan": HUDI + "(2) Project\nArguments: [uuid(Some(1)) AS key#1]"}, "nondeterministic"),
        ({"plan": HUDI}, None),
        ({"plan": HUDI.replace("org.apache.hudi", "org.opensearch")}, "outside_effects"),
        ({"plan": V2 + "IcebergWrite(table=t, format=PARQUET)"}, None),
        ({"plan": V2 + "com.example.DocumentWrite@2b"}, "outside_effects"),
        ({"plan": "AppendData Lambda@1f, com.example.DocumentWrite@2b"}, "outside_effects"),
    ],
)
def test_whose_code_it_is(work, hazard):
    log, expected = query(**work), [hazard] if hazard else []
    assert (log.read().hazards, log.read().tasks_checked) == (expected, True)
    assert plugin_finds(log.text) == expected


@pytest.mark.parametrize(
    "log",
    [
        query(planned=False).text,
        query(plan="").text,
        query(plan="Project [a#1, b... 5000 more characters").text,
        query(plan=HUDI + "(2) Project\nArguments: [a#1, b#2, ... 9 more fields]").text,
        query().text + b"{broken\n",
        query().text.rsplit(b"\n", 2)[0] + b"\n",
        b'{"complete": true, "outcome": "succeeded"}',
    ],
    ids=["no plan", "empty", "cut", "wide Hudi input", "damaged", "incomplete", "older profile"],
)
def test_what_was_not_seen_shows_nothing(log):
    assert not read(log).tasks_checked


def test_the_signs_leave_room_in_a_request():
    assert sum(map(len, task_code_signs().values())) < 4000
