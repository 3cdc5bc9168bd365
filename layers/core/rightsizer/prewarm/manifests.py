"""A plan as Kubernetes objects. They need no controller beyond Kubernetes' own."""

import hashlib
import re
from collections.abc import Iterable
from typing import Any

import msgspec
import yaml

from rightsizer.errors import BadInput
from rightsizer.prewarm.plan import Placeholders
from rightsizer.prewarm.starts import cron_expressions
from rightsizer.prewarm.waits import Wait

Manifest = dict[str, Any]

SMALL_IMAGE = "busybox:1.37"
_LABEL = "app.kubernetes.io/name"
_WAITS = "rightsizer/waits"
# Otherwise an autoscaler may evict a placeholder to pack its nodes, and nothing would replace it.
_STAY = {"karpenter.sh/do-not-disrupt": "true", "cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}


def manifests_of(plan: Iterable[Placeholders], stack: str, image: str) -> list[Manifest]:
    """`image` is for jobs that name none. It needs only `sleep`."""
    namespace = f"{stack.lower()}-prewarm"
    metadata = {"name": namespace, "labels": {_LABEL: namespace}}
    priority = {
        "value": -1,
        "preemptionPolicy": "Never",
        "description": "Placeholders, which any other pod pre-empts.",
    }
    return [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata},
        {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": metadata} | priority,
        *(
            _cron_job(each, number, schedule, namespace, each.image or image)
            for each in plan
            for number, schedule in enumerate(cron_expressions(each.begins))
        ),
    ]


def as_yaml(manifests: Iterable[Manifest]) -> str:
    return yaml.dump_all(manifests, Dumper=_Dumper, sort_keys=False, explicit_start=True, width=1000)


def waits_in(text: bytes) -> dict[str, Wait]:
    """The waits that earlier manifests were made for. Once placeholders work, runs no longer show them."""
    try:
        found = [each for each in yaml.safe_load_all(text) if each]
        notes = [each["metadata"]["annotations"][_WAITS] for each in found if each["kind"] == "CronJob"]
        waits = [msgspec.json.decode(note, type=dict[str, Wait]) for note in notes]
    except (yaml.YAMLError, msgspec.DecodeError, LookupError, TypeError, RecursionError):
        raise BadInput("it does not hold manifests that prewarm printed") from None
    if not found:
        raise BadInput("it is empty, as a file is that the output is sent to")
    return {job: wait for each in waits for job, wait in each.items()}


def _cron_job(group: Placeholders, number: int, schedule: str, namespace: str, image: str) -> Manifest:
    job = min(group.waits)
    digest = hashlib.sha256(f"{job} {number}".encode()).hexdigest()[:8]
    # A CronJob's name has at most 52 characters.
    name = "-".join([*re.findall(r"[a-z0-9]+", job.lower()[:40]), digest])
    return {
        "apiVersion": "batch/v1",
        "kind": "CronJob",
        "metadata": {
            "name": name,
            "namespace": namespace,
            "labels": {_LABEL: namespace},
            "annotations": {_WAITS: msgspec.json.encode(group.waits, order="sorted").decode()},
        },
        "spec": {
            "schedule": schedule,
            "timeZone": group.timezone,
            "startingDeadlineSeconds": 60,
            "successfulJobsHistoryLimit": 0,
            "failedJobsHistoryLimit": 0,
            "jobTemplate": {
                "spec": {
                    "parallelism": group.pods,
                    "completions": group.pods,
                    # A pre-empted pod is not replaced, and the others stay. `backoffLimit: 0` would end all.
                    "completionMode": "Indexed",
                    "backoffLimitPerIndex": 0,
                    "activeDeadlineSeconds": group.lifetime_s,
                    "template": _pod(group, namespace, image),
                }
            },
        },
    }


def _pod(group: Placeholders, namespace: str, image: str) -> Manifest:
    size = {"cpu": f"{round(group.shape.cores * 1000)}m", "memory": f"{group.shape.mib}Mi"}
    container = {
        "name": "placeholder",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": ["sleep", str(group.lifetime_s)],
        "resources": {"requests": size, "limits": size},
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": 65534,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }
    return {
        "metadata": {"labels": {_LABEL: namespace}, "annotations": _STAY},
        "spec": {
            "priorityClassName": namespace,
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 0,
            "automountServiceAccountToken": False,
            **msgspec.to_builtins(group.placement, order="sorted"),
            "containers": [container],
        },
    }


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        """Kubernetes reads strings such as `1e3` and `y` as numbers and booleans, so they need quotes."""
        is_word = re.fullmatch(r"[A-Za-z][\w./-]+", data, re.ASCII)
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if is_word else '"')


_Dumper.add_representer(str, _Dumper.represent_str)
