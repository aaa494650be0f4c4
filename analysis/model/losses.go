package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/eventlog"
)

// lostEvents counts the events that others prove to have happened.
type lostEvents struct{ jobStarts, stageStarts, taskStarts int64 }

// reportLosses warns of missing events, and finds the times that they leave unexplained.
func (b *builder) reportLosses() {
	a := b.app
	warn := func(format string, args ...any) {
		a.Warnings = append(a.Warnings, eventlog.Warning{Kind: eventlog.MissingEvents, Message: fmt.Sprintf(format, args...)})
	}
	if !b.started {
		a.ID, a.Name = a.Settings["spark.app.id"], a.Settings["spark.app.name"]
		warn("the log has no application start, so the run is timed from its first event")
	}
	if a.Settings == nil {
		warn("the log has no environment event, so settings and memory limits are unknown")
	}

	var jobEnds, stageEnds, taskEnds int64
	for _, job := range a.Jobs {
		// The last lines of a log that stops may simply not have been written yet.
		if job.Status == Running && !job.InFlight && (a.Ended || job.End < a.End-stopMarginMS) {
			jobEnds++
		}
	}
	for _, s := range a.Stages {
		if s.Status == Active && !s.InFlight && (a.Ended || s.End < a.End-stopMarginMS) {
			stageEnds++
		}
		if missing := int64(s.NumTasks) - int64(s.TaskCount()); s.Status == Complete && missing > 0 {
			taskEnds += missing
			a.Holes = append(a.Holes, s.Span)
		}
	}
	a.LostTasks = max(taskEnds, b.findTaskIDHoles())
	a.Holes = MergeSpans(a.Holes)

	// Totals come from the ends of tasks, so a log that was told to leave their starts out has lost nothing.
	if patterns := a.Settings["spark.eventLog.excludedPatterns"]; strings.Contains(patterns, "TaskStart") && b.lost.taskStarts > 0 {
		a.Warnings = append(a.Warnings, eventlog.Warning{Kind: eventlog.Notice,
			Message: "spark.eventLog.excludedPatterns leaves out the starts of tasks, so tasks that never ended are not in the log"})
		b.lost.taskStarts = 0
	}

	var lost []string
	for _, kind := range []struct {
		count int64
		name  string
	}{
		{b.lost.jobStarts, "job start"}, {jobEnds, "job end"}, {b.lost.stageStarts, "stage start"},
		{stageEnds, "stage end"}, {b.lost.taskStarts, "task start"}, {a.LostTasks, "task end"},
	} {
		if kind.count == 1 {
			lost = append(lost, "1 "+kind.name)
		} else if kind.count > 1 {
			lost = append(lost, fmt.Sprintf("%d %ss", kind.count, kind.name))
		}
	}
	if len(lost) == 0 {
		return
	}
	advice := "; if the driver's log says that it dropped events, raise spark.scheduler.listenerbus.eventqueue.capacity"
	if slices.ContainsFunc(a.Warnings, func(w eventlog.Warning) bool { return w.Kind != eventlog.MissingEvents && w.Kind != eventlog.Notice }) {
		advice = ""
	}
	if a.Settings["spark.eventLog.excludedPatterns"] != "" {
		advice = "; spark.eventLog.excludedPatterns leaves some kinds of event out"
	}
	effect := ", so totals may be too low"
	if len(lost) == 1 && b.lost.taskStarts > 0 {
		effect = ""
	}
	warn("events were dropped or lost (%s)%s%s", strings.Join(lost, ", "), effect, advice)
}

const stopMarginMS = 1000

// findTaskIDHoles uses that Spark numbers tasks in order of launch, from 0: where numbers are missing,
// tasks ran unseen. It returns how many.
func (b *builder) findTaskIDHoles() (missing int64) {
	a := b.app
	type edge struct {
		id, time int64
		resumes  bool
	}
	edges := []edge{{id: -1, time: a.Start}}
	for _, s := range a.Stages {
		last := edge{id: -1}
		endRun := func() {
			if last.id >= 0 && !b.knowsTask(last.id+1) {
				edges = append(edges, last)
			}
		}
		for t := range s.ScanTasks {
			if t.ID < 0 || t.ID > maxAmount {
				continue
			}
			// In most stages each task follows the one before, and no lookup is needed.
			if t.ID != last.id+1 {
				if endRun(); t.ID > 0 && !b.knowsTask(t.ID-1) {
					edges = append(edges, edge{t.ID, t.Start, true})
				}
			}
			last = edge{t.ID, t.Start, false}
		}
		endRun()
	}
	// A task whose end is lost may be in no stage's list.
	for _, open := range sortedValues(b.liveTasks) {
		if id := open.info.ID; id >= 0 && id <= maxAmount {
			if id > 0 && !b.knowsTask(id-1) {
				edges = append(edges, edge{id, open.info.Launched, true})
			}
			if !b.knowsTask(id + 1) {
				edges = append(edges, edge{id, open.info.Launched, false})
			}
		}
	}
	slices.SortStableFunc(edges, func(x, y edge) int { return cmp.Compare(x.id, y.id) })
	for i, e := range edges {
		if e.resumes && !edges[i-1].resumes && e.id > edges[i-1].id {
			missing = add(missing, e.id-edges[i-1].id-1)
			a.Holes = append(a.Holes, a.fit(Span{edges[i-1].time, e.time}))
		}
	}
	return missing
}

func (b *builder) knowsTask(id int64) bool {
	_, open := b.liveTasks[id]
	return open || b.endedTasks.has(id)
}
