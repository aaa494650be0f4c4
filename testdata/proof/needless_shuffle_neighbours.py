# /// proof
# rule = "needless-shuffle"
# about = "a self-join on row numbers"
# edit = '''
# steps = levels.withColumn("before", F.lag("cm").over(by_time)).where("before is not null")
# '''
# ///
from lab import data
from pyspark.sql import Window
from pyspark.sql import functions as F


def prepare(spark):
    ids = spark.range(0, 3_000_000, 1, 2)
    ids.selectExpr("id % 5000 as gauge", "id div 5000 as hour", "abs(hash(id)) % 900 as cm").write.parquet(data("levels"))


def run(spark):
    levels = spark.read.parquet(data("levels"))
    by_time = Window.partitionBy("gauge").orderBy("hour")
    numbered = levels.withColumn("n", F.row_number().over(by_time))
    earlier = numbered.select("gauge", (F.col("n") + 1).alias("n"), F.col("cm").alias("before"))
    steps = numbered.join(earlier, ["gauge", "n"])  # fix
    return steps.agg(F.max(F.col("cm") - F.col("before")), F.count("*")).collect()
