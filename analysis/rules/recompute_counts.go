package rules

import (
	"fmt"
	"slices"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/program"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

// An extraCount is a count of rows that a later action computes again.
type extraCount struct {
	count, later *program.Action
	counted      *dataflow.Dataset
}

// countedBy is the dataset whose rows an action only counts, or nil.
func countedBy(g *dataflow.Graph, a *program.Action) *dataflow.Dataset {
	top := resultOf(g, a)
	if input := aggregatedBy(top); input != nil && top.Operator.Aggregate().Functions.String() == "count(1)" && !a.Has(model.Write) {
		return input
	}
	return nil
}

// laterRuns finds the actions that compute a dataset again.
type laterRuns struct {
	graph     *dataflow.Graph
	actions   []*program.Action
	lookAhead int
	shapes    map[*program.Action]map[uint64][]dataflow.Identity
}

func newLaterRuns(p *analysis.Pass, actions []*program.Action) *laterRuns {
	lookAhead := int(min(max(p.Threshold(recomputeLookAhead), 0), float64(len(actions))))
	return &laterRuns{p.Dataflow(), actions, lookAhead, map[*program.Action]map[uint64][]dataflow.Identity{}}
}

// after is the first action that computes a dataset once the action at an index has ended, or nil. The dataset may be nil.
func (l *laterRuns) after(i int, d *dataflow.Dataset) *program.Action {
	for _, later := range l.actions[i+1 : min(i+1+l.lookAhead, len(l.actions))] {
		if d != nil && later.Start >= l.actions[i].End && l.computes(later, l.graph.Identity(d)) {
			return later
		}
	}
	return nil
}

func (l *laterRuns) computes(a *program.Action, rows dataflow.Identity) bool {
	g := l.graph
	if l.shapes[a] == nil {
		l.shapes[a] = map[uint64][]dataflow.Identity{}
		// A count before another answer of one row is better combined with it.
		if aggregatedBy(resultOf(g, a)) != nil && !a.Has(model.Write) || a.Has(model.Limit) && !a.Has(model.Write) {
			return false
		}
		for op := range a.Operators() {
			if d := g.Of(op); d != nil && d.Operator == op && d.Stage != nil {
				id := g.Identity(d)
				l.shapes[a][id.Shape] = append(l.shapes[a][id.Shape], id)
			}
		}
	}
	return slices.ContainsFunc(l.shapes[a][rows.Shape], rows.Contains)
}

func findExtraCounts(again *laterRuns) (counts []extraCount) {
	for i, a := range again.actions {
		if counted := countedBy(again.graph, a); counted != nil && !a.UsesCache() {
			if later := again.after(i, counted); later != nil {
				counts = append(counts, extraCount{a, later, counted})
			}
		}
	}
	return counts
}

// laterPhrase names the action that computes some rows again.
func laterPhrase(later *program.Action) string {
	phrase := rulekit.ActionPhrase(later.Job)
	for op := range later.Operators() {
		if w := op.Write(); w != nil && w.Table.Short() != "" {
			phrase = "the write to " + w.Table.Short()
		}
	}
	return phrase
}

// warmUpShare is how much of an action would move to the next if it were dropped: the first query also compiles Spark's own code.
func warmUpShare(p *analysis.Pass, a *program.Action) float64 {
	const longestWarmUpMS = 10_000
	if first := slices.IndexFunc(p.App.Queries, func(q *model.Query) bool { return len(q.Stages) > 0 }); first < 0 || len(a.Queries) == 0 || p.App.Queries[first] != a.Queries[0] {
		return 0
	}
	return min(0.5, units.Ratio(longestWarmUpMS, a.Duration()))
}

func gatherCounts(p *analysis.Pass, driver *program.DriverGaps, counts []extraCount) {
	var hits []analysis.Hit[extraCount]
	for _, c := range counts {
		const observing = 0.03
		hits = append(hits, rulekit.ActionHit("count before "+c.later.CallSite().Short(), c.count, driver, max(observing, warmUpShare(p, c.count)), c))
	}
	analysis.Gather(p, rulekit.Gate(p, recomputeMinSeconds), hits, func(group []analysis.Hit[extraCount]) analysis.Draft { return describeCounts(p.App, group) })
}

func describeCounts(app *model.Application, group []analysis.Hit[extraCount]) analysis.Draft {
	count, later := group[0].Facts.count, group[0].Facts.later
	var allMS, taskMS, bytes int64
	for _, h := range group {
		allMS, taskMS = allMS+h.Facts.count.Duration(), taskMS+h.Facts.count.TaskMS()
	}
	for _, s := range count.Stages {
		bytes += s.Totals.Input.Bytes
	}
	again := laterPhrase(later)
	shared := nameDataset(group[0].Facts.counted).words
	summary := fmt.Sprintf("%s took %s to count %s, which %s then computed again.", rulekit.ActionPhrase(count.Job), units.Duration(allMS), shared, again)
	if len(group) > 1 {
		summary = fmt.Sprintf("%d counts took %s together, and %s then ran all their steps again. The slowest counted %s.", len(group), units.Duration(allMS), again, shared)
	}
	d := analysis.Draft{
		Title: "A count runs the pipeline once more", Where: count.Label(), Site: count.CallSite(), Summary: summary, Subject: model.Subject{Job: count.Job},
		Evidence: analysis.Evidence{rulekit.Number("runs", len(group)+1), rulekit.Number("repeated_task_ms", taskMS), rulekit.Number("read_bytes", bytes)},
		Fixes:    []fix.Fix{fix.KeepsIf("Remove the count. Caching just for the count costs about as much as it saves.", "the count is only logged")},
	}
	if app.Has(model.Observations) && !fix.InSQL(count.Queries[0]) {
		d.Fixes[0].Text = fmt.Sprintf("Remove the count. To keep the number, have %s count the rows with observe(). "+
			"Put that after any orderBy or repartitionByRange, whose sampling pass would count them twice.", again)
	}
	return d
}
