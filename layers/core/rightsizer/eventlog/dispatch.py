"""Lines to events. This is the hot path: it decodes as few bytes as it can."""

import re
from collections.abc import Callable
from typing import Any, get_type_hints

from msgspec import DecodeError
from msgspec.json import Decoder

from rightsizer.errors import BadInput
from rightsizer.eventlog import events, limits, trim
from rightsizer.eventlog.application import Application
from rightsizer.spark.partitions import PARALLELISM_FIRST

_SQL_UI = "org.apache.spark.sql.execution.ui.SparkListener"
_SQL = f"{_SQL_UI}SQLExecution"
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
    "SparkListenerBlockManagerRemoved": Application.block_manager_removed,
    "SparkListenerBlockUpdated": Application.block_updated,
    "SparkListenerUnpersistRDD": Application.unpersist,
    "SparkListenerStageExecutorMetrics": Application.stage_memory,
    "SparkListenerExecutorMetricsUpdate": Application.heartbeat,
    "SparkListenerJobStart": Application.job_start,
    "SparkListenerJobEnd": Application.job_end,
    "SparkListenerStageSubmitted": Application.stage_submitted,
    "SparkListenerStageCompleted": Application.stage_completed,
    "SparkListenerTaskEnd": Application.task_end,
    f"{_SQL}End": Application.query_end,
    "rightsizer.plugin.Report": Application.plugin_report,
}
_TRIMS = {
    "SparkListenerJobStart": trim.job_start,
    "SparkListenerStageCompleted": trim.stage_completed,
}
_ROUTES = {
    name.encode(): (_TRIMS.get(name, bytes), Decoder(get_type_hints(handler)["event"]).decode, handler)
    for name, handler in _HANDLERS.items()
}
_SQL_START = f"{_SQL}Start".encode()
_NEW_PLAN = f"{_SQL_UI}SQLAdaptiveExecutionUpdate".encode()
_DRIVER_UPDATES = f"{_SQL_UI}DriverAccumUpdates".encode()
_PREFIX = b'{"Event":"'
_TASK_END, _AFTER_TASK_END = b'{"Event":"SparkListenerTaskEnd"', b'{"Event":"SparkListenerTaskEnd#'
_TASK_START, _AFTER_TASK_START = b'{"Event":"SparkListenerTaskStart"', b'{"Event":"SparkListenerTaskStart#'
_LINE_ENDS = (b"}\n", b"\r\n")
_JDBC = re.compile(rb"JDBCRelation|JDBCScan|JdbcRelationProvider")
_COALESCES_BY_BYTES = re.compile(rb'\.parallelismFirst":"(?i:false)"')
_named = Decoder(events.Named).decode
_task_end = Decoder(events.TaskEnd).decode


class Dispatcher:
    def __init__(self) -> None:
        self.application = Application()
        self.events = self.unreadable = self._blank = 0
        self.recognised = False

    def feed(self, lines: list[bytes]) -> None:
        self.events += len(lines)
        task_end = self.application.task_end
        for line in lines:
            try:
                # Comparing is twice as quick as startswith, and takes any line with the prefix and no other.
                if _TASK_END < line < _AFTER_TASK_END:
                    task = _task_end(trim.task_end(line))
                    task_end(task if task.task_end_reason.reason == "Success" else _task_end(line))
                elif not (_TASK_START < line < _AFTER_TASK_START and line[-2:] in _LINE_ENDS):
                    self._route(line)
            except (DecodeError, UnicodeDecodeError, RecursionError):
                self.events -= 1
                self.unreadable += 1
        if max(self.unreadable, self._blank - 2 * self.events) > limits.UNREADABLE_LINES:
            raise BadInput(f"more than the limit of {limits.UNREADABLE_LINES:,} lines are not events")
        if self.application.size > limits.STAGES:
            raise BadInput(f"it has more than the limit of {limits.STAGES:,} stages, jobs or executors")

    def _route(self, line: bytes) -> None:
        if line[:10] == _PREFIX and line[-2:] in _LINE_ENDS:
            name = line[10:200].partition(b'"')[0]
        elif line.isspace():
            self.events -= 1
            self._blank += 1
            return
        else:
            # Cut, or written by something other than Spark: only a full parse can tell.
            line = line.removeprefix(b"\xef\xbb\xbf")
            name = _named(line).event.encode()
        if route := _ROUTES.get(name):
            shorten, decode, handler = route
            handler(self.application, decode(shorten(line)))
            self.recognised = True
        elif name == _NEW_PLAN:
            self.application.plans.plan(line)
        elif name == _DRIVER_UPDATES:
            self.application.plans.count(line)
        elif name == _SQL_START:
            self.application.plans.plan(line)
            self.application.jdbc = self.application.jdbc or bool(_JDBC.search(line))
            if _COALESCES_BY_BYTES.search(line):
                self.application.set_at_run_time[PARALLELISM_FIRST] = "false"
            self.application.hazards.query_started(line)
        elif name.startswith(b"org.apache.spark.sql.streaming."):
            self.application.streaming = True
