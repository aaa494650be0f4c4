# /// proof
# rule = "needless-shuffle"
# about = "a row_number and a count over the same groups"
# edit = '''
# latest = pings.groupBy("buoy").agg(F.max_by("volts", "second").alias("volts"), F.count("*").alias("pings"))
# '''
# ///
from lab import data
from pyspark.sql import Window
from pyspark.sql import functions as F


def prepare(spark):
    ids = spark.range(0, 6_000_000, 1, 2)
    ids.selectExpr("id % 50000 as buoy", "id as second", "abs(hash(id)) % 240 as volts").write.parquet(data("pings"))


def run(spark):
    pings, by_buoy = spark.read.parquet(data("pings")), Window.partitionBy("buoy")
    ranked = pings.withColumn("pings", F.count("*").over(by_buoy)).withColumn("n", F.row_number().over(by_buoy.orderBy(F.desc("second"))))
    latest = ranked.where("n = 1")  # fix
    return latest.agg(F.sum("volts"), F.sum("pings")).collect()
