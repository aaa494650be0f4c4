package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/plan"
	"github.com/stagelight/stagelight/analysis/units"
)

func fewerPairs() fix.Fix {
	return fix.KeepsIf("If the pairs are wanted, aggregate or filter each side first, so that fewer are made.", fix.SameValues)
}

func (e explosion) fixes(g *dataflow.Graph) []fix.Fix {
	join := e.join.Operator
	var by *model.Operator
	if e.reducer != nil {
		by = e.reducer.Operator
	}
	switch {
	case e.onlyMatched(), e.distinctSide() >= 0:
		return []fix.Fix{e.semiJoinFix()}
	case by.Join() != nil:
		return []fix.Fix{e.reorderFix(g)}
	case len(join.Join().LeftKeys) == 0:
		return []fix.Fix{fix.KeepsIf("Give the join an equality condition, such as a day or a bucket. A running total or a rank needs no join: use a window.", fix.SameValues), fewerPairs()}
	case orderOfSelfJoin(join) != "" && (by == nil || by.Is(model.Aggregate)):
		return []fix.Fix{fix.KeepsIf(fmt.Sprintf("The join pairs each row with those before or after it. A running total, a rank or the previous row needs no join: "+
			"use a window with PARTITION BY %s ORDER BY %s.", rulekit.KeysPhrase(join), orderOfSelfJoin(join)),
			"the window's frame has the rows that the condition matched, also where values tie or are null")}
	case by.Is(model.Window), by.Is(model.Filter) && planwalk.RanksRows(by):
		return []fix.Fix{fix.KeepsIf("Pick each key's best row before the join, with the same window over that side alone.", "the window is partitioned by the join's key and ordered by that side's columns")}
	case by.Is(model.Filter):
		return []fix.Fix{fix.KeepsIf("Apply before the join what the filter asks of one side, and make an equality between the sides a further key of the join.", fix.SameValues)}
	}
	// The smaller side is likely the one that was meant to be unique.
	side := 1
	if e.left < e.right && join.Join().Type != "LeftOuter" || join.Join().Type == "RightOuter" {
		side = 0
	}
	j := join.Join()
	keys := units.Clip(planwalk.Written(join, [2]plan.Exprs{j.LeftKeys, j.RightKeys}[side]).String(), 60)
	text := fmt.Sprintf("Each row matches about %s on %s. Add the column that the condition lacks, or make %s unique on the key with dropDuplicates.",
		units.Plural(int64(units.Ratio(e.out, max(e.left, e.right))+0.5), "other"), keys, cmp.Or(describe.Source(join.Input(side)), "the side with "+rulekit.RowsPhrase(join.Input(side))))
	if e.reducer != nil {
		return []fix.Fix{fix.KeepsIf(text, "a key's rows agree in the columns of the result: others need distinct() instead")}
	}
	return []fix.Fix{fix.Changes(text, "any one row of each key is kept, so there are fewer rows"), fewerPairs()}
}

// orderOfSelfJoin is the column by which a join of a table with itself compares each row with the others, or empty.
func orderOfSelfJoin(join *model.Operator) string {
	condition := join.Join().Condition
	if source := describe.Source(join.Input(0)); condition == nil || source == "" || source != describe.Source(join.Input(1)) {
		return ""
	}
	for _, term := range condition.Split("AND") {
		columns := term.Columns()
		if term.Kind == plan.Binary && slices.Contains([]string{"<", "<=", ">", ">="}, term.Name) && len(columns) == 2 && columns[0].Name == columns[1].Name {
			return columns[0].String()
		}
	}
	return ""
}

// semiJoinFix makes no pairs where only one side's columns go on, and it does not matter how often.
func (e explosion) semiJoinFix() fix.Fix {
	join, used := e.join.Operator, e.usedColumns()
	side := sideOfKeys(join, used)
	if side < 0 || e.join.JoinType() != "Inner" {
		return fewerPairs()
	}
	kept, other := cmp.Or(describe.Source(join.Input(side)), "one side"), cmp.Or(describe.Source(join.Input(1-side)), "the other side")
	return fix.KeepsIf(fmt.Sprintf("Make this join a left semi join with the same condition (LEFT SEMI JOIN, or EXISTS), which keeps each row of %s once if it has a match in %s. "+
		"Later steps use only its %s.", kept, other, units.Clip(planwalk.Written(join, used).String(), 60)), "nothing else reads this join's pairs")
}

// reorderFix brings forward the join that drops the rows.
func (e explosion) reorderFix(g *dataflow.Graph) fix.Fix {
	later, side := e.reducer.Operator.Join(), e.reducer.SideHolding(e.join)
	own, other := [2]plan.Exprs{later.LeftKeys, later.RightKeys}[side], e.reducer.Input(1-side)
	name, keys := cmp.Or(describe.Source(other.Operator), "the other table"), units.Clip(own.String(), 60)
	from := sideOfKeys(e.join.Operator, own)
	filter, plain := filterOf(g, other)
	// Where earlier steps dropped most of the rows, a semi join would cost a pass and drop few.
	drops := 2*e.kept <= planwalk.RowsOut(e.reducer.Input(side).Operator)
	if from < 0 || !plain || !drops || later.Type != "Inner" && later.Type != "LeftSemi" || later.Condition != nil || e.join.JoinType() != "Inner" {
		return fix.KeepsIf(fmt.Sprintf("Do the join with %s on %s first, with its filters and the tables that it needs, and make what relates the two sides a further key of this join. "+
			"Spark keeps the order in which joins are written.", name, keys), "the joins that change places are inner joins")
	}
	text := fmt.Sprintf("Before this join, keep only the rows of %s that have a match in %s, with a left semi join on %s.", cmp.Or(describe.Source(e.join.Input(from).Operator), "its input"), name, keys)
	if filter != "" {
		text = fmt.Sprintf("Filter %s by %s, as the later join does. Before this join, keep only the rows of %s that have a match in that result, with a left semi join on %s. "+
			"Without the filter it would only add work.", name, filter, cmp.Or(describe.Source(e.join.Input(from).Operator), "its input"), keys)
	}
	return fix.KeepsIf(text, fix.SameValues)
}

// sideOfKeys is the side of a join that has all of some keys as plain columns, or -1.
func sideOfKeys(join *model.Operator, keys plan.Exprs) int {
	side := -1
	for i, key := range keys {
		if by, _ := join.Definition(key.Bare()); key.Bare().Kind != plan.Column || by == nil || i > 0 && planwalk.SideOf(join, key) != side {
			return -1
		}
		side = planwalk.SideOf(join, key)
	}
	return side
}

// filterOf reports whether a dataset is one table and its filters, and gives those for a sentence.
func filterOf(g *dataflow.Graph, d *dataflow.Dataset) (filter string, plain bool) {
	for below := d; below.Kind != dataflow.Source; below = below.Inputs[0] {
		op := below.Operator
		if len(below.Inputs) != 1 || !op.Is(model.Filter, model.Shuffle, model.Broadcast, model.Sort) && !planwalk.IsProject(op) {
			return "", false
		}
	}
	var terms []string
	for _, c := range g.Identity(d).Conditions {
		if c.Expr != nil {
			terms = append(terms, rulekit.ExprPhrase(c.Operator, c.Expr))
		}
	}
	return strings.Join(terms, " AND "), true
}
