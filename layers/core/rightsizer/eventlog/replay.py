"""Lines to events. This is the hot path: it decodes as few bytes as it can."""

import re
from collections.abc import Callable
from typing import Any, get_type_hints

from msgspec import DecodeError
from msgspec.json import Decoder

from rightsizer.errors import BadInput
from rightsizer.eventlog import events, limits
from rightsizer.eventlog.application import Application

_SQL = "org.apache.spark.sql.execution.ui.SparkListenerSQLExecution"
_HANDLERS: dict[str, Callable[[Application, Any], None]] = {
    "SparkListenerLogStart": Application.log_start,
    "DBCEventLoggingListenerMetadata": Application.log_start,
    "SparkListenerApplicationStart": Application.start,
    "SparkListenerApplicationEnd": Application.end,
    "SparkListenerEnvironmentUpdate": Application.environment,
    "SparkListenerResourceProfileAdded": Application.resource_profile,
    "SparkListenerExecutorAdded": Application.executor_added,
    "SparkListenerExecutorRemoved": Application.executor_removed,
    "SparkListenerBlockManagerAdded": Application.block_manager_added,
    "SparkListenerBlockUpdated": Application.block_updated,
    "SparkListenerUnpersistRDD": Application.unpersist,
    "SparkListenerStageExecutorMetrics": Application.stage_memory,
    "SparkListenerExecutorMetricsUpdate": Application.heartbeat,
    "SparkListenerJobStart": Application.job_start,
    "SparkListenerJobEnd": Application.job_end,
    "SparkListenerStageSubmitted": Application.stage_submitted,
    "SparkListenerStageCompleted": Application.stage_completed,
    f"{_SQL}End": Application.query_end,
}
_ROUTES = {
    name.encode(): (Decoder(get_type_hints(handler)["event"]).decode, handler)
    for name, handler in _HANDLERS.items()
}
_SQL_START = f"{_SQL}Start".encode()
_PREFIX = b'{"Event":"'
_TASK_END = b'{"Event":"SparkListenerTaskEnd",'
_TASK_START = b'{"Event":"SparkListenerTaskStart",'
_LINE_ENDS = (b"}\n", b"}\r\n")
_JDBC = re.compile(rb"JDBCRelation|JDBCScan|JdbcRelationProvider")
_BATCH = 1024
_named = Decoder(events.Named).decode
_task_end = Decoder(events.TaskEnd).decode


class Replay:
    def __init__(self) -> None:
        self.application = Application()
        self.events = self.unreadable = self._blank = 0
        self.recognised = False
        self._tasks: list[events.TaskEnd] = []

    def feed(self, lines: list[bytes]) -> None:
        self.events += len(lines)
        for line in lines:
            try:
                if line.startswith(_TASK_END):
                    self._tasks.append(_task_end(_without_accumulables(line)))
                elif not (line.startswith(_TASK_START) and line.endswith(_LINE_ENDS)):
                    self._route(line)
            except (DecodeError, UnicodeDecodeError, RecursionError):
                self.events -= 1
                self.unreadable += 1
        if len(self._tasks) >= _BATCH:
            self.flush()
        if max(self.unreadable, self._blank - 2 * self.events) > limits.UNREADABLE_LINES:
            raise BadInput(f"more than the limit of {limits.UNREADABLE_LINES:,} lines are not events")
        if self.application.size > limits.STAGES:
            raise BadInput(f"it has more than the limit of {limits.STAGES:,} stages, jobs or executors")

    def flush(self) -> None:
        self.recognised |= bool(self._tasks)
        self.application.tasks_ended(self._tasks)
        self._tasks = []

    def _route(self, line: bytes) -> None:
        if line.startswith(_PREFIX) and line.endswith(_LINE_ENDS):
            name = line[len(_PREFIX) : line.find(b'"', len(_PREFIX))]
        elif line.isspace():
            self.events -= 1
            self._blank += 1
            return
        else:
            # Cut, or written by something other than Spark: only a full parse can tell.
            line = line.removeprefix(b"\xef\xbb\xbf")
            name = _named(line).event.encode()
        if name in _ROUTES:
            if name == b"SparkListenerExecutorRemoved":
                # The first reason given for a loss counts, and a task may have given it.
                self.flush()
            decode, handler = _ROUTES[name]
            handler(self.application, decode(line))
            self.recognised = True
        elif name == b"SparkListenerTaskEnd":
            self._tasks.append(_task_end(line))
        elif name == _SQL_START:
            self.application.jdbc = self.application.jdbc or bool(_JDBC.search(line))
        elif name.startswith(b"org.apache.spark.sql.streaming."):
            self.application.streaming = True


def _without_accumulables(task_end: bytes) -> bytes:
    """They are most of the line, and repeat its metrics. Quotes in strings are escaped, so these are keys."""
    start = task_end.find(b',"Accumulables":[', 200, 600)
    end = task_end.rfind(b']},"Task ')
    if 0 < start < end and task_end.startswith(
        b'"Task End Reason":{"Reason":"Success"}', task_end.find(b'"Task End')
    ):
        return task_end[:start] + task_end[end + 1 :]
    return task_end
