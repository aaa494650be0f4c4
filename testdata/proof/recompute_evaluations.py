# /// proof
# rule = "recompute"
# about = "an evaluator for each of four metrics"
# fix = "of predictions"
# ///
from lab import data
from pyspark.ml.evaluation import RegressionEvaluator
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.regression import RandomForestRegressor


def prepare(spark):
    ids = spark.range(0, 1_500_000, 1, 2)
    ids.selectExpr("id % 97 as force", "id % 13 as heat", "double(id % 97 + id % 7) as label").write.parquet(data("welds"))


def run(spark):
    welds = VectorAssembler(inputCols=["force", "heat"], outputCol="features").transform(spark.read.parquet(data("welds")))
    model = RandomForestRegressor(numTrees=30, maxDepth=6, seed=1).fit(welds.where("heat = 0 and force % 8 = 0"))
    scored = model.transform(welds).select("label", "prediction")
    return [(name, round(RegressionEvaluator(metricName=name).evaluate(scored), 3)) for name in ("rmse", "mae", "r2", "var")]
