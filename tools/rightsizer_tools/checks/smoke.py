"""Six tiny runs in the user's account, which test what Rightsizer assumes of EMR on EKS."""

import json
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta

from rightsizer import clock
from rightsizer.aws import deployment
from rightsizer.aws.clients import client
from rightsizer.aws.emr import runs
from rightsizer.aws.emr.log_settings import container_log_dir, event_log_dir
from rightsizer.aws.s3.objects import files_under
from rightsizer.aws.step_functions import describe_execution
from rightsizer.aws.store.attempts import attempt_with
from rightsizer.aws.store.controls import controls_for_job, set_controls
from rightsizer.aws.store.jobs import run_record, summary_record
from rightsizer.client import Advice, Client
from rightsizer.errors import WorkFailed
from rightsizer.eventlog.layout import output_of
from rightsizer.eventlog.reader import read_profiles
from rightsizer.spark.job_request import JobRequest, properties_of, release_of
from rightsizer_tools.checks.direct_log import direct_log_findings
from rightsizer_tools.checks.finding import CheckResult, attempted, verdict
from rightsizer_tools.checks.job_template import job_template_findings
from rightsizer_tools.checks.safety_net import refused_jar_findings, rescue_findings
from rightsizer_tools.checks.spot import placement_findings
from rightsizer_tools.checks.tiny_run import LONGEST_RUN, run_to_end
from rightsizer_tools.control.forgetting import forget

JOB = "rightsizer-smoke-test"
_POLL_S = 10
_QUOTED = {"spark.rightsizer.smoke": '[{"name":"executors","minMember":1}]'}
"""Written as YuniKorn's task groups are, under a key that a profile keeps."""
_ROTATION = {"rotationSize": "4KB", "maxFilesToKeep": 50}
_FIRST_TO_ROTATE = (6, 11)
# The sweep for lost events takes up a run ten minutes after its end. Before that, only its event can.
_BEFORE_THE_SWEEP = timedelta(minutes=9)
_TOKEN_TRUSTED = timedelta(minutes=10)


def tiny_request(cluster: str, role: str, release: str, name: str) -> JobRequest:
    """The heap is set twice, to see which setting wins."""
    driver = {
        "entryPoint": "local:///usr/lib/spark/examples/src/main/python/pi.py",
        "entryPointArguments": ["40"],
        "sparkSubmitParameters": "--conf spark.executor.instances=1 --conf spark.executor.memory=1g",
    }
    defaults = {"classification": "spark-defaults", "properties": {"spark.executor.memory": "2g"} | _QUOTED}
    return {
        "name": name,
        "virtualClusterId": cluster,
        "executionRoleArn": role,
        "releaseLabel": release,
        "jobDriver": {"sparkSubmitJobDriver": driver},
        "configurationOverrides": {"applicationConfiguration": [defaults]},
        "tags": {runs.JOB_TAG: JOB},
    }


