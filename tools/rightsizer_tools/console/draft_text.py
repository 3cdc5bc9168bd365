"""Changing a flow's YAML in place, so that its comments, order and spelling stay as they were."""

import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml


class SettingChange(NamedTuple):
    path: tuple[str, ...]
    before: Any
    after: Any
    """None where the key is removed."""


def changes(old: dict[str, Any], new: dict[str, Any], path: tuple[str, ...] = ()) -> Iterator[SettingChange]:
    for key in new | old:
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from changes(before, after, (*path, key))
        elif before != after:
            yield SettingChange((*path, key), before, after)


def entry_text(text: str, name: str) -> str:
    """The lines of one flow, from a file or from the part under `flows:`."""
    root = _composed(text)
    key, value = _pairs(_pairs(root)["flows"][1] if "flows" in _pairs(root) else root)[name]
    return textwrap.dedent(text[_line_start(text, key) : _line_end(text, value)]) + "\n"


def edited(entry: str, name: str, wanted: list[SettingChange]) -> str:
    """Aliases and merge keys can make this wrong, so the caller checks what the result means."""
    ((key, _),) = _composed(entry).value
    if key.value != name:
        entry = entry[: key.start_mark.index] + inline(name) + entry[key.end_mark.index :]
    for (*parents, last), _, after in wanted:
        mapping = _composed(entry)
        for parent in (name, *parents):
            mapping = _pairs(mapping)[parent][1]
        start, end, replacement = _splice(entry, mapping, last, after)
        entry = entry[:start] + replacement + entry[end:]
    return entry


def inline(value: Any) -> str:
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=10**6).strip()[1:-1]


def _splice(text: str, mapping: Any, name: str, after: Any) -> tuple[int, int, str]:
    pairs, (last_key, last_value) = _pairs(mapping), mapping.value[-1]
    if name not in pairs:
        at = _end(last_value) if mapping.flow_style else _line_end(text, last_value)
        lead = ", " if mapping.flow_style else "\n" + " " * last_key.start_mark.column
        return at, at, "" if after is None else f"{lead}{inline(name)}: {inline(after)}"
    key, value = pairs[name]
    if after is not None:
        return key.end_mark.index, _end(value), f": {inline(after)}"
    if not mapping.flow_style:
        return _line_start(text, key), _line_end(text, value) + 1, ""
    position = list(pairs).index(name)
    if position:
        return _end(mapping.value[position - 1][1]), _end(value), ""
    return key.start_mark.index, mapping.value[1][0].start_mark.index, ""


def _composed(text: str) -> Any:
    return yaml.compose(text, yaml.SafeLoader)


def _pairs(mapping: Any) -> dict[str, Any]:
    return {key.value: (key, value) for key, value in mapping.value}


def _end(node: Any) -> int:
    """A block's own end lies past the comments that follow it."""
    if isinstance(node, yaml.ScalarNode) or node.flow_style:
        return int(node.end_mark.index)
    return _end(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])


def _line_start(text: str, node: Any) -> int:
    return text.rfind("\n", 0, node.start_mark.index) + 1


def _line_end(text: str, node: Any) -> int:
    return (text + "\n").index("\n", _end(node))
