"""What tells one run of a job from another: its code, each argument and each setting, as keyed digests.

Any of them may be a short secret, which a digest with no key would give away.
"""

import hmac
import json
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date

from msgspec.structs import replace

from rightsizer.aws.emr.log_settings import log_settings_in
from rightsizer.eventlog.job_key import job_key
from rightsizer.eventlog.profile import RunProfile
from rightsizer.sizing.records import RunContext
from rightsizer.spark.job_request import JobRequest, classifications, driver_of, properties_of
from rightsizer.spark.parsed import Parsed
from rightsizer.spark.partitions import SQL_PARTITIONING, held
from rightsizer.spark.plugin import without_plugin
from rightsizer.spark.properties import sizing_properties

MOST_TRAITS = 100
"""Further arguments and settings share one digest, so that a history's size is bounded."""
_DATE = re.compile(r"(?<![0-9a-f])(20\d\d)([-/_.]?)(\d\d)\2(\d\d)(?![0-9a-f])")
_CODE_KEYS = (
    "spark.jars",
    "spark.files",
    "spark.archives",
    "spark.submit.pyFiles",
    "spark.kubernetes.driver.podTemplateFile",
    "spark.kubernetes.executor.podTemplateFile",
)
VersionOf = Callable[[str], str | None]


def code_uris(request: JobRequest) -> list[str]:
    properties = without_plugin(properties_of(request))
    lists = [driver_of(request)[0].get("entryPoint", ""), *(properties.get(key, "") for key in _CODE_KEYS)]
    uris = [uri.strip().partition("#")[0] for listed in lists for uri in listed.split(",")]
    return [uri for uri in uris if uri.startswith(("s3://", "s3a://"))]


def request_digest(parsed: Parsed, version_of: VersionOf, key: bytes) -> str:
    """Of everything but the size that could change the job's needs. See `Request.code`."""
    others = [
        entry for entry in classifications(parsed.request) if entry["classification"] != "spark-defaults"
    ]
    described = [
        *_code(parsed.request, version_of),
        [_undated(argument) for argument in driver_of(parsed.request)[0].get("entryPointArguments", [])],
        [entry["configurations"] for entry in others if entry.get("configurations")],
        sorted(
            (name, text if _names_code(name) else _undated(text)) for name, text in _other_settings(parsed)
        ),
    ]
    return _digest(described, key, 20)


def with_traits(context: RunContext, parsed: Parsed, version_of: VersionOf, key: bytes) -> RunContext:
    settings, arguments = (
        dict(_other_settings(parsed)),
        driver_of(parsed.request)[0].get("entryPointArguments", []),
    )
    code = _code(parsed.request, version_of) + sorted(
        item for item in settings.items() if _names_code(item[0])
    )
    named = [(f"argument {place}", text) for place, text in enumerate(arguments, 1)]
    named += sorted((_digest(name, key), text) for name, text in settings.items() if not _names_code(name))
    values = [(name, _DATE.sub("date", text)) for name, text in named]
    # A date in a path is often a fixed one, such as a model's.
    days = _range_days([each for each in arguments if "://" not in each]) or _range_days(arguments)
    traits = {"code": code, "rest": [days, values[MOST_TRAITS:]]} | dict(values[:MOST_TRAITS])
    return replace(
        context, traits={name: _digest(value, key) for name, value in traits.items()}, date_range_days=days
    )


def with_keyed_digest(profile: RunProfile, key: bytes) -> RunProfile:
    """A log is read with no key. This comes before anything of its profile is stored."""
    return replace(
        profile, settings_digest=profile.settings_digest and _digest(profile.settings_digest, key, 20)
    )


def _digest(value: object, key: bytes, length: int = 8) -> str:
    return hmac.new(key, json.dumps(value, sort_keys=True).encode(), "sha256").hexdigest()[:length]


def _code(request: JobRequest, version_of: VersionOf) -> list[object]:
    versions = [version_of(uri) or None for uri in code_uris(request)]  # missing or unreadable alike
    return [request.get("releaseLabel"), driver_of(request)[0].get("entryPoint"), versions]


def _other_settings(parsed: Parsed) -> list[tuple[str, str]]:
    """Those that are neither its size, nor its logging, nor its name."""
    properties = parsed.properties
    left_out = {
        *sizing_properties(properties).keys() - {*SQL_PARTITIONING},
        *held(properties),
        *log_settings_in(parsed),
    }
    others = [
        entry for entry in classifications(parsed.request) if entry["classification"] != "spark-defaults"
    ]
    settings = [
        *properties.items(),
        *(item for entry in others for item in entry.get("properties", {}).items()),
    ]
    return [(key, value) for key, value in settings if key not in left_out and not _only_names_the_run(key)]


def _names_code(key: str) -> bool:
    return key in _CODE_KEYS or key.endswith(".image")


def _undated(text: str) -> str:
    """Dates and run ids differ on every run, and say nothing about the code."""
    # job_key reads only a name's length, and keeps a name that is nothing but a date.
    return job_key(f"x {text[:900]}") + text[900:]


def _only_names_the_run(key: str) -> bool:
    return key == "spark.app.name" or ".label." in key or ".annotation." in key


def _range_days(arguments: list[str]) -> int | None:
    days = []
    for year, _, month, day in _DATE.findall(" ".join(arguments)):
        with suppress(ValueError):  # an id that only looks like a date
            days.append(date(int(year), int(month), int(day)))
    return max(1, (max(days) - min(days)).days) if len(days) > 1 else None
