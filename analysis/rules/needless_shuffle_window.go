package rules

import (
	"fmt"
	"slices"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/cost"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/estimate"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/plan"
	"github.com/stagelight/stagelight/analysis/units"
)

// A collapsedWindow repeats each group's totals on every row, for an aggregate that then leaves few rows.
type collapsedWindow struct {
	window, aggregate *dataflow.Dataset
	steps             []*model.Operator // from the shuffle to the last window
	functions         plan.Exprs
}

// followWindow returns nil unless a shuffle's rows go through windows of plain totals to an aggregate by their keys.
func followWindow(shuffle *dataflow.Dataset) *collapsedWindow {
	c := &collapsedWindow{steps: []*model.Operator{shuffle.Operator}}
	for d := range shuffle.Downstream() {
		op := d.Operator
		switch w := op.Window(); {
		case w != nil:
			if !givesTotals(w) || c.window != nil && w.PartitionBy.String() != c.keys().String() {
				return nil
			}
			c.window, c.steps, c.functions = d, append(c.steps, op), append(c.functions, unaliased(w.Functions)...)
		case op.Is(model.Sort) && c.window == nil:
			c.steps = append(c.steps, op)
		case op.Aggregate() != nil && c.window != nil && planwalk.HasRowCount(op):
			if c.aggregate = d; slices.ContainsFunc(c.keys(), func(key *plan.Expr) bool { return op.Aggregate().Keys.Defining(key.Bare()) == nil }) {
				return nil
			}
			return c
		case !planwalk.IsProject(op) && !op.Is(model.Sort) || dependsOnPartitioning(op):
			return nil
		}
	}
	return nil
}

// givesTotals reports whether a window, which may be nil, puts on each row what a groupBy would give for its group.
func givesTotals(w *plan.Window) bool {
	return w != nil && len(w.OrderBy) == 0 && len(w.PartitionBy.Columns()) > 0 && len(w.Functions) > 0 && !w.Functions.Cut() &&
		mergeable(&plan.Aggregate{Functions: unaliased(w.Functions)})
}

func (c *collapsedWindow) keys() plan.Exprs { return c.window.Operator.Window().PartitionBy }

// redundantWindow judges the shuffle of a window that does a groupBy's job.
func redundantWindow(p *analysis.Pass, shuffle *dataflow.Dataset) (h analysis.Hit[redundantShuffle], found bool) {
	if shuffle.Consumer() == nil || shuffle.Operator.Exchange().Asked() {
		return h, false
	}
	c := followWindow(shuffle)
	if c == nil || !planwalk.DropsDuplicates(c.aggregate.Operator) {
		return h, false
	}
	rows, groups := planwalk.RowsOut(shuffle.Operator), planwalk.RowsOut(c.aggregate.Operator)
	if groups == 0 || rows < p.Threshold(needlessCombine)*groups {
		return h, false
	}
	combined := estimate.CombinedShare(shuffle, groups/rows)
	var work estimate.WorkSaved
	work.Scale(combined, append(c.steps, c.aggregate.Operator)...)
	work.Remove(shuffle.Operator.Stages, -min((1-combined)*estimate.OperatorNS(shuffle.Operator),
		rows*(cost.AggregateRowNS+cost.AggregateKeyNS+estimate.ExpressionNS(c.functions...)+combined*cost.AggregateGroupNS)))
	return rulekit.SavingHit(rulekit.DatasetKey(c.window), work.Time(), redundantShuffle{bytes: shuffle.Bytes(), describe: func(hits int) analysis.Draft {
		keys := units.Clip(planwalk.Written(c.window.Operator, c.keys()).String(), 60)
		d := rulekit.DatasetDraft(c.window, hits, "A window does the job of a groupBy",
			fmt.Sprintf("A window by %s shuffles and sorts all %s, %s, to put %s on each. Dropping the duplicates then leaves %s.", keys, rulekit.RowsPhrase(shuffle.Operator),
				units.Bytes(shuffle.Bytes()), units.Clip(planwalk.Written(c.window.Operator, c.functions).String(), 60), units.Count(int64(groups))))
		d.Evidence = analysis.Evidence{rulekit.Number("rows", rows), rulekit.Number("kept_rows", groups)}
		d.Fixes = []fix.Fix{fix.KeepsIf(fmt.Sprintf("Group by %s and aggregate, in place of the window and the distinct. Spark then combines the rows before the shuffle.", keys),
			"every other column that is kept has one value in each group")}
		return d
	}}), true
}
