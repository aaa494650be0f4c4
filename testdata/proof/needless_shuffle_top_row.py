# /// proof
# rule = "needless-shuffle"
# about = "row_number() for the latest row of each group"
# edit = '''
# latest = pings.groupBy("unit").agg(*[F.max_by(column, "at").alias(column) for column in ("at", "east", "north")])
# '''
# ///
from lab import data
from pyspark.sql import Window
from pyspark.sql import functions as F


def prepare(spark):
    ids = spark.range(0, 10_000_000, 1, 2)
    ids.selectExpr("abs(hash(id)) % 50000 as unit", "id as at", "hash(id, 1) as east", "hash(id, 2) as north").write.parquet(data("pings"))


def run(spark):
    pings = spark.read.parquet(data("pings"))
    newest = Window.partitionBy("unit").orderBy(F.desc("at"))
    latest = pings.withColumn("n", F.row_number().over(newest)).where("n = 1").drop("n")  # fix
    return latest.agg(F.sum("at"), F.sum("east"), F.sum("north")).collect()
