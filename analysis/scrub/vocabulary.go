package scrub

import (
	"maps"
	"strings"
	"sync"

	"github.com/stagelight/stagelight/analysis/failure"
	"github.com/stagelight/stagelight/analysis/internal/sparknames"
)

type words map[string]bool

func wordsOf(lists ...string) words {
	set := words{}
	for _, list := range lists {
		for word := range strings.FieldsSeq(list) {
			set[word] = true
		}
	}
	return set
}

// A vocabulary holds the names that Spark defines. Each list is trusted only at the places where Spark writes such a name.
type vocabulary struct {
	settings  words
	calls     words // the methods that a program calls
	functions words // SQL functions and expressions, in lower case
	operators words
	pieces    words // of the operators' names, in lower case
	code      words // the pieces of the names of classes and methods, in lower case
	mllib     words // its estimators, models and evaluators
	metrics   words
	errors    words // error conditions, such as DIVIDE_BY_ZERO
}

// sparkVocabulary adds the names of Python, of earlier releases and of vendors to those of Spark's jars.
var sparkVocabulary = sync.OnceValue(func() *vocabulary {
	v := &vocabulary{
		settings: wordsOf(sparknames.Section("settings"), `spark.yarn.executor.memoryOverhead spark.yarn.driver.memoryOverhead
			spark.yarn.executor.memoryOverheadFactor spark.shuffle.memoryFraction spark.storage.memoryFraction spark.sql.emr.internal.extensions
			spark.rapids.sql.enabled spark.rapids.sql.concurrentGpuTasks spark.databricks.photon.enabled streaming.sql.batchId`),
		calls: wordsOf(sparknames.Section("calls"), `toPandas toArrow toPolars collectAsArrowToPython collectToPython executeCollect runJob run apply
			jsonFile parquetFile saveAsPickleFile createDataFrame wrapper anonfun withThreadLocalCaptured relationFuture`),
		functions: wordsOf(sparknames.Section("functions"), "roundrobinpartitioning hashedrelationbroadcastmode list some vector arraybuffer dynamicpruning normalizenanandzero identity",
			"evaluate xpathstringevaluator xpathintevaluator xpathshortevaluator xpathlongevaluator xpathfloatevaluator xpathdoubleevaluator xpathbooleanevaluator xpathlistevaluator",
			`parseurlevaluator getjsonobjectevaluator jsontupleevaluator jsontostructsevaluator structstojsonevaluator schemaofjsonevaluator
			csvtostructsevaluator schemaofcsvevaluator xmltostructsevaluator structstoxmlevaluator static_invoke parsejson getsentences
			struct structfield structtype arraytype maptype decimaltype`),
		operators: wordsOf(sparknames.Section("operators"), `InputAdapter FileScan ExistingRDD CustomShuffleReader AggregateInPandas WindowInPandas
			PreparedDeltaFileIndex TahoeLogFileIndex TahoeBatchFileIndex SinglePartition NoopWrite NoopTable KafkaV2 RateStreamV2 FileStreamSource HoodieFileIndex
			CSVScan JsonScan OrcScan ParquetScan TextScan AvroScan IcebergScan IcebergWrite IcebergBatchWrite JDBCScan KafkaScan
			MicroBatchWrite NoopStreamingWrite DeltaTableV2 OutputSpec TableSpec DeltaLogFileIndex IcebergCopyOnWriteScan IcebergStagedScan
			MergeIntoCommand UpdateCommand DeleteCommand OptimizeTableCommand
			MergeIntoHoodieTableCommand UpdateHoodieTableCommand DeleteHoodieTableCommand InsertIntoHoodieTableCommand`),
		pieces: wordsOf(`gpu photon comet velox transformer native tungsten agg grouping sink top k n batches delta execute host ed explode adapter exec`),
		errors: wordsOf(sparknames.Section("errors")),
		mllib:  wordsOf(sparknames.Section("mllib"), "ml mllib feature evaluation classification regression clustering recommendation fpm tuning fit train evaluate"),
		code: wordsOf(sparknames.Section("pieces"), `hudi hoodie iceberg kafka delta paimon gluten velox comet rapids photon s3a gcs abfs azurebfs
			jdbc psql mysql postgresql mongo cassandra snowflake redshift bigquery kinesis noop rate nio ch reflect accessor
			livy repl zeppelin kyuubi toree sedona ml mllib graphx graphframes deequ glue`),
	}
	for name := range v.operators {
		for _, piece := range piecesOf(name) {
			v.pieces[strings.ToLower(piece)] = true
		}
	}
	// Metrics are named in the words of code, and some more.
	v.metrics = wordsOf(metricWords)
	maps.Copy(v.metrics, v.code)
	for _, mark := range failure.Marks() {
		for _, piece := range piecesOf(mark) {
			v.code[strings.ToLower(piece)] = true
		}
	}
	return v
})

