package rules

import (
	"fmt"
	"slices"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/estimate"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/program"
	"github.com/stagelight/stagelight/analysis/internal/reuse"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/plan"
	"github.com/stagelight/stagelight/analysis/units"
)

// A queryLoop is some actions that one query could answer: each keeps the rows with one value of a column, or each
// aggregates one dataset to one row.
type queryLoop struct {
	actions []*program.Action
	results []*dataflow.Dataset
	saved   []estimate.TimeSaved // for each action but the first
	// filter is the condition whose value differs; its Expr is nil if the actions differ in other ways.
	filter dataflow.Condition
	column string
}

// groupActions groups actions by a key of their results, which is 0 for one that does not count. It keeps the groups that are large enough.
func groupActions(p *analysis.Pass, actions []*program.Action, keyOf func(*program.Action, *dataflow.Dataset) uint64) (loops []*queryLoop) {
	// An action that comes later than this after the last like it is not of the same loop.
	const furthest = 8
	known, last := map[uint64]*queryLoop{}, map[uint64]int{}
	for i, a := range actions {
		result := resultOf(p.Dataflow(), a)
		if result == nil || result.Operator == nil {
			continue
		}
		key := keyOf(a, result)
		if key == 0 {
			continue
		}
		if known[key] == nil || i-last[key] > furthest {
			known[key] = &queryLoop{}
			loops = append(loops, known[key])
		}
		last[key] = i
		known[key].actions, known[key].results = append(known[key].actions, a), append(known[key].results, result)
	}
	return slices.DeleteFunc(loops, func(loop *queryLoop) bool { return float64(len(loop.actions)) < max(p.Threshold(recomputeMinScans), 2) })
}

func findQueryLoops(p *analysis.Pass, actions []*program.Action) []*queryLoop {
	if p.App.Interactive {
		return nil // its user asks the next question after seeing an answer
	}
	g, taken := p.Dataflow(), map[*program.Action]bool{}
	actions = slices.DeleteFunc(actions, func(a *program.Action) bool { return a.Stages[len(a.Stages)-1].InLibrary || fillsCache(g, a) })
	loops := groupActions(p, actions, func(a *program.Action, result *dataflow.Dataset) uint64 {
		id := g.Identity(result)
		key := id.Shape
		for _, c := range id.Conditions {
			key += c.Template
		}
		if a.Has(model.Write) {
			key++
		}
		return key
	})
	loops = slices.DeleteFunc(loops, func(loop *queryLoop) bool { return !loop.findValues(g) })
	for _, loop := range loops {
		for _, a := range loop.actions {
			taken[a] = true
		}
	}
	loops = append(loops, groupActions(p, actions, func(a *program.Action, result *dataflow.Dataset) uint64 {
		if input := rowsBehindAnswer(result); input != nil && !taken[a] {
			return g.Identity(input).Unfiltered()
		}
		return 0
	})...)
	return slices.DeleteFunc(loops, func(loop *queryLoop) bool { return !loop.price(g) })
}

// rowsBehindAnswer is what an aggregate without keys sums up, or counts the distinct values of. It is nil for any other dataset.
func rowsBehindAnswer(d *dataflow.Dataset) *dataflow.Dataset {
	if rows := rowsBehindQuantiles(d); rows != nil {
		return rows
	}
	input := aggregatedBy(d)
	if input == nil || !planwalk.DropsDuplicates(input.Operator) || input.Operator.Aggregate().Keys.Count() > 1 {
		return input
	}
	for input != nil && (planwalk.DropsDuplicates(input.Operator) || input.Operator.Is(model.Shuffle) && !input.Operator.Exchange().Asked()) {
		input = input.Input(0)
	}
	return input
}

// rowsBehindQuantiles is the frame of an approxQuantile, which Spark 4 explodes to aggregate it by each column's position.
func rowsBehindQuantiles(d *dataflow.Dataset) *dataflow.Dataset {
	if d.Operator.Query.CallSite.Action != "approxQuantile" {
		return nil
	}
	for d != nil && !d.Operator.Is(model.Generate) {
		d = d.Input(0)
	}
	if d == nil {
		return nil
	}
	return d.Input(0)
}

// fillsCache reports whether an action computes the rows of a cache, which may be all that it is for.
func fillsCache(g *dataflow.Graph, a *program.Action) bool {
	for op := range a.Operators() {
		if d := g.Of(op); op.Kind == model.CacheScan && d.Input(0) != nil && d.Input(0).Stage != nil {
			return true
		}
	}
	return false
}

// findValues reports whether the actions differ only in the value that a column must equal, and each has another.
func (loop *queryLoop) findValues(g *dataflow.Graph) bool {
	first, seen := g.Identity(loop.results[0]), map[uint64]bool{}
	for _, result := range loop.results {
		id := g.Identity(result)
		seen[id.Key()] = true
		for _, c := range id.Conditions {
			if first.Has(c) {
				continue
			}
			column := comparedColumn(c)
			if column == "" {
				return false
			}
			if loop.column == "" {
				loop.filter, loop.column = c, column
			}
		}
	}
	return loop.column != "" && 2*len(seen) > len(loop.results)
}

