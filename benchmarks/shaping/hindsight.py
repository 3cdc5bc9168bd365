"""What perfect foresight would save, from the log's own task events and not from the replay."""

import math
import zipfile
from collections import Counter
from collections.abc import Iterator
from functools import partial
from io import FileIO
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import msgspec

from rightsizer.eventlog.codecs import Corrupt, decompress
from rightsizer.eventlog.files import File
from rightsizer.eventlog.layout import Log, find_logs
from rightsizer.eventlog.limits import whole_lines
from rightsizer.eventlog.profile import RunProfile
from rightsizer.eventlog.reader import in_order, read_log


class Logged(NamedTuple):
    profile: RunProfile
    tasks: list[tuple[float, float]]
    """When each began and ended."""


def runs_under(folder: Path, fewest_executors: int) -> list[Logged]:
    found = [
        (profile, log)
        for log in find_logs(_files(folder))
        for profile in read_log(log, report=lambda _: None)
        if profile.executors_peak >= fewest_executors and profile.stages and _is_one_run(profile)
    ]
    logs = {id(profile): log for profile, log in found}
    return [Logged(run, _tasks(logs[id(run)], run)) for run in in_order(profile for profile, _ in found)]


def _is_one_run(run: RunProfile) -> bool:
    """Some test logs are spliced by hand from runs years apart, and have no timeline to replay."""
    end_s = run.duration_s or 0
    return end_s < 7 * 86_400 and all(0 <= executor.added_s <= end_s for executor in run.executors)


def bounds(run: Logged, slots_per_executor: int, fewest: int = 0) -> tuple[float, float]:
    """The shares of executor-seconds saved by only releasing, and by following demand both ways.

    Tasks are packed onto the fewest executors, which come and go at once. `fewest` have to stay.
    """
    end_s = run.profile.duration_s or 0
    executors: Counter[float] = Counter()
    tasks: Counter[float] = Counter()
    for executor in run.profile.executors:
        executors[min(end_s, executor.added_s)] += 1
        executors[end_s if executor.removed_s is None else min(end_s, executor.removed_s)] -= 1
    for began_s, ended_s in run.tasks:
        tasks[min(end_s, began_s)] += 1
        tasks[min(end_s, ended_s)] -= 1
    allocated = releasing = following = 0.0
    held = running = most_later = 0
    times = sorted({*executors, *tasks}, reverse=True)
    for later_s, earlier_s in pairwise(times):
        held -= executors[later_s]
        running -= tasks[later_s]
        busy = max(fewest, math.ceil(running / slots_per_executor))
        most_later = max(most_later, busy)
        allocated += held * (later_s - earlier_s)
        releasing += min(held, most_later) * (later_s - earlier_s)
        following += min(held, busy) * (later_s - earlier_s)
    return 1 - releasing / allocated, 1 - following / allocated


def _files(folder: Path) -> Iterator[File]:
    for path in sorted(folder.rglob("*")):
        if path.suffix == ".zip":
            archive = zipfile.ZipFile(path)
            for member in archive.infolist():
                if not member.is_dir():
                    yield File(f"{path}/{member.filename}", member.file_size, partial(archive.open, member))
        elif path.is_file():
            yield File(str(path), path.stat().st_size, partial(FileIO, path))


def _tasks(log: Log, run: RunProfile) -> list[tuple[float, float]]:
    assert run.started_at
    start_s = run.started_at.timestamp()
    spans = []
    for line in _lines(log):
        if b"SparkListenerTaskEnd" in line[:60] and b'"Resubmitted"' not in line[:300]:
            try:
                task = msgspec.json.decode(line)["Task Info"]
            except msgspec.DecodeError:
                continue
            spans.append((task["Launch Time"] / 1000 - start_s, task["Finish Time"] / 1000 - start_s))
    return [(began_s, ended_s) for began_s, ended_s in spans if ended_s > began_s]


def _lines(log: Log) -> Iterator[bytes]:
    for part in log.parts:
        with part.open() as stream:
            try:
                for lines in whole_lines(decompress(stream.read(8), stream)):
                    yield from lines
            except Corrupt:
                continue
