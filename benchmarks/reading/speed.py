"""The full profile against Spark's ReplayListenerBus, taking turns on the same uncompressed files.

Both read on one thread, and are timed in CPU seconds, so that other work on the machine matters less.
"""

import subprocess
import sys
import time
import zipfile
from importlib.resources import files
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

from rightsizer.eventlog.codecs import decompress
from rightsizer.eventlog.files import File
from rightsizer.eventlog.reader import read_profiles

PUBLIC = Path(__file__).resolve().parents[3] / "shared/data/public/eventlogs"
LOGS = (
    PUBLIC / "nvidia-spark-rapids-tools/nds_q72_dataproc_2_2.zstd",
    PUBLIC / "sync-spark-log-parser/emr.zip",
)
TARGET = 8
WARM_UP_ROUNDS = 5


def unpack(log: Path) -> bytes:
    if zipfile.is_zipfile(log):
        with zipfile.ZipFile(log) as archive:
            return archive.read(max(archive.infolist(), key=lambda member: member.file_size))
    with log.open("rb") as stream:
        return b"".join(decompress(stream.read(8), stream))


def time_profile(log: Path) -> float:
    start = time.process_time()
    [profile] = read_profiles([File(str(log), log.stat().st_size, lambda: log.open("rb"))])
    seconds = time.process_time() - start
    if not profile.whole:
        raise click.ClickException(f"{log.name} was not read whole: {profile.damage}")
    return seconds


def time_spark(jvm: subprocess.Popen[str], log: Path) -> float:
    assert jvm.stdin and jvm.stdout
    print(log, file=jvm.stdin, flush=True)
    if not (answer := jvm.stdout.readline()):
        raise click.ClickException("Spark's replay failed. It needs a JDK, 17 or later")
    # The JVM goes on collecting and compiling for a moment, which would count against the next turn.
    time.sleep(0.2)
    return float(answer)


@click.command(help=__doc__)
@click.argument("logs", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--rounds", default=9, show_default=True)
def main(logs: tuple[Path, ...], rounds: int) -> None:
    if not logs and not PUBLIC.is_dir():
        raise click.UsageError(f"name some event logs, or put the public ones in {PUBLIC}")
    timer = Path(__file__).with_name("ReplayTimer.java")
    java = ["java", "-Xms2g", "-XX:+UseParallelGC", "-cp", f"{files('pyspark')}/jars/*", str(timer)]
    pipe, ratios = subprocess.PIPE, []
    with (
        TemporaryDirectory() as scratch,
        subprocess.Popen(java, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True) as jvm,
    ):
        for log in logs or LOGS:
            plain = Path(scratch, log.stem)
            megabytes = plain.write_bytes(unpack(log)) / 1e6
            turns = [(time_spark(jvm, plain), time_profile(plain)) for _ in range(WARM_UP_ROUNDS + rounds)]
            spark, ours = zip(*turns[WARM_UP_ROUNDS:], strict=True)
            ratios.append(min(spark) / min(ours))
            print(
                f"{log.name}: {megabytes:.0f} MB. Best of {rounds}: Spark {megabytes / min(spark):.0f} MB/s, "
                f"Rightsizer {megabytes / min(ours):.0f} MB/s, {ratios[-1]:.1f}× "
                f"(medians {median(spark) / median(ours):.1f}×; target {TARGET}×)"
            )
    sys.exit(min(ratios) < TARGET)


if __name__ == "__main__":
    main()
