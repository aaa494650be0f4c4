package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/eventlog"
	"github.com/stagelight/stagelight/report/tableview"
	"github.com/stagelight/stagelight/report/view"
)

// variedLoop is the log of one query that ran very often, each time with other figures, and with a stage that it skips.
func variedLoop(r *rand.Rand, rounds int) []byte {
	now := int64(1_750_000_000_000)
	var log bytes.Buffer
	event := func(name, format string, args ...any) {
		fmt.Fprintf(&log, `{"Event":"`+name+`",`+format+"}\n", args...)
	}
	const sql = "org.apache.spark.sql.execution.ui.SparkListenerSQLExecution"
	event("SparkListenerApplicationStart", `"App Name":"loop","App ID":"application_1_1","Timestamp":%d`, now)
	event("SparkListenerExecutorAdded", `"Executor ID":"1","Executor Info":{"Total Cores":4},"Timestamp":%d`, now)
	taskID := 0
	for i := range rounds {
		tasks, end := 1+r.IntN(4), now+1000+r.Int64N(300)
		stage := fmt.Sprintf(`{"Stage ID":%d,"Stage Name":"count at job.py:3","Number of Tasks":%d,"Submission Time":%d`, 2*i+1, tasks, now)
		event(sql+"Start", `"executionId":%d,"time":%d,"sparkPlanInfo":{"nodeName":"Range","simpleString":"Range"}`, i, now)
		event("SparkListenerJobStart", `"Job ID":%d,"Stage IDs":[%d,%d],"Stage Infos":[{"Stage ID":%[2]d,"Number of Tasks":%[4]d}],"Submission Time":%d,"Properties":{"spark.sql.execution.id":"%[1]d"}`,
			i, 2*i, 2*i+1, r.IntN(500), now)
		event("SparkListenerStageSubmitted", `"Stage Info":%s}`, stage)
		for index := range tasks {
			task := fmt.Sprintf(`"Stage ID":%d,"Task Info":{"Task ID":%d,"Index":%d,"Executor ID":"1","Launch Time":%d,"Finish Time":%d}`, 2*i+1, taskID, index, now, end-r.Int64N(400))
			event("SparkListenerTaskStart", "%s", task)
			event("SparkListenerTaskEnd", `%s,"Task End Reason":{"Reason":"Success"},"Task Metrics":{"Disk Bytes Spilled":%d,"Input Metrics":{"Bytes Read":%d}}`, task, r.IntN(50), r.IntN(1<<20))
			taskID++
		}
		event("SparkListenerStageCompleted", `"Stage Info":%s,"Completion Time":%d}`, stage, end)
		end += r.Int64N(100)
		event("SparkListenerJobEnd", `"Job ID":%d,"Completion Time":%d,"Job Result":{"Result":"JobSucceeded"}`, i, end)
		now = end + r.Int64N(100)
		event(sql+"End", `"executionId":%d,"time":%d`, i, now)
	}
	event("SparkListenerApplicationEnd", `"Timestamp":%d`, now)
	return log.Bytes()
}

func TestALimitedListOfAFoldedRunIsThatOfTheWholeOne(t *testing.T) {
	const rounds = 1000
	text := variedLoop(rand.New(rand.NewPCG(1, 2)), rounds)
	load := func(folding model.Folding) *model.Application {
		logs, err := eventlog.FromReader("loop", bytes.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		app, err := model.LoadFolded(t.Context(), logs[0], eventlog.ReadOptions{}, folding)
		if err != nil {
			t.Fatal(err)
		}
		return app
	}
	whole := load(model.Folding{FromActions: 2 * rounds})
	for _, list := range []tableview.List{tableview.JobList(), tableview.StageList(), tableview.QueryList()} {
		for _, key := range list.Keys {
			selection := tableview.Selection{Sort: key, Limit: 12}
			folded := load(model.Folding{FromActions: 50, SampleBytes: 1 << 16, Rankings: list.Rankings(selection)})
			if folded.Folded.Jobs < rounds/2 {
				t.Errorf("by %s only %d jobs are folded", key, folded.Folded.Jobs)
			}
			for _, format := range []view.Format{view.Text, view.JSON} {
				var got, want strings.Builder
				for out, app := range map[*strings.Builder]*model.Application{&got: folded, &want: whole} {
					if err := list.Show(app, selection).Write(out, view.Options{Format: format}); err != nil {
						t.Fatal(err)
					}
				}
				if got.String() != want.String() {
					t.Errorf("by %s the folded run gives\n%.3000s\nand the whole one\n%.3000s", key, &got, &want)
				}
			}
		}
	}
}
