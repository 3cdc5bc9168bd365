"""Whatever `validate` passes, the Lambdas load and botocore sends."""

import json
from datetime import timedelta

import pytest
from botocore.validate import validate_parameters
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rightsizer.aws.store.controls import Controls
from rightsizer.config.loading import parse_config
from rightsizer.config.mistakes import models_in
from rightsizer.config.model import Config, JobSettings
from rightsizer.config.request_shape import request_shape
from rightsizer.config.yaml_text import parse_yaml
from rightsizer.errors import BadInput
from rightsizer.execution.order import Order
from rightsizer.flow.settings import Flow
from rightsizer.sizing.policy import Policy
from tests.stack.rig import CLUSTER, MIDNIGHT, ROLE, local_stack, no_log, request

ROTATION = {"containerLogRotationConfiguration": {"rotationSize": "2GB", "maxFilesToKeep": "7"}}
TYPED = [
    *("0", "1", "007", "50", "51", "4096", "9" * 30, "0.5", "1e3", "nan", "-1", "٣"),
    *("1m", "200m", "0.1g", "1.5GiB", "64g", "9" * 400 + "g", "90s", "1h30m", "9" * 12 + "d", "0%", "150%"),
    *("true", "off", "shadow", "ratio", "DISABLED", "2GB", "s3://bucket/x", "", " ", "é", "\ud83d"),
]


def keys_of(model, *path):
    for name, field in model.model_fields.items():
        if not (inner := list(models_in(field.annotation))):
            yield (*path, name)
        for each in inner:
            yield from keys_of(each, *path, name, *(["stream"] if name == "layers" else []))


def members_of(shape, *path):
    if shape.type_name == "structure":
        for name, member in shape.members.items():
            yield from members_of(member, *path, name)
    elif shape.type_name == "map":
        yield from ((*path, key) for key in ("key", ""))
    else:
        yield path


KEYS = [
    *keys_of(Policy, "defaults"),
    *keys_of(JobSettings, "jobs", "orders"),
    *keys_of(Flow, "flows", "clicks"),
    *members_of(request_shape(), "jobs", "orders", "request"),
]


def validated(edits):
    """None if it is refused."""
    own = request(configurationOverrides={"monitoringConfiguration": ROTATION})
    layer = {"service": "kinesis", "resource": "clicks", "min": "1", "max": "64"}
    document = {
        "virtual_clusters": [CLUSTER],
        "execution_roles": [ROLE],
        "jobs": {"orders": {"request": own}},
    }
    document = json.loads(json.dumps(document | {"flows": {"clicks": {"layers": {"stream": layer}}}}))
    for (*parents, key), text in edits:
        node = document
        for parent in parents:
            if not isinstance(node.get(parent), dict):
                node[parent] = {}
            node = node[parent]
        node[key] = text
    try:
        return parse_config(document)
    except BadInput:
        return None


def assert_it_arrives(config):
    loaded = Config.model_validate_json(config.as_json())
    assert loaded.model_dump() == config.model_dump()
    policy = loaded.policy_for("orders")
    assert Controls(scope="job").over(policy).model_dump() == policy.model_dump()
    assert MIDNIGHT + timedelta(seconds=loaded.job("orders").timeout or 0) >= MIDNIGHT
    sent = Order(job="orders").request_for(loaded, MIDNIGHT)
    validate_parameters(sent | {"clientToken": "token"}, request_shape())


def test_each_key_with_each_kind_of_value():
    passed = [config for key in KEYS for text in TYPED if (config := validated([(key, text)]))]
    assert len(passed) > 300
    for config in passed:
        assert_it_arrives(config)


@settings(max_examples=200)
@given(st.lists(st.tuples(st.sampled_from(KEYS), st.sampled_from(TYPED) | st.text(max_size=4)), max_size=8))
@example([(("defaults", "mode"), "shadow"), (("jobs", "orders", "policy", "mode"), "apply")])
def test_keys_together(edits):
    kept = []
    for edit in edits:
        kept += [edit] if validated([*kept, edit]) else []
    assert_it_arrives(validated(kept))


@pytest.mark.parametrize("configured", [True, False])
def test_a_small_pin_and_a_count_of_files_reach_emr(configured):
    own = request(configurationOverrides={"monitoringConfiguration": ROTATION})
    policy = parse_yaml("pins: {driver_overhead: 200m}", "the test")
    with local_stack(no_log(), request=own, policy=policy) as stack:
        assert stack.run({"job": "orders"} | ({} if configured else {"request": own})).status == "SUCCEEDED"
        (run,) = stack.emr.runs.values()
    rotation = run["configurationOverrides"]["monitoringConfiguration"]["containerLogRotationConfiguration"]
    assert rotation["maxFilesToKeep"] == 7
    assert "spark.driver.memoryOverhead=200m" in str(run["jobDriver"])
