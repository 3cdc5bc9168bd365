"""The LOG arguments of commands: files, folders and S3 prefixes, read on every core."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from typing import IO, Self, cast

import click
from msgspec import structs

from rightsizer.errors import BadInput
from rightsizer.eventlog.files import File
from rightsizer.eventlog.layout import EMR_OUTPUT_FOLDERS, Log, find_logs, output_of, stem
from rightsizer.eventlog.profile import RunProfile
from rightsizer.eventlog.reader import in_order, read_log
from rightsizer_tools.terminal import err, printable

_S3 = re.compile(r"s3[an]?://", re.IGNORECASE)
_EMR_LOGS = re.compile(r"(.+/jobs/[^/]+)/sparklogs(/|$)")
_WORTH_PROCESSES_BYTES = 8 * 2**20
"""Less than this is read before other processes have started."""
_WORTH_A_BAR_BYTES = 2**20
_DOWNLOADS = 8
"""Small logs in S3 take longer to ask for than to read."""

_Result = tuple[list[RunProfile], list[str]]


_LIST_SKIPPED = "rightsizer.list_skipped"

skipped_option = click.option(
    "--list-skipped",
    is_flag=True,
    expose_value=False,
    callback=lambda context, _, given: context.meta.update({_LIST_SKIPPED: given}),
    help="Name every file that can't be used, and say why.",
)


def load_profiles(sources: Sequence[str]) -> list[RunProfile]:
    """Every run in the sources, oldest first. Files that can't be used are reported on stderr."""
    listing = cache(_Listing.of)  # A shell's `logs/*` names every file of one folder.
    logs = find_logs(file for source in sources for file in _files(str(source), listing))
    profiles: list[RunProfile] = []
    problems: list[str] = []
    with _progress(logs) as advance:
        for found, skipped in _read_all(logs, advance):
            profiles += found
            problems += skipped
    if not profiles and len(problems) == 1:
        raise BadInput(problems[0])
    _tell_skipped(sorted(problems))
    if not profiles:
        raise BadInput(f"no Spark event log in {', '.join(map(str, sources))}")
    return _retried_as_failed(in_order(profiles))


@contextmanager
def _progress(logs: list[Log]) -> Iterator[Callable[[int], None]]:
    """Gives the function that moves the bar. One small log is read before a bar could be drawn."""
    total = sum(log.size for log in logs)
    if len(logs) == 1 and total < _WORTH_A_BAR_BYTES:
        yield lambda _: None
        return
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    columns = ("Reading logs", BarColumn(), DownloadColumn(), TimeRemainingColumn())
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as progress:
        yield partial(progress.advance, progress.add_task("", total=total))


def _tell_skipped(problems: list[str]) -> None:
    """A command with no `--list-skipped` always lists them."""
    context = click.get_current_context(silent=True)
    if len(problems) > 1 and context and not context.meta.get(_LIST_SKIPPED, True):
        problems = [f"{len(problems):,} files that can't be used. To list them, add --list-skipped."]
    for problem in problems:
        click.echo(f"Skipped {printable(problem)}".replace("\n", "?"), err=True)


def _retried_as_failed(runs: list[RunProfile]) -> list[RunProfile]:
    """YARN makes another attempt only after a failure, which the driver's log may not show."""
    last = {run.app_id: run.attempt for run in runs if run.app_id and run.attempt}
    return [
        structs.replace(run, outcome="failed", failure="unknown")
        if run.outcome == "succeeded" and last.get(run.app_id or "", run.attempt) != run.attempt
        else run
        for run in runs
    ]


def _read_all(logs: list[Log], advance: Callable[[int], None]) -> Iterator[_Result]:
    workers = min(len(logs), os.cpu_count() or 1)
    in_processes = workers > 1 and sum(log.size for log in logs) >= _WORTH_PROCESSES_BYTES
    if not in_processes and not (len(logs) > 1 and _S3.match(logs[0].path)):
        for log in logs:
            yield _read(replace(log, parts=[_watched(part, advance) for part in log.parts]))
        return
    from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
    from multiprocessing import get_context

    # Processes are spawned, because forked ones would share the S3 client's connections.
    spawn = get_context("spawn")
    pool = ProcessPoolExecutor(workers, spawn) if in_processes else ThreadPoolExecutor(_DOWNLOADS)
    try:
        reads = {pool.submit(_read, log): log for log in sorted(logs, key=lambda log: -log.size)}
        for read in reads:
            read.add_done_callback(lambda done: advance(reads[done].size))
        yield from (read.result() for read in reads)
    finally:
        pool.shutdown(cancel_futures=True)


