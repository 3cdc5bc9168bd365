"""Prints docs/configuration.md from the models, so that the two can't disagree."""

from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from rightsizer.config import files, loading, patterns, yaml_text
from rightsizer.config.mistakes import models_in
from rightsizer.config.model import Config
from rightsizer.execution.order import Order

_INTRODUCTION = f"""# Configuration

<!-- Made by `make reference`. Edit the models' docstrings, not this page. -->

Every key of `rightsizer.yaml`. `rightsizer validate` checks a file, and names each mistake's key and fix.

- Values are read as typed: `off`, `007` and `2026-12-30` stay text. Anchors and `<<` merges work.
- Durations take a unit (`90s`, `45m`, `1h30m`), and their defaults are shown in seconds. Shares are `10%` \
or `0.1`. Memory is written as Spark writes it (`512m`, `4g`).
- In a job's `request` and `inputs`, `{{{{ date }}}}` is the run's logical date as `2026-12-30`. \
`{{{{ date-1d }}}}` and `{{{{ date-2h:%Y/%m/%d/%H }}}}` shift and format it. A request with no `name` gets \
the job's.
- Limits: {loading.MAX_JOBS:,} jobs, {patterns.MAX_PATTERNS} patterns and {files.MAX_FILES} files over each \
other. A file holds up to {yaml_text.MAX_BYTES // 10**6} MB, {yaml_text.MAX_VALUES:,} keys and values and \
{yaml_text.MAX_DEPTH} levels of nesting.
"""


def reference() -> str:
    places: dict[type[BaseModel], list[str]] = {}
    for path, model in _walk(Config, ""):
        places.setdefault(model, []).append(f"`{path}`" if path else "The top level")
    sections = [_section(paths, model) for model, paths in places.items()]
    return "\n".join([_INTRODUCTION, *sections, _section(["An execution's input"], Order)])


def _walk(model: type[BaseModel], path: str) -> Iterator[tuple[str, type[BaseModel]]]:
    yield path, model
    for key, field in model.model_fields.items():
        for inner in models_in(field.annotation):
            place = f"{path}.{key}".lstrip(".") + (".NAME" if get_origin(field.annotation) is dict else "")
            # A job's policy has the keys of `defaults`, whose parts are listed once.
            yield from [(place, inner)] if key == "policy" else _walk(inner, place)


def _section(titles: list[str], model: type[BaseModel]) -> str:
    rows = [
        f"| `{key}` | {_default(field)} | {_meaning(field)} |"
        for key, field in model.model_fields.items()
        if not field.json_schema_extra  # loading derives it
    ]
    return "\n".join(
        [f"## {', '.join(titles)}", "", "| Key | Default | Meaning |", "|---|---|---|", *rows, ""]
    )


def _default(field: FieldInfo) -> str:
    value: Any = field.default
    if field.is_required():
        return "required"
    if value in (None, [], {}) or isinstance(value, BaseModel):
        return ""
    return (
        f"`{value:g}`"
        if isinstance(value, float)
        else f"`{str(value).lower() if isinstance(value, bool) else value}`"
    )


def _meaning(field: FieldInfo) -> str:
    text = " ".join((field.description or "").split()).replace("|", "\\|")
    choices = (
        dict.fromkeys(map(str, get_args(field.annotation))) if get_origin(field.annotation) is Literal else {}
    )
    return (
        f"{text} One of {', '.join(f'`{each}`' for each in choices)}.".strip() if len(choices) > 1 else text
    )


if __name__ == "__main__":
    print(reference(), end="")
