# /// proof
# rule = "recompute"
# about = "four aggregates of one table, joined on their key"
# edit = '''
# totals = visits.groupBy("clinic").agg(*[F.sum(F.when(F.col("kind") == kind, F.col("fee"))).alias(f"fee_{kind}") for kind in range(4)])
# '''
# ///
from functools import reduce

from lab import data
from pyspark.sql import functions as F


def prepare(spark):
    ids = spark.range(0, 40_000_000, 1, 2)
    ids.selectExpr("abs(hash(id)) % 1000 as clinic", "abs(hash(id, 1)) % 4 as kind", "abs(hash(id, 2)) % 100000 as fee").write.parquet(data("visits"))


def run(spark):
    visits = spark.read.parquet(data("visits"))
    parts = [visits.where(F.col("kind") == kind).groupBy("clinic").agg(F.sum("fee").alias(f"fee_{kind}")) for kind in range(4)]
    totals = reduce(lambda left, right: left.join(right, "clinic"), parts)  # fix
    return totals.collect()
