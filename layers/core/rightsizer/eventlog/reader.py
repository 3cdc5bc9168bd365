"""Files to run profiles."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from shutil import copyfileobj
from tempfile import SpooledTemporaryFile
from typing import IO

from rightsizer.errors import BadInput
from rightsizer.eventlog.codecs import Corrupt, decompress
from rightsizer.eventlog.dispatch import Dispatcher
from rightsizer.eventlog.document import read_document
from rightsizer.eventlog.driver_output import DriverReport, read_driver_output
from rightsizer.eventlog.files import File
from rightsizer.eventlog.layout import Log, find_logs
from rightsizer.eventlog.limits import ExpansionLimit
from rightsizer.eventlog.profile import RunProfile

_EVENT = re.compile(rb'"Event"\s*:\s*"')
_SNIFF_BYTES = 32 * 1024
_ZIP_IN_MEMORY_BYTES = 64 * 2**20
_BAD_ZIP = (zipfile.BadZipFile, NotImplementedError, RuntimeError, ValueError, EOFError, OSError)

Report = Callable[[str], None]


class NotALog(BadInput):
    pass


def read_profiles(
    files: Iterable[File], driver: DriverReport | None = None, *, report: Report | None = None
) -> list[RunProfile]:
    """One profile per application attempt, oldest first. Files that are no log are skipped.

    A log past a limit, or an invalid profile document, raises BadInput. With `report` it doesn't:
    that is called with one line for each file that was left out. `driver` stands in for any output
    that lies beside the logs.
    """
    return in_order(profile for log in find_logs(files) for profile in read_log(log, report, driver=driver))


def read_log(
    log: Log,
    report: Report | None = None,
    expansion: ExpansionLimit | None = None,
    driver: DriverReport | None = None,
) -> list[RunProfile]:
    try:
        return _read(log, report, expansion, driver)
    except BadInput as error:
        if report:
            report(f"{log.path}: {error}")
        elif not isinstance(error, NotALog):
            raise BadInput(f"{log.path}: {error}") from error
        return []


def in_order(profiles: Iterable[RunProfile]) -> list[RunProfile]:
    """By start time. Of several copies of one run, only the most complete is kept."""
    runs: dict[object, RunProfile] = {}
    for profile in profiles:
        key = (profile.app_id or profile.app_name or len(runs), profile.attempt, profile.started_at)
        runs[key] = max(runs.get(key, profile), profile, key=_completeness)
    return sorted(runs.values(), key=lambda run: run.started_at or datetime.min.replace(tzinfo=UTC))


def _completeness(profile: RunProfile) -> tuple[bool, bool, int, int]:
    return profile.whole, profile.complete, profile.tasks, len(profile.trouble)


def _read(
    log: Log, report: Report | None, zip_expansion: ExpansionLimit | None, driver: DriverReport | None
) -> list[RunProfile]:
    expansion = zip_expansion or ExpansionLimit(log.size)
    dispatcher, damage = Dispatcher(), list(log.damage)
    for part in log.parts:
        try:
            with closing(part.open()) as stream:
                magic = stream.read(8)
                if magic.startswith(b"PK\x03\x04") and len(log.parts) == 1:
                    if zip_expansion:
                        raise BadInput("it is a zip inside a zip. Unpack the outer one")
                    return _read_zip(log, magic, stream, report, driver)
                pieces = expansion.spend(decompress(magic, stream))
                head = _head(pieces)
                if head[257:262] == b"ustar":
                    raise NotALog("it is a tar archive. Unpack it, and give the folder")
                if len(log.parts) == 1 and not _EVENT.search(head):
                    return _read_other(head, pieces)
                for lines in expansion.lines(chain([head], pieces)):
                    dispatcher.feed(lines)
        except (Corrupt, zipfile.BadZipFile, zlib.error, EOFError):
            damage.append("compressed data is cut or damaged")
    if not (dispatcher.recognised or dispatcher.application.size):
        raise NotALog(f"no Spark events could be read: {damage[-1]}" if damage else "not a Spark event log")
    if dispatcher.unreadable:
        damage.append(
            f"{dispatcher.unreadable:,} unreadable {'lines' if dispatcher.unreadable > 1 else 'line'}"
        )
    driver = driver or read_driver_output(log.driver_output)
    return [dispatcher.application.profile(list(dict.fromkeys(damage)), driver)]


def _head(pieces: Iterator[bytes]) -> bytes:
    """Enough of the text to tell what it is."""
    head = b""
    for piece in pieces:
        head += piece
        if len(head) >= _SNIFF_BYTES or _EVENT.search(head):
            break
    return head


def _read_other(head: bytes, rest: Iterator[bytes]) -> list[RunProfile]:
    if head.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"{", b"[") and (
        found := read_document(chain([head], rest))
    ):
        return found
    raise NotALog("not a Spark event log" if head else "it is empty")


def _read_zip(
    log: Log, magic: bytes, stream: IO[bytes], report: Report | None, driver: DriverReport | None
) -> list[RunProfile]:
    with ExitStack() as stack:
        # A zip's index is at its end, and a stream from S3 can't seek.
        copy = stack.enter_context(SpooledTemporaryFile(_ZIP_IN_MEMORY_BYTES))
        copy.write(magic)
        copyfileobj(stream, copy)
        try:
            archive = stack.enter_context(zipfile.ZipFile(copy))
        except _BAD_ZIP as error:
            raise BadInput("the zip is cut or damaged. Download it again") from error
        members = find_logs(
            File(f"{log.path}/{member.filename}", member.file_size, partial(_open_member, archive, member))
            for member in archive.infolist()
            if not member.filename.endswith("/")
        )
        if not members:
            raise NotALog("the zip holds no Spark event log")
        if len(members) == 1:
            members[0].driver_output = members[0].driver_output or log.driver_output
        expansion = ExpansionLimit(log.size)
        return [profile for member in members for profile in read_log(member, report, expansion, driver)]


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BadInput("only stored and deflated zip entries are read. Unpack the zip")
    try:
        return archive.open(member)
    except _BAD_ZIP as error:
        raise BadInput("the zip entry is damaged or encrypted") from error
