"""One run on real Spark, in local-cluster mode, and its event log without this machine's details."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pyspark

from benchmarks.sizing.catalogue import CORES, SWEEP_JOBS

TIME_OUT_S, SWEEP_TIME_OUT_S = 75, 300
"""About four times a healthy run."""
SETTINGS = {
    # EMR's collector and its out-of-memory hook.
    "spark.executor.extraJavaOptions": "-XX:+UseParallelGC -XX:OnOutOfMemoryError='kill -9 %p'",
    # The driver shares two cores with the executors, so it compiles as little as it can.
    "spark.driver.extraJavaOptions": "-XX:+UseParallelGC -XX:TieredStopAtLevel=1",
    "spark.driver.memory": "3g",
    "spark.executor.cores": str(CORES),
    "spark.eventLog.enabled": "true",
    "spark.eventLog.logStageExecutorMetrics": "true",
    "spark.executor.metrics.pollingInterval": "200ms",
    "spark.executor.processTreeMetrics.enabled": "true",
    "spark.sql.shuffle.partitions": "8",
    "spark.sql.files.maxPartitionBytes": "32m",
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
    "spark.sql.inMemoryColumnarStorage.batchSize": "500",
    "spark.task.maxFailures": "2",
    "spark.ui.enabled": "false",
}
JOB_SETTINGS = {job: {"spark.memory.fraction": "0.15"} for job in ("tight_cache", "small_cache")}
MACHINE_PROPERTIES = ("JVM Information", "Hadoop Properties", "System Properties", "Classpath Entries")


@dataclass(frozen=True)
class SparkRun:
    log: bytes
    ending: str  # succeeded, failed or timed_out
    stderr: str


def tpch(cache: Path, scale: float) -> Path:
    folder = cache / f"sf{scale:g}"
    if not folder.exists():
        generator = Path(sys.executable).with_name("tpchgen-cli")
        tables = "--tables=lineitem,orders,customer"
        options = [f"--scale-factor={scale}", "--parts=8", tables]
        subprocess.run([generator, "parquet", *options, f"--output-dir={folder}"], check=True)
    return folder


def run_spark(job: str, data: Path, conf: dict[str, str]) -> SparkRun:
    # The first run leaves a class archive beside the data, which spares later JVMs seconds of start-up.
    archive = data.with_name("classes.jsa")
    sharing = f"-XX:SharedArchiveFile={archive}"
    driver_sharing = sharing if archive.exists() else f"-XX:ArchiveClassesAtExit={archive}"
    home = Path(pyspark.__file__).parent
    executors = int(conf["spark.executor.instances"])
    with tempfile.TemporaryDirectory() as scratch:
        logs = Path(scratch, "logs")
        logs.mkdir()
        settings = SETTINGS | JOB_SETTINGS.get(job, {}) | conf
        settings |= {"spark.eventLog.dir": str(logs), "spark.local.dir": scratch}
        settings["spark.driver.extraJavaOptions"] += f" {driver_sharing}"
        settings["spark.executor.extraJavaOptions"] += f" {sharing}"
        cluster = f"local-cluster[{executors},{settings['spark.executor.cores']},16384]"
        command = [str(home / "bin/spark-submit"), "--master", cluster]
        for key, value in settings.items():
            command += ["--conf", f"{key}={value}"]
        command += [str(Path(__file__).with_name("spark_jobs.py")), job, str(data)]
        environment = {
            "PATH": os.environ["PATH"],
            "SPARK_HOME": str(home),
            "SPARK_SCALA_VERSION": "2.12",
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_USER": "spark",
            "PYSPARK_PYTHON": sys.executable,
        }
        stderr = Path(scratch, "stderr")
        with stderr.open("wb") as output:
            process = subprocess.Popen(
                command, env=environment, cwd=scratch, stdout=output, stderr=output, process_group=0
            )
            ending = _wait(process, SWEEP_TIME_OUT_S if job in SWEEP_JOBS else TIME_OUT_S)
        log = b"".join(path.read_bytes() for path in logs.glob("app-*"))
        places = {scratch: "/scratch", str(data.parent): "/tpch", str(home): "/opt/spark"}
        places |= {sys.prefix: "/usr", str(Path(__file__).parent): "/jobs"}
        return SparkRun(scrubbed(log, places), ending, stderr.read_text(errors="replace"))


def _wait(process: subprocess.Popen[bytes], time_out_s: int) -> str:
    try:
        return "succeeded" if process.wait(time_out_s) == 0 else "failed"
    except subprocess.TimeoutExpired:
        process.terminate()  # lets the driver flush its event log
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(5)
        return "timed_out"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def scrubbed(log: bytes, places: dict[str, str]) -> bytes:
    lines = log.decode().splitlines()
    for index, line in enumerate(lines):
        if line.startswith('{"Event":"SparkListenerEnvironmentUpdate"'):
            event = json.loads(line) | {section: {} for section in MACHINE_PROPERTIES}
            lines[index] = json.dumps(event, separators=(",", ":"))
    text = "\n".join(lines) + "\n"
    for place, stand_in in places.items():
        text = text.replace(place, stand_in)
    return re.sub(r'"User":"[^"]*"', '"User":"spark"', text).encode()
