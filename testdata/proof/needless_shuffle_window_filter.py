# /// proof
# rule = "needless-shuffle"
# about = "a filter after a window"
# edit = '''
# stops.where("day >= 27").withColumn("lost", lost).where("day >= 27")
# '''
# ///
from lab import data
from pyspark.sql import Window
from pyspark.sql import functions as F


def prepare(spark):
    ids = spark.range(0, 8_000_000, 1, 2)
    ids.selectExpr("id % 200000 as trip", "id div 200000 as stop", "id % 200000 % 30 as day", "abs(hash(id)) % 600 as delay").write.parquet(data("stops"))


def run(spark):
    stops = spark.read.parquet(data("stops"))
    lost = F.col("delay") - F.lag("delay").over(Window.partitionBy("trip").orderBy("stop"))
    recent = stops.withColumn("lost", lost).where("day >= 27")  # fix
    return recent.groupBy("stop").agg(F.max("lost")).collect()
