import copy
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rightsizer.aws.emr.log_settings import event_log_dir, with_logs
from rightsizer.aws.emr.parsing import parse
from rightsizer.aws.emr.traits import request_digest
from rightsizer.spark.job_request import driver_of, monitoring, properties_of, with_properties
from tests.stack.rig import request

HEAP = "spark.executor.memory"


def with_parameters(text, defaults=None):
    overrides = {
        "applicationConfiguration": [{"classification": "spark-defaults", "properties": defaults or {}}]
    }
    driver = {"entryPoint": "s3://code/a.jar", "sparkSubmitParameters": text}
    return request(jobDriver={"sparkSubmitJobDriver": driver}, configurationOverrides=overrides)


def parameters(request):
    driver, key = driver_of(request)
    return driver[key]


@pytest.mark.parametrize(
    ("text", "heap"),
    [
        ("", "1g"),
        (f"--conf {HEAP}=2g -c {HEAP}=3g", "3g"),
        (f"--executor-memory 4g --conf {HEAP}=2g", "4g"),
        (f"--conf={HEAP}=2g --verbose --executor-memory=5g", "5g"),
        (f'--conf "spark.x=--executor-memory 9g" --conf {HEAP}="2g"', "2g"),
    ],
)
def test_flags_beat_conf_which_beats_defaults_and_an_override_beats_all(text, heap):
    own = with_parameters(text, {HEAP: "1g"})
    assert properties_of(own)[HEAP] == heap
    assert properties_of(with_properties(own, {HEAP: "700m"})) == properties_of(own) | {HEAP: "700m"}


@given(st.lists(st.text(" \"'\\=-$ab\n", max_size=12), max_size=4), st.booleans())
def test_other_settings_stay_byte_for_byte(values, double):
    def quoted(text):
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"' if double else shlex.quote(text)

    others = "  ".join(f"--conf spark.k{index}={quoted(value)}" for index, value in enumerate(values))
    own = with_parameters(f"--executor-memory 8g {others}")
    before = copy.deepcopy(own)
    changed = with_properties(own, {HEAP: "1g"})
    assert parameters(changed) == f"{others} --conf {HEAP}=1g".strip()
    assert [properties_of(changed)[f"spark.k{index}"] for index in range(len(values))] == values
    assert own == before


def test_a_list_of_jars_gets_no_quotes_that_its_user_did_not_need():
    jars = "s3://lib/*.jar,s3://lib/a.jar#b"
    assert (
        parameters(with_properties(with_parameters(""), {"spark.jars": jars})) == f"--conf spark.jars={jars}"
    )


def test_logging_keeps_the_persistent_ui_and_the_users_own_destinations():
    own = {"persistentAppUI": "ENABLED", "s3MonitoringConfiguration": {"logUri": "s3://mine/"}}
    logged = with_logs(request(configurationOverrides={"monitoringConfiguration": own}), "s3://ours/x")
    assert monitoring(logged) == own
    assert event_log_dir(logged) == "s3://ours/x/events"
    assert "spark.eventLog.dir" not in properties_of(logged)
    assert properties_of(logged)["spark.eventLog.logStageExecutorMetrics"] == "true"
    assert (
        event_log_dir(with_logs(request(more="--conf spark.eventLog.dir=s3://mine/e"), "s3://ours"))
        == "s3://mine/e"
    )


@pytest.mark.parametrize(
    ("changed", "same"),
    [
        (with_logs(request(more="--conf spark.day=2026-12-31"), "s3://ours/x"), True),
        (request("2g", "--conf spark.day=2027-01-01"), True),
        (request(more="--conf spark.day=2026-12-31 --conf spark.sql.shuffle.partitions=7"), False),
        (request(more="--conf spark.day=2026-12-31", releaseLabel="emr-7.14.0-latest"), False),
    ],
)
def test_only_what_can_change_a_jobs_needs_counts_as_new_code(changed, same):
    own = request(more="--conf spark.day=2026-12-31")
    assert (request_digest(parse(own), str, b"key") == request_digest(parse(changed), str, b"key")) == same
