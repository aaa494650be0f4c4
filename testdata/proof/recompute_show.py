# /// proof
# rule = "recompute"
# about = "a show() before a write"
# edit = '''
# pass
# '''
# ///
from lab import data
from pyspark.sql import functions as F


def prepare(spark):
    ids = spark.range(0, 6_000_000, 1, 2)
    ids.selectExpr("abs(hash(id)) % 400000 as reader", "abs(hash(id, 1)) % 3000 as title", "id % 4 as shelf", "id % 28 as days").write.parquet(data("loans"))


def run(spark):
    spark.range(100).selectExpr("sum(id)").collect()
    first = spark.read.parquet(data("loans")).groupBy("reader", "title", "shelf").agg(F.min("days").alias("days")).groupBy("reader").agg(F.sum("days").alias("days"))
    first.show(5)  # fix
    first.write.mode("overwrite").parquet(data("readers"))
    return spark.read.parquet(data("readers")).agg(F.sum("days")).collect()
