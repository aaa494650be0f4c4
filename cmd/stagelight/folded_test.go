package main

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stagelight/stagelight/analysis/replay"
)

// longLoop is the log of one small job that ran more often than is kept.
func longLoop(t *testing.T, rounds int) string {
	t.Helper()
	const start = 1_750_000_000_000
	var log strings.Builder
	event := func(name, format string, args ...any) {
		fmt.Fprintf(&log, `{"Event":"SparkListener`+name+`",`+format+"}\n", args...)
	}
	event("EnvironmentUpdate", `"Spark Properties":{"spark.master":"yarn"}`)
	event("ApplicationStart", `"App Name":"loop","App ID":"application_1_1","Timestamp":%d`, start)
	event("ExecutorAdded", `"Executor ID":"1","Executor Info":{"Total Cores":1},"Timestamp":%d`, start)
	for i := range rounds {
		now := start + 1000*int64(i)
		stage := fmt.Sprintf(`{"Stage ID":%d,"Stage Name":"count at job.py:3","Number of Tasks":1,"RDD Info":[{"RDD ID":%[1]d}],"Submission Time":%d`, i, now)
		task := fmt.Sprintf(`"Stage ID":%d,"Task Info":{"Task ID":%[1]d,"Executor ID":"1","Launch Time":%d,"Finish Time":%d}`, i, now, now+990)
		event("JobStart", `"Job ID":%d,"Stage IDs":[%[1]d],"Submission Time":%d`, i, now)
		event("StageSubmitted", `"Stage Info":%s}`, stage)
		event("TaskStart", "%s", task)
		event("TaskEnd", `%s,"Task End Reason":{"Reason":"Success"},"Task Metrics":{"Executor Run Time":980}`, task)
		event("StageCompleted", `"Stage Info":%s,"Completion Time":%d}`, stage, now+990)
		event("JobEnd", `"Job ID":%d,"Completion Time":%d,"Job Result":{"Result":"JobSucceeded"}`, i, now+990)
	}
	event("ApplicationEnd", `"Timestamp":%d`, start+1000*int64(rounds))
	return tempFile(t, "application_1_1", log.String())
}

func TestCommandsSayWhatIsFoldedOrKeepItAll(t *testing.T) {
	log := longLoop(t, 14_000)
	for _, c := range []struct {
		args        string
		says, never string
	}{
		{"analyze --format json", `"folded_jobs"`, `"jobs": 0`},
		{"analyze --format html", "of 14,000. Most of the others are folded repetitions", "those that failed, and then the longest. The jobs"},
		{"analyze --format json --no-fold", `"jobs": 14000`, "folded repetitions"},
		{"profile", "about 14,000 times", "driver: running program code"},
		{"profile --format trace", "folded repetitions", "driver: running program code"},
		{"profile --by stage --limit 2", "14,001 smaller entries", "about"},
		{"executors --format json", `"completedTasks": 14000`, "folded"},
		{"stage 7001", "Stage 7001", "folded"},
		{"jobs --limit 1 --sort duration", "13,999 more", "folded"},
	} {
		words := strings.Fields(c.args)
		if out := succeed(t, append([]string{words[0], log}, words[1:]...)...); !strings.Contains(out, c.says) || strings.Contains(out, c.never) {
			t.Errorf("%s should say %q and not %q: %.600s", c.args, c.says, c.never, out)
		}
	}
}

func TestABatchStoresTheTotalsOfAFoldedRun(t *testing.T) {
	log, f := longLoop(t, 14_000), newFleet(t)
	f.logs = filepath.Dir(log)
	whole := jsonOf[struct {
		CoreHours replay.CoreHours `json:"core_hours"`
	}](t, "analyze", log, "--no-fold").CoreHours
	if stored := f.batch().Totals; stored.Runs != 1 || math.Abs(stored.AllocatedCoreHours-whole.Allocated) > 1e-6 || math.Abs(stored.UsedCoreHours-whole.Used) > 1e-6 {
		t.Errorf("the store has %+v for %+v", stored, whole)
	}
}
