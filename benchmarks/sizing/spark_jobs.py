"""The PySpark jobs that the benchmark records: `spark-submit spark_jobs.py JOB TPCH_FOLDER`."""

import sys

from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F


def discard(frame: DataFrame) -> None:
    frame.write.format("noop").mode("overwrite").save()


def aggregate(spark: SparkSession) -> None:
    discard(
        spark.sql("""
            SELECT l_orderkey, l_returnflag, sum(double(l_extendedprice)), avg(double(l_discount)), count(*)
            FROM lineitem GROUP BY 1, 2""")
    )


def merge_join(spark: SparkSession) -> None:
    discard(
        spark.sql("""
            SELECT /*+ MERGE(orders) */ o_orderpriority, sum(double(l_extendedprice))
            FROM lineitem JOIN orders ON l_orderkey = o_orderkey GROUP BY 1""")
    )


def broadcast(spark: SparkSession) -> None:
    discard(
        spark.sql("""
            SELECT /*+ BROADCAST(o) */ l_quantity, note
            FROM lineitem JOIN (SELECT o_orderkey, repeat(o_comment, 6) note FROM orders) o
            ON l_orderkey = o_orderkey""")
    )


def collect_list(spark: SparkSession) -> None:
    discard(spark.sql("SELECT l_linestatus, size(collect_list(l_comment)) FROM lineitem GROUP BY 1"))


def cache(spark: SparkSession) -> None:
    notes = spark.sql("SELECT o_orderstatus, o_totalprice, repeat(o_comment, 14) note FROM orders")
    notes.persist(StorageLevel(useDisk=False, useMemory=True, useOffHeap=False, deserialized=True))
    for prefix in ("a", "f", "s", "q"):
        notes.where(F.col("note").startswith(prefix)).agg(F.sum("o_totalprice")).collect()


def python_udf(spark: SparkSession) -> None:
    words = F.udf(lambda text: len(set(text.split())), "int")
    discard(spark.table("orders").groupBy(words("o_comment")).count())


def skew(spark: SparkSession) -> None:
    """Two thirds of the orders belong to one customer, whose notes meet in one task."""
    orders = spark.sql("""
        SELECT if(o_custkey % 3 = 0 OR o_orderkey % 3 > 0, 0, o_custkey % 100) customer,
               repeat(o_comment, 5) note FROM orders""")
    discard(orders.repartition(8, "customer").groupBy("customer").agg(F.collect_list("note")))


def hash_join(spark: SparkSession) -> None:
    """A shuffled hash join cannot spill its build side."""
    spark.conf.set("spark.sql.shuffle.partitions", "2")
    discard(
        spark.sql("""
            SELECT /*+ SHUFFLE_HASH(o) */ c_name, note
            FROM customer JOIN (SELECT o_custkey, repeat(o_comment, 10) note FROM orders) o
            ON c_custkey = o_custkey""")
    )


def multi_query(spark: SparkSession) -> None:
    for query in (
        "SELECT sum(l_extendedprice * l_discount) FROM lineitem WHERE l_quantity < 24",
        """SELECT c_mktsegment, count(*) FROM customer JOIN orders ON c_custkey = o_custkey
           WHERE o_orderdate < DATE '1995-03-15' GROUP BY 1""",
        "SELECT o_custkey, count(*) FROM orders GROUP BY 1 ORDER BY 2 DESC LIMIT 10",
    ):
        spark.sql(query).collect()


def window(spark: SparkSession) -> None:
    discard(
        spark.sql("""
            SELECT o_comment, rank() OVER (PARTITION BY o_orderstatus ORDER BY o_totalprice),
                   max(o_totalprice) OVER (PARTITION BY o_orderstatus) FROM orders""")
    )


def percentile(spark: SparkSession) -> None:
    """An exact percentile keeps every distinct value, in objects that Spark does not manage."""
    discard(
        spark.sql("SELECT l_returnflag, percentile(double(l_extendedprice), 0.5) FROM lineitem GROUP BY 1")
    )


def slow_rows(spark: SparkSession, tasks: int, milliseconds: str) -> DataFrame:
    """One row a task, after a sleep: two cores can then host six executors."""
    sleep = f"reflect('java.lang.Thread', 'sleep', bigint({milliseconds})) slept"
    return spark.range(tasks, numPartitions=tasks).selectExpr("id", sleep)


def waves(spark: SparkSession) -> None:
    discard(slow_rows(spark, 48, "2000 + id * 337 % 2000"))
    discard(slow_rows(spark, 10, "7000"))


def stragglers(spark: SparkSession) -> None:
    discard(slow_rows(spark, 36, "if(id % 17 = 5, 20000, 3000)"))
    discard(slow_rows(spark, 3, "6000"))


def warm_up(spark: SparkSession) -> None:
    """A task takes 3 s longer until its JVM has finished one, as if it loaded a model."""
    cold = "reflect('java.lang.System', 'getProperty', 'warm', 'no') = 'no'"
    rows = slow_rows(spark, 20, f"if({cold}, 3000, 0) + 700 + id * 337 % 800")
    discard(rows.selectExpr("slept", "reflect('java.lang.System', 'setProperty', 'warm', 'yes')"))


def read_cached(rows: DataFrame, copies: int, reads: int) -> None:
    """Caches `copies` of each row, of 10 kB each. An executor has room for under 30 MiB."""
    many = rows.selectExpr("slept", f"explode(sequence(1, {copies})) n")
    wide = many.selectExpr("concat(slept, n, repeat('x', 10000)) text")
    wide.persist(StorageLevel(useDisk=False, useMemory=True, useOffHeap=False, deserialized=True))
    for _ in range(reads):
        discard(wide)


def tight_cache(spark: SparkSession) -> None:
    """About 85 MiB that is slow to compute, read five times."""
    read_cached(slow_rows(spark, 48, "2400"), copies=180, reads=5)


def small_cache(spark: SparkSession) -> None:
    """About 55 MiB, read four times."""
    read_cached(slow_rows(spark, 24, "700"), copies=240, reads=4)


TABLES = {
    "broadcast": ("lineitem", "orders"),
    "merge_join": ("lineitem", "orders"),
    "aggregate": ("lineitem",),
    "collect_list": ("lineitem",),
    "cache": ("orders",),
    "python_udf": ("orders",),
    "skew": ("orders",),
    "window": ("orders",),
    "percentile": ("lineitem",),
    "hash_join": ("orders", "customer"),
    "multi_query": ("lineitem", "orders", "customer"),
}

if __name__ == "__main__":
    job, folder = sys.argv[1:]
    session = SparkSession.builder.appName(job).getOrCreate()
    for table in TABLES.get(job, ()):
        session.read.parquet(f"{folder}/{table}").createOrReplaceTempView(table)
    try:
        globals()[job](session)
    finally:
        session.stop()
