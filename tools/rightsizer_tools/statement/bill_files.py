"""Which files of a CUR 2.0 export to read. Each version of a month holds the whole month, so only one may."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from io import FileIO
from pathlib import Path

import msgspec

from rightsizer.aws.s3.objects import files_under, split
from rightsizer.errors import BadInput, WorkFailed
from rightsizer.eventlog.files import File
from rightsizer_tools.statement.month import months_later

_DATA = re.compile(r"(?:-\d{5})?((?:\.snappy)?\.parquet|\.csv(?:\.gz|\.zip)?|\.zip)$", re.IGNORECASE)
"""A data file's ending, after the number of its chunk."""
_PERIOD = re.compile(r"BILLING_PERIOD(?:=|%3D)(\d{4}-\d\d)/", re.IGNORECASE)


class _Manifest(msgspec.Struct, rename="camel"):
    data_files: list[str]
    execution_id: str = ""


@dataclass
class Export:
    files: list[File] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    manifests: dict[File, _Manifest] = field(default_factory=dict)

    def check_unchanged(self) -> None:
        """An export that overwrites its files can be caught between two versions."""
        for file, manifest in self.manifests.items():
            if _manifest_in(file) != manifest:
                raise WorkFailed(f"AWS delivered a new version of {file.path} while it was read. Try again.")


def export_at(source: str, month: str) -> Export:
    """The month's files, and the next month's, where a run that crossed midnight has its last rows."""
    files = sorted(_listed(source), key=lambda file: file.path)
    if len(files) == 1 and files[0].path.endswith(source.removeprefix("s3://").rpartition("/")[2] or "/"):
        return Export(files)
    periods: dict[str, list[File]] = {}
    for file in files:
        if period := _PERIOD.search(file.path):
            periods.setdefault(period[1], []).append(file)
    if not periods:
        return Export(_chunks_of_one(_data_in(files, source)))
    if month not in periods:
        raise BadInput(f"{source} has no bill for {month}. It has {', '.join(sorted(periods))}.")
    export = Export()
    for each in (month, months_later(month, 1)):
        if each in periods:
            _add_newest_version(export, periods[each], source)
    return export


def _listed(source: str) -> Iterator[File]:
    if source.startswith("s3://"):
        if not split(source)[0]:
            raise BadInput(f"{source}: name a bucket, as in s3://bucket/prefix/")
        # The export `cur` is not `cur-old`, though S3 lists both under that prefix.
        folder = source.rstrip("/") + "/"
        yield from (file for file in files_under(source) if f"{file.path}/".startswith(folder))
        return
    path = Path(source).expanduser().absolute()
    if not source or not path.exists():
        raise BadInput(f"{source}: no such file or folder")
    for each in path.rglob("[!.]*") if path.is_dir() else [path]:
        if each.is_file():
            yield File(each.as_posix(), each.stat().st_size, partial(FileIO, each))


def _add_newest_version(export: Export, files: list[File], source: str) -> None:
    manifests = [file for file in files if file.path.lower().endswith("manifest.json")]
    if len(exports := {_around_period(file.path)[0].rsplit("/", 2)[0] for file in files}) > 1:
        raise BadInput(f"{source} holds several exports. Name one of: {', '.join(sorted(exports))}")
    if manifests:
        # The one beside the versions' folders is the newest. Those folders' names begin with the time.
        newest = max(manifests, key=lambda file: (-file.path.count("/"), file.path))
        manifest = export.manifests[newest] = _manifest_in(newest)
        # By the end of the path, so that a copy of the export on disk works too.
        copies = {_around_period(file.path)[1]: file for file in files}
        for uri in manifest.data_files:
            if (file := copies.get(_around_period(uri)[1])) is None:
                raise BadInput(f"{newest.path} lists {uri}, which is not in {source}. Copy the export again.")
            export.files.append(file)
        return
    data = _data_in(files, source)
    folders = sorted({_folder(file) for file in data})
    if len(folders) > 1:
        export.notes.append(
            f"There is no manifest, so the newest of {len(folders)} versions was read: {folders[-1]}"
        )
    export.files += _chunks_of_one([file for file in data if _folder(file) == folders[-1]])


def _data_in(files: list[File], source: str) -> list[File]:
    if not (data := [file for file in files if _DATA.search(file.path)]):
        raise BadInput(f"There is no Parquet or CSV file of a bill in {source}.")
    return data


def _chunks_of_one(files: list[File]) -> list[File]:
    """With no manifest, only their names show that files are parts of one version."""
    if len(names := {_DATA.sub(r"\1", file.path): file.path for file in files}) > 1:
        first, second, *_ = names.values()
        raise BadInput(
            f"{first} and {second} may be two versions of one month, which would count it twice. "
            "Name one file, or the export's own folder, which holds data/ and metadata/."
        )
    return files


def _manifest_in(file: File) -> _Manifest:
    with file.open() as stream:
        try:
            return msgspec.json.decode(stream.read(), type=_Manifest)
        except msgspec.DecodeError as error:
            raise BadInput(f"{file.path} is not the manifest of a CUR 2.0 export: {error}") from None


def _around_period(path: str) -> tuple[str, str]:
    """What stands before the month's folder, and what after."""
    period = _PERIOD.search(path)
    return (path[: period.start()], path[period.end() :]) if period else ("", path)


def _folder(file: File) -> str:
    return file.path.rpartition("/")[0]
