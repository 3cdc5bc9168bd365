"""A scripted Spark job that knows what it truly needs, on the local stack.

It hands the stack a profile, as a team's own listener would. A run that carries the plugin gets exactly what
its `spark.rightsizer.net.*` properties allow.
"""

import json
import math
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

import msgspec
from click.testing import CliRunner

from rightsizer.config.loading import parse_config
from rightsizer.eventlog.profile import Executor, NetReport, RunProfile, Stage
from rightsizer.safety_net.request import carries_plugin
from rightsizer.spark.dimensions import Size
from rightsizer.spark.job_request import properties_of
from rightsizer.spark.properties import sizing_properties
from rightsizer.spark.size import Request, size_of
from rightsizer_tools.cli.main import main
from rightsizer_tools.local.emr import Result, upload
from rightsizer_tools.local.moto_shortcuts import FastStack
from tests.safety_net.rig import settings
from tests.stack.rig import CLUSTER, MIDNIGHT, ROLE, assembly

MIB, PODS_S, PROFILES = 2**20, 40, "s3://own-profiles/spark/"
LARGE = "--num-executors 20 --executor-cores 4 --executor-memory 24g --driver-memory 8g"
NO_NET = LARGE + " --conf spark.task.maxFailures=1"


@dataclass(frozen=True)
class Night:
    """What one run asks for, and what it truly needs."""

    parameters: str = LARGE
    jar: str = "job.jar"
    arguments: tuple = ()
    tasks: int = 32
    heap_mib: int = 3000
    driver_mib: int = 600
    shuffle_mib: int = 0
    cpu: float | None = None
    """The cores that a running task uses. Its node is full, so a pod gets only what it requests."""
    hazards: tuple = ()
    """What its tasks do, as a profile names it."""
    defaults: dict = field(default_factory=dict)
    """The cluster's."""
    fails: Callable = lambda size: None
    """The cause and the exception's class that fail it on a size, if any."""

    def request(self, job):
        driver = {"entryPoint": f"local:///{self.jar}", "sparkSubmitParameters": self.parameters}
        driver |= {"entryPointArguments": list(self.arguments)} if self.arguments else {}
        place = {"virtualClusterId": CLUSTER, "executionRoleArn": ROLE, "releaseLabel": "emr-7.13.0-latest"}
        return {"name": job, "jobDriver": {"sparkSubmitJobDriver": driver}, **place}


@dataclass
class Played:
    size: Size
    profile: RunProfile
    given: dict
    """The plugin's properties."""
    passes_on_request: bool = True

    @property
    def harmed(self):
        return self.passes_on_request and self.profile.outcome != "succeeded"

    @property
    def rescued(self):
        return bool(self.profile.reported("rescued"))


def play(request, night):
    properties, given = sizing_properties(night.defaults | properties_of(request)), settings(request)
    size = size_of(Request(properties=properties))
    heap, executors, trouble = size.heap_mib, size.executors, []
    reports = [NetReport(time_s=PODS_S, what="ready")] if carries_plugin(request) else []
    if night.hazards and "heapMiB" in given and "stageSigns" in given:
        heap = int(given["heapMiB"])
        reports.append(NetReport(time_s=PODS_S, what="handed_over", detail=f"cause={night.hazards[0]}"))
    elif night.heap_mib > heap and "heapMiB" in given:
        heap, trouble = int(given["heapMiB"]), ["heap_oom"]
        reports.append(NetReport(time_s=PODS_S, what="rescued"))
    if night.tasks > int(given.get("restoreAboveTasks", night.tasks)):
        executors = int(given["executors"])
        reports.append(NetReport(time_s=PODS_S, what="restored"))
    lack = "driver_oom" if night.driver_mib > size.driver_heap_mib else "heap_oom" * (night.heap_mib > heap)
    failure, error_class = night.fails(size) or (lack or None, None)
    stretch = max(1, (night.cpu or 0) * size.cores * 1000 / size.cpu_millicores)
    if 100 * (1 - 1 / stretch) > int(given.get("restoreAboveCpuWait", 100)):
        stretch = 1 + (stretch - 1) / 5
        reports.append(NetReport(time_s=PODS_S + 60, what="handed_over", detail="cause=starved"))
    task_s = 300 * stretch
    end = PODS_S + task_s * math.ceil(night.tasks / (executors * size.cores))
    stage = Stage(id=0, planned_tasks=night.tasks, tasks=night.tasks, submitted_s=PODS_S, completed_s=end)
    profile = RunProfile(
        complete=True,
        outcome="failed" if failure else "succeeded",
        failure=failure,
        error_class=error_class,
        trouble=[*trouble, *filter(None, [failure])],
        duration_s=end + 5,
        properties=properties,
        hazards=list(night.hazards),
        tasks_checked=True,
        reports=reports,
        pod_cpu=[(end, 300 * night.cpu * night.tasks, (task_s - 300) * night.tasks)]
        if night.cpu and reports
        else [],
        executors_peak=executors,
        executor_run_time_ms=round(1000 * task_s * night.tasks),
        input_bytes=night.tasks * 128 * MIB,
        shuffle_write_bytes=night.shuffle_mib * MIB,
        peak_cached_bytes=0,
        peak_heap_bytes=int(min(0.97 * heap, 0.85 * night.heap_mib + 0.15 * heap) * MIB),
        peak_non_heap_rss_bytes=400 * MIB,
        driver_peak_heap_bytes=min(night.driver_mib, size.driver_heap_mib) * MIB,
        driver_peak_rss_bytes=(min(night.driver_mib, size.driver_heap_mib) + 300) * MIB,
        executors=[Executor(id=str(n), cores=size.cores, added_s=PODS_S) for n in range(executors)],
        stages=[msgspec.structs.replace(stage, task_ms=[(1000 * task_s, night.tasks)])],
    )
    return Played(size, profile, given)


class World:
    def __init__(self):
        self.runs, self.stack, self._tonight = [], None, None

    def engine(self, run):
        played = play(run, self._tonight)
        played.passes_on_request = not play(self._tonight.request(run["name"]), self._tonight).profile.failure
        profile = msgspec.structs.replace(
            played.profile, app_id=f"spark-{run['id']}", started_at=run["createdAt"]
        )
        upload(f"{PROFILES}{profile.app_id}.json", msgspec.json.encode(profile))
        self.runs.append(played)
        return Result(not profile.failure, profile.duration_s)

    def night(self, day, night=None, job="orders", **order):
        """Runs it `day` days after the start, and waits for its record and any alert."""
        self._tonight, timeline = night or Night(), self.stack.timeline
        timeline.skip(max(0, (MIDNIGHT + timedelta(days=day) - timeline.now()).total_seconds()))
        self.execution = self.stack.run({"job": job, "request": self._tonight.request(job), **order})
        timeline.advance(240)
        return self.runs[-1]

    def nights(self, days, night=None, job="orders"):
        return [self.night(day, night, job) for day in days]

    def text(self, *arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    def json(self, *arguments):
        return json.loads(self.text(*arguments, "--json"))


@contextmanager
def world(**policy):
    """Every job is in apply mode, with `policy`."""
    made, jobs = World(), {"*": {"policy": {"mode": "apply", **policy}}}
    places = {"virtual_clusters": [CLUSTER], "execution_roles": [ROLE], "profile_prefix": PROFILES}
    with FastStack(parse_config(places | {"jobs": jobs}), made.engine, assembly(), MIDNIGHT) as made.stack:
        yield made
