"""What tells one run of a job from another: its code, each argument and each setting, as keyed digests."""

import hmac
import json
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date

from msgspec.structs import replace

from rightsizer.aws.emr.baseline import code_uris, names_code, other_settings
from rightsizer.sizing.records import RunContext
from rightsizer.spark.job_request import JobRequest, driver_of

MOST_TRAITS = 100
"""Further arguments and settings share one digest, so that a history's size is bounded."""
_DATE = re.compile(r"(?<![0-9a-f])(20\d\d)([-/_.]?)(\d\d)\2(\d\d)(?![0-9a-f])")


def with_traits(
    context: RunContext, request: JobRequest, version_of: Callable[[str], str | None], key: bytes
) -> RunContext:
    """An argument may be a short secret, which a digest with no key would give away."""

    def digest(value: object) -> str:
        return hmac.new(key, json.dumps(value).encode(), "sha256").hexdigest()[:8]

    driver, settings = driver_of(request)[0], dict(other_settings(request))
    arguments = driver.get("entryPointArguments", [])
    code = [
        request.get("releaseLabel"),
        driver.get("entryPoint"),
        [version_of(uri) or None for uri in code_uris(request)],
    ]
    code += sorted(item for item in settings.items() if names_code(item[0]))
    named = [(f"argument {place}", text) for place, text in enumerate(arguments, 1)]
    named += sorted((digest(name), text) for name, text in settings.items() if not names_code(name))
    values = [(name, _DATE.sub("date", text)) for name, text in named]
    # A date in a path is often a fixed one, such as a model's.
    days = _range_days([each for each in arguments if "://" not in each]) or _range_days(arguments)
    traits = {"code": code, "rest": [days, values[MOST_TRAITS:]]} | dict(values[:MOST_TRAITS])
    return replace(
        context, traits={name: digest(value) for name, value in traits.items()}, date_range_days=days
    )


def _range_days(arguments: list[str]) -> int | None:
    days = []
    for year, _, month, day in _DATE.findall(" ".join(arguments)):
        with suppress(ValueError):  # an id that only looks like a date
            days.append(date(int(year), int(month), int(day)))
    return max(1, (max(days) - min(days)).days) if len(days) > 1 else None
