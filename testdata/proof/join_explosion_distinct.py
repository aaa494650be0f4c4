# /// proof
# rule = "join-explosion"
# about = "a join and a distinct that only ask for a match"
# edit = '''
# recalled = parts.join(notices, "batch", "left_semi").select("part", "plant").distinct()
# '''
# ///
from lab import data
from pyspark.sql import functions as F


def prepare(spark):
    spark.range(0, 10_000_000, 1, 2).selectExpr("id as part", "abs(hash(id)) % 100000 as batch", "hex(id % 400) as plant").write.parquet(data("parts"))
    spark.range(0, 280_000, 1, 1).selectExpr("id % 10000 as batch").write.parquet(data("notices"))


def run(spark):
    parts, notices = spark.read.parquet(data("parts")), spark.read.parquet(data("notices"))
    recalled = parts.join(notices, "batch").select("part", "plant").distinct()  # fix
    return recalled.groupBy("plant").agg(F.count("*")).collect()
