package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/estimate"
	"github.com/stagelight/stagelight/analysis/internal/lazy"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/plan"
	"github.com/stagelight/stagelight/analysis/units"
)

// A filteredStep is a dropDuplicates or a window, with the filter that comes right after it. Spark moves a filter before
// such a step only if it is on the step's keys.
type filteredStep struct {
	step   *dataflow.Dataset
	filter *model.Operator
	work   []*model.Operator // what would get fewer rows
}

// stepBeforeFilter follows a shuffle's rows to a filter. It is nil unless they go through such a step, and nothing else.
func stepBeforeFilter(shuffle *dataflow.Dataset) *filteredStep {
	f := &filteredStep{work: []*model.Operator{shuffle.Operator}}
	if partial := shuffle.Input(0); partial != nil && planwalk.DropsDuplicates(partial.Operator) {
		if f.step, f.work = partial, append(f.work, partial.Operator); partial.Operator.Input(0).Is(model.Sort) {
			f.work = append(f.work, partial.Operator.Input(0))
		}
	}
	for d := range shuffle.Downstream() {
		switch op := d.Operator; {
		case op.Is(model.Filter) && f.step != nil:
			f.filter = op
			return f
		case op.Is(model.Window) && op.Window() != nil && (f.step == nil || f.step.Operator.Is(model.Window)):
			f.step = d
		case planwalk.DropsDuplicates(op) && f.step != nil && f.step.Kind == dataflow.Aggregate:
		case !op.Is(model.Sort) && (!planwalk.IsProject(op) || f.step == nil || f.step.Kind == dataflow.Aggregate) || dependsOnPartitioning(op):
			return nil
		}
		f.work = append(f.work, d.Operator)
	}
	return nil
}

// tested are the filter's columns, without those that it only checks for null.
func (f *filteredStep) tested() plan.Exprs {
	return slices.DeleteFunc(f.filter.Condition().Split("AND"), func(term *plan.Expr) bool { return term.Kind == plan.Call && term.Name == "isnotnull" }).Columns()
}

// couldComeFirst reports whether the log gives reason to think that the filter could be applied before the step.
// Duplicates that are rare are likely copies. A window over a few neighbouring rows needs little of an earlier period.
func (f *filteredStep) couldComeFirst() bool {
	columns := f.tested()
	if f.step.Kind == dataflow.Aggregate {
		return len(columns) > 0 && 2*planwalk.RowsIn(f.filter) >= rowsInto(f.step.Operator)
	}
	for _, column := range columns {
		if by, _ := f.filter.Definition(column); slices.Contains(f.work, by) {
			return false
		}
	}
	return len(columns) > 0 && !slices.ContainsFunc(planwalk.Conditions(f.filter), func(term *plan.Expr) bool { return term.Name != "isnotnull" && !boundsPeriod(term) }) &&
		!slices.ContainsFunc(f.work, func(op *model.Operator) bool { return op.Window() != nil && strings.Contains(op.Text, "unbounded") })
}

var dateLiteral = lazy.Regexp(`^'?(\d{4}-\d\d-\d\d|\d{16})`)

// boundsPeriod reports whether a condition compares something with a date, or with a timestamp in microseconds.
func boundsPeriod(term *plan.Expr) bool {
	return term.Kind == plan.Binary && slices.Contains([]string{"=", "<", "<=", ">", ">="}, term.Name) &&
		slices.ContainsFunc(term.Args, func(side *plan.Expr) bool { return len(side.Columns()) == 0 && dateLiteral().MatchString(side.Name) })
}

// lateFilter judges the shuffle of a dropDuplicates or a window, most of whose rows the next step filters out.
func lateFilter(_ *analysis.Pass, shuffle *dataflow.Dataset) (h analysis.Hit[redundantShuffle], found bool) {
	const mostKept = 0.5
	if shuffle.Consumer() == nil || shuffle.Stage.Job == nil || shuffle.Stage.Job.Streaming {
		return h, false
	}
	f := stepBeforeFilter(shuffle)
	if f == nil || f.filter.Condition() == nil || !planwalk.HasRowCount(f.filter) || !f.couldComeFirst() {
		return h, false
	}
	rows := planwalk.RowsIn(f.filter)
	if rows == 0 {
		return h, false
	}
	kept := planwalk.RowsOut(f.filter) / rows
	var work estimate.WorkSaved
	work.Scale(kept, f.work...)
	return rulekit.SavingHit("filtered "+rulekit.DatasetKey(f.step), work.Time(), redundantShuffle{bytes: shuffle.Bytes(), describe: func(hits int) analysis.Draft {
		return f.describe(shuffle, hits)
	}}), kept <= mostKept
}

func (f *filteredStep) describe(shuffle *dataflow.Dataset, hits int) analysis.Draft {
	op, kept := f.step.Operator, planwalk.RowsOut(f.filter)
	phrase := func(list plan.Exprs) string { return units.Clip(planwalk.Written(op, list).String(), 60) }
	var title, doing string
	var remedy fix.Fix
	if w := op.Window(); w == nil {
		title, doing = "Rows are deduplicated, and then filtered out", "Dropping the duplicates of "+phrase(op.Aggregate().Keys)+" shuffles"
		remedy = fix.KeepsIf("Move the filter before the dropDuplicates.", "duplicates have the same values in the filter's columns")
	} else {
		title, doing = "A window works on rows that are then filtered out", "A window shuffles and sorts"
		if len(w.PartitionBy) > 0 {
			doing = "A window by " + phrase(w.PartitionBy) + " shuffles and sorts"
		}
		remedy = fix.KeepsIf("Filter by that period before the window too, with a margin for the neighbouring rows that the window reads.",
			"the margin contains every row that the window reads for a row that is kept")
	}
	d := rulekit.DatasetDraft(f.step, hits, title, fmt.Sprintf("%s %s, %s. The filter on %s right after it keeps only %s.", doing, rulekit.RowsPhrase(shuffle.Operator),
		units.Bytes(shuffle.Bytes()), units.Clip(planwalk.Written(f.filter, f.tested()).Columns().String(), 60), units.Count(int64(kept))))
	d.Evidence = analysis.Evidence{rulekit.Number("rows", planwalk.RowsOut(shuffle.Operator)), rulekit.Number("kept_rows", kept)}
	d.Fixes = []fix.Fix{remedy}
	return d
}