def _read(log: Log) -> _Result:
    problems: list[str] = []
    try:
        return read_log(log, problems.append), problems
    except OSError as error:
        return [], [f"{log.path}: {error.strerror or error}"]
    except _refused_by_aws() as error:
        return [], [f"{log.path}: {error}"]


def _refused_by_aws() -> type[Exception]:
    """Importing botocore takes longer than reading a small local log."""
    from botocore.exceptions import ClientError

    return ClientError


def _watched(file: File, advance: Callable[[int], None]) -> File:
    return replace(file, open=lambda: cast(IO[bytes], _Watched(file.open(), advance)))


@dataclass
class _Watched:
    """A stream that moves the progress bar."""

    stream: IO[bytes]
    advance: Callable[[int], None]

    def read(self, size: int) -> bytes:
        data = self.stream.read(size)
        self.advance(len(data))
        return data

    def close(self) -> None:
        self.stream.close()


@dataclass(frozen=True)
class _Listing:
    """What a folder's names say about whose stderr and stdout is whose."""

    outputs: dict[str, list[Path]]
    """By the application that each is named after."""
    log_stems: set[str]

    @classmethod
    def of(cls, folder: Path) -> Self:
        outputs, names = defaultdict(list), os.listdir(folder)  # noqa: PTH208
        for name in names:
            if owner := output_of(name):
                outputs[owner[1]].append(folder / name)
        return cls(outputs, {stem(name) for name in names if find_logs([File(f"./{name}", 0, BytesIO)])})

    def outputs_for(self, name: str) -> list[Path]:
        """A bare `stderr` or `stdout` belongs to a log only if no other log lies there."""
        own = stem(name)
        apps = self.outputs if self.log_stems == {own} else {own, own.removeprefix("eventlog_v2_")}
        return [path for app in apps for path in self.outputs.get(app, [])]


def _files(source: str, listing: Callable[[Path], _Listing]) -> list[File]:
    """The source's files, and any driver's output that lies beside them."""
    if _S3.match(source):
        return _s3_files(_S3.sub("s3://", source, count=1))
    path = Path(os.path.abspath(os.path.expanduser(source.removeprefix("file://"))))  # noqa: PTH100, PTH111
    if not source or not path.exists():
        raise BadInput(f"{source}: no such file or folder")
    paths = _walk(path) if path.is_dir() else [path]
    if not path.is_dir() or path.name.startswith("eventlog_v2_"):
        paths += listing(path.parent).outputs_for(path.name)
    if emr := _EMR_LOGS.match(path.as_posix()):
        paths += [
            each
            for name in EMR_OUTPUT_FOLDERS
            for each in Path(emr[1], name).rglob("std*")
            if output_of(each.name)
        ]
    return [
        File(each.as_posix(), (stat := each.stat()).st_size, partial(_open, each), stat.st_mtime)
        for each in paths
    ]


def _walk(folder: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(
        folder, onerror=lambda error: click.echo(f"Skipped {error}", err=True)
    ):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [path for name in names if (path := Path(parent, name)).is_file()]
    return found


def _s3_files(uri: str) -> list[File]:
    from rightsizer.aws.s3.objects import files_under, split

    bucket, key = split(uri)
    if not bucket:
        raise BadInput(f"{uri}: name a bucket, as in s3://bucket/prefix/")
    folder, _, name = uri.rstrip("/").rpartition("/")
    listed = list(files_under(uri))
    # `app-1` is that object or folder if there is one, and only otherwise a prefix that takes in `app-10`.
    files = [file for file in listed if f"{file.path}/".startswith(f"{uri.rstrip('/')}/")] or listed
    if key and (name.startswith("eventlog_v2_") or [file.path for file in files] == [uri]):
        # Permission to list may end at the log's own prefix.
        with suppress(_refused_by_aws()):
            beside = files_under(f"{folder}/{stem(name)}")
            files += [file for file in beside if output_of(file.path)]
    if emr := _EMR_LOGS.match(uri):
        with suppress(_refused_by_aws()):
            for name in EMR_OUTPUT_FOLDERS:
                files += [file for file in files_under(f"{emr[1]}/{name}/") if output_of(file.path)]
    return files


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")
