"""A request as sizing sees it: its size, and a digest of everything that could change its needs."""

import hashlib
import json
from collections.abc import Callable, Sequence

from rightsizer.aws.emr.log_settings import log_settings_in
from rightsizer.aws.emr.sidecars import sidecars_of, submitter_of
from rightsizer.eventlog.job_key import job_key
from rightsizer.sizing.records import Run
from rightsizer.spark.job_request import JobRequest, classifications, driver_of, is_python, properties_of
from rightsizer.spark.partitions import SQL_PARTITIONING, held, own_partitioning
from rightsizer.spark.plugin import without_plugin
from rightsizer.spark.properties import sizing_properties
from rightsizer.spark.size import Request
from rightsizer.spark.stated import stated_in

_CODE_KEYS = (
    "spark.jars",
    "spark.files",
    "spark.archives",
    "spark.submit.pyFiles",
    "spark.kubernetes.driver.podTemplateFile",
    "spark.kubernetes.executor.podTemplateFile",
)


def code_uris(request: JobRequest) -> list[str]:
    properties = without_plugin(properties_of(request))
    lists = [driver_of(request)[0].get("entryPoint", ""), *(properties.get(key, "") for key in _CODE_KEYS)]
    uris = [uri.strip().partition("#")[0] for listed in lists for uri in listed.split(",")]
    return [uri for uri in uris if uri.startswith(("s3://", "s3a://"))]


def baseline_of(
    request: JobRequest, version_of: Callable[[str], str | None], history: Sequence[Run] = ()
) -> Request:
    """Only an earlier run can show what the job's code says of partitions."""
    properties = without_plugin(properties_of(request))
    sizing = {
        key: value for key, value in sizing_properties(properties).items() if key not in SQL_PARTITIONING
    }
    driver, _ = driver_of(request)
    others = [entry for entry in classifications(request) if entry["classification"] != "spark-defaults"]
    described = [
        request.get("releaseLabel"),
        driver.get("entryPoint"),
        [version_of(uri) or None for uri in code_uris(request)],  # missing or unreadable alike
        [_undated(argument) for argument in driver.get("entryPointArguments", [])],
        [entry["configurations"] for entry in others if entry.get("configurations")],
        sorted(
            (key, value if names_code(key) else _undated(value)) for key, value in other_settings(request)
        ),
    ]
    digest = hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()[:16]
    return Request(
        properties=sizing,
        python=is_python(request),
        code=digest,
        sidecars=sidecars_of(request),
        partitioning=(history[-1].request.partitioning if history else {}) | own_partitioning(properties),
        submitter=submitter_of(request),
        stated=stated_in(properties),
    )


def other_settings(request: JobRequest) -> list[tuple[str, str]]:
    """Those that are neither its size, nor its logging, nor its name. Values may be secrets."""
    properties = properties_of(request)
    left_out = {
        *sizing_properties(properties).keys() - {*SQL_PARTITIONING},
        *held(properties),
        *log_settings_in(request),
    }
    others = [entry for entry in classifications(request) if entry["classification"] != "spark-defaults"]
    settings = [
        *properties.items(),
        *(item for entry in others for item in entry.get("properties", {}).items()),
    ]
    return [(key, value) for key, value in settings if key not in left_out and not _only_names_the_run(key)]


def names_code(key: str) -> bool:
    return key in _CODE_KEYS or key.endswith(".image")


def _undated(text: str) -> str:
    """Dates and run ids differ on every run, and say nothing about the code."""
    # job_key reads only a name's length, and keeps a name that is nothing but a date.
    return job_key(f"x {text[:900]}") + text[900:]


def _only_names_the_run(key: str) -> bool:
    return key == "spark.app.name" or ".label." in key or ".annotation." in key
