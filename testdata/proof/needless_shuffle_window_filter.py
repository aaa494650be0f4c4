# /// proof
# rule = "needless-shuffle"
# about = "a filter after a window"
# edit = '''
# recent = stops.where("day >= '2026-03-27'").withColumn("lost", lost).where("day >= '2026-03-28'")
# '''
# ///
from lab import data
from pyspark.sql import Window
from pyspark.sql import functions as F


def prepare(spark):
    ids = spark.range(0, 8_000_000, 1, 2)
    day = "date_add(date'2026-03-01', int(id % 200000 % 30)) as day"
    ids.selectExpr("id % 200000 as trip", "id div 200000 as stop", day, "abs(hash(id)) % 600 as delay").write.parquet(data("stops"))


def run(spark):
    stops = spark.read.parquet(data("stops"))
    lost = F.col("delay") - F.lag("delay").over(Window.partitionBy("trip").orderBy("stop"))
    recent = stops.withColumn("lost", lost).where("day >= '2026-03-28'")  # fix
    return recent.groupBy("stop").agg(F.max("lost")).collect()
