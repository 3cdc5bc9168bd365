"""How an application ended. The log seldom says, so it is inferred from the last jobs and queries."""

import re

from msgspec import Struct

from rightsizer.eventlog import events
from rightsizer.eventlog.driver_output import DriverReport
from rightsizer.eventlog.profile import Job, Outcome
from rightsizer.eventlog.timeline import EventTimes
from rightsizer.eventlog.trouble import Trouble
from rightsizer.spark.causes import CAUSES, Cause, by_gravity
from rightsizer.spark.diagnosis import cause_of_driver_exception, cause_of_exception, passes_array_limit

_CANCELLED = re.compile(r"(\[\w+\] )?Job \d+ cancelled|.{0,200}InterruptedException")
_SHUT_DOWN = re.compile(r"SparkContext (was|has been) shut ?down|stopped SparkContext")
_ERROR_CLASS = re.compile(r"\b([A-Z]\w{0,80}(?:Exception|Error))(?=:|$)", re.MULTILINE)
_EXITS: dict[int, Cause] = {
    1: "application",
    11: "executor_lost",
    52: "driver_oom",
    137: "driver_container_oom",
}
"""A JVM that lives to log exit code 137 is passing on that of its Python process."""


class _Job(Struct, gc=False):
    submitted: int
    sql_execution: int | None
    listing: bool = False
    completed: int | None = None
    succeeded: bool | None = None


class Actions:
    """Jobs and SQL executions."""

    def __init__(self) -> None:
        self.jobs: dict[int, _Job] = {}
        self.running: set[int] = set()
        self.trouble: set[Cause] = set()
        self._queries: dict[int, bool | None] = {}
        """Whether each SQL execution ended without an error."""
        self._failure: Cause | None = None
        """The last failure, unless the program recovered from it."""
        self.error_class: str | None = None
        """The class of the last failure's root cause, which a stack trace names last."""
        self._passed_array_limit = False
        self._failed_query: int | None = None
        self._job_failed = False
        self._jobs_since_failure: set[int] = set()

    def start_job(self, event: events.JobStart, now: int) -> None:
        execution = event.properties and event.properties.sql_execution
        number = int(execution) if execution and execution.isdecimal() and len(execution) < 19 else None
        description = (event.properties and event.properties.description) or ""
        self.jobs[event.job_id] = _Job(now, number, description.startswith("Listing leaf files"))
        self.running.add(event.job_id)
        if self._failure and (number is None or number != self._failed_query):
            self._jobs_since_failure.add(event.job_id)

    def end_job(self, event: events.JobEnd, now: int) -> None:
        job = self.jobs.setdefault(event.job_id, _Job(now, None))
        self.running.discard(event.job_id)
        job.completed, job.succeeded = now, event.job_result.result == "JobSucceeded"
        if job.succeeded:
            if event.job_id in self._jobs_since_failure:
                self._recover()
        elif not self._abandoned(job):
            thrown = event.job_result.exception
            self._fail((thrown and thrown.message) or "", job.sql_execution, in_job=True)

    def end_query(self, event: events.SqlEvent) -> None:
        self._queries[event.execution_id] = not event.error_message
        if event.error_message:
            in_job = "Job aborted" in event.error_message or "Lost task" in event.error_message
            self._fail(event.error_message, event.execution_id, in_job)
        elif not self._job_failed and event.execution_id > (self._failed_query or 0):
            # After a failed job this proves nothing: it may be a table dropped on the way out.
            self._recover()

    def _recover(self) -> None:
        self._failure, self._job_failed, self._passed_array_limit = None, False, False
        self._jobs_since_failure.clear()

    def _abandoned(self, job: _Job) -> bool:
        """Adaptive execution leaves behind jobs that a query turned out not to need."""
        return job.sql_execution is not None and bool(self._queries.get(job.sql_execution))

    def _fail(self, message: str, query: int | None, in_job: bool) -> None:
        cause = cause_of_exception(message) if in_job else cause_of_driver_exception(message)
        if cause == "application" and _SHUT_DOWN.search(message):
            cause = self._failure or "unknown"
        elif cause == "application" and _CANCELLED.match(message):
            return
        elif not in_job and self._job_failed and self._failure:
            # The query failed because its job did, and the job's error is the more precise.
            cause = self._failure
        if in_job or not self._job_failed:
            self.error_class = [None, *_ERROR_CLASS.findall(message)][-1]
        self._failure, self._failed_query = cause, query
        self._job_failed |= in_job
        self._passed_array_limit |= passes_array_limit(message)
        self._jobs_since_failure.clear()
        self.trouble.add(cause)

    @property
    def unfinished(self) -> bool:
        return any(not self._abandoned(self.jobs[job]) for job in self.running)

    def ending(
        self, complete: bool, exit_code: int | None, driver: DriverReport, trouble: Trouble
    ) -> tuple[Outcome, Cause | None]:
        stated = [trouble.explain(cause) for cause in (driver.fatal, self._failure) if cause]
        # Any OutOfMemoryError ends the driver with these codes, also one that more heap would not fix.
        heap_would_not_help = (
            self._passed_array_limit or driver.passed_array_limit or "metaspace_oom" in stated
        )
        if exit_code and not (stated and heap_would_not_help and exit_code in (52, 137)):
            stated.append(_EXITS.get(exit_code, "unknown"))
        if not complete and self._jobs_since_failure and not driver.fatal:
            return "unknown", None
        if not stated:
            return ("succeeded" if complete and not self.unfinished else "unknown"), None
        # A shutdown or a lost shuffle file is only the consequence of what came before it.
        cause = by_gravity(stated)[0]
        if cause in ("executor_lost", "unknown") or self._failure == "unknown":
            cause = by_gravity([cause, *(trouble.causes - {"application"})])[0]
        elif cause == "python_crash":
            cause = by_gravity([cause, *(each for each in trouble.causes if CAUSES[each].fault == "size")])[0]
        return "failed", cause

    def profile(self, timeline: EventTimes) -> list[Job]:
        return [
            Job(
                id=job_id,
                submitted_s=timeline.seconds(job.submitted),
                completed_s=timeline.seconds_or_none(job.completed),
                succeeded=job.succeeded,
                sql_execution=job.sql_execution,
                listing=job.listing,
            )
            for job_id, job in sorted(self.jobs.items())
        ]
