package runview

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/profile"
	"github.com/stagelight/stagelight/analysis/units"
	"github.com/stagelight/stagelight/report/doc"
	"github.com/stagelight/stagelight/report/tableview"
	"github.com/stagelight/stagelight/report/view"
)

// leastShown is the share below which a row of the time breakdown is not worth a line on the first screen.
const leastShown = 0.01

// PrintTimeBreakdown prints where the time and the core time went.
func PrintTimeBreakdown(p view.Printer, r *analysis.Result) {
	var bars []doc.Bar
	add := func(label, value string, share float64) {
		if share >= leastShown {
			bars = append(bars, doc.Bar{Label: fmt.Sprintf("%-21s", label), Values: []string{fmt.Sprintf("%6s", value), fmt.Sprintf("%4s", units.Percent(share))}, Share: share})
		}
	}
	for _, entry := range r.Breakdown {
		add(view.BucketNames[entry.Bucket], units.Duration(entry.MS), view.Share(float64(entry.MS), float64(r.Application.DurationMS)))
	}
	if len(bars) > 0 {
		p.Heading("Time breakdown")
		p.Bars(bars)
	}

	hours := r.CoreHours
	if hours.Used == 0 {
		return
	}
	bars = nil
	addCores := func(label string, part float64) {
		add(label, units.Duration(int64(part*3_600_000)), view.Share(part, hours.Allocated))
	}
	addCores("allocated but idle", hours.Idle())
	for _, use := range hours.Uses {
		addCores(useNames[use.Use], use.CoreHours)
	}
	allocated := units.CoreHours(hours.Allocated) + " allocated"
	if hours.Cost != nil {
		allocated += ", which cost " + view.Money(*hours.Cost)
	}
	p.Heading("Core time breakdown (" + allocated + ")")
	p.Bars(bars)
}

var useNames = map[string]string{
	"compute": "compute", "gc": "garbage collection", "shuffle": "shuffle", "python": "Python", "overhead": "task overhead", "redone": "failed or rerun tasks",
	"waiting": "waiting, off the CPU", "unmeasured": "CPU or I/O, unknown",
}

// maxPathSteps is how many of the critical path's steps are listed, the longest.
const maxPathSteps = 5

// PrintCriticalPath prints the longest steps of the critical path, or all of them.
func PrintCriticalPath(p view.Printer, r *analysis.Result, all bool, anchors tableview.Anchors) {
	steps := r.CriticalPath
	if len(steps) < 2 {
		return
	}
	heading := "Critical path"
	if len(steps) > maxPathSteps && !all {
		steps = slices.DeleteFunc(slices.Clone(steps), func(s profile.PathStep) bool {
			return s.Stage == nil && 2*r.Model.Folded.Overlap(s.Span) > s.Duration()
		})
		among := units.Plural(len(steps), "step")
		if len(steps) < len(r.CriticalPath) {
			among += " outside the folded repetitions"
		}
		steps = longestSteps(steps, maxPathSteps)
		heading += fmt.Sprintf(" (the longest %d of %s)", len(steps), among)
	}
	p.Heading(heading)
	p.Table(doc.Table{Columns: doc.Columns(">Start", ">Duration", ">Share", "Step+"), Compact: true, Rows: view.Each(steps, func(step profile.PathStep) []doc.Cell {
		row := doc.Row(view.Offset(r.Model, step.Start), units.Duration(step.Duration()),
			units.Percent(view.Share(float64(step.Duration()), float64(r.Application.DurationMS))), step.Label)
		if step.Stage != nil {
			row[3].Link = anchors.Address(tableview.StageName(&model.Stage{ID: *step.Stage, Attempt: step.Attempt}))
		}
		return row
	})})
}

// longestSteps keeps the n longest steps, in their order. It works in place.
func longestSteps(steps []profile.PathStep, n int) []profile.PathStep {
	slices.SortStableFunc(steps, func(x, y profile.PathStep) int { return cmp.Compare(y.Duration(), x.Duration()) })
	steps = steps[:min(n, len(steps))]
	slices.SortFunc(steps, func(x, y profile.PathStep) int { return cmp.Compare(x.Start, y.Start) })
	return steps
}
