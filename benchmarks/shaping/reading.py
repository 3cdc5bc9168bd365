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

CHAINS, LOOKS = 8, 20


def submit(context: SparkContext) -> None:
    """Chains of shuffles behind first stages that sleep, so that the whole graph stays unfinished."""
    ends = []
    for _ in range(CHAINS):
        rdd = context.parallelize([0], 1).map(lambda _: time.sleep(600))._jrdd
        for _ in range(STAGES // CHAINS):
            rdd = rdd.repartition(1)
        ends.append(rdd)
    union = ends[0]
    for rdd in ends[1:]:
        union = union.union(rdd)
    with suppress(Py4JError):
        union.count()


def main() -> None:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    context = SparkContext("local[2]", conf=SparkConf().set("spark.ui.enabled", "false"))
    context.setLogLevel("OFF")
    threading.Thread(target=submit, args=(context,), daemon=True).start()
    while len(context.statusTracker().getActiveStageIds()) < CHAINS:
        time.sleep(1)
    status, period_s = Status(context), Limits(1, 1).period_s
    # py4j serves each Python thread from one JVM thread, so this is the JVM's share of the work.
    threads = context._jvm.java.lang.management.ManagementFactory.getThreadMXBean()
    clock = context._jvm.java.lang.Class.forName("java.lang.management.ThreadMXBean")
    jvm_ns = clock.getMethod("getCurrentThreadCpuTime", None)
    looks = []
    for _ in range(LOOKS + 1):
        python_s, jvm_s = time.thread_time(), jvm_ns.invoke(threads, None) / 1e9
        status.barrier_waits()
        snapshot = status.snapshot(leaving=())
        looks.append((time.thread_time() - python_s, jvm_ns.invoke(threads, None) / 1e9 - jvm_s))
        time.sleep(period_s)
    python_s, jvm_s = (mean(column) for column in zip(*looks[1:], strict=True))
    print(f"{len(snapshot.running)} stages running, {len(snapshot.pending):,} pending")
    print(f"First look, which walks the graph: {sum(looks[0]):.2f} s of CPU")
    print(f"Later looks: {python_s * 1000:.1f} ms in Python and {jvm_s * 1000:.1f} ms in the JVM, ", end="")
    print(f"{(python_s + jvm_s) / period_s:.2%} of a core")
    context.stop()


if __name__ == "__main__":
    main()
