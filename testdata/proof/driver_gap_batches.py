# /// proof
# rule = "driver-gap"
# about = "a backlog of 30 files, one for each batch"
# edit = '''
# reader = spark.readStream.schema("id long, gate long").option("maxFilesPerTrigger", 10)
# '''
# ///
from lab import data, output


def prepare(spark):
    spark.range(0, 600_000, 1, 30).selectExpr("id", "id % 7 as gate").write.parquet(data("passages"))


def run(spark):
    reader = spark.readStream.schema("id long, gate long").option("maxFilesPerTrigger", 1)  # fix
    writer = reader.parquet(data("passages")).where("gate > 0").writeStream.option("checkpointLocation", output("checkpoint"))
    writer.trigger(availableNow=True).start(output("open")).awaitTermination()
    return []


def written(spark):
    return spark.read.parquet(output("open")).groupBy("gate").count().collect()
