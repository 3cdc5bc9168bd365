"""Tiny PySpark jobs. The arguments are a job's name and a number, and it prints its RESULT."""

import os
import socket
import sys
import time
from pathlib import Path

from pyspark import SparkContext
from pyspark.sql import SparkSession
from pyspark.sql import functions as F


def hold(mebibytes):
    held = b"x" * (mebibytes << 20)
    time.sleep(2)
    return len(held) >> 20


def wait_for_executors(sc, count):
    while sc._jsc.sc().getExecutorIds().size() < count:
        time.sleep(0.5)


def effects(spark, mebibytes):
    """A release has added a UDF and a mapPartitions that each send a row. Its last task is heavy."""
    sent = Path(os.environ["TMPDIR"], "sent")

    def send(line):
        with sent.open("a") as lines:
            lines.write(f"{line}\n")

    def send_all(rows):
        for row in rows:
            send(f"partition {row.n}")
            yield row.n % 2, hold(mebibytes) if row.n == 399 else 0

    wait_for_executors(spark.sparkContext, 2)
    spark.range(8).count()
    rows = spark.range(0, 400, 1, 8).select(F.udf(lambda n: send(f"udf {n}") or n, "long")("id").alias("n"))
    total = rows.rdd.mapPartitions(send_all).reduceByKey(max, 2).values().sum()
    lines = sent.read_text().splitlines()
    return total, len(lines), len(set(lines))


def registered_udf(spark, rows):
    """A query of Spark's own functions, and then one that also calls the job's Java."""
    spark.udf.registerJavaFunction("notify_shop", "NotifyShop", "long")
    query = f"SELECT sum(CASE WHEN id > 0 THEN {{}}(id) END) FROM range({rows})"
    first = spark.sql(query.format("abs")).first()[0]
    return first, spark.sql(query.format("notify_shop")).first()[0]


def again(spark, mebibytes):
    """The usual way to change a setting: stop the context, and start another from its settings."""
    conf = spark.sparkContext.getConf().set("spark.app.id", "second")
    spark.stop()
    with SparkContext(conf=conf.set("spark.kubernetes.executor.podNamePrefix", "second")) as sc:
        return sc.parallelize([1, mebibytes], 2).map(hold).collect()


def heavy_between_reads(spark, seconds):
    """It reads a shuffle, has a heavy task, gives the small executors time to leave, and reads again."""
    sc = spark.sparkContext
    wait_for_executors(sc, 2)
    shuffled = (
        sc.parallelize(range(600), 6).map(lambda n: (n, time.sleep(0.005) or n)).partitionBy(3).values()
    )
    first = shuffled.sum()
    sc.parallelize([800], 1).map(hold).collect()
    for _ in range(seconds):
        if not (small := {"1", "2"} & set(sc._jsc.sc().getExecutorIds().mkString(" ").split())):
            break
        time.sleep(1)
    return first, shuffled.sum(), sorted(small)


def shuffled_naps(spark, tasks):
    pairs = spark.sparkContext.parallelize(range(tasks), tasks).map(lambda n: (n % 8, time.sleep(0.7) or n))
    return sorted(pairs.reduceByKey(int.__add__, 8).mapValues(lambda total: time.sleep(2) or total).collect())


def in_udf(spark, tasks, work):
    return spark.range(0, tasks, 1, tasks).agg(F.sum(F.udf(lambda n: n + work(), "long")("id"))).first()[0]


def waits(spark, tasks):
    def ask_server():
        with socket.create_connection(("127.0.0.1", int(os.environ["SLOW_PORT"]))) as server:
            return server.recv(1)[0]

    return in_udf(spark, tasks, ask_server)


def computes(spark, tasks):
    def compute():
        end = time.process_time() + 1
        while time.process_time() < end:
            sum(range(10_000))
        return 0

    return in_udf(spark, tasks, compute)


with SparkSession.builder.getOrCreate() as session:
    print("RESULT", globals()[sys.argv[1]](session, int(sys.argv[2])))
