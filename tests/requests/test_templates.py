"""Pod templates, gangs and job templates, beyond the published requests."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from rightsizer.aws.emr.baseline import baseline_of
from rightsizer.aws.emr.parsing import parse
from rightsizer.client import Client
from rightsizer.config.loading import parse_config
from rightsizer.config.pod_templates import readable_pod_templates
from rightsizer.config.yaml_text import parse_yaml
from rightsizer.spark.job_request import properties_of
from rightsizer.spark.size import Sidecar
from rightsizer_tools.checks.stack import stack_findings
from rightsizer_tools.local.emr import Result, upload
from tests.requests.fleet import GROUPS, Given, fleet, from_template, gang_of, pods, put_pod, size, submit
from tests.scripted import spark
from tests.stack.rig import CLUSTER, ROLE
from tests.stack.test_secrets import bodies

TASK_GROUPS = f"spark.kubernetes.driver.annotation.{GROUPS}"
SPOT = "{key: karpenter.sh/capacity-type, operator: In, values: [spot]}"
COUNT, TEXT = {"type": "NUMBER", "defaultValue": "20"}, {"type": "STRING"}


def with_executor_template(text):
    own = submit(size(2, 1, "4g"), pods("x", "executor"))
    return baseline_of(parse(own, lambda uri: parse_yaml(text, uri)))


def required(*terms):
    listed = ", ".join(f"{{matchExpressions: [{term}]}}" for term in terms)
    rule = f"requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{listed}]}}"
    return f"spec: {{affinity: {{nodeAffinity: {{{rule}}}}}}}"


@pytest.mark.parametrize(
    ("text", "field", "value"),
    [
        ("spec: {volumes: [{name: spark-local-dir-1, emptyDir: {sizeLimit: 3Gi}}]}", "disk_limit_mib", 3072),
        ("spec: {volumes: [{name: models, emptyDir: {sizeLimit: 3Gi}}]}", "disk_limit_mib", None),
        ("spec: {containers: [{resources: {limits: {ephemeral-storage: 2Gi}}}]}", "disk_limit_mib", 2048),
        (
            "spec: {volumes: [{name: spark-local-dir-1, hostPath: {path: /local1}}], "
            "containers: [{resources: {limits: {ephemeral-storage: 2Gi}}}]}",
            "disk_limit_mib",
            None,
        ),
        (
            "spec: {volumes: [{name: spark-local-dir-1, ephemeral: {volumeClaimTemplate: "
            "{spec: {resources: {requests: {storage: 1Ti}}}}}}]}",
            "disk_limit_mib",
            2**20,
        ),
        ("spec: {volumes: [{name: spark-local-dir-1, emptyDir: {medium: Memory}}]}", "disk_in_memory", True),
        ("spec: {nodeSelector: {eks.amazonaws.com/capacityType: SPOT}}", "spot_executors", True),
        (required(SPOT), "spot_executors", True),
        (required(SPOT, "{key: zone, operator: Exists}"), "spot_executors", False),
        (required(SPOT.replace("spot", "spot, on-demand")), "spot_executors", False),
        ("\ufeff---\r\nkind: Pod\r\nspec:\r\n  nodeSelector:\r\n  volumes:\r\n", "unread_templates", []),
        ("kind: Deployment", "unread_templates", ["s3://code/pods/x-executor.yaml"]),
    ],
)
def test_what_a_pod_template_states(text, field, value):
    assert getattr(with_executor_template(text).stated, field) == value


def test_a_templates_sidecars_are_part_of_the_pod():
    text = """
    spec:
      containers:
        - {name: proxy, resources: {requests: {cpu: 250m}, limits: {cpu: 1, memory: 1Gi}}}
        - {name: spark-kubernetes-executor, resources: {requests: {memory: 9Gi}}}
      initContainers:
        - {name: once, resources: {requests: {memory: 5Gi}}}
        - {name: agent, restartPolicy: Always, resources: {requests: {memory: 100Mi}}}
    """
    assert with_executor_template(text).sidecars["executor"] == Sidecar(1124, 0.25)


KEYS = ["spec", "metadata", "annotations", GROUPS, "containers", "volumes", "name", "emptyDir", "sizeLimit"]


@given(
    st.recursive(
        st.none() | st.sampled_from(["spark-local-dir-1", "1e99Gi", '[{"name": 1}]', "[]", "-1", ""]),
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    )
)
def test_any_document_is_either_read_or_named_as_unread(document):
    parsed = parse(submit(size(2, 1, "4g"), pods("x", "driver", "executor")), lambda _: document)
    assert len(parsed.pod_templates) + len(baseline_of(parsed).stated.unread_templates) == 2


def test_the_stack_may_read_the_templates_alone():
    def readable(count):
        names = (f"s3://code/jobs/{n}/{{{{ date }}}}/pod.yaml" for n in range(count))
        requests = (submit(f"--conf spark.kubernetes.driver.podTemplateFile={name}") for name in names)
        jobs = {str(n): {"request": each} for n, each in enumerate(requests)}
        return readable_pod_templates(
            parse_config({"virtual_clusters": [CLUSTER], "execution_roles": [ROLE], "jobs": jobs})
        )

    assert readable(2) == ["s3://code/jobs/0/*/pod.yaml", "s3://code/jobs/1/*/pod.yaml"]
    assert readable(300) == ["s3://code/jobs/*/pod.yaml"]


def test_with_an_unread_template_nothing_is_cut_and_the_views_say_what_to_grant():
    uri = "s3://code/elsewhere/executor.yaml"
    night = Given(written=submit(size(20, 4, "24g"), {"kubernetes.executor.podTemplateFile": uri}))
    with fleet(rerunnable=True) as w:
        upload(uri, b"spec: {}")
        runs = w.nights(range(3), night)
        assert runs[-1].size == runs[0].size
        (finding,) = (
            each for each in stack_findings(w.stack.config, w.stack.timeline.now()) if "pod" in each.check
        )
        for said in (" ".join(w.text("jobs").split()), finding.detail + finding.fix):
            assert uri in said and "pod_templates" in said and "s3:GetObject" in said


def test_growth_that_has_worked_outlasts_a_template_that_can_no_longer_be_read():
    heavy = Given(written=submit(size(8, 4, "24g"), pods("x", "executor")), heap_mib=30000)
    with fleet() as w:
        put_pod("x", "executor", "spec: {containers: [{env: [{name: TOKEN, value: hunter2}]}]}")
        grown = w.nights(range(3), heavy)[-1]
        put_pod("x", "executor", "spec: [hunter2")
        assert w.night(3, heavy).size.heap_mib == grown.size.heap_mib > 30000
        assert "hunter2" not in bodies()


def test_a_stated_disk_limit_holds_twice_the_shuffle():
    volume = "kubernetes.executor.volumes.emptyDir.spark-local-dir-1.options.sizeLimit"
    with fleet() as w:
        counts = [
            w.nights(
                range(3),
                Given(written=submit(size(24, 4, "24g"), {volume: limit}), shuffle_mib=48 * 1024),
                limit,
            )[-1].size.executors
            for limit in ("3Gi", "6Gi", "60Gi")
        ]
    assert counts[:2] == [24, 16] and counts[2] < 16


@pytest.mark.parametrize(
    ("driver", "in_parameters", "executors", "members"),
    [
        (gang_of(2), False, 8, None),
        (gang_of(20), True, 8, 8),
        (gang_of(12, nodeSelector={"long": "x" * 1000}), False, 12, None),
        (gang_of(20).replace("}]", ""), False, 20, None),
    ],
    ids=["never raised", "in the parameters", "too long to write", "unreadable"],
)
def test_the_count_falls_only_as_far_as_the_gang_can(driver, in_parameters, executors, members):
    own = f" --conf '{TASK_GROUPS}={driver.splitlines()[-1].strip()}'" * in_parameters
    with fleet() as w:
        put_pod("x", "driver", "spec: {}" if in_parameters else driver)
        run = w.nights(
            range(3), Given(written=submit(size(20, 1, "10g") + own, pods("x", "driver")), tasks=8)
        )[-1]
    groups = properties_of(w.started["orders"]).get(TASK_GROUPS)
    assert (run.size.executors, groups and json.loads(groups)[1]["minMember"]) == (executors, members)


@pytest.mark.parametrize(
    ("parameters", "declared", "values", "changed"),
    [
        ("--executor-memory ${Heap}g --conf spark.executor.memoryOverhead=2g", {"Heap": COUNT}, {}, {"Heap"}),
        (
            "--executor-memory ${Heap} --conf spark.executor.memoryOverhead=2g",
            {"Heap": TEXT},
            {"Heap": "20G"},
            {"Heap"},
        ),
        ("--executor-memory ${Heap}g", {"Heap": COUNT}, {}, set()),
        (
            "--executor-memory 20g --num-executors ${N} --conf spark.sql.shuffle.partitions=${N}",
            {"N": COUNT},
            {},
            set(),
        ),
    ],
)
def test_only_a_parameter_that_holds_nothing_but_a_size_is_changed(parameters, declared, values, changed):
    with fleet(rerunnable=True) as w:
        own = from_template(f"--num-executors 20 --executor-cores 1 {parameters}", declared, values)
        runs = w.nights(range(3), Given(written=own, tasks=8))
        given = w.started["orders"]["jobTemplateParameters"]
        assert {name for name, _ in given.items() - own["jobTemplateParameters"].items()} == changed
        latest = w.json("history", "orders")[-1]
        assert (latest["size"]["heap_mib"], latest["sized"]) == (runs[-1].size.heap_mib, bool(changed))
        assert (runs[-1].size.heap_mib < 20 * 1024) == bool(changed) and not latest["overridden"]


def test_a_job_template_with_no_size_parameters_gets_advice_and_is_told_which_to_add():
    with fleet() as w:
        own = from_template(size(20, 4, "24g"), {}, {})
        runs = w.nights(range(3), Given(written=own))
        assert runs[-1].size == runs[0].size
        assert Client().advise(own | {"name": "orders"}).changed is False
        assert w.json("jobs")[0]["advice"]["size"]["executors"] < 20
        assert w.json("explain", "orders")["next_run"]["size"]["executors"] == 20
        assert "fixes spark.executor.instances" in " ".join(w.text("jobs").split())


def test_a_hidden_size_is_priced_from_the_log_or_is_unknown():
    plain = size(50, 4, "28g")
    hidden = Given(written=submit("--properties-file job.properties"), defaults=properties_of(submit(plain)))
    with fleet() as w:
        w.night(0, Given(written=submit(plain)), "plain"), w.night(0, hidden, "hidden")
        w.stack.emr.engine = lambda run: Result(True, 3600)
        w.night(1, hidden, "hidden")
        (shown,), (logged, unlogged) = w.json("history", "plain"), w.json("history", "hidden")
        assert logged["cost"] == pytest.approx(shown["cost"]) and unlogged["cost"] is None
        assert "unknown" in w.text("jobs", "hidden")


def test_a_run_is_not_charged_for_executors_that_it_never_had(monkeypatch):
    night, play = Given(written=submit(size(50, 4, "28g"))), spark.play

    def without_executors(request, night):
        played = play(request, night)
        return replace(
            played, profile=structs.replace(played.profile, executors=[], stages=[], executors_peak=0)
        )

    with fleet(safety_net=False) as w:
        w.night(0, night, "usual")
        monkeypatch.setattr(spark, "play", without_executors)
        w.night(0, night, "idle")
        w.stack.emr.engine = lambda run: Result(
            False, 900, details="Timed out before Spark driver pod started"
        )
        w.night(0, night, "unstarted")
        usual, idle, unstarted = (w.json("history", job)[0]["cost"] for job in ("usual", "idle", "unstarted"))
    assert unstarted == 0 < idle < usual / 100
