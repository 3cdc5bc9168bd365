"""A run profile as JSON, such as a team's own listener writes."""

from collections.abc import Iterable
from typing import Any

import msgspec

from rightsizer.errors import BadInput
from rightsizer.eventlog import limits
from rightsizer.eventlog.duration import with_plausible_duration
from rightsizer.eventlog.plans import operator_in
from rightsizer.eventlog.profile import FORMAT_VERSION, RunProfile
from rightsizer.eventlog.reports import plain_detail
from rightsizer.eventlog.stages import call_site
from rightsizer.eventlog.tuning import tuning_in
from rightsizer.spark.properties import sizing_properties
from rightsizer.spark.stated import without_text


class _Header(msgspec.Struct):
    format_version: Any = None
    outcome: Any = None
    complete: Any = None


def schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(RunProfile)}


def read_document(pieces: Iterable[bytes]) -> list[RunProfile]:
    """One profile or a list of them. Empty if the text is something else."""
    text = bytearray()
    for piece in pieces:
        text += piece
        if len(text) > limits.DOCUMENT_BYTES:
            raise BadInput(
                f"it is not an event log, and is past a profile's limit of {limits.DOCUMENT_BYTES >> 20} MiB"
            )
    text = text.removeprefix(b"\xef\xbb\xbf").strip()
    try:
        items = msgspec.json.decode(
            text if text.startswith(b"[") else b"[" + text + b"]", type=list[msgspec.Raw]
        )
        headers = [msgspec.json.decode(item, type=_Header) for item in items]
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        if b'"outcome"' in text and b'"complete"' in text:
            raise BadInput(f"not a valid run profile: {error}") from error
        return []
    return [
        _profile(item, header) for item, header in zip(items, headers, strict=True) if header != _Header()
    ]


def _profile(item: msgspec.Raw, header: _Header) -> RunProfile:
    if isinstance(header.format_version, int) and header.format_version > FORMAT_VERSION:
        raise BadInput(
            f"this run profile has format version {header.format_version}, and this Rightsizer reads version "
            f"{FORMAT_VERSION}. Upgrade Rightsizer"
        )
    try:
        profile = msgspec.json.decode(item, type=RunProfile, strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"not a valid run profile: {error}") from error
    if fault := _contradiction(profile):
        raise BadInput(f"not a valid run profile: {fault}")
    profile.properties = sizing_properties(profile.properties)
    profile.asked = profile.asked and sizing_properties(profile.asked)
    profile.stated = without_text(profile.stated)
    profile.tuning = profile.tuning and tuning_in(profile.tuning)
    for report in profile.reports:
        report.detail = plain_detail(report.detail)
    for stage in profile.stages:
        stage.name = call_site(stage.name)
        stage.operators = [*filter(None, map(operator_in, stage.operators))]
        stage.task_ms.sort(reverse=True)
    return with_plausible_duration(profile)


def _contradiction(profile: RunProfile) -> str | None:
    if profile.format_version != FORMAT_VERSION:
        return f"format_version must be {FORMAT_VERSION}"
    if profile.failure and profile.outcome != "failed":
        return "a failure needs the outcome `failed`; put causes that the run survived in `trouble`"
    if len({(stage.id, stage.attempt) for stage in profile.stages}) < len(profile.stages):
        return "a stage attempt is listed twice"
    for stage in profile.stages:
        if any(parent >= stage.id for parent in stage.parents):
            return f"stage {stage.id} has a parent whose id is not lower than its own"
    return None
