"""The CPU time of reading a large live graph from real Spark: python -m benchmarks.shaping.reading"""

import os
import sys
import threading
import time
from contextlib import suppress
from statistics import mean

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext

from benchmarks.shaping.overhead import STAGES
from rightsizer.agent.status import Status
from rightsizer.shaping.briefing import Limits

CHAINS, LOOKS = 20, 20


def submit(context: SparkContext) -> None:
    """Chains of shuffles behind first stages that sleep, so that the whole graph stays unfinished."""
    ends = []
    for _ in range(CHAINS):
        rdd = context.parallelize([0], 1).map(lambda _: time.sleep(600))._jrdd
        rdd = rdd.zipWithUniqueId().values().zipWithUniqueId()  # pairs that the JVM can hash
        for step in range(STAGES // CHAINS):
            rdd = rdd.partitionBy(context._jvm.org.apache.spark.HashPartitioner(1 + step % 2))
        ends.append(rdd)
    union = ends[0]
    for rdd in ends[1:]:
        union = union.union(rdd)
    with suppress(Py4JError):
        union.count()


def main() -> None:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    quiet = SparkConf().set("spark.ui.enabled", "false").set("spark.ui.showConsoleProgress", "false")
    context = SparkContext("local[2]", conf=quiet)
    context.setLogLevel("OFF")
    job = threading.Thread(target=submit, args=(context,), daemon=True)
    job.start()
    while len(context.statusTracker().getActiveStageIds()) < CHAINS:
        if not job.is_alive():
            raise SystemExit("Spark did not take the job.")
        time.sleep(1)
    status, period_s = Status(context), Limits(1, 1).period_s
    looks_s = []
    for _ in range(LOOKS + 1):
        before_s = status.cpu_s()
        status.barrier_waits()
        snapshot = status.snapshot(leaving=())
        looks_s.append(status.cpu_s() - before_s)
        time.sleep(period_s)
    later_s = mean(looks_s[1:])
    print(
        f"{len(snapshot.running)} stages running and {len(snapshot.pending):,} pending. Python and JVM CPU:"
    )
    print(f"First look, which walks the graph: {looks_s[0]:.2f} s")
    print(f"Later looks: {later_s * 1000:.1f} ms, {later_s / period_s:.2%} of a core")
    context.stop()


if __name__ == "__main__":
    main()
