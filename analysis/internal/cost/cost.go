// Package cost lists what Spark's work is assumed to cost where the log does not time it. Each name ends in its unit.
//
// A cost divides a stage's measured time among its operators, or bounds a saving, so its proportion to the others
// matters more than its size. The figure after "measured" is what testdata/costs/measure.py printed on Spark 4.1.2: the
// CPU time that the step adds to a query on one core, with a warm JVM, local files and rows of a few numbers.
// Where the assumed value differs from it, the assumed one is that with which the savings of recorded reruns were checked.
package cost

// Reading and writing.
const (
	ColumnarValueNS    = 40   // measured 19: one long from Parquet
	ParsedByteNS       = 8    // measured 9 for CSV, 10 for JSON
	ColumnarByteNS     = 4    // measured 4: a long string from Parquet; it matters only for wide rows
	ParsedValueNS      = 100  // measured 180 for CSV, 250 for JSON; a scan costs its bytes or its values, whichever is more
	OpenColumnarFileNS = 5e6  // measured 3.0e6: a Parquet file of one row, with its footer
	OpenParsedFileNS   = 2e6  // measured 1.5e6: a CSV file of one row
	JDBCRowNS          = 500  // measured 970: Derby, in the same process
	JDBCValueNS        = 150  // measured 4, with no network protocol to decode
	CacheRowNS         = 100  // measured 110: five columns from a cached DataFrame
	WriteValueNS       = 80   // measured 54: one long to Parquet
	CreateFileNS       = 10e6 // measured 4.6e6: creating, closing and committing a Parquet file
)

// Shuffles. Each is a line fitted through narrow and wide rows.
const (
	ShuffleWriteRowNS   = 100 // measured 80
	ShuffleWriteByteNS  = 3   // measured 2.5, for each byte before compression
	ShuffleReadRowNS    = 50  // measured 110
	ShuffleReadByteNS   = 2   // measured 0.4, from the local disk
	RDDShuffleRecordNS  = 100 // measured 450: writing and reading a string
	RDDShuffleByteNS    = 5   // measured 9.5, for each compressed byte
	PythonShuffleByteNS = 100 // measured 430: partitionBy on small pairs, for each compressed byte
)

// Joins of RDDs in the JVM: reading a side from its shuffle, and holding it in the map of a cogroup.
const (
	RDDJoinRecordNS = 2000 // from recorded runs, in which a join took 3,000 to 10,000 for each narrow record
	RDDJoinByteNS   = 30   // for each compressed byte, which Java serialization makes costly
)

// Operators, for each input row unless the name says otherwise.
const (
	SortRowNS        = 250  // measured 380: two million rows by a random long
	WindowRowNS      = 200  // measured 75: row_number over sorted rows
	AggregateRowNS   = 30   // measured 5: a count of four groups
	AggregateKeyNS   = 10   // measured 1.3, for each key of type long
	AggregateGroupNS = 400  // measured 350, for each group, since a new one misses the processor's cache
	JoinProbeRowNS   = 20   // measured 4: a broadcast table of 1,000 longs
	JoinOutputRowNS  = 20   // measured 3, for each row that a join gives
	MergeJoinRowNS   = 30   // measured 31: both sides already sorted
	GenerateRowNS    = 20   // measured 29, for each row that explode gives
	PythonRowNS      = 1500 // measured 1,700: a row UDF that adds one, with its worker's CPU time
	PickleRowNS      = 500  // not measured apart: the JVM's part of PythonRowNS
	ArrowRowNS       = 100  // not measured apart: the JVM's part of a pandas UDF
)

// IndexRowNS is what the distributed-sequence index of pandas-on-Spark adds to each row, in a recorded run.
const IndexRowNS = 1000

// Each group that goes to a pandas function, whatever its size. Both are from recorded runs.
const (
	PandasGroupNS        = 2e6  // applyInPandas
	PandasOnSparkGroupNS = 10e6 // groupby.apply, which also rebuilds the index
)

