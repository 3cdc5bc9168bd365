"""Revenue by product. It needs far less memory than the demo asks for."""

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
sales = spark.range(0, 3_000_000, numPartitions=2).selectExpr("id % 5000 AS product", "id % 97 AS cents")
totals = sales.groupBy("product").sum("cents").collect()
print(f"{len(totals)} products, {sum(row[1] for row in totals)} cents")
spark.stop()
