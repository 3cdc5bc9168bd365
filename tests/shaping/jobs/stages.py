"""A PySpark job for the agent to shape. Its tasks sleep, so that two cores can host several executors.

Its argument is a file of steps, so that its plan can change while its request does not. A step is
TASKSxSECONDS, or `sabotage`, which makes the agent throw once an executor has left.
"""

import json
import sys
import threading
import time
from functools import partial
from pathlib import Path

from pyspark import SparkContext


def slowly(seconds, rows):
    rows = [((key * 7 + 1) % 1000, value + key) for key, value in rows]
    time.sleep(seconds)
    return rows


def is_short_of_executors():
    return context._jsc.sc().getExecutorIds().size() < int(context.getConf().get("spark.executor.instances"))


def sabotaged(*arguments, loads=json.loads, **options):
    if threading.current_thread().name == "rightsizer" and is_short_of_executors():
        raise ZeroDivisionError("sabotage")
    return loads(*arguments, **options)


context = SparkContext()
while is_short_of_executors():
    time.sleep(0.2)

rows = context.parallelize([(n, n) for n in range(2000)], 3)
for step in Path(sys.argv[1]).read_text().split():
    if step == "sabotage":
        json.loads = sabotaged
    else:
        tasks, seconds = map(int, step.split("x"))
        rows = rows.reduceByKey(lambda a, b: a + b, tasks).mapPartitions(partial(slowly, seconds))
checksum = rows.map(lambda row: row[0] * row[1]).sum()
print(json.dumps({"checksum": checksum, "parallelism": context.defaultParallelism}))
context.stop()
