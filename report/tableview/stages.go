package tableview

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
	"github.com/stagelight/stagelight/report/doc"
	"github.com/stagelight/stagelight/report/view"
)

type StageJSON struct {
	Status           model.Status `json:"status"`
	ID               int32        `json:"stageId"`
	Attempt          int32        `json:"attemptId"`
	Name             string       `json:"name"`
	Tasks            int32        `json:"numTasks"`
	ActiveTasks      int64        `json:"numActiveTasks"`
	CompleteTasks    int64        `json:"numCompleteTasks"`
	FailedTasks      int64        `json:"numFailedTasks"`
	KilledTasks      int64        `json:"numKilledTasks"`
	CompletedIndices int64        `json:"numCompletedIndices"`
	Submitted        string       `json:"submissionTime,omitempty"`
	FirstLaunch      string       `json:"firstTaskLaunchedTime,omitempty"`
	Completed        string       `json:"completionTime,omitempty"`
	FailureReason    string       `json:"failureReason,omitempty"`

	DeserializeMS    int64 `json:"executorDeserializeTime"`
	DeserializeCPUNS int64 `json:"executorDeserializeCpuTime"`
	RunMS            int64 `json:"executorRunTime"`
	CPUNS            int64 `json:"executorCpuTime"`
	ResultSize       int64 `json:"resultSize"`
	GCMS             int64 `json:"jvmGcTime"`
	SerializeMS      int64 `json:"resultSerializationTime"`
	MemorySpilled    int64 `json:"memoryBytesSpilled"`
	DiskSpilled      int64 `json:"diskBytesSpilled"`
	PeakMemory       int64 `json:"peakExecutionMemory"`
	InputBytes       int64 `json:"inputBytes"`
	InputRecords     int64 `json:"inputRecords"`
	OutputBytes      int64 `json:"outputBytes"`
	OutputRecords    int64 `json:"outputRecords"`

	RemoteBlocks        int64 `json:"shuffleRemoteBlocksFetched"`
	LocalBlocks         int64 `json:"shuffleLocalBlocksFetched"`
	FetchWaitMS         int64 `json:"shuffleFetchWaitTime"`
	RemoteBytes         int64 `json:"shuffleRemoteBytesRead"`
	RemoteToDisk        int64 `json:"shuffleRemoteBytesReadToDisk"`
	LocalBytes          int64 `json:"shuffleLocalBytesRead"`
	ShuffleReadBytes    int64 `json:"shuffleReadBytes"`
	ShuffleReadRecords  int64 `json:"shuffleReadRecords"`
	ShuffleWriteBytes   int64 `json:"shuffleWriteBytes"`
	ShuffleWriteNS      int64 `json:"shuffleWriteTime"`
	ShuffleWriteRecords int64 `json:"shuffleWriteRecords"`

	// The REST API lacks these, or has them elsewhere.
	Durations []int64 `json:"taskDurationQuantiles"` // null if no task succeeded
	Job       *int32  `json:"jobId,omitempty"`
	Query     *int64  `json:"sqlExecutionId,omitempty"`
	CallSite  string  `json:"callSite,omitempty"`
}

func describeStage(s *model.Stage) StageJSON {
	t, read := &s.Totals, &s.Totals.ShuffleRead
	out := StageJSON{
		Status: s.Status, ID: s.ID, Attempt: s.Attempt, Name: s.Name, Tasks: s.NumTasks, ActiveTasks: s.Counts.Active,
		CompleteTasks: s.Counts.Complete, FailedTasks: s.Counts.Failed, KilledTasks: s.Counts.Killed, CompletedIndices: s.Counts.CompletedIndices,
		Submitted: restTime(s.Submitted), FirstLaunch: restTime(s.FirstLaunch), Completed: restTime(s.Completed), FailureReason: s.FailureReason,
		DeserializeMS: t.DeserializeMS, DeserializeCPUNS: t.DeserializeCPUNS, RunMS: t.RunMS, CPUNS: t.CPUNS, ResultSize: t.ResultSize,
		GCMS: t.GCMS, SerializeMS: t.SerializeMS, MemorySpilled: t.MemorySpilled, DiskSpilled: t.DiskSpilled, PeakMemory: t.PeakExecutionMemory,
		InputBytes: t.Input.Bytes, InputRecords: t.Input.Records, OutputBytes: t.Output.Bytes, OutputRecords: t.Output.Records,
		RemoteBlocks: read.RemoteBlocks, LocalBlocks: read.LocalBlocks, FetchWaitMS: read.FetchWaitMS, RemoteBytes: read.RemoteBytes,
		RemoteToDisk: read.RemoteToDisk, LocalBytes: read.LocalBytes, ShuffleReadBytes: s.ShuffleReadBytes(), ShuffleReadRecords: read.Records,
		ShuffleWriteBytes: t.ShuffleWrite.Bytes, ShuffleWriteNS: t.ShuffleWrite.TimeNS, ShuffleWriteRecords: t.ShuffleWrite.Records,
		Query: queryID(s.Query), CallSite: s.CallSite.String(),
	}
	if s.HasSuccess() {
		out.Durations = restQuantiles(s.Durations)
	}
	if s.Job != nil {
		out.Job = &s.Job.ID
	}
	return out
}

