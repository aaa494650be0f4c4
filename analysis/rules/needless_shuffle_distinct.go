package rules

import (
	"fmt"
	"slices"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/estimate"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

// redundantDistinct judges the shuffle of a step that drops duplicates, where there were none.
func redundantDistinct(_ *analysis.Pass, shuffle *dataflow.Dataset) (h analysis.Hit[redundantShuffle], found bool) {
	partial, final := shuffle.Input(0), shuffle.Consumer()
	if final != nil && final.Operator.Is(model.Sort) {
		final = final.Consumer()
	}
	if partial == nil || final == nil || !planwalk.DropsDuplicates(partial.Operator) || !planwalk.DropsDuplicates(final.Operator) ||
		shuffle.Stage.Job == nil || shuffle.Stage.Job.Streaming || feedsDistinctAggregate(final) || servesMore(final) {
		return h, false
	}
	rows := rowsInto(partial.Operator)
	if rows == 0 || planwalk.RowsOut(final.Operator) != rows {
		return h, false
	}
	var work estimate.WorkSaved
	work.Scale(0, partial.Operator, shuffle.Operator, final.Operator)
	return rulekit.SavingHit(rulekit.DatasetKey(final), work.Time(), redundantShuffle{bytes: shuffle.Bytes(), describe: func(hits int) analysis.Draft {
		step, remedy := "Dropping duplicates", "Remove the distinct or dropDuplicates. subtract and EXCEPT have one inside: use the opposite filter or a left anti join in their place."
		if afterUnion(partial.Operator) {
			step, remedy = "Dropping duplicates after a union", "Use UNION ALL in place of UNION, or union() without distinct()."
		}
		d := rulekit.DatasetDraft(final, hits, "A distinct removes no rows",
			fmt.Sprintf("%s shuffles and compares all %s, %s, and finds none.", step, rulekit.RowsPhrase(final.Operator), units.Bytes(shuffle.Bytes())))
		d.Evidence = analysis.Evidence{rulekit.Number("rows", rows)}
		d.Fixes = []fix.Fix{fix.KeepsIf(remedy, "the rows never have duplicates, as in this run")}
		return d
	}}), true
}

// servesMore reports whether a distinct only counts its rows, as a check for duplicates does, or its shuffle also serves a join or a window,
// or keeps a coalesce from putting all earlier work into its few tasks.
func servesMore(distinct *dataflow.Dataset) bool {
	for d := range distinct.Downstream() {
		switch op := d.Operator; {
		case op.Aggregate() != nil:
			return len(op.Aggregate().Keys) == 0
		case op.Is(model.Shuffle, model.Broadcast):
			return false
		case op.Is(model.ShuffleJoin, model.Window, model.Coalesce):
			return true
		}
	}
	return false
}

// rowsInto is the rows that an operator got, also from a union, which counts none itself. It is 0 if the log does not say.
func rowsInto(op *model.Operator) (rows float64) {
	for _, input := range op.Inputs() {
		if !planwalk.HasRowCount(input) && (input.Named("Union") || planwalk.IsProject(input)) {
			rows += rowsInto(input)
		} else {
			rows += planwalk.RowsOut(input)
		}
	}
	return rows
}

func afterUnion(op *model.Operator) bool {
	return slices.ContainsFunc(op.Inputs(), func(input *model.Operator) bool {
		return input.Named("Union") || planwalk.IsProject(input) && afterUnion(input)
	})
}