@dataclass(frozen=True)
class SmokeTest:
    cluster: str
    role: str
    release: str
    sleep: Callable[[float], None]

    def findings(self) -> Iterator[CheckResult]:
        if controls_for_job(JOB).paused:
            raise WorkFailed("The stack is paused, and would add no logging settings. Resume it first.")
        name, machine = f"{JOB}-{uuid.uuid4().hex[:12]}", deployment.current().state_machine
        request = tiny_request(self.cluster, self.role, self.release, name)
        if (release_of(request) or _FIRST_TO_ROTATE) >= _FIRST_TO_ROTATE:
            watching = {"containerLogRotationConfiguration": _ROTATION}
            request["configurationOverrides"]["monitoringConfiguration"] = watching
        order = {"job": JOB, "request": request}
        set_controls("job", JOB, mode="shadow")  # whatever the defaults say, it gets logging and no more
        execution = None
        try:
            execution = client("stepfunctions").start_execution(
                stateMachineArn=machine, name=name, input=json.dumps(order)
            )["executionArn"]
            # It runs meanwhile, and its logs have had ten minutes to arrive when this is done.
            yield from attempted("smoke: scheduler's run", self._advised_run)
            yield from self._launched_run(execution, name)
            place = tiny_request(self.cluster, self.role, self.release, JOB)
            yield from attempted("smoke: rescue", lambda: rescue_findings(place, self._wait))
            yield from attempted("smoke: direct log", lambda: direct_log_findings(place, self._wait))
            yield from attempted("smoke: refused jar", lambda: refused_jar_findings(place, self._wait))
            yield from attempted("smoke: job template", lambda: job_template_findings(place, self._wait))
            yield from attempted("smoke: spot", lambda: placement_findings(place, self._wait))
        finally:
            if execution and describe_execution(execution)["status"] == "RUNNING":
                client("stepfunctions").stop_execution(executionArn=execution)
            set_controls("job", JOB, mode=None)
            # It is not one of the user's jobs, so it leaves the fleet.
            forget(JOB, deployment.current().config.keep_runs_days)
            summary_record(JOB).delete()

    def _advised_run(self) -> Iterator[CheckResult]:
        """As the Airflow operator starts one."""
        request = tiny_request(self.cluster, self.role, self.release, JOB)
        advice = Client(deployment.current().config.name).advise(request)
        claim = "the stack adds logging settings to a scheduler's request."
        yield verdict("smoke: advice", advice.changed, claim, " ".join(advice.reasons))
        run = run_to_end(advice.request, self._wait)
        if run["state"] not in runs.ENDED:
            fix = "Check that the cluster has room for two small pods."
            yield verdict("smoke: scheduler's run", False, "a tiny job ends within 30 minutes.", fix)
            return
        yield verdict(
            "smoke: event",
            self._wait(lambda: run_record(JOB, run["id"]).read(), _BEFORE_THE_SWEEP),
            "EMR's state-change event arrives, and names the run and its cluster.",
            "Runs still end and are recorded, up to 25 minutes late. See the RunChanged rule and function.",
        )
        yield self._token_reuse(advice, run)

    def _token_reuse(self, advice: Advice, run: runs.JobRun) -> CheckResult:
        self._wait(lambda: clock.now() > run["createdAt"] + _TOKEN_TRUSTED, _TOKEN_TRUSTED)
        again = client("emr-containers").start_job_run(**advice.request)
        if again["id"] != run["id"]:
            runs.cancel(run | {"id": again["id"]})
        return verdict(
            "smoke: token reuse",
            again["id"] == run["id"],
            "for ten minutes, a client token that is used again starts no second run.",
            "A launch that is retried could run a job twice. Don't start jobs through the stack.",
        )

    def _launched_run(self, execution: str, name: str) -> Iterator[CheckResult]:
        self._wait(lambda: describe_execution(execution)["status"] != "RUNNING", LONGEST_RUN)
        ended = describe_execution(execution)
        since = clock.now() - 4 * LONGEST_RUN
        found = [run for run in runs.listed(self.cluster, createdAfter=since) if run.get("name") == name]
        # More than one means that EMR would run the request only as written.
        yield verdict(
            "smoke: launch",
            ended["status"] == "SUCCEEDED" and len(found) == 1,
            "the stack runs a tagged job with its logging settings, and needs no iam:PassRole.",
            f"See {execution}, which started {len(found)} runs. {ended.get('cause', '')}".strip(),
        )
        if found:
            listed = min(found, key=lambda run: run["createdAt"])
            run = runs.describe(self.cluster, listed["id"])
            yield from _replies(run, listed)
            if run["state"] == "COMPLETED":
                yield from attempted("smoke: logs", lambda: self._logs(run))

    def _logs(self, run: runs.JobRun) -> Iterator[CheckResult]:
        stored = run_record(JOB, run["id"]).read()
        events, containers = event_log_dir(run), container_log_dir(run)
        profiles = read_profiles(files_under(f"{events}/")) if events else []
        yield verdict(
            "smoke: event log",
            profiles and profiles[-1].whole,
            "logging.eventLog.dir gets a whole copy of the event log.",
            "Check that the role may write there. If it may, this release lacks the copy: set "
            "spark.eventLog.dir in your jobs, and list it in log_prefixes.",
        )
        pods = f"{containers}/{self.cluster}/jobs/{run['id']}/containers/"
        printed = [file.path for file in files_under(pods)] if containers else []
        for stream in ("stderr", "stdout"):
            yield verdict(
                f"smoke: {stream}",
                any(f"-driver/{stream}" in path for path in printed),
                f"the driver's {stream} is under <logUri>/<cluster>/jobs/<run>/containers/.",
                "A driver that dies of memory may not be recognised. Check that the role may write there.",
            )
        yield verdict(
            "smoke: rotation",
            all(output_of(path) for path in printed if "-driver/" in path),
            "the parts of a rotated log are named as in stderr_20270301_1.gz.",
            "Under containerLogRotationConfiguration, a driver's failure may have an unknown cause.",
        )
        yield verdict(
            "smoke: sidecars",
            not any("-exec-" in path for path in printed),
            "executor.logging=DISABLED keeps the logging sidecar off executors.",
            "Executors of jobs that ship no logs grow by 512 MiB. Leave room, or set mode: off.",
        )
        if not profiles:
            return
        profile = profiles[-1]
        yield verdict(
            "smoke: reading",
            stored and stored.has_profile,
            "the stack has read the log.",
            "If the log came late it is read within the hour. If not, see the Record function's log.",
        )
        yield verdict(
            "smoke: application id",
            profile.app_id == f"spark-{run['id']}",
            "the application id is spark-<run id>.",
            "Logs under a prefix of your own may not be found. Let the stack choose where logs go.",
        )
        yield verdict(
            "smoke: precedence",
            profile.properties.get("spark.executor.memory") in ("1g", "1024m"),
            "--conf in the job's parameters beats spark-defaults.",
            "Sizes would not take effect. Stay in shadow mode.",
        )
        yield verdict(
            "smoke: quotes",
            _QUOTED.items() <= profile.properties.items(),
            "JSON in spark-defaults reaches Spark as it was written.",
            "YuniKorn would get broken task groups. Keep jobs with a gang in shadow mode.",
        )
        yield verdict(
            "smoke: memory metrics",
            profile.peak_heap_bytes and profile.peak_rss_bytes,
            "the log holds the executors' peak heap and process memory.",
            "Memory that is not measured is not shrunk. Check that the image has procps.",
        )

    def _wait(self, done: Callable[[], object], patience: timedelta) -> bool:
        deadline = clock.now() + patience
        while not done():
            if clock.now() >= deadline:
                return False
            self.sleep(_POLL_S)
        return True


