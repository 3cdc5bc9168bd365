"""What the driver printed. The event log says nothing of a failure in the driver itself.

Spark's own log is in stderr. The JVM's out-of-memory banner and all that Python prints are in stdout.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import chain

from rightsizer.errors import BadInput
from rightsizer.eventlog.codecs import Corrupt, decompress
from rightsizer.eventlog.files import File
from rightsizer.eventlog.layout import is_stdout, is_submitters, rotation_order, stream_of
from rightsizer.eventlog.limits import ExpansionLimit
from rightsizer.spark.causes import Cause, by_gravity
from rightsizer.spark.diagnosis import cause_of_driver_exception, passes_array_limit, quotes_executor

_LONGEST_LINE = 4000
_LONGEST_MESSAGE = 200
"""In lines. A longer one keeps its start and its end."""
_LOG_RECORD = re.compile(rb'\[?\d{2,4}[/-]\d\d[/-]\d\d[ T]\d\d:\d\d|\{"ts":')
_PYTHON_LOGGING = re.compile(rb'(?!\d\d/\d\d/\d\d |\{"ts":).{0,80}\b(ERROR|WARNING|CRITICAL)\b')
_TRACEBACK = b"Traceback (most recent call last)"
_CHAINED = re.compile(rb"another exception occurred:|the following exception:|Python ?(worker|Exception)")
_OUTERMOST_FRAME = re.compile(rb'  File ".*, in (<module>|_run_module_as_main)')
_PART_OF_ERROR = re.compile(rb"\s|: |Caused by|[\w.]*(Error|Exception)\b|.*\bpy4j\b")
_NOTABLE_FRAME = re.compile(rb"Executor\$TaskRunner|\.huge(Capacity|Length)\(")
_BANNERS = (
    b"# java.lang.OutOfMemory",
    b"# There is insufficient memory",
    b"Terminating due to java.lang.Out",
)
_UNCAUGHT = re.compile(
    r'Exception in thread "main"|User class threw exception|User application exited with'
    r"|Final app status: FAILED|Max number of executor failures"
)
_PYTHON_KILLED = re.compile(r"User application exited with (status )?137\b")
_JVM_OUT_OF_MEMORY = re.compile(
    r'(^|: |" |"class":")java\.lang\.OutOfMemoryError|enough memory to build and broadcast', re.MULTILINE
)
_PYTHON_OUT_OF_MEMORY = re.compile(r"^[\w.]*MemoryError\b", re.MULTILINE)
_NOTABLE = re.compile(rb"Error|Exception|exited with|enough memory|failures|FAILED|Traceback")


@dataclass
class DriverReport:
    fatal: Cause | None = None
    """The error that ended the driver, if one did."""
    trouble: set[Cause] = field(default_factory=set)
    """The driver's own memory errors, whether or not it survived them."""
    suspect: Cause | None = None
    """An error that the program may have caught, or a wait that may have ended."""
    passed_array_limit: bool = False

    @property
    def cause(self) -> Cause | None:
        """Why the driver failed, for a run that is known to have."""
        if self.fatal not in (None, "application"):
            return self.fatal
        return _most_severe(self.fatal, self.suspect, *self.trouble)


def read_driver_output(files: Iterable[File]) -> DriverReport:
    """Under a retry policy each attempt has a folder, and the one written last tells how the run ended."""
    attempts: dict[str, list[File]] = defaultdict(list)
    submitter = None
    for file in sorted(files, key=lambda file: (file.modified, file.path)):
        if not is_submitters(file.path):
            folder = file.path.rpartition("/")[0]
            attempts[folder] = [*attempts.pop(folder, []), file]
        elif not is_stdout(file.path):
            submitter = file
    report, streams = DriverReport(), []
    for attempt in attempts.values():
        parts = defaultdict(list)
        for file in sorted(attempt, key=rotation_order):
            parts[stream_of(file.path)].append(file)
        streams = [_Stream(files) for files in parts.values()]
        report.trouble.update(*(stream.trouble for stream in streams))
    report.fatal = _most_severe(*(stream.fatal for stream in streams))
    report.suspect = _most_severe(*(stream.suspect for stream in streams))
    report.passed_array_limit = any(stream.passed_array_limit for stream in streams)
    if submitter and not (report.passed_array_limit or any(stream.banner for stream in streams)):
        killed = _cause_in_pod_status(submitter, jvm_shut_down=any(stream.shut_down for stream in streams))
        report.fatal = killed or report.fatal
    return report


