"""A configuration's files: the one named, those that it extends, and their requests."""

import json
from pathlib import Path
from typing import Any

from rightsizer.config.yaml_text import parse_yaml, read_limited
from rightsizer.errors import BadInput

MAX_FILES = 5
MAX_REQUEST_BYTES = 2_000_000
"""Twenty times EMR's limit on a request's Spark parameters."""


def read_layers(path: Path) -> tuple[list[dict[str, Any]], str]:
    """The lowest first, and what to call them in a message."""
    layers: dict[Path, Any] = {}
    while True:
        written = parse_yaml(read_limited(path), str(path), as_layer=True)
        layers[path] = layer = layer_of(written, str(path), path.parent)
        base = layer.pop("extends", None)
        if base is None:
            return list(layers.values())[::-1], " over ".join(map(str, layers))
        if not isinstance(base, str) or "\0" in base:
            raise BadInput(f"{path}: extends: write the path of one file, such as rightsizer.yaml")
        last, path = path, path.parent / base
        if not path.is_file():
            raise BadInput(f"{last}: extends: there is no file {path}. A path starts from {last}'s folder.")
        if any(path.samefile(each) for each in layers):
            raise BadInput(f"{last}: extends: {path} would lie under itself.")
        if len(layers) == MAX_FILES:
            raise BadInput(f"{last}: extends: at most {MAX_FILES} files can lie over each other.")


def layer_of(document: Any, source: str, folder: Path) -> dict[str, Any]:
    """One file's keys, with the request files that it names read in."""
    if not isinstance(document, dict):
        raise BadInput(f"{source} should hold `key: value` lines, such as `virtual_clusters:` and `jobs:`.")
    if str(document.get("version", 1)) != "1":
        raise BadInput(f"{source}: version: this release reads version 1. Upgrade Rightsizer.")
    if not isinstance(jobs := document.get("jobs"), dict):
        return document
    return document | {"jobs": {name: _with_request(job, folder) for name, job in jobs.items()}}


def _with_request(job: Any, folder: Path) -> Any:
    if not (isinstance(job, dict) and isinstance(job.get("request"), str)):
        return job
    path = folder / job["request"]
    try:
        return job | {"request": json.loads(read_limited(path, MAX_REQUEST_BYTES))}
    except json.JSONDecodeError as error:
        raise BadInput(f"{path}, line {error.lineno}: {error.msg}. A request file is JSON.") from None
    except (UnicodeError, RecursionError):
        raise BadInput(f"{path} is not a JSON request.") from None
    except OSError as error:
        raise BadInput(f"{path} can't be read: {error.strerror}.") from None