// Expressions, for each row.
const (
	CopyValueNS  = 1   // measured 2: a column or a literal
	CheapCallNS  = 4   // measured 2: arithmetic or a comparison
	CallNS       = 50  // measured 52 for substring, 46 for a cast to string
	CostlyCallNS = 500 // measured 950 for regexp_extract, 150 for date_format
)

// Calls that parse or search a text of about a hundred characters, for each row.
const (
	JSONPathNS   = 2000   // measured 1,700 to 2,900 for get_json_object, and 1,900 for from_json with one field
	JSONStructNS = 5000   // measured 5,000 to 10,000: from_json with six fields
	XPathNS      = 40_000 // measured 60,000: xpath_string
	XMLStructNS  = 20_000 // measured 25,000: from_xml with four fields
	WildcardNS   = 6000   // measured 16,000 for each alternative: rlike with a leading .* that finds no match
)

// Without whole-stage code generation, for each row.
const (
	UnfusedOperatorNS = 25 // measured 24, for each of a filter, a projection and an aggregate
	UnfusedFunctionNS = 40 // measured 40, for each of an aggregate's 120 functions
)

// NativeShare is the time that a native engine takes for some operators, as a share of the JVM's. Four queries
// of testdata/components/comet took 0.18, 0.19, 0.22 and 0.58 of their CPU time once they stayed in Comet.
const NativeShare = 0.25

// The size of a shuffle, as a share of what it is otherwise. It depends on the data.
const (
	CompressedShuffleShare = 0.5  // with lz4, against no compression
	ZstdShuffleShare       = 0.65 // with zstd, against lz4
)

// Nested loop joins, for each pair of rows.
const (
	LoopConditionDivisor  = 3 // divides the condition's cost, since most pairs fail its first part; measured 2.2 ns for a BETWEEN
	LoopStringNS          = 3 // measured 1.7, for each string column in the condition
	InterpretedLoopFactor = 4 // measured 5.6: an outer join, which has no generated code, against an inner join
)

// Rates of one task.
const (
	SpillMiBPerSecond      = 100 // measured 390: a sort's spill files, written or read, in CPU time alone
	ResultMiBPerSecond     = 100 // measured 260: serializing the rows of a collect
	BroadcastMiBPerSecond  = 50  // measured 140: deserializing a hashed relation, without fetching it
	CacheFrameMiBPerSecond = 25  // measured 18 and 26: filling a DataFrame's cache, by its compressed size
	CacheRDDMiBPerSecond   = 200 // measured 540 and 1,200: filling an RDD's cache with strings
	CachedRowsPerMS        = 300 // measured 1,200: reading a cached DataFrame and shuffling its rows
)

// CachedPartitionMS is the task time to read one more partition of a cached DataFrame, however few its rows. Measured 9 to 13.
const CachedPartitionMS = 10

// Sizes in a cache. Each is a round figure between those of data that compresses well and of data that does not.
const (
	CachedNumberBytes  = 6   // a value of a DataFrame that is a number or a date
	CachedStringBytes  = 16  // any other value
	MapEntryBytes      = 150 // a small key and value in a hash map of the JVM
	PythonObjectFactor = 10  // Python's objects against their pickled and compressed bytes
	TextToCacheFactor  = 3   // JSON or CSV against the DataFrame that is cached from it
	CachedObjectFactor = 3   // an RDD's objects against the bytes that they were read from; Spark's tuning guide gives 2 to 5
)

// UsualCore is how many times its usual cost an operator is taken to have had, where no stage of the run shows it.
const UsualCore = 2

// SlowestCore bounds how many times its usual cost an operator is taken to have had. Time beyond that went to
// something that the plan does not show, such as a wait, and no rewrite removes it. It is a margin, not a measurement.
const SlowestCore = 12

// A cluster of another size. These only widen the range of a prediction.
const (
	// ContentionFactor is how much longer tasks may take for each doubling of the cluster, as they share its storage and
	// network. A scan of HDFS took 1.09 times as long for each doubling from 8 to 128 cores.
	ContentionFactor = 1.12
	// RerunShare is how far two runs on one cluster are assumed to differ.
	RerunShare = 0.05
)
