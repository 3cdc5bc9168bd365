"""Twenty requests shaped like those in AWS's samples and guides, each held to every limit that it states."""

import json
from typing import NamedTuple

import pytest

from rightsizer.config.request_checks import request_mistakes
from rightsizer.safety_net.request import carries_plugin
from rightsizer.spark.job_request import classification, classifications, driver_of, monitoring, properties_of
from tests.requests.fleet import (
    GROUPS,
    S3_LOGS,
    WATCH,
    Given,
    fleet,
    from_template,
    gang_of,
    pods,
    put_pod,
    size,
    submit,
)
from tests.stack.rig import CLUSTER, ROLE

GIB = 1024
JAR = {"entry": "local:///opt/benchmark.jar"}
DYNAMIC = {"dynamicAllocation.enabled": "true", "dynamicAllocation.shuffleTracking.enabled": "true"}
REUSE = {f"kubernetes.driver.{verb}PersistentVolumeClaim": "true" for verb in ("own", "reuse", "waitToReuse")}
CELEBORN = {"shuffle.manager": "org.apache.spark.shuffle.celeborn.SparkShuffleManager"}
HIDDEN = {"spark.executor.instances": "50", "spark.executor.cores": "4", "spark.executor.memory": "6g"}
PATIENT = {
    "classification": "emr-containers-defaults",
    "properties": {"job-start-timeout": "4800", "executor.logging": "DISABLED"},
}
ON_GRAVITON = """
spec:
  nodeSelector: {kubernetes.io/arch: arm64}
  volumes: [{name: spark-local-dir-1, emptyDir: {sizeLimit: 10Gi}}]
  containers:
    - name: spark-kubernetes-executor
      volumeMounts: [{name: spark-local-dir-1, mountPath: /data1}]
"""
_SIZED = (
    "spark.executor.instances",
    "spark.executor.cores",
    "spark.executor.memory",
    "spark.executor.memoryOverhead",
    "spark.dynamicAllocation.maxExecutors",
    "spark.jars",
)


def claim(limit):
    volume = "kubernetes.executor.volumes.persistentVolumeClaim.spark-local-dir-1."
    return {
        volume + "options.claimName": "OnDemand",
        volume + "options.sizeLimit": limit,
        volume + "mount.path": "/data1",
    }


class Case(NamedTuple):
    request: dict
    tasks: int
    """In its one stage: too few for the request's slots, so that there is something to cut."""
    fewest: int = 1
    """The executors below which a stated limit would be broken."""
    shuffle_gib: int = 0
    cut: bool = True
    net: bool = True
    """Whether it may carry the plugin, on a recent release."""


CASES = {
    "gang": Case(
        submit(size(20, 1, "10g"), pods("gang", "driver", "executor"), "6.10.0", logs=S3_LOGS | WATCH), 8
    ),
    "graviton": Case(
        submit(size(12, 1, "4g"), pods("arm", "executor"), "6.10.0", logs=S3_LOGS), 2, 8, shuffle_gib=40
    ),
    "claims": Case(
        submit(size(24, 4, "16g"), claim("50Gi"), "6.7.0", logs=WATCH), 40, 24, 24 * 35, cut=False
    ),
    "retries": Case(
        submit(
            size(47, 4, "6g"),
            {"executor.memoryOverhead": "2G"},
            "6.10.0",
            retryPolicyConfiguration={"maxAttempts": 5},
            **JAR,
        ),
        80,
    ),
    "celeborn": Case(submit(size(47, 4, "6g"), CELEBORN, "6.6.0", logs=S3_LOGS, **JAR), 80, shuffle_gib=2000),
    "template": Case({}, 80, net=False),
    "hudi": Case(
        submit(
            size(0, 2, "2G") + " --jars local:///usr/lib/hudi/bundle.jar",
            {"serializer": "org.apache.spark.serializer.KryoSerializer"},
            "6.8.0",
        ),
        1,
    ),
    "iceberg": Case(
        submit(size(0, 2, "2G") + " --jars local:///usr/share/aws/iceberg.jar", None, "6.8.0"), 1
    ),
    "glue": Case(
        submit(size(2, 1, "1g") + " --jars https://example.com/hudi.jar", None, "6.3.0", logs=S3_LOGS), 1
    ),
    "sql": Case(submit(size(0, 2, "4G"), None, "6.8.0", "s3://code/queries.sql", S3_LOGS), 1),
    "typo": Case(
        submit(
            size(0, 2, "2G").replace("executor.memory", "executors.memory"),
            None,
            "7.0.0",
        ),
        1,
    ),
    "decommission": Case(
        submit(
            size(0, 6, "20G"),
            {"executor.instances": 5, "decommission.enabled": "true", "storage.decommission.enabled": "true"},
            "6.3.0",
        ),
        12,
    ),
    "one-type": Case(
        submit(
            size(0, 6, "20G"),
            {"kubernetes.node.selector.node.kubernetes.io/instance-type": "m5.4xlarge"},
            "6.2.0",
        ),
        5,
    ),
    "fargate": Case(
        submit(size(0, 4, "20G"), {"kubernetes.executor.label.placement": "fargate"}, "6.3.0", logs=WATCH), 3
    ),
    "dynamic": Case(
        submit(
            size(0, 6, "10G"),
            DYNAMIC | {"dynamicAllocation.maxExecutors": 50, "dynamicAllocation.minExecutors": 0},
            "6.15.0",
        ),
        120,
    ),
    "dynamic-claims": Case(
        submit(
            size(0, 6, "10G"),
            DYNAMIC | REUSE | claim("5Gi") | {"dynamicAllocation.maxExecutors": 50},
            "6.15.0",
        ),
        120,
        40,
        100,
        net=False,
    ),
    "dynamic-small": Case(
        submit(size(0, 1, "4G"), DYNAMIC | {"dynamicAllocation.maxExecutors": 30}, "6.5.0"), 12
    ),
    "node-pools": Case(
        submit(
            size(30, 2, "6g"),
            {
                "kubernetes.executor.node.selector.karpenter.sh/nodepool": "memory",
                "scheduler.minRegisteredResourcesRatio": "0.6",
            },
            logs=S3_LOGS | {"managedLogs": {"allowAWSToRetainLogs": "ENABLED"}},
            more=[PATIENT],
            **JAR,
        ),
        24,
    ),
    "scheduler": Case(
        submit("--conf spark.executor.instances=10", {"kubernetes.scheduler.name": "packer"}, "7.8.0", **JAR),
        4,
    ),
    "properties-file": Case(
        submit("--properties-file s3://code/job.properties", logs=S3_LOGS), 80, 50, cut=False, net=False
    ),
}


