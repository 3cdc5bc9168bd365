"""What is known of one application so far. Each event adds to it, and a run profile is drawn from it."""

from datetime import UTC, datetime
from operator import attrgetter

from msgspec import to_builtins

from rightsizer.errors import BadInput
from rightsizer.eventlog import environment, events, tuning
from rightsizer.eventlog.cache import Cache
from rightsizer.eventlog.driver_output import DriverReport
from rightsizer.eventlog.duration import with_plausible_duration
from rightsizer.eventlog.executors import Executors
from rightsizer.eventlog.hazards import Hazards
from rightsizer.eventlog.outcome import Actions
from rightsizer.eventlog.plans import Plans
from rightsizer.eventlog.pod_memory import PodMemory
from rightsizer.eventlog.profile import Executor, RunProfile
from rightsizer.eventlog.reports import Reports, peak_outside_hand_over
from rightsizer.eventlog.stages import Stages, non_negative
from rightsizer.eventlog.timeline import EventTimes
from rightsizer.eventlog.trouble import Trouble
from rightsizer.spark.causes import by_gravity
from rightsizer.spark.properties import sizing_properties
from rightsizer.spark.shaping import without_agent
from rightsizer.spark.stated import stated_in, without_text


class Application:
    def __init__(self) -> None:
        self.streaming = self.jdbc = False
        self.set_at_run_time: dict[str, str] = {}
        self.hazards = Hazards()
        self.plans = Plans()
        self._session = events.JobProperties()
        """The properties of the last job that ran a query. They include settings made in code."""
        self._reports = Reports()
        self._timeline, self._executors, self._stages = EventTimes(), Executors(), Stages()
        self._actions, self._cache = Actions(), Cache()
        self._trouble = Trouble()
        self._start = events.ApplicationStart(0)
        self._exit_code: int | None = None
        self._version: str | None = None
        self._heap_mib: int | None = None
        self._properties: dict[str, str] = {}
        self._command = ""

    @property
    def size(self) -> int:
        return max(len(self._stages.attempts), len(self._actions.jobs), len(self._executors.processes))

    def log_start(self, event: events.LogStart) -> None:
        self._version = event.spark_version

    def start(self, event: events.ApplicationStart) -> None:
        if self._start.app_id and event.app_id not in (None, self._start.app_id):
            raise BadInput("it holds several applications' logs joined together. Give each as its own file")
        self._start = event
        self._timeline.start = self._timeline.at(event.timestamp)

    def end(self, event: events.ApplicationEnd) -> None:
        self._timeline.end = self._timeline.at(event.timestamp)
        self._exit_code = event.exit_code

    def environment(self, event: events.Environment) -> None:
        self._properties |= without_agent({key: str(value) for key, value in event.spark_properties.items()})
        self._command = str(event.system_properties.get("sun.java.command", self._command))

    def resource_profile(self, event: events.ResourceProfile) -> None:
        if event.id == 0 and "memory" in event.executor_resource_requests:
            self._heap_mib = event.executor_resource_requests["memory"].amount

    def executor_added(self, event: events.ExecutorAdded) -> None:
        self._timeline.at(event.timestamp)
        self._executors.add(event)

    def executor_removed(self, event: events.ExecutorRemoved) -> None:
        self._timeline.at(event.timestamp)
        self._executors.remove(event)
        self._cache.drop_executor(event.executor_id)

    def block_manager_added(self, event: events.BlockManagerAdded) -> None:
        process = self._executors.processes[event.block_manager_id.executor_id]
        process.unified_memory = max(0, event.maximum_memory) or None
        process.block_manager_removed = None

    def block_manager_removed(self, event: events.BlockManagerRemoved) -> None:
        self._executors.processes[event.block_manager_id.executor_id].block_manager_removed = event.timestamp

    def block_updated(self, event: events.BlockUpdated) -> None:
        block = event.block_updated_info
        self._cache.update(
            block, bool(self._executors.processes[block.block_manager_id.executor_id].departures)
        )

    def unpersist(self, event: events.Unpersist) -> None:
        self._cache.unpersist(event.rdd_id)

    def stage_memory(self, event: events.StageExecutorMetrics) -> None:
        self._executors.processes[event.executor_id].sample(event.executor_metrics)

    def heartbeat(self, event: events.MetricsUpdate) -> None:
        for update in event.executor_metrics_updated:
            self._executors.processes[event.executor_id].sample(update.executor_metrics)

    def job_start(self, event: events.JobStart) -> None:
        self._stages.list_job(event, self._actions.running)
        self._actions.start_job(event, self._timeline.at(event.submission_time))
        if event.properties and (event.properties.streaming_query or event.properties.streaming_batch):
            self.streaming = True
        if event.properties and event.properties.sql_execution:
            self._session = event.properties

    def job_end(self, event: events.JobEnd) -> None:
        self._actions.end_job(event, self._timeline.at(event.completion_time))

    def query_end(self, event: events.SqlEvent) -> None:
        self._timeline.at(event.time)
        self._actions.end_query(event)
        self.plans.end(event.execution_id)

    def plugin_report(self, event: events.PluginReport) -> None:
        self._reports.add(event, self._timeline.at(event.time))

    def stage_submitted(self, event: events.StageEvent) -> None:
        info = event.stage_info
        names = {rdd.name for rdd in info.rdd_info}
        persisted = [
            rdd
            for rdd in info.rdd_info
            if (level := rdd.storage_level) and (level.use_memory or level.use_disk)
        ]
        self._stages.submit(info, names, persisted, self._timeline.at(info.submission_time))
        self._cache.submit(info.stage_id, info.rdd_info, persisted)
        self.jdbc = self.jdbc or "JDBCRDD" in names
        self.hazards.stage_submitted(info, names, self._query_of(info))

    def stage_completed(self, event: events.StageEvent) -> None:
        info = event.stage_info
        self._stages.complete(info, self._timeline.at(info.completion_time))
        attempt = self._stages.attempt(info.stage_id, info.stage_attempt_id)
        self._cache.complete(info, attempt.tasks.input_bytes)
        if (query := self._query_of(info)) is not None:
            self.plans.stage_completed(query, attempt, info)

    def _query_of(self, stage: events.StageInfo) -> int | None:
        number = self._stages.attempt(stage.stage_id, stage.stage_attempt_id).job
        job = None if number is None else self._actions.jobs.get(number)
        return job.sql_execution if job else None

    def task_end(self, event: events.TaskEnd) -> None:
        reason, info = event.task_end_reason.reason, event.task_info
        if reason == "Resubmitted":
            # The task has already been counted. This second event only says that its output was lost.
            return
        key = event.stage_id, event.stage_attempt_id
        attempt = self._stages.attempts.get(key)
        if attempt is None:
            attempt = self._stages.attempt(*key)
            attempt.submitted = attempt.submitted or self._timeline.at(info.launch_time)
        process = self._executors.processes[info.executor_id]
        process.tasks += 1
        process.last_task = finish = info.finish_time
        tasks, metrics, slot_ms = attempt.tasks, event.task_metrics, finish - info.launch_time
        if reason == "Success":
            tasks.succeed(slot_ms)
            if slot_ms > tasks.slow_ms and metrics and attempt.planned_tasks != 1:
                tasks.note_slow(slot_ms, info.executor_id, process.tasks <= (process.cores or 1), metrics)
        elif reason in ("TaskKilled", "TaskCommitDenied"):
            tasks.killed += 1
        else:
            tasks.failed += 1
            tasks.wasted_ms += max(0, slot_ms)
            self._trouble.task_failed(event.task_end_reason, process, self._properties)
        if metrics is not None:
            tasks.measure(metrics)
        if (memory := event.task_executor_metrics) is not None and (memory.heap or memory.jvm_rss):
            process.sample(memory)
        if finish > self._timeline.latest:
            self._timeline.latest = finish

    def profile(self, damage: list[str], driver: DriverReport) -> RunProfile:
        timeline, actions, workers = self._timeline, self._actions, self._executors.workers
        complete = timeline.end is not None
        last_job_end = max((job.completed or 0 for job in actions.jobs.values()), default=0)
        self._reports.resolve(self._executors.processes, self._properties, self._heap_mib)
        asked, python = (
            sizing_properties(self._properties),
            environment.is_python(self._properties, self._command),
        )
        pods = PodMemory.of(self._properties, python)
        pods.drop_misparsed_rss(self._executors, self._version)
        work_ended = (
            timeline.end if actions.unfinished or not complete else min(last_job_end, timeline.end or 0)
        )
        self._trouble.resolve(self._executors, work_ended, pods)
        executors = self._executors.profile(timeline)
        if complete and timeline.start and actions.jobs and not executors and not self._total("run_time_ms"):
            self._trouble.causes.add("capacity")
        outcome, failure = actions.ending(complete, self._exit_code, driver, self._trouble)
        trouble = self._trouble.causes | driver.trouble
        # Where an executor's loss has a cause, a job's "executor lost" error adds nothing to it.
        vague = {"unknown", "executor_lost"} if any(each.loss for each in executors) else {"unknown"}
        trouble.update(self._trouble.explain(cause) for cause in actions.trouble - vague)
        trouble.update(
            map(self._trouble.explain, self._reports.shortages(trouble, self._properties, self._heap_mib))
        )
        if failure:
            trouble.add(failure)
        if timeline.start is None:
            damage = [*damage, "the application's start is missing"]
        elif not damage and self._stages.lack_events():
            damage = ["some stages lack task events"]
        if timeline.ends_before_start:
            damage = [*damage, "it ends before it starts, so its duration is unknown"]
        peak = _peak_count(executors, environment.most_executors(self._properties))
        cores = self._executors.usual_cores()
        properties = environment.in_effect(self._properties, self._heap_mib, cores, peak if cores else 0)
        self.plans.end_all()
        stages = self._stages.profile(timeline)
        cpu_ns = self._total("cpu_time_ns")
        uncached = bool(stages) and not self._cache.used
        profile = RunProfile(
            app_id=_name(self._start.app_id or self._properties.get("spark.app.id")),
            attempt=_name(self._start.app_attempt_id),
            app_name=_name(self._start.app_name or self._properties.get("spark.app.name")),
            spark_version=_name(self._version),
            started_at=datetime.fromtimestamp(timeline.origin / 1000, UTC) if timeline.origin else None,
            complete=complete,
            damage=damage,
            outcome=outcome,
            failure=failure,
            error_class=actions.error_class if failure else None,
            trouble=by_gravity(trouble),
            duration_s=timeline.duration_s,
            properties=properties | self.set_at_run_time,
            asked=None if asked == properties else asked,
            settings_digest=environment.settings_digest(self._properties, self._version)
            if self._properties
            else None,
            stated=without_text(stated_in(self._properties)),
            tuning=self._tuning(),
            python=python,
            streaming=self.streaming,
            jdbc=self.jdbc,
            hazards=sorted(self.hazards.found | self._reports.hazards()),
            tasks_checked=complete and not damage and self.hazards.saw_every_plan,
            reports=self._reports.profile(timeline),
            pod_cpu=self._reports.pod_cpu(timeline),
            tasks=sum(stage.tasks for stage in stages),
            executors_peak=peak,
            executor_run_time_ms=self._total("run_time_ms"),
            cpu_time_ms=None if cpu_ns is None else cpu_ns // 1_000_000,
            gc_time_ms=self._total("gc_time_ms"),
            input_bytes=self._total("input_bytes"),
            input_rows=self._total("input_rows"),
            shuffle_write_bytes=self._total("shuffle_write_bytes"),
            disk_spill_bytes=self._total("disk_spill_bytes"),
            peak_cached_bytes=0 if uncached else self._cache.peak_bytes(self._executors),
            estimated_cached_bytes=self._cache.estimate.peak_bytes or None,
            cache_evicted=False if uncached else self._cache.evicted(self._executors),
            peak_heap_bytes=max((worker.peak.heap for worker in workers), default=0) or None,
            peak_unified_bytes=max((worker.peak.unified for worker in workers), default=0) or None,
            peak_rss_bytes=max((worker.rss for worker in workers), default=0) or None,
            peak_non_heap_rss_bytes=max((worker.non_heap_rss for worker in workers), default=0) or None,
            peak_python_rss_bytes=max((worker.peak.python_rss for worker in workers), default=0) or None,
            driver_peak_heap_bytes=self._executors.driver.peak.heap or None,
            driver_peak_rss_bytes=self._executors.driver.rss or None,
            executors=executors,
            jobs=actions.profile(timeline),
            stages=stages,
        )
        return with_plausible_duration(profile)

    def _tuning(self) -> dict[str, str]:
        session = to_builtins(self._session)
        seen = {tuning.ADAPTIVE: "true"} if self.plans.adaptive else {}
        return tuning.tuning_in(self._properties) | tuning.tuning_in(session) | seen

    def _total(self, name: str) -> int | None:
        totals = list(map(attrgetter(f"tasks.{name}"), self._stages.attempts.values()))
        return non_negative(sum(filter(None, totals))) if totals.count(None) < len(totals) else None


def _peak_count(executors: list[Executor], asked: int | None) -> int:
    """The most executors at once, not counting a lost one that the log still shows beside its replacement.

    `asked` is the most that Spark would ask for.
    """
    peak = peak_outside_hand_over(executors)
    if not asked or peak <= asked:
        return peak
    return max(asked, peak_outside_hand_over([each for each in executors if not each.loss]))


def _name(text: str | None) -> str | None:
    return text and text[:1000]
