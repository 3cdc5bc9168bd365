"""Real Spark in EMR's place: a driver pod, and the executor pods that Spark's Kubernetes backend makes."""

import math
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path

import click

from rightsizer.aws.emr.runs import JobRun
from rightsizer.errors import BadInput
from rightsizer.spark.job_request import driver_of, is_python, properties_of
from rightsizer.spark.shaping import AGENT
from rightsizer.spark.size import Request, is_dynamic, size_of
from rightsizer_tools.local.emr import Result, driver_pod_name
from rightsizer_tools.local.kubernetes.api_server import stand_in_api
from rightsizer_tools.local.kubernetes.client import NAMESPACE, Api, Manifest
from rightsizer_tools.local.kubernetes.image import Image, spark_home
from rightsizer_tools.local.kubernetes.kubelet import MAX_EXECUTORS, Cluster, Kubelet
from rightsizer_tools.local.kubernetes.pod import Pod
from rightsizer_tools.local.spark_files import SparkFiles

_FILE_LISTS = (
    "spark.jars",
    "spark.files",
    "spark.archives",
    "spark.submit.pyFiles",
    "spark.kubernetes.executor.podTemplateFile",
    AGENT,
)
_SET_BY_EMR = ("--master", "--deploy-mode", "spark.submit.deployMode")
_SQL_CLASS = "org.apache.spark.sql.hive.thriftserver.SparkSQLCLIDriver"
_OOM_HOOK = "-XX:OnOutOfMemoryError='kill -9 %p'"
# EMR's words for a failed driver. What it adds for one that was killed is unknown, so nothing is added.
_FAILED = "Jobrun failed. Main Spark container terminated with errors."


@dataclass
class RealSpark:
    """An engine for the local stack. Its fields may be changed between runs."""

    base: Path = Path()
    """Where a request's relative paths start."""
    entry_point: Path | None = None
    """Replaces every request's."""
    _: KW_ONLY
    home: Path | None = None
    """By default SPARK_HOME, or else the installed pyspark."""
    cluster: Cluster = field(default_factory=Cluster)
    oom_hook: bool = True
    """Whether a JVM that runs out of heap is killed at once, as on EMR."""
    meanwhile: Callable[[Kubelet], object] = lambda kubelet: None
    """Called five times a second during a run, to look at its pods, or to drain or lose one."""
    time_limit_s: float = math.inf
    """After this long the driver's node is lost."""
    api_server: Callable[[], AbstractContextManager[Api]] = stand_in_api
    pods: dict[str, list[Pod]] = field(default_factory=dict, init=False)
    """By run id: the driver's pod, then the executors', oldest first."""

    def __call__(self, run: JobRun) -> Result:
        home = self.home or spark_home()
        scratch = tempfile.TemporaryDirectory(prefix="rightsizer-", ignore_cleanup_errors=True)
        with scratch as name, self.api_server() as api:
            folder = Path(name)
            try:
                settings = self._emr_defaults(run) | properties_of(run) | _cluster_settings(run, api, folder)
                arguments = self._arguments(run, settings, SparkFiles(self.base, home, folder))
                manifest = _driver_pod(run, settings, arguments)
            except BadInput as error:
                # The stack passes on none of EMR's text, and this is our own.
                click.echo(f"{run['name']} can't run on this machine: {error}", err=True)
                return Result(False, 0, details=str(error))
            kubelet = Kubelet(api, Image(home, folder), self.cluster, folder / "pods")
            kubelet.run(manifest, self._supervise)
            self.pods[run["id"]], driver = kubelet.pods, kubelet.driver
            return Result(
                succeeded=driver.exit_code == 0,
                duration_s=kubelet.now,
                logs=_files_in(folder / "events"),
                stderr=driver.stderr,
                details=_FAILED if driver.exit_code else "",
                stdout=driver.stdout,
                submitter=_last_status(driver),
            )

    def _supervise(self, kubelet: Kubelet) -> None:
        self.meanwhile(kubelet)
        if kubelet.now > self.time_limit_s:
            kubelet.lose(kubelet.driver)

    def _emr_defaults(self, run: JobRun) -> dict[str, str]:
        java_options = f"-XX:+UseParallelGC {_OOM_HOOK if self.oom_hook else ''}".strip()
        return {
            "spark.app.name": run.get("name", "job"),
            "spark.executor.cores": "1",
            "spark.executor.memory": "1g",
            "spark.eventLog.enabled": "true",
            "spark.eventLog.logBlockUpdates.enabled": "true",
            "spark.driver.defaultJavaOptions": java_options,
            "spark.executor.defaultJavaOptions": java_options,
            "spark.kubernetes.container.image": run.get("releaseLabel", "spark"),
            # What spark-submit tells a driver that it starts in cluster mode.
            "spark.kubernetes.resource.type": "python" if is_python(run) else "java",
            "spark.kubernetes.memoryOverheadFactor": "0.4" if is_python(run) else "0.1",
        }

    def _arguments(self, run: JobRun, settings: dict[str, str], files: SparkFiles) -> list[str]:
        driver, _ = driver_of(run)
        entry_point = str(self.entry_point.resolve() if self.entry_point else driver["entryPoint"])
        if entry_point.endswith(".jar"):
            # The submitter lists it, and Spark 4's driver relies on that to send it to the executors.
            settings = settings | {"spark.jars": f"{settings.get('spark.jars', '')},{entry_point}"}
        arguments: list[str] = []
        for key, value in settings.items():
            if key in _FILE_LISTS:
                value = ",".join(files.dependency(uri.strip()) for uri in value.split(",") if uri.strip())
            if key not in _SET_BY_EMR:
                arguments += (
                    filter(None, [key, value]) if key.startswith("-") else ["--conf", f"{key}={value}"]
                )
        if "sparkSqlJobDriver" in run["jobDriver"]:
            arguments += ["--class", _SQL_CLASS, "spark-internal", "-f"]
        program = files.program(entry_point)
        files.write_hadoop_settings()
        return [*arguments, program.removeprefix("local://"), *driver.get("entryPointArguments", [])]


