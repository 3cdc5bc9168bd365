"""What EMR would refuse in a request, found before it is sent. Messages never quote a value."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from rightsizer.config.mistakes import did_you_mean
from rightsizer.config.request_shape import is_whole, request_shape
from rightsizer.errors import BadInput
from rightsizer.spark.job_request import JobRequest, driver_of, is_python, properties_of
from rightsizer.spark.startable import check_startable

_NOT_BLANK = r".*\S.*"
_KINDS: dict[str, tuple[type, str]] = {
    "structure": (dict, "`key: value` lines"),
    "map": (dict, "`key: value` lines"),
    "list": (list, "a list, such as [one, two]"),
    "string": (str, "text"),
}


def request_mistakes(request: JobRequest, clusters: Collection[str], roles: Collection[str]) -> Iterator[str]:
    if mistakes := limit_mistakes(request):
        yield from mistakes
        return
    if request["virtualClusterId"] not in clusters:
        yield "request.virtualClusterId: add this cluster to virtual_clusters"
    if not may_use_role(request, roles):
        missing = "executionRoleArn" not in request
        fix = "this key is required; add it" if missing else "add this role to execution_roles"
        yield f"request.executionRoleArn: {fix}"
    if "jobTemplateId" in request:
        return
    if "releaseLabel" not in request:
        yield "request.releaseLabel: this key is required; add one such as emr-7.13.0-latest"
    if len(request.get("jobDriver", {})) != 1:
        yield "request.jobDriver: give either sparkSubmitJobDriver or sparkSqlJobDriver"
        return
    try:
        check_startable(properties_of(request), python=is_python(request))
    except BadInput as error:
        yield f"request.jobDriver.{next(iter(request['jobDriver']))}.{driver_of(request)[1]}: {error}"


def may_use_role(request: JobRequest, roles: Collection[str]) -> bool:
    """A job template brings its own role, which IAM holds to the same list."""
    if "executionRoleArn" in request:
        return request["executionRoleArn"] in roles
    return "jobTemplateId" in request


def limit_mistakes(request: JobRequest) -> list[str]:
    """Against botocore's model of StartJobRun, whose upper limits botocore itself does not check."""
    return list(_against(request_shape(), request, "request"))


def _against(shape: Any, value: Any, path: str) -> Iterator[str]:
    if shape.type_name == "integer":
        low, high = shape.metadata.get("min", 0), shape.metadata.get("max", 10**9)
        if not (is_whole(value) and low <= int(value) <= high):
            yield f"{path}: write a whole number" + f" from {low} to {high}" * ("max" in shape.metadata)
        return
    kind, description = _KINDS[shape.type_name]
    if not isinstance(value, kind):
        yield f"{path}: write it as {description}"
        return
    yield from _limits(shape, value, path)
    yield from _members(shape, value, path)


def _limits(shape: Any, value: Any, path: str) -> Iterator[str]:
    low, high = shape.metadata.get("min", 0), shape.metadata.get("max", len(value))
    pattern = shape.metadata.get("pattern", "")
    if not low <= len(value) <= high:
        yield f"{path}: its length is {len(value)}, but EMR takes {low} to {shape.metadata.get('max', 'any')}"
    elif value not in shape.metadata.get("enum", [value]):
        yield f"{path}: {did_you_mean(value, shape.metadata['enum'])}"
    elif pattern == _NOT_BLANK and value.isspace():
        yield f"{path}: EMR takes no blank text"
    # Only plain character classes: the model's other patterns are Java's, and some backtrack badly.
    elif re.fullmatch(r"\[[\w.\\/#-]+\]\+", pattern) and not re.fullmatch(pattern, value):
        yield f"{path}: use only the characters {pattern[1:-2].replace(chr(92), '')}"


def _members(shape: Any, value: Any, path: str) -> Iterator[str]:
    if shape.type_name == "list":
        for index, item in enumerate(value):
            yield from _against(shape.member, item, f"{path}.{index}")
    elif shape.type_name == "map":
        for key, item in value.items():
            yield from _against(shape.key, key, f"{path}, a key")
            yield from _against(shape.value, item, f"{path}.{key}")
    elif shape.type_name == "structure":
        for key in shape.required_members:
            if key not in value and key != "clientToken":
                yield f"{path}.{key}: this key is required; add it"
        for key, item in value.items():
            if key in shape.members:
                yield from _against(shape.members[key], item, f"{path}.{key}")
            else:
                yield f"{path}.{key}: unknown key; {did_you_mean(str(key), shape.members)}"
