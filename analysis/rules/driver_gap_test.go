package rules

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/internal/logtest"
)

func TestDriverGap(t *testing.T) {
	const rule = "driver-gap"
	around := func(p *logtest.Program, ms int64) *logtest.Program {
		return p.Job("count at job.py:3", work(minute)).Wait(ms).Job("count at job.py:9", work(minute))
	}
	fires(t, rule, around(logtest.New(), 2*minute)).is(analysis.Critical).saves(2*minute).says("before count at job.py:9", `"activity":"program"`)
	doesNotFire(t, rule, "a moment between jobs", around(logtest.New(), 3*second))
	doesNotFire(t, rule, "start-up", logtest.New().Wait(25*second).Job("count at job.py:3", work(minute)))
	shell := logtest.New()
	shell.Name = "PySparkShell"
	doesNotFire(t, rule, "a shell that waits for its user", around(shell, 20*minute))
	doesNotFire(t, rule, "a server that waits for its clients", around(logtest.New("spark.plugins", "org.apache.spark.sql.connect.SparkConnectPlugin"), 20*minute))
	stream := logtest.New()
	for range 5 {
		stream.Batch(task{MS: second}, 0, 0).Wait(59 * second)
	}
	doesNotFire(t, rule, "a stream that waits for its trigger", stream)

	planned := func(scan *logtest.Op) *logtest.Program {
		return logtest.New().Job("count at job.py:3", work(minute)).PlannedQuery("count at job.py:9", minute, stage{Plan: scan, Tasks: work(second).Tasks})
	}
	fires(t, rule, planned(logtest.Scan("parquet", "events", 8, gib, 1e6))).saves(30 * second).says(`"activity":"planning"`)
	fires(t, rule, planned(logtest.NewOp("BatchScan events", metrics{"metadata time": 50 * second}))).says(`"activity":"listing"`)

	loop := logtest.New()
	for range 150 {
		loop.Job("count at job.py:3", work(second)).Wait(2 * second)
	}
	fires(t, rule, loop).says("many short jobs")

	script := logtest.New()
	for range 8 {
		script.Job("count at job.py:3", work(second)).Wait(2 * second)
	}
	doesNotFire(t, rule, "the first few actions of a run", script)
}

func TestAGapBeforeAWidePlanIsItsBuilding(t *testing.T) {
	program := func(columns string) *logtest.Program {
		return logtest.New().Job("count at job.py:3", work(second)).Wait(minute).SQL("collect at job.py:9", logtest.Table("parquet", "users", "id:bigint").Select(columns))
	}
	fires(t, "driver-gap", program("id, ... 699 more fields")).saves(54*second).says("700 columns", "<your users DataFrame>.withColumns(")
	fires(t, "driver-gap", program("id")).omits("withColumn")
}

func TestASlowCommit(t *testing.T) {
	write := logtest.Table("parquet", "orders", "id:bigint,day:date").Save("sales", "day").Files(9000, 90*gib).With("number of dynamic part", 300).Runs(work(minute).Tasks)
	app := logtest.New().SQL("save at job.py:3", write).Wait(5 * minute).Load(t)
	app.Queries[0].End = app.End
	only(t, "driver-gap", analyze(app)).is(analysis.Critical).says("commit of sales", "9,000 files", "300 partitions by day", "repartition on day")
}

func TestATableFormatsOwnWorkIsNotPlanning(t *testing.T) {
	const sql, name = "org.apache.spark.sql.execution.ui.SparkListenerSQLExecution", "Execute SaveIntoDataSourceCommand"
	p := logtest.New().Job("count at job.py:3", work(minute))
	emit := func(event, format string, args ...any) { p.Emit(event, json.RawMessage(fmt.Sprintf(format, args...))) }
	emit(sql+"Start", `{"executionId":0,"time":%d,"sparkPlanInfo":{"nodeName":%q,"simpleString":"%[2]s org.apache.hudi.DefaultSource@1, [path=/lake/trips], Append"}}`, p.Now(), name)
	for i, step := range []string{"Tagging", "Writing"} {
		p.Wait(int64(i) * 10 * minute)
		emit("SparkListenerJobStart", `{"Job ID":%d,"Submission Time":%d,"Properties":{"spark.sql.execution.id":"0","spark.job.description":%q}}`, i+1, p.Now(), step)
		emit("SparkListenerJobEnd", `{"Job ID":%d,"Completion Time":%d,"Job Result":{"Result":"JobSucceeded"}}`, i+1, p.Wait(10).Now())
	}
	emit(sql+"End", `{"executionId":0,"time":%d}`, p.Now())
	if f := fires(t, "driver-gap", p).says("inside Hudi's write to trips", "Tagging").omits("withColumn"); f.SavingMS != nil {
		t.Errorf("work that the log does not show is priced at %d ms", *f.SavingMS)
	}
}

func TestAPlatformsStartUpIsNoGapOfTheProgram(t *testing.T) {
	program := func(settings ...string) *logtest.Program {
		return logtest.New(settings...).Wait(70*second).Job("collect at job.py:3", work(second)).Wait(35*second).Job("collect at job.py:3", work(second))
	}
	fires(t, "driver-gap", program("spark.databricks.clusterUsageTags.clusterName", "job-12-run-34")).saves(35 * second).says("For 35s")
	if found := findingsOf(analyze(program().Load(t)), "driver-gap"); len(found) != 2 {
		t.Errorf("a program's own start and its later gap make %d findings", len(found))
	}
}

func TestAGapWithoutExecutorsCountsNoCores(t *testing.T) {
	p := logtest.New().Job("count at job.py:3", work(second))
	p.RemoveExecutor(1, "Executor killed by driver.").RemoveExecutor(2, "Executor killed by driver.").Wait(minute).AddExecutor()
	fires(t, "driver-gap", p.Job("count at job.py:9", work(second))).says("no task ran").omits("0 cores")
}

func TestABacklogInSmallBatches(t *testing.T) {
	only(t, "driver-gap", analyze(logtest.Recorded(t, "driver_gap_batches.fault"))).shows("batches", 30).says("29 batches of about the same size", "maxFilesPerTrigger")
	for _, name := range []string{"driver_gap_batches.fixed", "healthy_stream.run"} {
		if found := findingsOf(analyze(logtest.Recorded(t, name)), "driver-gap"); len(found) > 0 {
			t.Errorf("%s: %s", name, found[0].Summary)
		}
	}
}
