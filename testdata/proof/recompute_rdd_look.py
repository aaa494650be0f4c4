# /// proof
# rule = "recompute"
# about = "rdd.isEmpty() before a write"
# edit = '''
# wanted = True
# '''
# ///
from lab import data
from pyspark.sql import functions as F


def prepare(spark):
    ids = spark.range(0, 4_000_000, 1, 2)
    ids.selectExpr("abs(hash(id)) % 400000 as reader", "abs(hash(id, 1)) % 3000 as title", "id % 4 as shelf", "id % 28 as days").write.parquet(data("loans"))


def run(spark):
    spark.range(100).selectExpr("sum(id)").collect()
    often = spark.read.parquet(data("loans")).groupBy("reader", "title").agg(F.sum("days").alias("days")).where("days > 20")
    wanted = not often.rdd.isEmpty()  # fix
    if wanted:
        often.write.mode("overwrite").parquet(data("often"))
    return spark.read.parquet(data("often")).agg(F.sum("days")).collect()
