"""One file laid over another."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from rightsizer.config.loading import load_config
from rightsizer.errors import BadInput
from tests.stack.rig import CLUSTER, ROLE, request

BASE = f"""
virtual_clusters: [{CLUSTER}]
execution_roles: ["{ROLE}"]
defaults: {{mode: shadow, deadline: 1h, bounds: {{max: {{heap: 8g, cores: 4}}}}}}
jobs:
  orders: {{schedule: rate(1 day), request: orders.json}}
  audit: {{team: finance}}
"""


@pytest.fixture(autouse=True)
def base(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rightsizer.yaml").write_text(BASE)
    Path("orders.json").write_text(json.dumps(request()))
    Path("env").mkdir()


def overlay(text):
    Path("env/prod.yaml").write_text(f"extends: ../rightsizer.yaml\n{text}")
    return "env/prod.yaml"


def test_mappings_merge_lists_are_replaced_and_null_takes_away(cli):
    path = overlay("""
name: prod
virtual_clusters: [cluster2]
defaults: {deadline: null, bounds: {max: {heap: 16g}}}
execution_roles:
jobs:
  audit: ~
  orders: {schedule: null, request: {virtualClusterId: cluster2}}
""")
    config = load_config(path)
    assert (config.virtual_clusters, config.execution_roles) == (["cluster2"], [ROLE])
    (orders,) = config.jobs.values()
    assert (orders.schedule, orders.request) == (None, request(virtualClusterId="cluster2"))
    assert (orders.policy.mode, orders.policy.deadline) == ("shadow", None)
    assert orders.policy.bounds.max.given() == {"cores": 4, "heap_mib": 16384}
    assert json.loads(cli("validate", "-c", path, "--json").stdout)["name"] == "prod"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: rightsizer.yaml", "extends: there is no file env/rightsizer.yaml"),
        ("extends: prod.yaml", "would lie under itself"),
        ("extends: ../env/prod.yaml", "would lie under itself"),
        ("extends: [a.yaml, b.yaml]", "the path of one file"),
        ("extends: ../rightsizer.yaml\njobs: {order: {schedule: null}}", "did you mean orders?"),
        ("extends: 1.yaml", "at most 5 files"),
        ("extend: ../rightsizer.yaml", "did you mean extends?"),
        ("extends: ../rightsizer.yaml\nvirtual_clusters: [other]", "prod.yaml over env/../rightsizer.yaml"),
        ("extends: ../rightsizer.yaml\njobs: {orders: {request: deep.json}}", "nested more than"),
    ],
)
def test_a_mistake_names_its_file(cli, text, message):
    for number in range(1, 7):
        Path(f"env/{number}.yaml").write_text(f"extends: {number + 1}.yaml")
    Path("env/deep.json").write_text('{"tags":' * 700 + "1" + "}" * 700)
    Path("env/prod.yaml").write_text(text)
    result = cli("validate", "env/prod.yaml")
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


KEYS = [
    "jobs",
    "defaults",
    "policy",
    "request",
    "orders",
    "*",
    "o*",
    "mode",
    "team",
    "inputs",
    "bounds",
    "max",
]
VALUES = st.recursive(
    st.sampled_from([None, "", "apply", "orders.json", "8g", [], [None], ["s3://lake/"]]),
    lambda inner: st.dictionaries(st.sampled_from([*KEYS, None]), inner, max_size=3),
    max_leaves=6,
)


def test_a_pattern_above_moves_every_job_to_another_cluster():
    moved = 'virtual_clusters: [other]\njobs: {"*": {request: {virtualClusterId: other}}}'
    assert load_config(overlay(moved)).job("orders").request["virtualClusterId"] == "other"


def test_any_overlay_loads_or_is_refused_with_a_message():
    loaded = []

    @given(VALUES, st.sampled_from(KEYS), st.sampled_from(["orders", "o*", "*"]))
    def check(value, key, job):
        for document in ({key: value}, {"jobs": {job: value}}, {"jobs": {job: {key: value}}}):
            try:
                config = load_config(overlay(yaml.safe_dump(document, sort_keys=False)))
            except BadInput:
                continue
            loaded.append(config.model_validate_json(config.as_json()).policy_for("other", observed=True))

    check()
    assert len(loaded) > 10


@pytest.mark.parametrize(
    ("fields", "reason", "fix"),
    [
        ({"more": "--conf spark.kubernetes.driver.podTemplateFile=/opt/d.yaml"}, "pod template", "S3"),
        ({"more": "--properties-file s3://code/a.conf"}, "--properties-file", "--conf"),
        ({"more": "--conf spark.eventLog.dir=/var/log"}, "not written to S3", "spark.eventLog.dir"),
        (
            {"configurationOverrides": {"monitoringConfiguration": {"persistentAppUI": "DISABLED"}}},
            "persistentAppUI",
            "spark.eventLog.dir",
        ),
    ],
)
def test_validate_names_a_job_that_can_never_be_sized(cli, fields, reason, fix):
    assert json.loads(cli("validate", "--json").stdout)["unsizable"] == []
    Path("orders.json").write_text(json.dumps(request(**fields)))
    (found,) = json.loads(cli("validate", "--json").stdout)["unsizable"]
    assert (found["job"], reason in found["reason"], fix in found["fix"]) == ("orders", True, True)
    result = cli("validate")
    assert (result.exit_code, "orders can never be sized" in result.stdout) == (0, True)
