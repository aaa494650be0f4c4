package store

import (
	"time"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/failure"
)

// The types in the files rows*.go are the rows of the store's tables. A field's tag is its column. A comment describes
// the fields up to the next one, and docs/store-columns.md is generated from the comments. A nil pointer, an empty string
// and a zero time are null. A new column goes last, and takes a new format version and an entry in additions.

// Application has one row for each run: one attempt of a Spark application.
type Application struct {
	// The same for every copy of the run's log. It joins the tables.
	RunID string `column:"run_id"`
	// As in the log.
	AppID   string `column:"app_id"`
	Attempt string `column:"attempt"`
	Name    string `column:"name"`
	User    string `column:"user_name"`
	// Its [recurring job](nightly.md#recurring-jobs); the same without the config's names; the platform's name for it. Reports
	// go on to split and join jobs by their history.
	Job        string `column:"job"`
	DefaultJob string `column:"default_job"`
	JobLabel   string `column:"job_label"`
	// Such as `yarn` or `databricks`, and the platform's id for the job.
	Platform    string `column:"platform"`
	PlatformJob string `column:"platform_job"`
	// As in the log.
	SparkVersion string `column:"spark_version"`
	// `batch`, `streaming` or `interactive`.
	Kind string `column:"kind"`
	// `succeeded`, `failed` or `incomplete`; whether a log with no end had an event within an hour of being read.
	Status  analysis.Status `column:"status"`
	Running bool            `column:"running"`
	// When it ran.
	Start      time.Time `column:"start_time"`
	End        time.Time `column:"end_time"`
	DurationMS int64     `column:"duration_ms"`
	// Why it failed, as in the JSON of `analyze`.
	FailureCause     failure.Cause     `column:"failure_cause"`
	FailureCertainty failure.Certainty `column:"failure_certainty"`
	FailureSummary   string            `column:"failure_summary"`
	FailureCallSite  string            `column:"failure_call_site"`
	FailureFixes     string            `column:"failure_fixes_json"`
	// The most at one time.
	Executors int64 `column:"executors"`
	Cores     int64 `column:"cores"`
	// Spark jobs, stage attempts that ran, and task attempts.
	Jobs   int64 `column:"jobs"`
	Stages int64 `column:"stages"`
	Tasks  int64 `column:"tasks"`
	// Sums over its stages. Where Spark leaves vectored reads uncounted, `input_bytes` takes the size of the files that were scanned.
	InputBytes        int64 `column:"input_bytes"`
	OutputBytes       int64 `column:"output_bytes"`
	ShuffleWriteBytes int64 `column:"shuffle_write_bytes"`
	DiskSpilledBytes  int64 `column:"disk_spilled_bytes"`
	// The executors' allocated core time, and the part of it in which tasks ran.
	AllocatedCoreHours float64 `column:"held_core_hours"`
	UsedCoreHours      float64 `column:"used_core_hours"`
	// With every finding fixed.
	SavingMS        *int64   `column:"saving_ms"`
	SavingCoreHours *float64 `column:"saving_core_hours"`
	// The [time breakdown](method.md#the-time-breakdown), which adds up to `duration_ms`. `last_tasks_ms` is the wait for
	// stragglers. Waiting for locality counts as waiting for executors.
	StartUpMS     int64 `column:"start_up_ms"`
	WaitingMS     int64 `column:"waiting_for_executors_ms"`
	DriverMS      int64 `column:"driver_ms"`
	FullClusterMS int64 `column:"full_cluster_ms"`
	StragglersMS  int64 `column:"last_tasks_ms"`
	RedoneMS      int64 `column:"redone_ms"`
	IdleMS        int64 `column:"idle_ms"`
	ShutdownMS    int64 `column:"shutdown_ms"`
	NotRecordedMS int64 `column:"not_recorded_ms"`
	// The largest result sent to the driver, and its limit.
	CollectBytes     *int64 `column:"collect_bytes"`
	CollectCallSite  string `column:"collect_call_site"`
	ResultLimitBytes *int64 `column:"max_result_size_bytes"`
	// Sampled peaks, and their limits.
	DriverPeakBytes   *int64 `column:"driver_heap_peak_bytes"`
	DriverHeapBytes   *int64 `column:"driver_heap_bytes"`
	ExecutorPeakBytes *int64 `column:"executor_heap_peak_bytes"`
	ExecutorHeapBytes *int64 `column:"executor_heap_bytes"`
	// The settings that affect speed, and those that [name code or a service](diff.md#settings), with `*` for a staging
	// folder.
	Settings string `column:"settings_json"`
	// The log's name, and the file or folder that holds it.
	LogPath string `column:"log_path"`
	LogFile string `column:"log_file"`
	// How complete the log was.
	LogHasStart bool   `column:"log_has_start"`
	LogHasEnd   bool   `column:"log_has_end"`
	LogWarnings string `column:"log_warnings"`
	// The version of the rules that analyzed the run, and the number of the batch that brought it.
	RulesVersion int64 `column:"rules_version"`
	Batch        int64 `column:"batch"`
	// The [format](store.md#format-versions) for which its log was read. In a row of version 1, the later columns are null,
	// apart from `queue`.
	FormatVersion int64 `column:"format_version"`
	// YARN's queue, and Kubernetes' namespace.
	Queue     string `column:"queue"`
	Namespace string `column:"namespace"`
	// The main class or the script's name, or else the file that started most jobs; the path of the script or jar.
	Program     string `column:"program"`
	ProgramFile string `column:"program_file"`
	// The class of the root exception, or Spark's error condition.
	FailureException string `column:"failure_exception"`
	// One executor of the default resource profile. Its memory is the whole container: heap, overhead, off-heap and Python.
	ExecutorCores       *int64 `column:"executor_cores"`
	ExecutorMemoryBytes *int64 `column:"executor_memory_bytes"`
	// Each executor's container, times its life.
	ExecutorGiBHours *float64 `column:"executor_gib_hours"`
	// The driver as the settings size it, over the whole run. In local mode it counts as the one executor, and these hours are
	// 0.
	DriverCores       *int64   `column:"driver_cores"`
	DriverMemoryBytes *int64   `column:"driver_memory_bytes"`
	DriverCoreHours   *float64 `column:"driver_core_hours"`
	DriverGiBHours    *float64 `column:"driver_gib_hours"`
	// Whether dynamic allocation was on, and one executor's memory overhead.
	DynamicAllocation     *bool  `column:"dynamic_allocation"`
	ExecutorOverheadBytes *int64 `column:"executor_overhead_bytes"`
	// The largest peak of any executor's Python workers.
	ExecutorPythonPeakBytes *int64 `column:"executor_python_peak_bytes"`
	// The fullest executor's peaks of execution and storage memory, added; the pool that they share.
	ExecutorPoolPeakBytes *int64 `column:"executor_pool_peak_bytes"`
	ExecutorPoolBytes     *int64 `column:"executor_pool_bytes"`
	// The largest execution memory of any task.
	TaskPeakMemoryBytes *int64 `column:"task_peak_memory_bytes"`
	// The most that its caches needed at one time. Without logged block updates, the sum of the executors' storage peaks.
	CachedBytes *int64 `column:"cached_bytes"`
	// All tasks' garbage collection.
	GCMS *int64 `column:"gc_ms"`
	// `spark.sql.shuffle.partitions` of the query whose stage read the most from shuffles, and that amount.
	ShufflePartitions   *int64 `column:"shuffle_partitions"`
	LargestShuffleBytes *int64 `column:"largest_shuffle_bytes"`
	// What `whatif` predicts on an eighth to four times the executors: `cores`, `duration_ms`, `core_hours`. Only for a batch
	// that succeeded and [can be replayed](method.md#when-no-saving-is-given).
	Scaling string `column:"scaling_json"`
	// Parts of a rolling log were missing or compacted, or the rows are [joined from several
	// copies](store.md#copies-of-a-log).
	LogLacksParts bool `column:"log_lacks_parts"`
	// For each rule that was disabled or had other thresholds than its defaults, a text that says so.
	RuleOptions string `column:"rule_options_json"`
	// The largest container that YARN grants.
	MaxContainerBytes *int64 `column:"max_container_bytes"`
	// Who [submitted](nightly.md#schedulers) it: `airflow`, `openlineage` or `databricks`; the task, such as `DAG.TASK`; and
	// that task's run or try.
	Scheduler string `column:"scheduler"`
	Task      string `column:"task_name"`
	TaskRun   string `column:"task_run"`
}

