# /// proof
# rule = "needless-shuffle"
# about = "a sort between a window and a write"
# ///
from lab import data
from pyspark.sql import Window
from pyspark.sql import functions as F


def prepare(spark):
    ids = spark.range(0, 4_000_000, 1, 2)
    ids.selectExpr("xxhash64(id) as ticket", "id % 50000 as meter", "id div 50000 as hour", "id % 977 as litres").write.parquet(data("flows"))


def run(spark):
    flows = spark.read.parquet(data("flows"))
    used = flows.withColumn("so_far", F.sum("litres").over(Window.partitionBy("meter").orderBy("hour")))
    used.orderBy("ticket").write.mode("overwrite").parquet(data("used"))
    return spark.read.parquet(data("used")).agg(F.sum("so_far"), F.count("*")).collect()
