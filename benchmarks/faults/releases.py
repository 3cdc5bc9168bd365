"""The last release's handlers beside today's, so that a stack can be upgraded in mid-run."""

import importlib
import io
import random
import re
import subprocess
import sys
import tarfile
from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.faults.world import MINUTE, ROOT
from rightsizer_tools.local.stack import LocalStack

RELEASED = "255ba4e"
SETTLED = timedelta(minutes=20)
"""From a deployment's start until no handler that it replaced can still be running."""
_FOLDER = ROOT / f".pytest_cache/{RELEASED}"
_PACKAGES = {"layers/core/rightsizer": "released", "functions/rightsizer_functions": "released_functions"}


@cache
def is_in_history() -> bool:
    """A shallow clone, or a source archive, lacks the commit."""
    return subprocess.run(["git", "cat-file", "-e", RELEASED], cwd=ROOT, capture_output=True).returncode == 0


@cache
def _unpack() -> None:
    """Under other package names, so that one process can import both."""
    archive = subprocess.check_output(["git", "archive", RELEASED, *_PACKAGES], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        for member in filter(tarfile.TarInfo.isfile, files):
            source = next(each for each in _PACKAGES if member.name.startswith(f"{each}/"))
            path = _FOLDER / _PACKAGES[source] / Path(member.name).relative_to(source)
            content = files.extractfile(member).read()
            if path.suffix == ".py":
                content = re.sub(rb"(?m)^(\s*(?:from|import) )rightsizer", rb"\1released", content)
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
    sys.path.append(str(_FOLDER))


class Releases:
    """Chooses each handler's code. The template stays today's, whose grants include the release's."""

    def __init__(self, stack: LocalStack, chance: random.Random, counts: Counter[str]) -> None:
        _unpack()
        self._stack, self._chance, self._counts = stack, chance, counts
        self._handlers = sorted(stack.lambdas.statements)
        self.old = set(self._handlers)
        """The handlers that run the release's code."""
        stack.enter_context(patch("released.clock.source", stack.timeline.now))
        # What a process remembers of one stack is wrong for the next.
        importlib.import_module("released.aws.clients").client.cache_clear()
        importlib.import_module("released.aws.deployment").read_config.cache_clear()
        importlib.import_module("released.aws.store.digest_key").read_key.cache_clear()
        for name in self._handlers:
            new, old = (
                importlib.import_module(f"{each}_functions.{name}") for each in ("rightsizer", "released")
            )
            handler = partial(self._handle, name, new.handler, old.handler)
            stack.enter_context(patch.object(new, "handler", handler))

    def upgrade(self) -> None:
        """CloudFormation replaces the functions one by one, so for some minutes the two work together."""
        running = sum(each.status == "RUNNING" for each in self._stack.step_functions.executions.values())
        self._counts["in flight at an upgrade"] += running
        for name in self._handlers:
            switch = partial(self.old.discard, name)
            self._stack.timeline.after(self._chance.uniform(0, 3 * MINUTE), switch)

    def _handle(self, name: str, new: Callable[..., Any], old: Callable[..., Any], *arguments: Any) -> Any:
        return (old if name in self.old else new)(*arguments)
