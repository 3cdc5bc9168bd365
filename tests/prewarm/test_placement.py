import pytest

from rightsizer.aws.emr.parsing import parse
from rightsizer.config.yaml_text import parse_yaml
from rightsizer.errors import BadInput
from rightsizer.prewarm.placement import NodeSelection, placement_of
from tests.stack.rig import request

WITH_TEMPLATE = request(more="--conf spark.kubernetes.executor.podTemplateFile=s3://code/pod.yaml")


def placement(asked, template=""):
    return placement_of(parse(asked, lambda uri: parse_yaml(template, uri)), "executor")


def test_a_job_that_selects_nothing_runs_anywhere():
    assert (
        placement(request()) == placement(WITH_TEMPLATE, "kind: Pod\nspec:\n  affinity:") == NodeSelection()
    )


def test_the_executors_selector_beats_the_jobs_and_the_drivers_is_left_out():
    selectors = (
        "executor.node.selector.a=1",
        "node.selector.a=2",
        "node.selector.b=3",
        "driver.node.selector.c=4",
    )
    asked = request(more=" ".join(f"--conf spark.kubernetes.{each}" for each in selectors))
    assert placement(asked).node_selector == {"a": "1", "b": "3"}


@pytest.mark.parametrize(
    ("asked", "template", "words"),
    [
        (request(jobTemplateId="abc"), "", "job template"),
        (request(more="--conf spark.kubernetes.scheduler.name=volcano"), "", "another scheduler"),
        (request(more="--conf spark.executor.resource.gpu.amount=1"), "", "GPUs"),
        (WITH_TEMPLATE, "- 1", "does not describe a pod"),
        (WITH_TEMPLATE, "spec: {preemptionPolicy: Never}", "preemptionPolicy: Never"),
        (WITH_TEMPLATE, "spec: {schedulerName: yunikorn}", "another scheduler"),
        (
            WITH_TEMPLATE,
            "spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{}]}}}",
            "where other pods run",
        ),
    ],
)
def test_what_a_placeholder_cannot_follow_is_refused(asked, template, words):
    with pytest.raises(BadInput, match=words):
        placement(asked, template)