// Finding has one row for each finding of a run.
type Finding struct {
	// The finding's id is the same from night to night. The position is its rank in the run, from 1.
	RunID    string `column:"run_id"`
	ID       string `column:"finding_id"`
	Position int64  `column:"position"`
	// As in the report.
	Rule     string            `column:"rule"`
	Severity analysis.Severity `column:"severity"`
	Title    string            `column:"title"`
	Where    string            `column:"place"`
	CallSite string            `column:"call_site"`
	Summary  string            `column:"summary"`
	// With this finding alone fixed. The savings of one run may overlap.
	SavingMS        *int64   `column:"saving_ms"`
	SavingCoreHours *float64 `column:"saving_core_hours"`
	// The waste: the saving, scaled down so that a run's findings add up to no more than its combined saving. Sum this one.
	WasteCoreHours float64 `column:"leak_core_hours"`
	// As in the [JSON](scripting.md#json) of `analyze`.
	Stages   string `column:"stages_json"`
	Evidence string `column:"evidence_json"`
	Fixes    string `column:"fixes_json"`
	// The saving at the two ends of the rule's assumption.
	SavingLowMS  *int64 `column:"saving_low_ms"`
	SavingHighMS *int64 `column:"saving_high_ms"`
}

// Stage has one row for each stage attempt that ran.
type Stage struct {
	// The stage attempt, its Spark job and its query.
	RunID   string `column:"run_id"`
	ID      int64  `column:"stage_id"`
	Attempt int64  `column:"stage_attempt"`
	JobID   *int64 `column:"spark_job_id"`
	QueryID *int64 `column:"sql_execution_id"`
	// The role is a word such as `join`. The signature is the same for the same work in any run.
	Name      string `column:"name"`
	Role      string `column:"role"`
	CallSite  string `column:"call_site"`
	Signature string `column:"signature"`
	// How it ended, and when it ran.
	Status     string    `column:"status"`
	Start      time.Time `column:"start_time"`
	End        time.Time `column:"end_time"`
	DurationMS int64     `column:"duration_ms"`
	// `task_ms` sums all attempts. The median and the maximum are of those that succeeded.
	Tasks        int64  `column:"tasks"`
	FailedTasks  int64  `column:"failed_tasks"`
	TaskMS       int64  `column:"task_ms"`
	MedianTaskMS *int64 `column:"median_task_ms"`
	MaxTaskMS    *int64 `column:"max_task_ms"`
	// Spark's task metrics, summed.
	RunMS              int64 `column:"run_ms"`
	CPUMS              int64 `column:"cpu_ms"`
	GCMS               int64 `column:"gc_ms"`
	InputBytes         int64 `column:"input_bytes"`
	InputRecords       int64 `column:"input_records"`
	OutputBytes        int64 `column:"output_bytes"`
	OutputRecords      int64 `column:"output_records"`
	ShuffleReadBytes   int64 `column:"shuffle_read_bytes"`
	ShuffleWriteBytes  int64 `column:"shuffle_write_bytes"`
	MemorySpilledBytes int64 `column:"memory_spilled_bytes"`
	DiskSpilledBytes   int64 `column:"disk_spilled_bytes"`
	ResultBytes        int64 `column:"result_bytes"`
	// As Spark gave it.
	FailureReason string `column:"failure_reason"`
	// The name of its row in `statements`.
	Statement string `column:"statement"`
	// Where a long stream or loop is stored as a sample, how many times its time counts toward the whole run. As a count of stages it is an estimate.
	Weight *float64 `column:"weight"`
}

