package ingest

import (
	"iter"
	"strings"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/fleet/store"
	"github.com/stagelight/stagelight/analysis/memory"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

func findingRows(runID string, r *analysis.Result) []store.Finding {
	var apart float64
	for _, f := range r.Findings {
		apart += units.OrZero(f.SavingCoreHours)
	}
	// Savings overlap. Scaled to that of fixing everything together, they can be summed.
	scale := 1.0
	if together := units.OrZero(r.SavingCoreHours); apart > together {
		scale = together / apart
	}
	rows := make([]store.Finding, len(r.Findings))
	for i, f := range r.Findings {
		rows[i] = store.Finding{
			RunID: runID, ID: f.ID, Position: int64(i + 1), Rule: f.Rule, Severity: f.Severity,
			Title: f.Title, Where: f.Where, CallSite: f.CallSite, Summary: f.Summary,
			SavingMS: f.SavingMS, SavingCoreHours: f.SavingCoreHours, WasteCoreHours: scale * units.OrZero(f.SavingCoreHours),
			Stages: jsonOf(f.Stages), Evidence: jsonOf(f.Evidence), Fixes: jsonOf(f.Fixes),
		}
		if r := f.SavingRangeMS; r != nil {
			rows[i].SavingLowMS, rows[i].SavingHighMS = &r[0], &r[1]
		}
	}
	return rows
}

func queryID(q *model.Query) *int64 {
	if q == nil {
		return nil
	}
	return new(q.ID)
}

// signatureOf is the same whether or not a cache that the stage reads fitted in memory.
func signatureOf(s *model.Stage) string {
	own := *s
	own.Operators = s.OwnOperators()
	return own.Signature()
}

func stageRows(runID string, app *model.Application) []store.Stage {
	var rows []store.Stage
	for _, s := range app.RanStages() {
		t := &s.Totals
		row := store.Stage{
			RunID: runID, ID: int64(s.ID), Attempt: int64(s.Attempt), QueryID: queryID(s.Query),
			Name: s.Name, Role: describe.Role(s), CallSite: s.CallSite.Short(), Signature: signatureOf(s), Status: strings.ToLower(string(s.Status)),
			Start: instant(s.Start), End: instant(s.End), DurationMS: s.Duration(),
			Tasks: int64(s.TaskCount()), FailedTasks: s.Counts.Failed, TaskMS: s.TaskMS(), RunMS: t.RunMS, CPUMS: t.CPUNS / 1e6, GCMS: t.GCMS,
			InputBytes: t.Input.Bytes, InputRecords: t.Input.Records, OutputBytes: t.Output.Bytes, OutputRecords: t.Output.Records,
			ShuffleReadBytes: s.ShuffleReadBytes(), ShuffleWriteBytes: t.ShuffleWrite.Bytes,
			MemorySpilledBytes: t.MemorySpilled, DiskSpilledBytes: t.DiskSpilled, ResultBytes: t.ResultSize, FailureReason: s.FailureReason,
			Weight: stageWeight(app, s),
		}
		if s.Job != nil {
			if row.JobID = new(int64(s.Job.ID)); s.Job.Statement != nil {
				row.Statement = s.Job.Statement.Name
			}
		}
		if s.HasSuccess() {
			row.MedianTaskMS, row.MaxTaskMS = new(s.Durations.Median), new(s.Durations.Max)
		}
		rows = append(rows, row)
	}
	return rows
}

func executorRows(runID string, app *model.Application, peaks memory.Report) []store.Executor {
	processes := map[string]memory.Process{}
	for _, p := range peaks.Processes {
		processes[p.ID] = p
	}
	rows := make([]store.Executor, len(app.Executors))
	for i, e := range app.Executors {
		p := processes[e.ID]
		rows[i] = store.Executor{
			RunID: runID, ID: e.ID, Host: e.Host, Cores: int64(e.Cores), Start: instant(e.Start), End: instant(e.End),
			Lost: e.Lost(), RemovedReason: e.RemovedReason,
			Tasks: e.TotalTasks, FailedTasks: e.Tasks.Failed, TaskMS: e.DurationMS, GCMS: e.GCMS,
			InputBytes: e.InputBytes, ShuffleReadBytes: e.ShuffleRead, ShuffleWriteBytes: e.ShuffleWrite, DiskSpilledBytes: p.DiskSpilledBytes,
			HeapPeakBytes: p.Heap.PeakBytes, HeapBytes: p.Heap.LimitBytes, PythonPeakBytes: p.Python.PeakBytes,
		}
	}
	return rows
}

func taskRows(runID string, app *model.Application) iter.Seq[store.Task] {
	return func(yield func(store.Task) bool) {
		for _, s := range app.Stages {
			for t := range s.ScanTasks {
				if !yield(store.Task{
					RunID: runID, StageID: int64(s.ID), StageAttempt: int64(s.Attempt), ID: t.ID, Index: int64(t.Index), Attempt: int64(t.Attempt),
					ExecutorID: app.Executors[t.Executor].ID, Outcome: t.Outcome.String(), Speculative: t.Speculative,
					Start: instant(t.Start), DurationMS: t.Duration(),
					RunMS: int64(t.RunMS), CPUMS: int64(t.CPUMS), GCMS: int64(t.GCMS), FetchWaitMS: int64(t.FetchWaitMS),
					InputBytes: t.InputBytes, ShuffleReadBytes: t.ShuffleReadBytes, RecordsRead: t.RecordsRead, WrittenBytes: t.WrittenBytes,
					ResultBytes: t.ResultBytes, MemorySpilledBytes: t.MemorySpilled, DiskSpilledBytes: t.DiskSpilled, PeakMemoryBytes: t.PeakMemory,
				}) {
					return
				}
			}
		}
	}
}

func jobRows(runID string, app *model.Application) iter.Seq[store.SparkJob] {
	return func(yield func(store.SparkJob) bool) {
		for _, j := range app.Jobs {
			if !yield(store.SparkJob{
				RunID: runID, ID: int64(j.ID), QueryID: queryID(j.Query), Name: j.Name, Description: j.Description, CallSite: j.CallSite.Short(),
				Status: strings.ToLower(string(j.Status)), Start: instant(j.Start), End: instant(j.End), DurationMS: j.Duration(),
				Stages: int64(len(j.Stages)), Error: j.Error,
			}) {
				return
			}
		}
	}
}
