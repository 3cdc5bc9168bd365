"""One run of a tiny job on real Spark on pods, and what its event log and its pods show."""

import hashlib
import json
import os
import subprocess
import tempfile
import time
import zipfile
from base64 import urlsafe_b64encode
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from pathlib import Path
from statistics import median

from benchmarks.pods.sparks import CACHE, spark_home
from plugin.build import JAR, compile_java, jdk, spark_jars
from rightsizer.eventlog.files import File
from rightsizer.eventlog.layout import find_logs
from rightsizer.eventlog.profile import RunProfile
from rightsizer.eventlog.reader import read_log
from rightsizer.safety_net.signs import sign_properties
from rightsizer_tools.local.kubernetes.pod import Pod
from rightsizer_tools.local.spark import RealSpark

JOBS = Path(__file__).with_name("jobs")
SMALL = {"spark.executor.memory": "512m", "spark.executor.memoryOverhead": "384m"}
REQUEST = {"spark.executor.memory": "1024m", "spark.executor.memoryOverhead": "512m"}
SMALL_POD_MIB, LARGE_POD_MIB = 896, 1536
_EVERY_RUN = {
    "spark.executor.instances": 2,
    # The fewest attempts with which a job has a net.
    "spark.task.maxFailures": 3,
    "spark.eventLog.compress": "false",
    "spark.eventLog.rolling.enabled": "false",
    "spark.sql.shuffle.partitions": 4,
    "spark.sql.catalogImplementation": "in-memory",
}


def net(**properties) -> dict:
    """The settings that attach the plugin, with the request as the fallback. None leaves a property out."""
    properties = {"heapMiB": 1024, "overheadMiB": 512} | properties
    named = {f"spark.rightsizer.net.{name}": value for name, value in properties.items()}
    attached = {"spark.jars": JAR, "spark.plugins.defaultList": "rightsizer.plugin.SafetyNet"}
    return attached | sign_properties() | {key: value for key, value in named.items() if value is not None}


def encoded(text: str) -> str:
    """A list of signs or a placement, as a property holds it."""
    return urlsafe_b64encode(text.encode()).decode().rstrip("=")


@dataclass
class Log:
    """One Spark context's events."""

    events: list[dict]

    def of(self, kind: str) -> list[dict]:
        return [event for event in self.events if event["Event"].endswith(kind)]

    @property
    def reports(self) -> list[str]:
        """What the plugin did, each as `what` and its cause: `rescued heap_oom`."""
        details = ((each["what"], each["detail"].partition(" ")[0]) for each in self.of("plugin.Report"))
        acts = ((what, detail) for what, detail in details if what not in ("cpu", "spot"))
        return [f"{what} {detail.removeprefix('cause=')}".strip() for what, detail in acts]

    def reported(self, what: str) -> list[dict]:
        """Each with the values of its `detail`."""
        found = (each for each in self.of("plugin.Report") if each["what"] == what)
        return [each | dict(pair.split("=") for pair in each["detail"].split()) for each in found]

    @property
    def seconds(self) -> float:
        return (
            self.of("ApplicationEnd")[0]["Timestamp"] - self.of("ApplicationStart")[0]["Timestamp"]
        ) / 1000

    @property
    def task_endings(self) -> list[str]:
        return [event["Task End Reason"]["Reason"] for event in self.of("TaskEnd")]


@dataclass
class Run:
    succeeded: bool
    stdout: str
    stderr: str
    logs: dict[str, Log]
    """By application id."""
    pods: list[Pod]
    """The executors'."""
    began: float
    """By the wall clock, which the event log uses."""

    @property
    def log(self) -> Log:
        [log] = self.logs.values()
        return log

    @property
    def profile(self) -> RunProfile:
        text = "".join(f"{json.dumps(event, separators=(',', ':'))}\n" for event in self.log.events).encode()
        [log] = find_logs([File("spark-net", len(text), lambda: BytesIO(text))])
        [profile] = read_log(log, report=print)
        return profile

    @property
    def pod_start_s(self) -> float:
        """The median time from a pod's start to its executor's registration."""
        started = {pod.executor: self.began + pod.started_s for pod in self.pods if pod.started_s}
        added = self.log.of("ExecutorAdded")
        return median(each["Timestamp"] / 1000 - started[each["Executor ID"]] for each in added)

    def printed(self, word: str) -> list[str]:
        return [line.removeprefix(word).strip() for line in self.stdout.splitlines() if line.startswith(word)]


def run(version: str, job: list, settings: dict, **engine) -> Run:
    """`job` is a file in jobs/ or the name of one in Jobs.java, and then its arguments."""
    name, *arguments = map(str, job)
    parameters = " ".join(f"--conf {key}={value}" for key, value in (_EVERY_RUN | settings).items())
    if name.endswith(".sql"):
        driver = {"sparkSqlJobDriver": {"entryPoint": str(JOBS / name), "sparkSqlParameters": parameters}}
    else:
        program = JOBS / name
        if not name.endswith(".py"):
            program, arguments, parameters = jobs_jar(), [name, *arguments], f"--class Jobs {parameters}"
        submit = {"entryPoint": str(program), "entryPointArguments": arguments}
        driver = {"sparkSubmitJobDriver": submit | {"sparkSubmitParameters": parameters}}
    spark = RealSpark(home=spark_home(version), time_limit_s=900, **engine)
    result = spark({"id": "net", "jobDriver": driver})
    began = time.time() - result.duration_s
    logs = {name: Log(list(map(json.loads, log.splitlines()))) for name, log in result.logs.items()}
    stderr = result.stderr.decode() + result.details
    return Run(result.succeeded, result.stdout.decode(), stderr, logs, spark.pods["net"][1:], began)


@cache
def jobs_jar() -> Path:
    sources = sorted(JOBS.glob("*.java"))
    jar = CACHE / f"net-jobs-{digest(*sources)}" / "jobs.jar"
    if not jar.exists():
        compile_java(jdk(), sources, jar.parent)
        with zipfile.ZipFile(jar, "w") as archive:
            for each in jar.parent.glob("*.class"):
                archive.write(each, each.name)
    return jar


@cache
def broken_jars() -> dict[str, Path]:
    """Copies of the plugin with one fault each, named `throws-...` and `missing-...`."""
    folder = jobs_jar().with_name(f"broken-{digest(JAR)}")
    if not folder.exists():
        unfinished = Path(tempfile.mkdtemp(dir=folder.parent))
        classpath = os.pathsep.join(map(str, [jobs_jar(), *spark_jars()]))
        subprocess.run([jdk() / "java", "-cp", classpath, "BrokenJars", JAR, unfinished], check=True)
        unfinished.rename(folder)
    return {jar.stem: jar for jar in sorted(folder.iterdir())}


def digest(*files: Path) -> str:
    return hashlib.sha256(b"".join(each.read_bytes() for each in files)).hexdigest()[:12]
