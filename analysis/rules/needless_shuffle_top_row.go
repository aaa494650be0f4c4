package rules

import (
	"fmt"
	"slices"
	"strings"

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

// A topRow is a window whose only use is to keep the first row of each group, by one column.
type topRow struct {
	window *dataflow.Dataset
	filter *model.Operator
	steps  []*model.Operator // that an aggregate would replace
	input  *model.Operator
	totals plan.Exprs // that other windows put on each row of the same groups
}

// limitsGroups reports whether an operator, which may be nil, is the limit that Spark puts before a rank.
func limitsGroups(op *model.Operator) bool {
	return op != nil && strings.Contains(op.Name, "WindowGroupLimit")
}

// followTopRow returns nil unless a shuffle serves a row_number() that a filter then compares with 1.
func followTopRow(shuffle *dataflow.Dataset) *topRow {
	sorts := func(op *model.Operator) bool { return op.Is(model.Sort) || limitsGroups(op) }
	t := &topRow{input: shuffle.Operator.Input(0)}
	for ; sorts(t.input); t.input = t.input.Input(0) {
		t.steps = append(t.steps, t.input)
	}
	if len(t.steps) == 0 { // before Spark 3.5, every row is shuffled
		t.steps, t.input = append(t.steps, shuffle.Operator), shuffle.Operator
	}
	for d := range shuffle.Downstream() {
		switch op, w := d.Operator, d.Operator.Window(); {
		case t.window == nil && sorts(op):
		case givesTotals(w) && w.PartitionBy.String() == shuffle.Operator.Exchange().Keys.String() && !t.usesRank(w):
			t.totals = append(t.totals, unaliased(w.Functions)...)
		case t.window == nil && w != nil && len(w.PartitionBy.Columns()) > 0 && len(w.OrderBy) == 1 && len(w.Functions) == 1 && w.Functions[0].Bare().Name == "row_number":
			t.window = d
		case t.window != nil && op.Condition() != nil && planwalk.HasRowCount(op) && slices.ContainsFunc(op.Condition().Split("AND"), func(term *plan.Expr) bool {
			return term.Kind == plan.Binary && (term.Name == "=" || term.Name == "<=") && (term.Args[1].String() == "1" || t.limitedToOne()) && t.window.Operator.Window().Functions.Defining(term.Args[0]) != nil
		}):
			t.filter = op
			return t
		default:
			return nil
		}
		t.steps = append(t.steps, d.Operator)
	}
	return nil
}

// usesRank reports whether a later window reads the row number, which an aggregate would not have.
func (t *topRow) usesRank(w *plan.Window) bool {
	return t.window != nil && slices.ContainsFunc(unaliased(w.Functions).Columns(), func(c *plan.Expr) bool { return t.window.Operator.Window().Functions.Defining(c) != nil })
}

// limitedToOne reports whether Spark has seen that only the first row of each group is needed. A scrubbed log keeps that, but not the filter's 1.
func (t *topRow) limitedToOne() bool {
	limit := t.window.Operator.Input(0)
	return limitsGroups(limit) && strings.Contains(limit.Text, "row_number(), 1,")
}

// values lists the columns besides the window's keys. It is empty unless all have a fixed width, as a hash aggregate needs.
func (t *topRow) values() (values plan.Exprs) {
	from := t.input
	for from != nil && from.Projection() == nil && from.Scan() == nil && (from.Plumbing() || from.Is(model.Filter, model.Shuffle) || from.Named("Union")) {
		from = from.Input(0)
	}
	columns := from.Projection()
	if from.Scan() != nil {
		columns = from.Scan().Output
	}
	fixed := []string{"int", "bigint", "smallint", "tinyint", "double", "float", "boolean", "date", "timestamp", "timestamp_ntz"}
	for _, column := range columns {
		if slices.ContainsFunc(t.window.Operator.Window().PartitionBy.Columns(), func(key *plan.Expr) bool { return key.Name == column.Name }) {
			continue
		}
		if !slices.Contains(fixed, planwalk.TypeOf(from, column.Bare())) {
			return nil
		}
		values = append(values, column)
	}
	return values
}

// topRowWindow judges the shuffle of a window that sorts many rows for each one that it keeps.
func topRowWindow(p *analysis.Pass, shuffle *dataflow.Dataset) (h analysis.Hit[redundantShuffle], found bool) {
	const leastRatio, valueBytes = 8, 8
	if shuffle.Consumer() == nil || shuffle.Operator.Exchange().Asked() || !p.App.Has(model.MaxBy) {
		return h, false
	}
	t := followTopRow(shuffle)
	if t == nil || t.input == nil {
		return h, false
	}
	rows, groups, values := planwalk.RowsOut(t.input), planwalk.RowsOut(t.filter), t.values()
	if limit := t.window.Operator.Input(0); limitsGroups(limit) {
		groups = planwalk.RowsOut(limit)
	} else if len(planwalk.Conditions(t.filter)) > 1 {
		return h, false // the filter's other conditions hide how many groups there are
	}
	if len(values) == 0 || groups == 0 || rows < leastRatio*groups {
		return h, false
	}
	var work estimate.WorkSaved
	work.Scale(0, t.steps...)
	work.Remove(shuffle.Operator.Stages, -min(estimate.OperatorNS(t.steps[0])+estimate.OperatorNS(t.steps[min(1, len(t.steps)-1)]),
		rows*(cost.AggregateRowNS+cost.AggregateKeyNS*float64(len(values)))+cost.AggregateGroupNS*groups))
	facts := redundantShuffle{bytes: shuffle.Bytes(), sortedBytes: int64(rows) * valueBytes * int64(len(values))}
	facts.describe = func(hits int) analysis.Draft {
		op := t.window.Operator
		order := op.Window().OrderBy[0]
		keys, by, function := units.Clip(planwalk.Written(op, op.Window().PartitionBy).String(), 60), rulekit.ExprPhrase(op, order.Bare()), "min_by"
		if strings.Contains(order.String(), " DESC") {
			function = "max_by"
		}
		d := rulekit.DatasetDraft(t.window, hits, "A window sorts every row to keep one of each group",
			fmt.Sprintf("row_number() by %s sorts all %s, and only the first of each of the %s is kept.", keys, rulekit.RowsPhrase(t.input), units.Plural(int64(groups), "group")))
		d.Evidence = analysis.Evidence{rulekit.Number("rows", rows), rulekit.Number("kept_rows", groups)}
		text := fmt.Sprintf("Group by %s, and take each other column with a %s(<the column>, %s) of its own. That needs no sort, unless you put the columns in a struct.", keys, function, by)
		if len(t.totals) > 0 {
			text += fmt.Sprintf(" Compute %s in the same aggregate, in place of its window.", units.Clip(planwalk.Written(op, t.totals).String(), 60))
		}
		d.Fixes = []fix.Fix{fix.KeepsIf(text, by+" is never null, and no two rows of a group have the same value of it")}
		return d
	}
	return rulekit.SavingHit("top row of "+rulekit.DatasetKey(t.window), work.Time(), facts), true
}
