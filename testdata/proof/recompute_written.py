# /// proof
# rule = "recompute"
# about = "reports on parsed rows that were just written"
# fix = "Read that back"
# ///
from lab import data
from pyspark.sql import functions as F

SCHEMA = "visit long, gate int, fare int, seconds int, card string, line string"


def prepare(spark):
    ids = spark.range(0, 3_000_000, 1, 2)
    ids.selectExpr("id", "id % 900", "id % 17", "id % 3600", "hex(hash(id))", "concat('line ', id % 12)").write.csv(data("taps"))


def run(spark):
    target = data("clean_taps")
    taps = spark.read.schema(SCHEMA).csv(data("taps")).withColumn("minutes", F.col("seconds") / 60)
    taps.write.mode("overwrite").parquet(target)
    by_gate = taps.groupBy("gate").agg(F.sum("fare")).collect()
    by_line = taps.groupBy("line").agg(F.max("minutes"), F.max("visit")).collect()
    by_fare = taps.groupBy("fare", "line").agg(F.sum("seconds")).collect()
    return by_gate + by_line + by_fare
