"""Each visitor's clicks as one list. A crawler made nearly all of them, and its list needs a large heap."""

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
clicks = spark.range(0, 900_000, numPartitions=1).selectExpr(
    "IF(id % 1000 = 0, id, -1) AS visitor", "rpad(id, 40, '/page') AS page"
)
sessions = clicks.groupBy("visitor").agg({"page": "collect_list"}).toDF("visitor", "pages")
print(f"The longest session has {sessions.selectExpr('max(size(pages))').collect()[0][0]} clicks")
spark.stop()
