"""Reading and overriding a StartJobRun request."""

import copy
import re
from collections.abc import Mapping
from typing import Any

from rightsizer.spark.submit_parameters import properties_in, remove_properties, set_properties

JobRequest = dict[str, Any]
"""As the AWS CLI takes it. What DescribeJobRun returns has the same keys, and more."""

PARAMETERS_KEY = {"sparkSubmitJobDriver": "sparkSubmitParameters", "sparkSqlJobDriver": "sparkSqlParameters"}


def driver_of(request: JobRequest) -> tuple[dict[str, Any], str]:
    """The job driver, and the key of its parameters."""
    for kind, key in PARAMETERS_KEY.items():
        if kind in request.get("jobDriver", {}):
            return request["jobDriver"][kind], key
    return {}, ""


def classifications(request: JobRequest) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = request.get("configurationOverrides", {}).get(
        "applicationConfiguration", []
    )
    return found


def classification(request: JobRequest, name: str) -> dict[str, str]:
    entries = [entry for entry in classifications(request) if entry.get("classification") == name]
    return {key: value for entry in entries for key, value in entry.get("properties", {}).items()}


def monitoring(request: JobRequest) -> dict[str, Any]:
    found: dict[str, Any] = request.get("configurationOverrides", {}).get("monitoringConfiguration", {})
    return found


def properties_of(request: JobRequest) -> dict[str, str]:
    """Every Spark property that the request sets, after precedence. Values may be secrets."""
    driver, key = driver_of(request)
    return classification(request, "spark-defaults") | properties_in(driver.get(key, ""))


def with_properties(request: JobRequest, properties: Mapping[str, str]) -> JobRequest:
    """Sets them in the parameters, which only the job's own code can beat."""
    changed = copy.deepcopy(request)
    driver, key = driver_of(changed)
    if properties:
        driver[key] = set_properties(driver.get(key, ""), properties)
    return changed


def without_property(request: JobRequest, key: str) -> JobRequest:
    """Takes it out of the parameters, so that the value in spark-defaults counts."""
    changed = copy.deepcopy(request)
    driver, parameters = driver_of(changed)
    if rest := remove_properties(driver.pop(parameters, ""), [key]).strip():
        driver[parameters] = rest
    return changed


def classify(request: JobRequest, name: str, key: str, value: str) -> None:
    """Sets one property of a classification, in place."""
    entries = classifications(request)
    request.setdefault("configurationOverrides", {})["applicationConfiguration"] = entries
    entry = next((entry for entry in reversed(entries) if entry["classification"] == name), None)
    if entry is None:
        entries.append(entry := {"classification": name})
    entry.setdefault("properties", {})[key] = value


def release_of(request: JobRequest) -> tuple[int, int] | None:
    """(7, 4) for emr-7.4.0, and (8, 1) for emr-spark-8.1.0."""
    found = re.match(r"emr-(?:spark-)?(\d{1,3})\.(\d{1,3})", request.get("releaseLabel", ""))
    return (int(found[1]), int(found[2])) if found else None


def is_python(request: JobRequest) -> bool:
    return str(driver_of(request)[0].get("entryPoint", "")).endswith(".py")
