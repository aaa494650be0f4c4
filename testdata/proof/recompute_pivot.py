# /// proof
# rule = "recompute"
# about = "a pivot without values"
# edit = '''
# by_shelf = longest.groupBy("title").pivot("shelf", [0, 1, 2, 3]).sum("days")
# '''
# ///
from lab import data
from pyspark.sql import functions as F


def prepare(spark):
    ids = spark.range(0, 6_000_000, 1, 2)
    ids.selectExpr("abs(hash(id)) % 400000 as reader", "abs(hash(id, 1)) % 3000 as title", "id % 4 as shelf", "id % 28 as days").write.parquet(data("loans"))


def run(spark):
    spark.range(100).selectExpr("sum(id)").collect()
    longest = spark.read.parquet(data("loans")).groupBy("reader", "title").agg(F.max("shelf").alias("shelf"), F.max("days").alias("days"))
    by_shelf = longest.groupBy("title").pivot("shelf").sum("days")  # fix
    return by_shelf.collect()
