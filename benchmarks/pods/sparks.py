"""The Sparks of EMR's releases, installed on first use and made quick to start.

python -m benchmarks.pods.sparks [VERSION...] prints their homes.
"""

import fcntl
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from uv import find_uv_bin

from rightsizer_tools.local.kubernetes.image import class_archive
from rightsizer_tools.local.kubernetes.kubelet import Kubelet
from rightsizer_tools.local.spark import RealSpark

RELEASES = {"3.5": "3.5.10", "4": "4.1.3", "4.2": "4.2.0"}
"""The project pins the 3.5, emr-spark-8.2 has 4.1.3, and no release of EMR has 4.2 yet."""
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "rightsizer")
_WARM_UP = Path(__file__).with_name("jobs") / "warm_up.py"


def spark_home(version: str) -> Path:
    """`version` is a key of RELEASES, or any release of pyspark."""
    release = RELEASES.get(version, version)
    folder = CACHE / f"spark-{release}-{sys.implementation.cache_tag}"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "ready").exists():
            install = [
                "pip",
                "install",
                "--quiet",
                "--no-deps",
                "--python",
                sys.executable,
                "--target",
                folder,
            ]
            subprocess.run([find_uv_bin(), *install, f"pyspark=={release}"], check=True)
            for library in folder.glob("pyspark/python/lib/*.zip"):
                _add_bytecode(library)
            _archive_classes(folder / "pyspark")
            (folder / "ready").touch()
    return folder / "pyspark"


def _add_bytecode(library: Path) -> None:
    """Otherwise every driver and every Python daemon compiles PySpark anew."""
    with tempfile.TemporaryDirectory() as sources:
        with zipfile.ZipFile(library) as original:
            original.extractall(sources)
        # Unchecked, since a zip file keeps times only to two seconds.
        compileall = [
            "-m",
            "compileall",
            "-qqb",
            "--invalidation-mode=unchecked-hash",
            "-d",
            library,
            sources,
        ]
        subprocess.run([sys.executable, *compileall], check=False)
        library.unlink()  # it may be a hard link into uv's cache
        with zipfile.ZipFile(library, "w") as compiled:
            for path in Path(sources).rglob("*"):
                compiled.write(path, path.relative_to(sources))


def _archive_classes(home: Path) -> None:
    """A driver and an executor each run a small job, and save the classes that they loaded as they exit."""
    parameters = ["--num-executors 1 --conf spark.kubernetes.executor.deleteOnTermination=false"]
    for role in ("driver", "executor"):
        class_archive(home, role).unlink(missing_ok=True)
        parameters += [
            f"--conf spark.{role}.memoryOverhead=2g",
            f"--conf 'spark.{role}.extraJavaOptions=-XX:ArchiveClassesAtExit={class_archive(home, role)}'",
        ]
    driver = {"entryPoint": str(_WARM_UP), "sparkSubmitParameters": " ".join(parameters)}

    def release_driver(kubelet: Kubelet) -> None:
        if kubelet.pods[1:] and not kubelet.executors:
            (home / "executor-gone").touch()

    (home / "executor-gone").unlink(missing_ok=True)
    spark = RealSpark(home=home, meanwhile=release_driver, time_limit_s=600)
    result = spark({"id": "warm-up", "jobDriver": {"sparkSubmitJobDriver": driver}})
    if not result.succeeded:
        output = (result.stdout + result.stderr).decode()
        raise RuntimeError(f"Spark in {home} does not run:\n{output[-3000:]}")


if __name__ == "__main__":
    for each in sys.argv[1:] or RELEASES:
        print(spark_home(each))