var (
	metricTypes = wordsOf("sum size timing nsTiming average count maximum minimum")

	// keywords are Spark's own wherever they stand in a plan.
	keywords = wordsOf(`AND OR NOT IN INSET AS as CASE WHEN THEN ELSE END ASC DESC NULLS FIRST LAST LIKE RLIKE FILTER WHERE distinct div true false null
		Inner Cross LeftOuter RightOuter FullOuter LeftSemi LeftAnti LeftSingle ExistenceJoin BuildLeft BuildRight RowFrame RangeFrame
		ENSURE_REQUIREMENTS EXECUTOR_BROADCAST REPARTITION REPARTITION_BY_COL REPARTITION_BY_NUM REPARTITION_WITH_NUM REBALANCE_PARTITIONS_BY_COL
		REBALANCE_PARTITIONS_BY_NONE REQUIRED_BY_STATEFUL_OPERATOR ErrorIfExists spark_catalog hive_metastore lambda redacted unboundedpreceding unboundedfollowing currentrow
		Base64 CharVarcharCodegenUtils UrlCodec JsonExpressionUtils VariantExpressionEvalUtils ExpressionImplUtils`)
	// labels stand before = or : in a plan.
	labels = wordsOf(`keys key functions output isFinalPlan plan_id id limit offset orderBy skew step splits numPartitions isStreaming
		sizeInBytes rowCount Location Format Batched ReadSchema DataFilters PartitionFilters PushedFilters RuntimeFilters PushedAggregation
		Arguments Condition Keys Functions Results Output Input Attributes PartitionCount PushedFilers
		path dbtable batchsize table topic __partition_columns filters groupedBy branch runtimeFilters caseSensitive epoch writer Database Table Cols`)
	// ordinaryWords are Spark's too, unless they stand where a value or a name does.
	ordinaryWords = wordsOf("if else merge None class Append Overwrite Ignore Complete Update Parquet ORC CSV JSON Text Avro XML Partition Data")
	// headWords follow an operator's name, or make up a heading, before any bracket.
	headWords = wordsOf(`Physical Plan Final Initial Current Parsed Analyzed Optimized Logical Subqueries Execute Input Output Keys Functions
		Results Aggregate Attributes Left Right Join keys type condition coalesced skewed and local Parquet ORC CSV JSON Text Avro`)
	// aggregateModes stand in a list of their own in Comet's aggregates.
	aggregateModes = wordsOf("Partial PartialMerge Final Complete")
	formats        = wordsOf("parquet orc csv json text xml avro delta iceberg hudi hive jdbc kafka binaryFile")
	types          = wordsOf(`struct array map string binary boolean tinyint smallint int bigint float double decimal date timestamp timestamp_ntz
		varchar char variant void interval`)
)

const metricWords = `a after agg aggregate aggregation all and are average avg batch batches before block blocks broadcast bucket buffer build
	by bytes cache cached chunks cloud coalesced collect column columnar columns commit compress compressed convert corrupt count cpu created
	cumulative current data decode decoding decompress deleted deserialize disk driver dropped duration dynamic empty estimated
	evaluation exclusive execution executor fallback fetch fetched file files filesystem filter filtered footer for from gc gpu group groups
	hash heap hit hits in initialize input inserted instances internal io iters job jvm key keys largest left list listing local map max maximum
	med memory merged metadata metrics min minimum miss misses ms not ns num number of off on op output parquet part partition partitions
	peak per photon pool probe probes pruned pruning push python read reader reading reads record records relation remote remove
	removed reqs request requests response result retry returned right row rows run sampled scan scanned sent serialization shuffle side size
	skew skewed skipped smallest sort spent spill spilled split splits stage start state static statuses store stream table task
	tasks the time to total uncompressed update updated usage used wait waiting watermark which workers write writes written
	added copied delete manifests planning rewritten skipping target unmodified
	clock collecting compression decompression elapsed encoding interleaving joining operator produced repartition this wall`
