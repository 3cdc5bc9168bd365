"""A request that names a job template. Its parameters are the only way in which it may be changed."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from rightsizer.errors import BadInput
from rightsizer.spark.dimensions import DIMENSIONS, Size
from rightsizer.spark.job_request import JobRequest, monitoring, properties_of
from rightsizer.spark.size import Request, keys_of, size_of

JobTemplate = Mapping[str, Any]
"""DescribeJobTemplate's `jobTemplateData`."""

_PLACEHOLDER = re.compile(r"\$\{([^{}]+)\}")
_MARK = "987654321"
_MIB_PER_UNIT = {"m": 1, "mb": 1, "g": 1024, "gb": 1024}


class SizeParameter(NamedTuple):
    name: str
    step_mib: int | None = None
    """Set where the template has the unit, as in `${Memory}g`, so that the parameter is a bare number."""


def filled(request: JobRequest, template: JobTemplate) -> JobRequest:
    """The run that EMR makes of it. This is only ever read: submitting it would get round the template."""
    declared = template.get("parameterConfiguration", {})
    values = {name: each["defaultValue"] for name, each in declared.items() if "defaultValue" in each}
    parts = _substituted(_content(template), values | request.get("jobTemplateParameters", {}))
    run: JobRequest = {
        key: value for key, value in request.items() if not key.startswith("jobTemplate")
    } | parts
    run["tags"] = run.pop("jobTags", {}) | request.get("tags", {})
    if watching := monitoring(request) | monitoring(parts):
        run["configurationOverrides"] = run["configurationOverrides"] | {"monitoringConfiguration": watching}
    return run


def size_parameters(request: JobRequest, template: JobTemplate, sized: Request) -> dict[str, SizeParameter]:
    """By field of `Size`. A parameter that the template uses twice could change more than the size."""
    used, own = _PLACEHOLDER.findall(json.dumps(_content(template))), properties_of(filled(request, template))
    fields, found = {key: field for field, key in keys_of(sized).items()}, {}
    for name, declared in template.get("parameterConfiguration", {}).items():
        # A mark in its place shows which property it ends up in, whatever the syntax and precedence.
        changed = {}
        with suppress(BadInput):
            marked = properties_of(filled(_with_values(request, {name: _MARK}), template))
            changed = dict(marked.items() - own.items()) if marked.keys() == own.keys() else {}
        if used.count(name) != 1 or len(changed) != 1 or not changed.keys() <= fields.keys():
            continue
        ((key, value),) = changed.items()
        unit, is_memory = value.lower().removeprefix(_MARK), DIMENSIONS[fields[key]].unit == "MiB"
        if is_memory and unit in _MIB_PER_UNIT:
            found[fields[key]] = SizeParameter(name, _MIB_PER_UNIT[unit])
        elif not unit and not (is_memory and declared.get("type") == "NUMBER"):
            found[fields[key]] = SizeParameter(name)
    # An overhead that the template leaves unsaid would follow its heap.
    tied = {row.share_of for row in DIMENSIONS.values() if row.spark_property not in own}
    return {field: parameter for field, parameter in found.items() if field not in tied}


def with_size(
    request: JobRequest, parameters: Mapping[str, SizeParameter], size: Size, sized: Request
) -> JobRequest:
    """Memory in whole gibibytes is rounded towards the request, so it passes no limit on either side."""
    values, asked = {}, size_of(sized)
    for field, (name, step_mib) in parameters.items():
        value, own = getattr(size, field), getattr(asked, field)
        if value != own and step_mib:
            values[name] = str((math.ceil if value < own else math.floor)(value / step_mib))
        elif value != own:
            values[name] = DIMENSIONS[field].spell(value)
    return _with_values(request, values) if values else request


def _with_values(request: JobRequest, values: Mapping[str, str]) -> JobRequest:
    return request | {"jobTemplateParameters": {**request.get("jobTemplateParameters", {}), **values}}


def _content(template: JobTemplate) -> dict[str, Any]:
    return {key: value for key, value in template.items() if key != "parameterConfiguration"}


def _substituted(value: Any, values: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), value)
    if isinstance(value, list):
        return [_substituted(item, values) for item in value]
    if isinstance(value, dict):
        return {_substituted(key, values): _substituted(item, values) for key, item in value.items()}
    return value
