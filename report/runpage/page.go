// Package runpage builds the interactive page of one run.
package runpage

import (
	"cmp"
	"embed"
	"strings"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/memory"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/profile"
	"github.com/stagelight/stagelight/analysis/replay"
	"github.com/stagelight/stagelight/report/doc"
	"github.com/stagelight/stagelight/report/runview"
	"github.com/stagelight/stagelight/report/tableview"
	"github.com/stagelight/stagelight/report/view"
)

//go:embed assets
var assets embed.FS

// joined is some assets, one after another.
func joined(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		content, err := assets.ReadFile("assets/" + name)
		if err != nil {
			panic(err)
		}
		text.Write(content)
	}
	return text.String()
}

// A runData is a diagnosis with everything else that its page shows.
type runData struct {
	*analysis.Result
	Timeline replay.Timeline
	Memory   memory.Report
	Flame    *profile.Node
	Times    profile.Times
	// Scaling is nil where the run cannot be replayed.
	Scaling *replay.Scaling
}

// timelineSteps is how many steps a runData's timeline should have at most.
const timelineSteps = 20_000

// maxBodyBytes leaves room for the styles and scripts in a page of 5 MB.
const maxBodyBytes = 4_800_000

// pageLimits say how much of a large application a page holds. Its plans get the bytes that the rest leaves.
type pageLimits struct {
	findings, bars, stages, tasks, rows int
}

// limitsAt gives a share of the usual limits.
func limitsAt(share float64) pageLimits {
	of := func(n float64) int { return max(int(n*share), 1) }
	return pageLimits{findings: of(200), bars: of(1500), stages: of(3000), tasks: of(40_000), rows: of(3000)}
}

// A pageContent is what the page of an analysis shows.
type pageContent struct {
	Head, Statements, Profile, Listings, Breakdown, Settings, CriticalPath, Memory, WhatIf, Caveats doc.Markup

	Facts    []runview.Fact
	DataFlow string
	Warnings warningList
	Failure  *failureCard
	Findings findingList
	Plans    planList
	Tables   []tableBlock
	// TimelineNote and TasksNote say what the charts leave out.
	TimelineNote, TasksNote string
	// Charts goes to the scripts as JSON. Its instants are milliseconds since the application's start.
	Charts struct {
		Flame    []frame       `json:"flame"`
		Timeline timelineChart `json:"timeline"`
		Tasks    tasksChart    `json:"tasks"`
		WhatIf   *whatIfChart  `json:"whatIf"`
	}
}

type whatIfChart struct {
	Points   []replay.ScalePoint `json:"points"`
	Recorded int64               `json:"recorded"`
	FloorMS  int64               `json:"floor"`
}

// build makes the page of a diagnosis. It holds as much of a large run as fits.
func build(run runData, all bool) (doc.Page, error) {
	r := run.Result
	c := pageContent{
		Head:      markup(func(p view.Printer) { p.ApplicationTitle(r.Model); p.Paragraph(runview.Verdict(r)) }),
		Breakdown: markup(func(p view.Printer) { runview.PrintTimeBreakdown(p, r) }),
		Settings:  markup(func(p view.Printer) { runview.PrintSettings(p, r) }),
		Caveats:   markup(func(p view.Printer) { runview.PrintCaveats(p, r) }),
		Facts:     runview.Facts(r),
		DataFlow:  doc.Printable(runview.DataFlow(r)),
		Warnings:  listWarnings(r),
	}
	if s := run.Scaling; s != nil {
		c.WhatIf, c.Charts.WhatIf = embedded(runview.WhatIf(r, *s)), &whatIfChart{s.Points, s.RecordedCores, s.FloorMS}
	}
	body, err := c.fill(run, all)
	ending, _ := runview.Ending(r)
	return doc.Page{
		Title:  cmp.Or(r.Application.Name, r.Application.ID, "stagelight") + ": " + strings.ToLower(strings.TrimRight(ending.Text, ".:")),
		Body:   body,
		Style:  joined("analysis.css", "plans.css", "charts.css", "flame.css"),
		Script: joined("chart.js", "flame.js", "timeline_draw.js", "timeline.js", "tasks.js", "whatif.js", "plans.js", "addresses.js"),
	}, err
}

// fill lowers the limits until they leave the plans a third of the page, or all that they need, and then adds the plans.
func (c *pageContent) fill(run runData, all bool) (doc.Markup, error) {
	stages := stagesByInterest(run.Result)
	queries := queriesByInterest(run.Model, stages)
	for share := 1.0; ; share *= 0.6 {
		anchors := c.addDetail(run, all, limitsAt(share), stages, queries)
		c.Plans = planList{}
		rest, err := c.body()
		if err != nil {
			return "", err
		}
		room, last := maxBodyBytes-len(rest), share < 0.01
		if room < 0 && !last {
			continue
		}
		if c.Plans = listPlans(run, queries, anchors, room); c.Plans.Note == "" || room >= maxBodyBytes/3 || last {
			return c.body()
		}
	}
}

// addDetail sets the parts that grow with the application, except the plans.
func (c *pageContent) addDetail(run runData, all bool, limits pageLimits, stages []*model.Stage, queries []*model.Query) tableview.Anchors {
	r := run.Result
	rows := chooseRows(r.Model, stages, queries, limits.rows)
	anchors := rows.anchors()
	c.Charts.Tasks, c.TasksNote = chartTasks(r.Model, stages, limits, anchors)
	c.Charts.Timeline, c.TimelineNote = chartTimeline(run, limits, anchors)
	c.Findings = listFindings(r, all, limits, stages, anchors)
	c.Statements = markup(func(p view.Printer) { runview.PrintStatements(p, r, false, anchors) })
	c.Profile = markup(func(p view.Printer) { runview.PrintProfile(p, r, all, anchors) })
	c.Listings = markup(func(p view.Printer) { p.Listings(r.Listings, r.Application.DurationMS, limits.rows) })
	c.Charts.Flame = chartFlame(run.Flame, anchors)
	c.Failure = cardOfFailure(r, anchors, limits)
	c.CriticalPath = markup(func(p view.Printer) {
		runview.PrintCriticalPath(p, r, all && len(r.CriticalPath) <= limits.rows, anchors)
	})
	c.Memory = markup(func(p view.Printer) { printMemoryGauges(p, run.Memory, limits.rows/3, anchors) })
	c.Tables = append(statementBlocks(r, limits.rows, anchors), rows.blocks(r.Model, anchors)...)
	return anchors
}