def _replies(run: runs.JobRun, listed: runs.JobRun) -> Iterator[CheckResult]:
    for call, reply, otherwise in (
        ("DescribeJobRun", run, "Runs can't be tied to their decisions. Stay in shadow mode."),
        ("ListJobRuns", listed, "A launch that crashes could lose its run. Start jobs from your scheduler."),
    ):
        attempt = attempt_with(reply.get("clientToken", ""))
        yield verdict(f"smoke: token in {call}", attempt, f"{call} gives the run's client token.", otherwise)
    yield verdict(
        "smoke: tags",
        run.get("tags", {}).get(runs.JOB_TAG) == JOB,
        "DescribeJobRun gives the run's tags.",
        f"The {runs.JOB_TAG} tag has no effect. Give each job a run name of its own.",
    )
    yield verdict(
        "smoke: request",
        properties_of(run).get("spark.executor.instances") == "1" and event_log_dir(run),
        "DescribeJobRun gives the request's parameters and overrides.",
        "The stack can't find a run's size or logs, and so shrinks nothing.",
    )
    yield verdict(
        "smoke: times",
        all("finishedAt" in reply for reply in (run, listed)) or run["state"] not in runs.ENDED,
        "DescribeJobRun and ListJobRuns say when a run finished.",
        "A run whose event is lost is not recorded. Run `rightsizer backfill` daily.",
    )