def _cause_in_pod_status(submitter: File, jvm_shut_down: bool) -> Cause | None:
    """spark-submit logs the driver pod's status, which is the only record of a killed driver."""
    status: dict[bytes, bytes] = {}
    drivers = False
    for line in printed_lines(submitter):
        name, _, value = line.strip().partition(b": ")
        if name == b"container name":
            drivers = value == b"spark-kubernetes-driver"
        elif drivers and name in (b"exit code", b"termination reason"):
            status[name] = value
    if status.get(b"termination reason") == b"OOMKilled" and status.get(b"exit code") != b"0":
        return "driver_container_oom"
    if status.get(b"exit code") == b"137":
        # A JVM that shut down cleanly was passing on its Python process's exit code.
        return "driver_container_oom" if jvm_shut_down else "driver_oom"
    return None


class _Stream:
    """The parts of one output, read as messages: a log record or an error, with its own lines."""

    def __init__(self, parts: list[File]) -> None:
        self.fatal: Cause | None = None
        self.suspect: Cause | None = None
        self.banner: Cause | None = None
        self.trouble: set[Cause] = set()
        self.shut_down = self.passed_array_limit = False
        self._message: list[bytes] = []
        self._previous = b""
        self._notable = self._uncaught = self._traceback_opens = self._waiting = self._quoted = False
        for line in chain.from_iterable(map(printed_lines, parts)):
            self._read(line)
        self._end_message()
        if is_stdout(parts[0].path) and not self._quoted and not _PART_OF_ERROR.match(self._previous):
            # The program printed more, so it may have caught the error.
            self.fatal, self.suspect = None, self.fatal
        self.fatal = self.banner or self.fatal
        self.suspect = self.suspect or ("capacity" if self._waiting else None)

    def _read(self, line: bytes) -> None:
        if line.isspace() or (line.startswith(b"\tat ") and not _NOTABLE_FRAME.search(line)):
            return
        traceback = line.startswith(_TRACEBACK)
        if _LOG_RECORD.match(line):
            self._end_message()
            self._follow_progress(line)
        elif line.startswith(b"Exception in thread") or (traceback and not _CHAINED.search(self._previous)):
            self._end_message()
        elif line.startswith(_BANNERS):
            self.banner = cause_of_driver_exception(text := line.decode(errors="replace"))
            self.passed_array_limit |= passes_array_limit(text)
            self.trouble |= {self.banner} - {"application"}
        # A traceback that was caught starts at its handler, or follows a logged message.
        if self._traceback_opens and _OUTERMOST_FRAME.match(line):
            self._uncaught = True
        self._traceback_opens = traceback and not _PYTHON_LOGGING.match(self._previous)
        self._previous = line
        # Python's frames show the program's source, which may name any error.
        if not line.startswith(b"    "):
            if len(self._message) == _LONGEST_MESSAGE:
                del self._message[_LONGEST_MESSAGE // 2]
            self._message.append(line)
            self._notable = self._notable or bool(_NOTABLE.search(line))

    def _follow_progress(self, line: bytes) -> None:
        if b"Starting job: " in line or b"Got job " in line:
            self.fatal = None
        elif b"Finished task " in line:
            self._waiting = False
        elif b"has not accepted any resources" in line:
            self._waiting = True
        elif b"hutdown hook" in line:
            self.shut_down = True
        elif b"Successfully stopped SparkContext" in line and not self.shut_down:
            # The program outlived the traceback that it printed, and stopped Spark itself.
            self.fatal = None if self.fatal == "application" else self.fatal

    def _end_message(self) -> None:
        if self._notable:
            self._classify(b"".join(self._message).decode(errors="replace"))
        self._message.clear()
        self._notable = self._uncaught = False

    def _classify(self, text: str) -> None:
        uncaught = self._uncaught or _UNCAUGHT.search(text)
        jvm_ran_out = _JVM_OUT_OF_MEMORY.search(text)
        if not (uncaught or jvm_ran_out or _PYTHON_OUT_OF_MEMORY.search(text)):
            return
        cause = "driver_container_oom" if _PYTHON_KILLED.search(text) else cause_of_driver_exception(text)
        self._quoted = quotes_executor(text)
        self.passed_array_limit |= bool(uncaught) and passes_array_limit(text)
        if cause != "application" and not self._quoted and (jvm_ran_out or cause.endswith("_oom")):
            self.trouble.add(cause)
        if cause == "application" and self._waiting:
            cause = "capacity"
        if self._uncaught and self.fatal != "driver_oom":
            # Python dies of one traceback, so any before it was caught.
            self.fatal = cause
        elif uncaught or (jvm_ran_out and cause in self.trouble):
            self.fatal = _most_severe(self.fatal, cause)


def _most_severe(*causes: Cause | None) -> Cause | None:
    return next(iter(by_gravity(cause for cause in causes if cause)), None)


def printed_lines(file: File) -> Iterator[bytes]:
    expansion = ExpansionLimit(file.size)
    # A damaged file is read as far as it goes, so that the event log beside it can still be used.
    with suppress(Corrupt, BadInput), closing(file.open()) as stream:
        for lines in expansion.lines(expansion.spend(decompress(stream.read(8), stream))):
            for line in lines:
                yield line[:_LONGEST_LINE]
