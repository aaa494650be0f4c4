package store

import "time"

// Query has one row for each SQL execution.
type Query struct {
	// The root is the outermost query that it is nested in, or itself.
	RunID  string `column:"run_id"`
	ID     int64  `column:"sql_execution_id"`
	RootID int64  `column:"root_execution_id"`
	// The same for the same final plan in any run, whatever its numbers, dates and lines.
	Signature string `column:"signature"`
	// Such as `write to totals from orders and users`; Spark's description; the action and its line.
	Label       string `column:"label"`
	Description string `column:"description"`
	CallSite    string `column:"call_site"`
	// Queries nest and overlap, so do not add their durations.
	Status     string    `column:"status"`
	Start      time.Time `column:"start_time"`
	DurationMS int64     `column:"duration_ms"`
	// Sums over its own stages. These add up.
	Stages            int64 `column:"stages"`
	TaskMS            int64 `column:"task_ms"`
	ShuffleWriteBytes int64 `column:"shuffle_write_bytes"`
	DiskSpilledBytes  int64 `column:"disk_spilled_bytes"`
}

// TableScan has one row for each scan that ran, and for each stage in which RDD code read files. Reading a cache is no
// scan.
type TableScan struct {
	// The query is null for an RDD's input.
	RunID   string `column:"run_id"`
	QueryID *int64 `column:"sql_execution_id"`
	// The path without its partitions, dates and part files, or else the table's name; that name, where the plan has it; the
	// format.
	Table       string `column:"table_name"`
	CatalogName string `column:"catalog_name"`
	Format      string `column:"format"`
	// `size_bytes` and `files` are of the files that it covered, and the others are what its tasks read of them. Spark counts
	// bytes by the task, so `read_bytes` is null where a stage reads two sources or a cache.
	SizeBytes *int64 `column:"size_bytes"`
	ReadBytes *int64 `column:"read_bytes"`
	Rows      *int64 `column:"records"`
	Files     *int64 `column:"files"`
	// Another scan of the run covered the same files. The rows without it add up to the data itself.
	Repeat bool `column:"is_repeat"`
	// Its share of its stages, which the scans and writes of a stage share equally. Over both tables, no task counts twice.
	TaskMS int64 `column:"task_ms"`
	// The partitions that it covered, the partition columns that its plan shows, and those of them that it filtered on.
	Partitions       *int64 `column:"partitions"`
	PartitionColumns string `column:"partition_columns_json"`
	PartitionFilters string `column:"partition_filters_json"`
	// Its other filters, each with a `column` and a `test`: `equal`, `range`, or `other` if no layout can serve it. The values
	// are not stored.
	Filters string `column:"filters_json"`
	// The rows that passed those filters, and the columns by which they were joined.
	KeptRows *int64 `column:"kept_records"`
	JoinKeys string `column:"join_keys_json"`
	// Estimates of the task time that went to reading and filtering rows, and to opening files.
	RowsMS  *int64 `column:"rows_ms"`
	FilesMS *int64 `column:"files_ms"`
	// It read the table's log, and not its rows; it was part of a statement that wrote the same table, such as a MERGE.
	Metadata bool `column:"is_metadata"`
	ForWrite bool `column:"is_for_write"`
	// Where a long stream or loop is stored as a sample, how many times its time counts toward the whole run. As a count of scans it is an estimate.
	Weight *float64 `column:"weight"`
}

// TableWrite has one row for each write of a query. Spark logs no path for what RDD code saves.
type TableWrite struct {
	// As for a scan.
	RunID       string `column:"run_id"`
	QueryID     *int64 `column:"sql_execution_id"`
	Table       string `column:"table_name"`
	CatalogName string `column:"catalog_name"`
	Format      string `column:"format"`
	// What it wrote.
	WrittenBytes *int64 `column:"written_bytes"`
	Rows         *int64 `column:"records"`
	Files        *int64 `column:"files"`
	// As for a scan.
	TaskMS int64 `column:"task_ms"`
	// The partitions that it wrote to, and their columns.
	Partitions       *int64 `column:"partitions"`
	PartitionColumns string `column:"partition_columns_json"`
	// Such as `append` or `overwrite`.
	Mode string `column:"mode"`
	// As for a scan.
	Weight *float64 `column:"weight"`
}

// Dataset has one row for each of a run's costliest joins and aggregates of tables.
type Dataset struct {
	// The query that computed it.
	RunID   string `column:"run_id"`
	QueryID int64  `column:"sql_execution_id"`
	// The same for the same rows of the same files, whichever columns a query needs of them. Compare it only among runs of
	// one `rules_version`.
	Identity string `column:"identity"`
	// Such as `join of orders and users on user_id`, and the `table_name` of each table beneath it.
	Label  string `column:"label"`
	Tables string `column:"tables_json"`
	// Its rows, and an estimate of the task time for it and all that is beneath it.
	Rows   int64 `column:"records"`
	TaskMS int64 `column:"task_ms"`
}

// Statement has one row for each time that a [statement](statements.md) ran, such as a dbt model. Work under the same
// name after a pause of five minutes gets another row, except in a stream.
type Statement struct {
	// The kind is `dbt`, `description`, `group`, `tag`, `command` or `stream`.
	RunID string `column:"run_id"`
	Name  string `column:"name"`
	Kind  string `column:"kind"`
	// When it ran, and how it ended. Statements that run side by side each count that time in full.
	Start      time.Time `column:"start_time"`
	DurationMS int64     `column:"duration_ms"`
	Failed     bool      `column:"failed"`
	// The core time of its tasks with its share of the cores that were idle while it ran, and that of its tasks alone. These add up.
	AllocatedCoreHours float64 `column:"held_core_hours"`
	UsedCoreHours      float64 `column:"used_core_hours"`
}

// ProfileEntry has one row for each entry of a run's profile, as in the JSON of `analyze`. They add up to its duration.
type ProfileEntry struct {
	// The largest has position 1.
	RunID    string `column:"run_id"`
	Position int64  `column:"position"`
	// The kind is `tasks`, `driver`, `waiting`, `idle`, `start-up` or `other`.
	Kind     string `column:"kind"`
	Label    string `column:"label"`
	CallSite string `column:"call_site"`
	// Wall time, and the core time of its tasks or of the cores allocated meanwhile.
	DurationMS int64 `column:"duration_ms"`
	CoreMS     int64 `column:"core_ms"`
	// The first 50 ids of each.
	Queries string `column:"queries_json"`
	Stages  string `column:"stages_json"`
	// What limits the entry, such as `cpu` or `waiting`; the evidence in words; and what the run would save without the entry.
	// They are empty for time that is neither the tasks' nor the driver's.
	Bottleneck string `column:"bottleneck"`
	Rate       string `column:"rate"`
	CeilingMS  *int64 `column:"ceiling_ms"`
}

// Tag has one row for each tag or label that the platform had on a run. They come from YARN's `spark.yarn.tags`, each
// split at its first `=` or `:`; the labels of Kubernetes' driver, and those that only the executors have; a Databricks
// cluster's tags, with `node_type`, `driver_node_type`, `availability`, `runtime_engine` and `workspace`; EMR's `release`
// and `cluster`; the `workspace` of Synapse and Fabric, and Synapse's `pool`; and Airflow's `airflow_dag` and `airflow_owner`.
type Tag struct {
	// A run has each key once. A bare tag has no value.
	RunID string `column:"run_id"`
	Key   string `column:"key"`
	Value string `column:"value"`
}