// comparedColumn names what a condition compares with one literal for equality. It is empty for any other condition.
func comparedColumn(c dataflow.Condition) string {
	e := c.Expr
	if column, pushed := c.PushedEquality(); pushed {
		return column
	}
	if e == nil || e.Kind != plan.Binary || e.Name != "=" && e.Name != "<=>" {
		return ""
	}
	for i, side := range e.Args {
		if side.Kind == plan.Literal {
			return rulekit.ExprPhrase(c.Operator, e.Args[1-i].Bare())
		}
	}
	return ""
}

// price reports whether one query would take much less than the loop.
func (loop *queryLoop) price(g *dataflow.Graph) bool {
	tops := make([]*dataflow.Dataset, len(loop.actions))
	for i, a := range loop.actions {
		tops[i] = g.Of(a.Plan())
	}
	loop.saved = reuse.Combined(g, tops)
	var leftMS, allMS int64
	for i, a := range loop.actions[1:] {
		allMS += a.Duration()
		leftMS += a.Duration() - loop.savedMS(i)
	}
	return 4*leftMS < 3*allMS
}

// savedMS is about how much shorter the run gets without one of the later actions.
func (loop *queryLoop) savedMS(i int) int64 {
	a := loop.actions[i+1]
	var spans []model.Span
	for _, s := range a.Stages {
		spans = append(spans, s.Span)
	}
	var busyMS int64
	for _, span := range model.MergeSpans(spans) {
		busyMS += span.Duration()
	}
	driverMS := float64(max(a.Duration()-busyMS, 0))
	return int64((1-driverKept(a))*driverMS + float64(busyMS)*units.Ratio(loop.saved[i].TaskMS, a.TaskMS()))
}

// driverKept is the share of an action's time on the driver that the combined query needs too. A write has as many files to commit.
func driverKept(a *program.Action) float64 {
	if a.Has(model.Write) {
		return 0.4
	}
	return 0.05
}

func gatherQueryLoops(p *analysis.Pass, driver *program.DriverGaps, loops []*queryLoop) {
	var hits []analysis.Hit[*queryLoop]
	for _, loop := range loops {
		key := "aggregates of " + sourceID(loop.results[0])
		if loop.column != "" {
			key = "each " + plan.WithoutNumbers(loop.column)
		}
		for i, a := range loop.actions[1:] {
			h := rulekit.SavingHit(key, loop.saved[i], loop)
			h.Change.Gaps, _ = program.ShortenGaps(driver.Overlapping(a.Span), driverKept(a))
			building, ms := program.ShortenGaps(driver.LeadingUpTo(a), 0)
			h.Change.Gaps, h.Weight = append(h.Change.Gaps, building...), loop.savedMS(i)+ms
			hits = append(hits, h)
		}
	}
	analysis.Gather(p, rulekit.Gate(p, recomputeMinSeconds), hits, describeQueryLoop)
}

func describeQueryLoop(group []analysis.Hit[*queryLoop]) analysis.Draft {
	loop := group[0].Facts
	first := loop.actions[0]
	var againMS, taskMS int64
	for _, a := range loop.actions[1:] {
		againMS, taskMS = againMS+a.Duration(), taskMS+a.TaskMS()
	}
	d := analysis.Draft{
		Where: first.Label(), Site: first.CallSite(), Subject: model.Subject{Job: first.Job},
		Evidence: analysis.Evidence{rulekit.Number("runs", len(loop.actions)), rulekit.Number("repeated_task_ms", taskMS),
			rulekit.Number("read_bytes", model.InputBytes(first.Stages))},
	}
	opening := fmt.Sprintf("%d actions, starting with %s,", len(loop.actions), rulekit.ActionPhrase(first.Job))
	if loop.column == "" {
		d.Title = "One dataset is read again for each answer"
		d.Summary = fmt.Sprintf("%s each aggregated %s to one row. After the first, that took %s.", opening, nameDataset(rowsBehindAnswer(loop.results[0])).words, units.Duration(againMS))
		d.Fixes = []fix.Fix{fix.KeepsIf("Get all the answers in one pass, as the columns of one aggregate, with each action's condition in a when() inside its function.",
			"no action's condition comes from another's answer")}
		if !slices.ContainsFunc(loop.results, func(r *dataflow.Dataset) bool { return rowsBehindQuantiles(r) == nil }) {
			d.Fixes = []fix.Fix{fix.KeepsIf("Call approxQuantile once, with the list of all the columns.",
				"the calls have the same rows and relative error, and the quantiles may move within that error")}
		}
		return d
	}
	d.Title = "A loop runs one query for each value"
	d.Summary = fmt.Sprintf("%s ran one query on %s, each for another value of %s. After the first, that took %s.",
		opening, sourcePhrase(loop.results[0]), loop.column, units.Duration(againMS))
	once := fmt.Sprintf("Run the query once for all the values: keep them with isin(), add %s to each groupBy and window, and ", loop.column)
	d.Fixes = []fix.Fix{fix.KeepsIf(once+"split the result by it.", "the program allows for a value without rows, which then has no row in the result")}
	if first.Has(model.Write) {
		d.Fixes = []fix.Fix{fix.Changes(once+"write with partitionBy on it.", "the folders are named after the column and its value")}
	}
	return d
}
