"""Validation errors, worded as a key and its fix."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, get_args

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
            fix = f"unknown key; {did_you_mean(str(last), _keys_at(model, path))}"
        elif detail["type"] == "missing":
            fix = "this key is required; add it"
        elif detail["type"] in ("model_type", "dict_type"):
            fix = "write it as indented `key: value` lines"
        elif detail["type"] == "list_type":
            fix = "write it as a list, such as [one, two]"
        else:
            fix = detail["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        yield f"{'.'.join(str(part) for part in (*path, last) if part != '[key]')}: {fix}"


def _keys_at(model: type[BaseModel], path: Sequence[Any]) -> list[str]:
    models = [model]
    for part in path:
        fields = [each.model_fields[part] for each in models if part in each.model_fields]
        models = [inner for field in fields for inner in models_in(field.annotation)] or models
    return [key for each in models for key in each.model_fields]


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)
