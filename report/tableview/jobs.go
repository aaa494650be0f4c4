package tableview

import (
	"cmp"
	"fmt"

	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
	"github.com/stagelight/stagelight/report/doc"
	"github.com/stagelight/stagelight/report/view"
)

type JobJSON struct {
	ID               int32        `json:"jobId"`
	Name             string       `json:"name"`
	Description      string       `json:"description,omitempty"`
	Submitted        string       `json:"submissionTime,omitempty"`
	Completed        string       `json:"completionTime,omitempty"`
	StageIDs         []int32      `json:"stageIds"`
	Group            string       `json:"jobGroup,omitempty"`
	Status           model.Status `json:"status"`
	Tasks            int64        `json:"numTasks"`
	ActiveTasks      int64        `json:"numActiveTasks"`
	CompletedTasks   int64        `json:"numCompletedTasks"`
	SkippedTasks     int64        `json:"numSkippedTasks"`
	FailedTasks      int64        `json:"numFailedTasks"`
	KilledTasks      int64        `json:"numKilledTasks"`
	CompletedIndices int64        `json:"numCompletedIndices"`
	ActiveStages     int          `json:"numActiveStages"`
	CompletedStages  int          `json:"numCompletedStages"`
	SkippedStages    int          `json:"numSkippedStages"`
	FailedStages     int          `json:"numFailedStages"`

	// The REST API lacks these.
	Query    *int64 `json:"sqlExecutionId,omitempty"`
	CallSite string `json:"callSite,omitempty"`
}

func describeJob(j *model.Job) JobJSON {
	return JobJSON{
		ID: j.ID, Name: j.Name, Description: j.Description, Submitted: restTime(j.Submitted), Completed: restTime(j.Completed),
		StageIDs: append([]int32{}, j.StageIDs...), Group: j.Group, Status: j.Status,
		Tasks: j.NumTasks, ActiveTasks: j.Tasks.Active, CompletedTasks: j.Tasks.Complete, SkippedTasks: j.SkippedTasks,
		FailedTasks: j.Tasks.Failed, KilledTasks: j.Tasks.Killed, CompletedIndices: j.Tasks.CompletedIndices,
		ActiveStages: j.ActiveStages, CompletedStages: j.CompletedStages, SkippedStages: j.SkippedStages, FailedStages: j.FailedStages,
		Query: queryID(j.Query), CallSite: j.CallSite.String(),
	}
}

var jobListing = listing[*model.Job]{
	noun: "job", took: (*model.Job).Duration, failed: func(j *model.Job) bool { return j.Status == model.Failed },
	of: func(app *model.Application) ([]*model.Job, int) { return app.Jobs, app.Folded.Jobs },
	id: func(j *model.Job) int64 { return int64(j.ID) },
	orders: []order[*model.Job]{
		{"tasks", "with the most tasks", func(j *model.Job) int64 { return j.Tasks.Complete }},
		{"failed", "with the most failed tasks", func(j *model.Job) int64 { return j.Tasks.Failed }},
	},
}

// showJobs shows an application's jobs.
func showJobs(app *model.Application, s Selection) view.View {
	return show(jobListing, app, s, describeJob, func(jobs []*model.Job) doc.Table { return JobTable(app, jobs, nil) })
}

// JobTable has a row for each job.
func JobTable(app *model.Application, jobs []*model.Job, anchors Anchors) doc.Table {
	return doc.Table{
		Columns: doc.Columns(">Job", "Status", ">Start?", ">Duration", ">Stages?", ">Tasks", ">Failed", ">Query", "Description+"),
		Names:   view.Each(jobs, JobNames),
		Rows: view.Each(jobs, func(j *model.Job) []doc.Cell {
			return []doc.Cell{
				anchors.jobCell(j), view.StatusCell(j.Status), {Text: view.Offset(app, j.Start)}, {Text: units.Duration(j.Duration())},
				anchors.cell(fmt.Sprint(j.CompletedStages), "stages of "+JobName(j)), {Text: units.Count(j.Tasks.Complete)},
				{Text: view.OrNone(j.Tasks.Failed, units.Count)}, anchors.queryCell(j.Query), {Text: JobLabel(j)},
			}
		}),
	}
}

// JobLabel is a job's description with its call site.
func JobLabel(j *model.Job) string {
	return cmp.Or(withCallSite(j.Title(), j.CallSite), units.Clip(j.Name, 200))
}

// withCallSite joins a description and a call site, either of which may be missing. A long description is cut, so that
// a table's column still has room for the line number.
func withCallSite(description string, site model.CallSite) string {
	const columnWidth, shortest = 80, 30
	if description == "" || site.File == "" {
		return units.Clip(cmp.Or(description, site.Short()), 200)
	}
	suffix := " (" + site.Short() + ")"
	return units.Clip(description, max(columnWidth-len(suffix), shortest)) + suffix
}
