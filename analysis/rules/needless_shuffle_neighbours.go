package rules

import (
	"fmt"
	"slices"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/estimate"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/program"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/plan"
	"github.com/stagelight/stagelight/analysis/units"
)

// A keyOrigin is where a join's key comes from: the row_number() of a window, or else a column, or neither.
type keyOrigin struct {
	window  *model.Operator
	column  string
	shifted bool // a constant is added to it
}

func originOf(side *model.Operator, key *plan.Expr) (o keyOrigin) {
	const deepest = 4
	for range deepest {
		switch key = key.Bare(); {
		case key.Kind == plan.Binary && (key.Name == "+" || key.Name == "-") && key.Args[1].Kind == plan.Literal:
			key, o.shifted = key.Args[0], true
		case key.Kind != plan.Column:
			return keyOrigin{}
		default:
			by, as := side.Definition(key)
			if o.column = key.Name; as == nil {
				return o
			}
			if by.Window() != nil && as.Bare().Name == "row_number" {
				return keyOrigin{window: by, shifted: o.shifted}
			}
			if as.Bare().Kind != plan.Column && as.Bare().Kind != plan.Binary {
				return o
			}
			side, key = by.Input(0), as
		}
	}
	return keyOrigin{}
}

// neighboursByJoin judges a join that pairs each row of a table with one a few places away, by their row numbers.
func neighboursByJoin(p *analysis.Pass, driver func() *program.DriverGaps, join *dataflow.Dataset) (h analysis.Hit[redundantShuffle], found bool) {
	if join.Operator == nil || !rewritable(join) || join.JoinType() != "Inner" && join.JoinType() != "LeftOuter" {
		return h, false
	}
	op, g := join.Operator, p.Dataflow()
	keys := op.Join()
	var windows [2]*dataflow.Dataset
	var equal []string // the columns in which both rows must agree
	for i := range min(len(keys.LeftKeys), len(keys.RightKeys)) {
		switch left, right := originOf(op.Input(0), keys.LeftKeys[i]), originOf(op.Input(1), keys.RightKeys[i]); {
		case left.window != nil && right.window != nil && left.shifted != right.shifted:
			windows = [2]*dataflow.Dataset{g.Of(left.window), g.Of(right.window)}
		case left == right && !left.shifted:
			equal = append(equal, left.column)
		}
	}
	if windows[0] == nil || windows[1] == nil || g.Identity(windows[0]).Key() != g.Identity(windows[1]).Key() {
		return h, false
	}
	w, other := windows[0].Operator.Window(), windows[1].Operator.Window()
	by := w.PartitionBy.Columns()
	if w.PartitionBy.String() != other.PartitionBy.String() || w.OrderBy.String() != other.OrderBy.String() || len(keys.LeftKeys) != len(by)+1 ||
		slices.ContainsFunc(by, func(column *plan.Expr) bool { return !slices.Contains(equal, column.Name) }) {
		return h, false
	}
	// The join goes, with what brought the left side to it and all that was computed for the right side alone.
	gone := slices.Collect(join.Input(1).Upstream())
	for d := range windows[0].Downstream() {
		if d == join {
			break
		}
		if d.Operator.Is(model.Shuffle, model.Broadcast, model.Sort) {
			gone = append(gone, d)
		}
	}
	saved := estimate.WithFewerRows(0, append(gone, join))
	var bytes int64
	for _, d := range gone {
		if d.Kind == dataflow.Broadcast {
			saved.Change.Gaps = append(saved.Change.Gaps, broadcastOf(d.Operator).hit(driver()).Change.Gaps...)
		}
		if d.Kind == dataflow.Shuffle || d.Kind == dataflow.Broadcast {
			bytes += d.Bytes()
		}
	}
	return rulekit.SavingHit(rulekit.DatasetKey(join), saved, redundantShuffle{bytes: bytes, describe: func(hits int) analysis.Draft {
		d := rulekit.DatasetDraft(join, hits, "A join finds each row's neighbour",
			fmt.Sprintf("The %s pairs each row with another by their row_number(). For that it numbers %s twice, and moves %s that a window would not.",
				describe.Operator(op), rulekit.RowsPhrase(op.Input(0)), units.Bytes(bytes)))
		d.Evidence = analysis.Evidence{rulekit.Number("rows", planwalk.RowsOut(op.Input(0)))}
		text := "Take the other row's values with lag() or lead() over the same window, in place of the row numbers and the join."
		if join.JoinType() == "Inner" {
			text += " Then drop the rows that have no such neighbour."
		}
		d.Fixes = []fix.Fix{fix.KeepsIf(text, "no key of the window is null, and no two rows tie in its order")}
		return d
	}}), true
}
