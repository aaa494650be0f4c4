# /// proof
# rule = "recompute"
# about = "an uncached join that MLlib fits twice"
# fix = "fit and evaluate"
# ///
from lab import data
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.regression import LinearRegression
from pyspark.sql import functions as F


def prepare(spark):
    ids = spark.range(0, 6_000_000, 1, 2)
    ids.selectExpr("abs(hash(id)) % 200000 as part", "id % 97 as force", "id % 13 as heat").write.parquet(data("stands"))


def run(spark):
    stands = spark.read.parquet(data("stands"))
    parts = stands.groupBy("part").agg(F.avg("force").alias("force"), F.max("heat").alias("heat"), F.count("*").alias("label"))
    train = VectorAssembler(inputCols=["force", "heat"], outputCol="features").transform(parts)
    light = LinearRegression(regParam=0.01).fit(train)
    heavy = LinearRegression(regParam=1.0).fit(train)
    return [(round(light.intercept, 3), round(heavy.intercept, 3))]
