"""Each command's CPU time in a fresh process, taking turns with a baseline under the same load."""

import os
import resource
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.faults.releases import RELEASED
from benchmarks.faults.world import ROOT

_PACKAGES = ("layers/core", "functions", "infra", "tools")
_SMALL_LOG = ROOT / "tools/rightsizer_tools/demo/recordings/daily-sales/night-1.zstd"
_BYTECODE = os.environ.get("PYTHONPYCACHEPREFIX", str(ROOT / ".pytest_cache/bytecode"))

Program = Callable[..., float]
"""Runs with the given arguments, and returns its user and system time, with that of its children."""


def start_up(rounds: int) -> Iterator[tuple[str, float, float, float]]:
    """The command, its CPU-seconds, and those as multiples of the release's and of `import boto3`."""
    boto3 = _program("import boto3", ROOT)
    today, released = _releases()
    for words in (["--help"], *([name, str(_SMALL_LOG)] for name in ("profile", "recommend", "findings"))):
        # The first round compiles bytecode, which an installed package has already.
        _, *turns = [(today(*words), released(*words), boto3()) for _ in range(rounds + 1)]
        own, before, importing = map(median, zip(*turns, strict=True))
        yield words[0], own, own / before, own / importing


def demo() -> tuple[float, float]:
    """CPU-seconds of `demo --replay` today and in the release. Each includes CDK's synthesis."""
    programs = _releases()
    for program in programs:
        program("demo", "--replay", "--days", "5")
    today, released = (program("demo", "--replay") for program in programs)
    return today, released


def _releases() -> tuple[Program, Program]:
    folder = ROOT / f".pytest_cache/{RELEASED}-whole"
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", RELEASED, *_PACKAGES], cwd=ROOT)
        folder.mkdir(parents=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return (
        _program("from rightsizer_tools.cli.entry import run; run()", ROOT),
        _program("from rightsizer_tools.cli.main import main; main()", folder),
    )


def _program(code: str, root: Path) -> Program:
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(str(root / package) for package in _PACKAGES),
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": _BYTECODE,
    }

    def cpu_seconds(*words: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        with TemporaryDirectory() as empty:
            command = [sys.executable, "-c", code, *words]
            subprocess.run(command, cwd=empty, env=environment, capture_output=True, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return cpu_seconds
