# /// proof
# rule = "needless-shuffle"
# about = "a repartition into 200 small files"
# ///
from lab import data
from pyspark.sql import functions as F


def prepare(spark):
    ids = spark.range(0, 2_500_000, 1, 2)
    ids.selectExpr("abs(hash(id)) % 400000 as reader", "abs(hash(id, 1)) % 3000 as title", "id % 4 as shelf", "id % 28 as days").write.parquet(data("loans"))


def run(spark):
    loans = spark.read.parquet(data("loans")).withColumn("late", F.col("days") > 21)
    loans.repartition(200).write.mode("overwrite").parquet(data("checked"))
    return spark.read.parquet(data("checked")).groupBy("late").count().collect()