var stageListing = listing[*model.Stage]{
	noun: "stage", took: (*model.Stage).Duration, failed: func(s *model.Stage) bool { return s.Status == model.Failed },
	of: func(app *model.Application) ([]*model.Stage, int) {
		return app.Stages, app.Folded.Stages + app.Folded.SkippedStages
	},
	id: func(s *model.Stage) int64 { return int64(s.ID) },
	orders: []order[*model.Stage]{
		{"task-time", "with the most task time", (*model.Stage).TaskMS},
		{"tasks", "with the most tasks", func(s *model.Stage) int64 { return int64(s.NumTasks) }},
		{"max", "with the longest tasks", func(s *model.Stage) int64 { return s.Durations.Max }},
		{"input", "with the most input", func(s *model.Stage) int64 { return s.Totals.Input.Bytes }},
		{"shuffle", "with the most shuffle read", (*model.Stage).ShuffleReadBytes},
		{"written", "with the most data written", writtenBytes},
		{"spill", "with the most spill", func(s *model.Stage) int64 { return s.Totals.DiskSpilled }},
	},
}

func writtenBytes(s *model.Stage) int64 { return s.Totals.ShuffleWrite.Bytes + s.Totals.Output.Bytes }

// showStages shows an application's stage attempts.
func showStages(app *model.Application, s Selection) view.View {
	return show(stageListing, app, s, describeStage, func(stages []*model.Stage) doc.Table { return StageTable(stages, nil) })
}

// StageTable has a row for each stage. In a page with anchors, it also leads to their jobs and queries.
func StageTable(stages []*model.Stage, anchors Anchors) doc.Table {
	table := doc.Table{
		Columns: doc.Columns(">Stage", "Status", ">Duration", ">Task time", ">Tasks", ">Median?", ">Max", ">Input?", ">Shuffle read?", ">Written?", ">Spill", "What+"),
		Names:   view.Each(stages, StageNames),
		Rows: view.Each(stages, func(s *model.Stage) []doc.Cell {
			bytes := func(n int64) string { return view.OrNone(n, units.Bytes) }
			row := doc.Row("", "", view.OrNone(s.Duration(), units.Duration), view.OrNone(s.TaskMS(), units.Duration), units.Count(int64(s.NumTasks)),
				view.OrNone(s.Durations.Median, units.Duration), view.OrNone(s.Durations.Max, units.Duration), bytes(s.Totals.Input.Bytes),
				bytes(s.ShuffleReadBytes()), bytes(writtenBytes(s)), bytes(s.Totals.DiskSpilled), stageWork(s))
			row[0], row[1] = anchors.cell(s.Label(), StageName(s)), view.StatusCell(s.Status)
			if anchors != nil {
				if s.Job != nil && s.Job.Title() != "" { // only a page has room for the description too
					row[len(row)-1].Text = strings.TrimPrefix(describe.StageWork(s)+", "+withCallSite(s.Job.Title(), s.CallSite), ", ")
				}
				row = slices.Insert(row, 1, anchors.jobCell(s.Job), anchors.queryCell(s.Query))
			}
			return row
		}),
	}
	if anchors != nil {
		table.Columns = slices.Insert(table.Columns, 1, doc.Columns(">Job", ">Query")...)
	}
	return table
}

// stageWork says what a stage does, and for which action.
func stageWork(s *model.Stage) string {
	work, site := describe.StageWork(s), s.CallSite.Short()
	switch {
	case strings.HasPrefix(site, work):
		return cmp.Or(site, view.None)
	case s.CallSite.File == "":
		return work
	}
	return work + ", " + site
}
