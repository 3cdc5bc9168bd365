"""Validation errors, worded as a key and its fix."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    by_lower = {choice.lower(): choice for choice in choices}
    if close := difflib.get_close_matches(word.lower(), by_lower, n=1):
        return f"did you mean {by_lower[close[0]]}?"
    return f"choose from {', '.join(list(by_lower.values())[:30]) or 'nothing: none is listed'}"


def mistakes_in(error: ValidationError, model: type[BaseModel]) -> Iterator[str]:
    for detail in error.errors():
        *path, last = detail["loc"] or ("the top level",)
        if detail["type"] == "extra_forbidden":
            fix = _unknown_key(str(last), _models_at(model, path))
        elif detail["type"] == "missing":
            fix = "this key is required; add it"
        elif detail["type"] in ("model_type", "dict_type"):
            fix = "write it as indented `key: value` lines, with a space after each colon"
        elif detail["type"] == "list_type":
            fix = "write it as a list, such as [one, two]"
        else:
            fix = detail["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        yield f"{'.'.join(str(part) for part in (*path, last) if part != '[key]')}: {fix}"


def _unknown_key(key: str, models: list[type[BaseModel]]) -> str:
    fields = {name: field for each in models for name, field in each.model_fields.items()}
    homes = [
        f"`{name}:`"
        for name, field in fields.items()
        if get_origin(field.annotation) is not dict
        and any(key in inner.model_fields for inner in models_in(field.annotation))
    ]
    return f"indent it under {' or '.join(homes)}" if homes else f"unknown key; {did_you_mean(key, fields)}"


def _models_at(model: type[BaseModel], path: Sequence[Any]) -> list[type[BaseModel]]:
    models = [model]
    for part in path:
        fields = [each.model_fields[part] for each in models if part in each.model_fields]
        models = [inner for field in fields for inner in models_in(field.annotation)] or models
    return models


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)
