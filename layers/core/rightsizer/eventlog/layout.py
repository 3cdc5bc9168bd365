"""Which files make up which application, from their names alone."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from rightsizer.eventlog.files import File

_SUFFIXES = re.compile(r"(\.(zstd?|lz4|lzf|snappy|gz|zip|inprogress|compact|json|log|txt))+$", re.IGNORECASE)
_ROLLING = re.compile(r"events_(\d{1,18})_(.+)")
_DATABRICKS = re.compile(r"eventlog(-\d{4}-\d\d-\d\d--\d\d-\d\d)?")
_ROTATED = re.compile(r"(?:(?<=stderr)|(?<=stdout))_(\d{8})_(\d{1,9})$")
_OUTPUT = re.compile(r"(?:(.+)[._-])?std(?:err|out)")
_EMR_DRIVER = re.compile(r"/containers/([^/]+)/[^/]+-driver(?:-[a-z0-9]+)?/[^/]+$")
_EMR_SUBMITTER = re.compile(r"/jobs/([^/]+)/(?:containers|control-logs)/[^/]+/[^/]+$")
_NOT_A_LOG = re.compile(r"appstatus_.*|\..*|_SUCCESS")
EMR_OUTPUT_FOLDERS = ("containers", "control-logs")
"""Where in a run's folder EMR puts what its pods print."""


@dataclass
class Log:
    """One application's files, in reading order. A zip or a profile document may turn out to hold several."""

    path: str
    parts: list[File]
    driver_output: list[File] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)


def stem(name: str) -> str:
    return _SUFFIXES.sub("", name)


def output_of(path: str) -> tuple[str, str] | None:
    """The folder and application of a stderr or stdout. Either is empty if the path doesn't say."""
    folder, _, name = path.rpartition("/")
    if not (output := _OUTPUT.fullmatch(stream_of(name))):
        return None
    if driver := _EMR_DRIVER.search(path):
        return "", driver[1]
    if submitter := _EMR_SUBMITTER.search(path):
        return "", f"spark-{submitter[1]}"
    return folder, output[1] or ""


def is_stdout(path: str) -> bool:
    return stream_of(path).endswith("stdout")


def stream_of(path: str) -> str:
    """The same for all parts of a rotated output: `stderr_20270301_1.gz` is an older part of `stderr.gz`."""
    return _ROTATED.sub("", stem(path))


def rotation_order(file: File) -> tuple[float, int]:
    rotated = _ROTATED.search(stem(file.path))
    return (int(rotated[1]), int(rotated[2])) if rotated else (math.inf, 0)


def is_submitters(path: str) -> bool:
    """From EMR's pod that runs spark-submit, and watches the driver's."""
    return bool(_EMR_SUBMITTER.search(path))


def find_logs(files: Iterable[File]) -> list[Log]:
    logs: dict[tuple[str, str], list[Log]] = defaultdict(list)
    rolling: dict[tuple[str, str], list[tuple[int, File]]] = defaultdict(list)
    databricks: dict[str, list[File]] = defaultdict(list)
    outputs: dict[tuple[str, str], list[File]] = defaultdict(list)
    for _, file in sorted({file.path: file for file in files}.items()):
        folder, _, name = file.path.rpartition("/")
        name = stem(name)
        if _NOT_A_LOG.fullmatch(name) or "/__MACOSX/" in file.path:
            continue
        if owner := output_of(file.path):
            outputs[owner].append(file)
        elif part := _ROLLING.fullmatch(name):
            rolling[folder, part[2]].append((int(part[1]), file))
        elif _DATABRICKS.fullmatch(name) and not file.path.lower().endswith(".zip"):
            databricks[folder].append(file)
        else:
            logs[folder, name].append(Log(file.path, [file]))
    for (folder, app), parts in rolling.items():
        parent, _, name = folder.rpartition("/")
        logs[parent if name.startswith("eventlog_v2_") else folder, app].append(_rolling_log(folder, parts))
    for folder, dated in databricks.items():
        logs[folder, "eventlog"] += _databricks_logs(folder, dated)
    _attach(outputs, logs)
    return [log for found in logs.values() for log in found]


def _rolling_log(folder: str, parts: list[tuple[int, File]]) -> Log:
    # A compacted file stands for every part up to its own number. Of two copies, the later name counts.
    numbered = dict(sorted(parts, key=lambda part: (part[0], part[1].path.endswith(".compact"))))
    compacted = [number for number, file in numbered.items() if file.path.endswith(".compact")]
    numbers = [number for number in numbered if number >= max(compacted, default=0)]
    log = Log(folder, [numbered[number] for number in numbers])
    if compacted:
        log.damage.append("its history was compacted")
    elif numbers[0] > 1 or any(after - before > 1 for before, after in pairwise(numbers)):
        log.damage.append("some rolling parts are missing")
    return log


def _databricks_logs(folder: str, files: list[File]) -> list[Log]:
    """The part without a date is the last. Without dated parts, the name is a coincidence."""
    names = {stem(file.path.rpartition("/")[2]): file for file in files}
    if list(names) == ["eventlog"]:
        return [Log(file.path, [file]) for file in files]
    return [Log(folder, [names[name] for name in sorted(names, key=lambda name: (name == "eventlog", name))])]


def _attach(outputs: dict[tuple[str, str], list[File]], logs: dict[tuple[str, str], list[Log]]) -> None:
    neighbours: dict[str, int] = defaultdict(int)
    for folder, _ in logs:
        neighbours[folder] += 1
    for (folder, name), found in logs.items():
        keys = [(folder, name), (folder, f"eventlog_v2_{name}"), ("", name), (found[0].path, "")]
        if neighbours[folder] == 1:
            keys += [(folder, ""), (folder, "driver")]
        for log in found:
            log.driver_output = next((outputs[key] for key in keys if key in outputs), [])
