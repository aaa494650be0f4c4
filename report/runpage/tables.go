package runpage

import (
	"fmt"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
	"github.com/stagelight/stagelight/report/doc"
	"github.com/stagelight/stagelight/report/runview"
	"github.com/stagelight/stagelight/report/tableview"
	"github.com/stagelight/stagelight/report/view"
)

type tableBlock struct {
	ID, Name, Count, Note string
	Table                 doc.Markup
	Searchable            bool // it has a filter however short it is
}

// tableRows are the parts of an application that its page lists.
type tableRows struct {
	ran       int // how many stages did
	stages    []*model.Stage
	jobs      []*model.Job
	queries   []*model.Query
	executors []*model.Executor
}

// chooseRows keeps so many rows of each table. The first stages and queries by interest are among them, since the
// findings and the failure lead there.
func chooseRows(app *model.Application, stages []*model.Stage, queries []*model.Query, most int) tableRows {
	const named = 200
	stages, queries = stages[:min(len(stages), named, most/2)], queries[:min(len(queries), named, most/2)]
	ran := slices.DeleteFunc(slices.Clone(app.Stages), func(s *model.Stage) bool { return !s.Ran() })
	rows := tableRows{ran: len(ran)}
	rows.stages, _ = splitTop(ran, most, func(s *model.Stage) float64 {
		return failedFirst(s.Duration(), s.Status == model.Failed) + failedFirst(0, slices.Contains(stages, s))
	})
	rows.queries, _ = splitTop(app.Queries, most, func(q *model.Query) float64 {
		return failedFirst(q.Duration(), q.Status == model.Failed) + failedFirst(0, slices.Contains(queries, q))
	})
	rows.queries = tableview.GroupByRoot(rows.queries)
	rows.jobs, _ = splitTop(app.Jobs, most, func(j *model.Job) float64 { return failedFirst(j.Duration(), j.Status == model.Failed) })
	rows.executors, _ = splitTop(app.Executors, most/3, func(e *model.Executor) float64 { return failedFirst(e.DurationMS, e.Lost()) })
	return rows
}

// anchors names each row, and each set of rows that belong to a job or a query.
func (rows tableRows) anchors() tableview.Anchors {
	anchors := tableview.Anchors{}
	add := func(table string, names []string) {
		anchors[names[0]] = true
		for _, owner := range names[1:] {
			anchors[table+" of "+owner] = true
		}
	}
	for _, s := range rows.stages {
		add("stages", tableview.StageNames(s))
	}
	for _, j := range rows.jobs {
		add("jobs", tableview.JobNames(j))
	}
	for _, q := range rows.queries {
		anchors[tableview.QueryName(q)] = true
	}
	for _, e := range rows.executors {
		anchors[tableview.ExecutorName(e.ID)] = true
	}
	return anchors
}

// blocks are the tables of the commands that list an application's parts.
func (rows tableRows) blocks(app *model.Application, anchors tableview.Anchors) []tableBlock {
	var blocks []tableBlock
	add := func(name, command string, all int, table doc.Table) {
		block := tableBlock{ID: strings.ToLower(name), Name: name, Count: units.Count(int64(all)), Table: markup(func(p view.Printer) { p.Table(table) })}
		if len(table.Rows) < all {
			block.Note = fmt.Sprintf("This shows %s of %s: those that failed, and then the longest. The %s command lists them all.",
				units.Count(int64(len(table.Rows))), block.Count, command)
		}
		if len(app.Folded.Folds) > 0 && command != "executors" && len(table.Rows) < all {
			block.Note = fmt.Sprintf("This shows %s of %s. Most of the others are folded repetitions. The %s command lists them all.",
				units.Count(int64(len(table.Rows))), block.Count, command)
		}
		if all > 0 {
			blocks = append(blocks, block)
		}
	}
	add("Stages", "stages", rows.ran+app.Folded.Stages, tableview.StageTable(rows.stages, anchors))
	add("Jobs", "jobs", app.JobCount(), tableview.JobTable(app, rows.jobs, anchors))
	add("Queries", "sql", len(app.Queries)+app.Folded.Queries, tableview.QueryTable(app, rows.queries, anchors))
	add("Executors", "executors", len(app.Executors), tableview.ExecutorTable(app, rows.executors))
	return blocks
}

// statementBlocks is the table of the slowest statements, if the run has several.
func statementBlocks(r *analysis.Result, most int, anchors tableview.Anchors) []tableBlock {
	if len(r.Statements) < 2 {
		return nil
	}
	shown := r.Statements[:min(len(r.Statements), most)]
	table := runview.StatementTable(r, shown, anchors)
	block := tableBlock{ID: "statements", Name: "Statements", Searchable: true, Count: units.Count(int64(len(r.Statements))), Table: markup(func(p view.Printer) { p.Table(table) })}
	if len(shown) < len(r.Statements) {
		block.Note = fmt.Sprintf("This shows the slowest %s. The profile command lists them all with --by statement.", units.Count(int64(len(shown))))
	}
	return []tableBlock{block}
}

func (b tableBlock) node() g.Node {
	return h.Details(h.ID(b.ID), g.If(b.Searchable, h.Class("searchable")), summaryOf(b.Name, b.Count), ifAny(h.P, "aside", b.Note), b.Table)
}
