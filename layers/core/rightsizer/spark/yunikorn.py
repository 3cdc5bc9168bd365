"""A gang under YuniKorn, which holds room with `minMember` placeholder pods for each task group.

Placeholders that no executor replaces keep their room, so a lower count needs a lower `minMember`.
"""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from rightsizer.spark.job_request import JobRequest, classify, without_property
from rightsizer.spark.pod_template import PodTemplate, Role
from rightsizer.spark.properties import UNBOUNDED

_GROUPS, _GROUP_NAME = "yunikorn.apache.org/task-groups", "yunikorn.apache.org/task-group-name"
TASK_GROUPS = f"spark.kubernetes.driver.annotation.{_GROUPS}"
"""It beats the annotation in the driver's template."""
_LONGEST_VALUE = 1024
"""Of a property in a classification."""


class Gang(NamedTuple):
    groups: list[dict[str, Any]]
    executors: dict[str, Any] | None
    """The group that executors join. None if that can't be told, and empty if there is none."""

    @property
    def members(self) -> int:
        """The executors' placeholders. Where that can't be told, it may be any number."""
        return UNBOUNDED if self.executors is None else self.executors.get("minMember", 0)

    @property
    def can_shrink(self) -> bool:
        """EMR writes the value into a properties file, where a backslash would not stay as it is."""
        text = self.with_members(self.members)
        return self.executors is not None and len(text) <= _LONGEST_VALUE and "\\" not in text

    def with_members(self, count: int) -> str:
        groups = [each | {"minMember": count} if each is self.executors else each for each in self.groups]
        return json.dumps(groups, separators=(",", ":"))


def gang_in(properties: Mapping[str, str], templates: Mapping[Role, PodTemplate]) -> Gang | None:
    def annotation(role: Role, key: str) -> str | None:
        in_template = templates.get(role, PodTemplate()).gang_annotations.get(key)
        return properties.get(f"spark.kubernetes.{role}.annotation.{key}", in_template)

    if (text := annotation("driver", _GROUPS)) is None:
        return None
    try:
        groups = json.loads(text)
    except (ValueError, RecursionError):
        groups = None
    if not (isinstance(groups, list) and all(map(_is_group, groups))):
        return Gang([], None)
    if name := annotation("executor", _GROUP_NAME):
        found = [each for each in groups if each["name"] == name]
    else:
        drivers = annotation("driver", _GROUP_NAME)
        found = [each for each in groups if each["name"] != drivers and "driver" not in each["name"].lower()]
    return Gang(groups, None if len(found) > 1 else found[0] if found else {})


def with_gang_for(request: JobRequest, gang: Gang | None, executors: int) -> JobRequest:
    """`minMember` is never raised. It goes in spark-defaults, where its quotes need no escaping."""
    if not (gang and gang.can_shrink and executors < gang.members):
        return request
    changed = without_property(request, TASK_GROUPS)
    classify(changed, "spark-defaults", TASK_GROUPS, gang.with_members(executors))
    return changed


def _is_group(group: Any) -> bool:
    return (
        isinstance(group, dict)
        and isinstance(group.get("name"), str)
        and isinstance(group.get("minMember"), int)
    )