@pytest.fixture(scope="module", params=["as published", "on a recent release"])
def nights(request):
    """Each job's own request, what EMR was given on its third night, and its runs."""
    with fleet(repeatable_tasks=True) as w:
        put_pod("gang", "driver", gang_of(20))
        put_pod(
            "gang",
            "executor",
            "metadata: {annotations: {yunikorn.apache.org/task-group-name: spark-executor}}",
        )
        put_pod("arm", "executor", ON_GRAVITON)
        template = from_template(
            size("${Count}", 4, "6g"), {"Count": {"type": "NUMBER", "defaultValue": "50"}}, {}
        )
        own, runs = {}, {}
        for name, case in CASES.items():
            recent = {"releaseLabel": "emr-7.9.0-latest"} if "recent" in request.param else {}
            own[name] = case.request | recent if case.request else template
        for day in range(3):
            for name, case in CASES.items():
                hidden = HIDDEN if name in ("template", "properties-file") else {}
                if ".py" in str(own[name]):  # as spark-submit sets it
                    hidden = hidden | {"spark.kubernetes.memoryOverheadFactor": "0.4"}
                night = Given(
                    written=own[name],
                    tasks=case.tasks,
                    heap_mib=400,
                    shuffle_mib=case.shuffle_gib * GIB,
                    defaults=hidden,
                )
                runs.setdefault(name, []).append(w.night(day, night, name))
        assert w.stack.iam.denied == []
    return {name: (own[name], w.started[name], runs[name]) for name in CASES}


@pytest.mark.parametrize("name", CASES)
def test_the_changed_request_keeps_every_limit_that_it_states(nights, name):
    (own, changed, runs), case = nights[name], CASES[name]
    asked, got = runs[0].size, runs[-1].size
    assert (
        list(request_mistakes(own, [CLUSTER], [ROLE]))
        == list(request_mistakes(changed, [CLUSTER], [ROLE]))
        == []
    )
    assert not any(run.harmed for run in runs)
    assert case.fewest <= got.executors <= asked.executors - case.cut
    # A pod that is no larger fits the instance type, node pool or Fargate shape that the request names.
    assert got.cores <= asked.cores and got.heap_mib + got.overhead_mib <= asked.heap_mib + asked.overhead_mib
    assert got.driver_heap_mib == asked.driver_heap_mib
    has_net = case.net and own["releaseLabel"] >= "emr-7.4"
    assert carries_plugin(changed) == has_net
    if not has_net:
        assert (got.heap_mib, 2 * got.executors >= asked.executors) == (asked.heap_mib, True)

    settings, given = properties_of(own), properties_of(changed)
    assert {key: value for key, value in settings.items() if key not in _SIZED}.items() <= given.items()
    assert given.get("spark.jars", "").startswith(settings.get("spark.jars", ""))
    for entry in classifications(own):
        assert entry["properties"].items() <= classification(changed, entry["classification"]).items()
    assert monitoring(own).items() <= monitoring(changed).items()
    assert driver_of(changed)[0].get("entryPoint") == driver_of(own)[0].get("entryPoint")
    for key in own.keys() - {"jobDriver", "configurationOverrides", "jobTemplateParameters"}:
        assert changed[key] == own[key]


def test_a_gang_keeps_its_pods_and_its_placeholders_fall_with_the_count(nights):
    _, changed, runs = nights["gang"]
    asked, got = runs[0].size, runs[-1].size
    assert (got.cores, got.heap_mib, got.overhead_mib) == (asked.cores, asked.heap_mib, asked.overhead_mib)
    assert not any("MiB" in key and "Disk" not in key for key in runs[-1].given)
    groups = properties_of(changed)[f"spark.kubernetes.driver.annotation.{GROUPS}"]
    assert json.loads(groups) == json.loads(gang_of(got.executors).splitlines()[-1])


def test_a_job_template_is_sized_through_its_parameters_alone(nights):
    own, changed, runs = nights["template"]
    assert changed.keys() == {*own, "name", "clientToken"}
    assert changed["jobTemplateParameters"] == {"Role": ROLE, "Count": str(runs[-1].size.executors)}


def test_a_properties_file_runs_as_written(nights):
    own, changed, _ = nights["properties-file"]
    assert changed == own | {"name": "properties-file", "clientToken": changed["clientToken"]}