def _cluster_settings(run: JobRun, api: Api, folder: Path) -> dict[str, str]:
    """These beat the request's, so that Spark reaches nothing but this machine."""
    (folder / "events").mkdir()
    (folder / "token").write_text(api.token)
    credentials = "spark.kubernetes.authenticate.driver.mounted"
    return ({f"{credentials}.caCertFile": str(api.certificate)} if api.certificate else {}) | {
        f"{credentials}.oauthTokenFile": str(folder / "token"),
        "spark.master": f"k8s://{api.url}",
        "spark.kubernetes.driver.master": api.url,
        "spark.kubernetes.namespace": NAMESPACE,
        "spark.kubernetes.submitInDriver": "true",
        "spark.kubernetes.driver.pod.name": driver_pod_name(run),
        "spark.app.id": f"spark-{run['id']}",
        "spark.eventLog.dir": (folder / "events").as_uri(),
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
    }


def _driver_pod(run: JobRun, settings: dict[str, str], arguments: list[str]) -> Manifest:
    """Made here and not by spark-submit, which would take a JVM of its own."""
    request = Request(properties=settings, python=is_python(run))
    size = size_of(request)
    if size.executors > MAX_EXECUTORS and not is_dynamic(request):
        raise BadInput(f"The local stack runs at most {MAX_EXECUTORS} executors, and this run asks for more.")
    memory = {"memory": f"{size.driver_heap_mib + size.driver_overhead_mib}Mi"}
    prefix = "spark.kubernetes.driverEnv."
    container = {
        "name": "spark-kubernetes-driver",
        "image": settings["spark.kubernetes.container.image"],
        "args": ["driver", *arguments],
        "env": [
            {"name": key.removeprefix(prefix), "value": value}
            for key, value in settings.items()
            if key.startswith(prefix)
        ],
        "resources": {"requests": memory, "limits": memory},
    }
    labels = {"spark-app-selector": settings["spark.app.id"], "spark-role": "driver"}
    return {
        "metadata": {"name": driver_pod_name(run), "labels": labels},
        "spec": {"restartPolicy": "Never", "containers": [container]},
    }


def _last_status(driver: Pod) -> bytes:
    """As spark-submit logs it in cluster mode."""
    fields = {
        "container name": driver.container["name"],
        "container state": "terminated",
        "exit code": driver.exit_code,
        "termination reason": driver.ending,
    }
    lines = ["Container final statuses:", *(f"\t {key}: {value}" for key, value in fields.items())]
    return "\n".join([*lines, ""]).encode()


def _files_in(folder: Path) -> dict[str, bytes]:
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