// Executor has one row for each executor, and one for the driver.
type Executor struct {
	// The executor, and its life.
	RunID string    `column:"run_id"`
	ID    string    `column:"executor_id"`
	Host  string    `column:"host"`
	Cores int64     `column:"cores"`
	Start time.Time `column:"start_time"`
	End   time.Time `column:"end_time"`
	// Lost means that it died, and was not released.
	Lost          bool   `column:"lost"`
	RemovedReason string `column:"removed_reason"`
	// Sums over its tasks.
	Tasks             int64 `column:"tasks"`
	FailedTasks       int64 `column:"failed_tasks"`
	TaskMS            int64 `column:"task_ms"`
	GCMS              int64 `column:"gc_ms"`
	InputBytes        int64 `column:"input_bytes"`
	ShuffleReadBytes  int64 `column:"shuffle_read_bytes"`
	ShuffleWriteBytes int64 `column:"shuffle_write_bytes"`
	DiskSpilledBytes  int64 `column:"disk_spilled_bytes"`
	// Sampled peaks, and the heap's limit.
	HeapPeakBytes   *int64 `column:"heap_peak_bytes"`
	HeapBytes       *int64 `column:"heap_bytes"`
	PythonPeakBytes *int64 `column:"python_peak_bytes"`
}

// Task has one row for each task attempt, only with `--tasks`.
type Task struct {
	// The attempt, and where it ran.
	RunID        string `column:"run_id"`
	StageID      int64  `column:"stage_id"`
	StageAttempt int64  `column:"stage_attempt"`
	ID           int64  `column:"task_id"`
	Index        int64  `column:"task_index"`
	Attempt      int64  `column:"task_attempt"`
	ExecutorID   string `column:"executor_id"`
	// How it ended, and when it ran.
	Outcome     string    `column:"outcome"`
	Speculative bool      `column:"speculative"`
	Start       time.Time `column:"start_time"`
	DurationMS  int64     `column:"duration_ms"`
	// Spark's task metrics. `records_read` and `written_bytes` count files and shuffle together.
	RunMS              int64 `column:"run_ms"`
	CPUMS              int64 `column:"cpu_ms"`
	GCMS               int64 `column:"gc_ms"`
	FetchWaitMS        int64 `column:"fetch_wait_ms"`
	InputBytes         int64 `column:"input_bytes"`
	ShuffleReadBytes   int64 `column:"shuffle_read_bytes"`
	RecordsRead        int64 `column:"records_read"`
	WrittenBytes       int64 `column:"written_bytes"`
	ResultBytes        int64 `column:"result_bytes"`
	MemorySpilledBytes int64 `column:"memory_spilled_bytes"`
	DiskSpilledBytes   int64 `column:"disk_spilled_bytes"`
	PeakMemoryBytes    int64 `column:"peak_memory_bytes"`
}

// SparkJob has one row for each Spark job. Only an export has this table.
type SparkJob struct {
	// As on the Jobs page of Spark's UI.
	RunID       string    `column:"run_id"`
	ID          int64     `column:"spark_job_id"`
	QueryID     *int64    `column:"sql_execution_id"`
	Name        string    `column:"name"`
	Description string    `column:"description"`
	CallSite    string    `column:"call_site"`
	Status      string    `column:"status"`
	Start       time.Time `column:"start_time"`
	End         time.Time `column:"end_time"`
	DurationMS  int64     `column:"duration_ms"`
	Stages      int64     `column:"stages"`
	Error       string    `column:"failure_reason"`
}

// Weighed is a figure of a row with that of the folded repetitions that the row stands for. The weight may be nil.
func Weighed(figure int64, weight *float64) int64 {
	if weight == nil {
		return figure
	}
	return int64(float64(figure)**weight + 0.5)
}
