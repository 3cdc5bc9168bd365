"""YAML, read without the guesses that change what people typed."""

from pathlib import Path
from typing import Any

import yaml

from rightsizer.config.layering import NULL
from rightsizer.errors import BadInput

MAX_BYTES = 20_000_000
MAX_VALUES = 1_000_000
MAX_DEPTH = 40
_NO_VALUE = (
    "a key in { } has no value. Put a space after each colon, write numbers without commas, "
    "and quote text that holds a comma"
)
_HINTS = {
    "unhashable": "Put quotes around a value that starts with {{.",
    "alphabetic or numeric": "Put quotes around a pattern that starts with *.",
    "undefined alias": "Put quotes around a pattern that starts with *.",
    "'\\t'": "Indent with spaces, not tabs.",
    "mapping values": "Check the indentation, and that a plain space follows each colon, here and above.",
}


class _Loader(yaml.SafeLoader):
    """Leaves scalars as text, for the models to convert: `mode: off` is no boolean, and `007` no number."""

    _nodes = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        # Counted as they are read, since each takes hundreds of times its size in the file.
        self._nodes += 1
        if self._nodes > MAX_VALUES:
            raise yaml.MarkedYAMLError(problem=f"it has more than {MAX_VALUES:,} keys and values")
        node = super().compose_node(parent, index)
        node.end_mark = node.start_mark
        return node

    def construct_document(self, node: yaml.Node) -> Any:
        _check_shape(node)
        return super().construct_document(node)


_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


class _LayerLoader(_Loader):
    """Also tells `null` from a blank."""


_LayerLoader.add_constructor("tag:yaml.org,2002:null", lambda _, node: None if _is_blank(node) else NULL)


def _check_shape(root: yaml.Node) -> None:
    pending = [(root, 0)]
    for _ in range(MAX_VALUES):
        if not pending:
            return
        node, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise RecursionError
        if isinstance(node, yaml.SequenceNode):
            pending += [(child, depth + 1) for child in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, child in node.value:
                if str(key.value) in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"{key.value} is given twice", problem_mark=key.start_mark
                    )
                if node.flow_style and isinstance(key, yaml.ScalarNode) and _is_blank(child):
                    # To YAML, `{mode:off}` and the end of `{max: 1,600}` are keys with no value.
                    raise yaml.MarkedYAMLError(problem=_NO_VALUE, problem_mark=key.start_mark)
                seen.add(str(key.value))
                pending.append((child, depth + 1))
    raise yaml.MarkedYAMLError(problem=f"it expands to more than {MAX_VALUES:,} values")


def _is_blank(node: yaml.Node) -> bool:
    return node.tag.endswith(":null") and not node.value


def parse_yaml(text: bytes | str, source: str, *, as_layer: bool = False) -> Any:
    try:
        return yaml.load(text, _LayerLoader if as_layer else _Loader)
    except yaml.MarkedYAMLError as error:
        # Not str(error): that quotes the line, which may hold a secret.
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = next((f" {fix}" for sign, fix in _HINTS.items() if sign in str(error.problem)), "")
        raise BadInput(f"{source}{line}: {error.problem}.{hint}") from None
    except yaml.YAMLError:
        raise BadInput(f"{source} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise BadInput(f"{source} is nested more than {MAX_DEPTH} levels deep.") from None


def read_limited(path: Path, most: int = MAX_BYTES) -> bytes:
    if not path.is_file():
        raise BadInput(f"There is no file {path}.")
    if path.stat().st_size > most:
        raise BadInput(f"{path} is larger than {most // 10**6} MB.")
    return path.read_bytes()
