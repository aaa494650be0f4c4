package rules

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/estimate"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/plan"
	"github.com/stagelight/stagelight/analysis/units"
)

var (
	explosionRatio       = &analysis.Threshold{Name: "min_ratio", Default: 10, Meaning: "output rows for each input row, of both sides together"}
	explosionWastedRatio = &analysis.Threshold{Name: "wasted_ratio", Default: 3, Meaning: "or this many, if a later step keeps at most one in this many of them"}
	explosionMinRows     = &analysis.Threshold{Name: "min_rows", Default: 5_000_000, Meaning: "fewer output rows, over the iterations of a loop, do no harm"}
)

var joinExplosionRule = &analysis.Rule{
	ID:      "join-explosion",
	Summary: "A join outputs far more rows than it reads.",
	Fires: "A join's output is many times both of its inputs together, which happens when keys repeat on both sides. It also fires at a few times, if a " +
		"later join, filter or dropDuplicates discards most of the output, and at any multiple if a distinct of one side's columns does. Rows that a retry or a sampling pass recomputes count once. The output of a join of RDDs is known " +
		"only where it is shuffled again.",
	Fix: "Add the missing key, or make one side unique on the key before the join. Do the join or filter that drops the rows first.",
	Pricing: "The extra rows are assumed to be unwanted. The operators from the join to the one that drops or aggregates them process only as many rows as " +
		"the larger side has, or as are kept. Their share of each stage is estimated from each operator's rows and bytes.",
	Thresholds:      []*analysis.Threshold{explosionRatio, explosionWastedRatio, explosionMinRows, rulekit.TaskShare, rulekit.NoiseSeconds},
	Range:           analysis.Range{Low: 0.7, High: 1.05},
	Explains:        []string{"spill", "gc-pressure", "large-partitions", "low-parallelism"},
	ExplainsFailure: rulekit.MemorySymptoms,
	Reach:           analysis.ProgramWork,
	Check:           checkJoinExplosion,
}

type explosion struct {
	join             *dataflow.Dataset
	left, right, out float64
	downstream       []*dataflow.Dataset // the join, and the datasets that its rows pass through
	reducer          *dataflow.Dataset   // the one that throws most of them away; may be nil
	kept             float64             // by the reducer
	few              bool                // its output is not much more than its input
}

func checkJoinExplosion(p *analysis.Pass) {
	var hits []analysis.Hit[explosion]
	carried := map[*dataflow.Dataset]bool{}
	// A join comes after those that feed it, and the first to multiply the rows is the cause.
	for join := range p.Dataflow().Computed(dataflow.Join) {
		e, counted := countJoin(join)
		times := units.Ratio(e.out, e.left+e.right)
		if !counted || carried[join] || times < min(p.Threshold(explosionRatio), p.Threshold(explosionWastedRatio)) && !feedsDistinct(join) {
			continue
		}
		e.follow(p.Threshold(explosionWastedRatio))
		rows, costs := max(e.left, e.right, min(e.kept, e.out)), e.downstream
		switch side := e.distinctSide(); {
		case times >= p.Threshold(explosionRatio), times >= p.Threshold(explosionWastedRatio) && e.reducer != nil:
		case side >= 0:
			// The log does not count the rows that have a match. They are fewer than the side's, and more than the distinct leaves.
			rows, e.few = math.Sqrt(e.kept*[2]float64{e.left, e.right}[side]), true
			// Generated code works out a streamed row's columns only once it has a match, and then for each match.
			if input := join.Input(side); join.Operator.Is(model.BroadcastJoin) && planwalk.IsProject(input.Operator) {
				costs = append([]*dataflow.Dataset{input}, costs...)
			}
		default:
			continue
		}
		for _, d := range e.downstream {
			carried[d] = true
		}
		h := rulekit.SavingHit(rulekit.DatasetKey(join), estimate.WithFewerRows(rows/e.out, costs), e)
		h.Fatal = slices.ContainsFunc(h.Stages, func(s *model.Stage) bool { return rulekit.FailedIn(p, s, rulekit.MemoryCauses...) })
		hits = append(hits, h)
	}
	hits = rulekit.LargeGroups(hits, p.Threshold(explosionMinRows), func(e explosion) float64 { return e.out })
	if rulekit.AboveNoise(p, hits) {
		analysis.Gather(p, rulekit.NoGate, hits, func(group []analysis.Hit[explosion]) analysis.Draft {
			return group[0].Facts.describe(p.Dataflow(), len(group))
		})
	}
}

// countJoin reports whether the log has the rows that went into a join and came out of it. For RDDs it takes those of the
// shuffles around the join, so that the inputs are no smaller, and the output no larger, than they were.
func countJoin(join *dataflow.Dataset) (e explosion, counted bool) {
	e.join = join
	around := [3]*dataflow.Dataset{join.Input(0), join.Input(1), join}
	switch op := join.Operator; {
	case join.JoinType() == "", op.Is(model.LoopJoin) && op.Join().Condition == nil, op == nil && !rewritable(join):
		return e, false
	case op == nil:
		around = [3]*dataflow.Dataset{join.Bounding(0), join.Bounding(1), join.NextShuffle(rowKeepingMethods...)}
	}
	for i, count := range []*float64{&e.left, &e.right, &e.out} {
		if around[i] == nil {
			return e, false
		}
		rows, known := around[i].Rows()
		if *count = float64(rows); !known {
			return e, false
		}
	}
	return e, true
}

// rowKeepingMethods of an RDD give at most one row for each.
var rowKeepingMethods = []string{"map", "mapValues", "values", "keys", "keyBy", "filter"}

// follow goes with the join's rows until they are few again, or for an RDD as far as they are counted.
func (e *explosion) follow(wasted float64) {
	e.downstream = []*dataflow.Dataset{e.join}
	if e.join.RDD != nil {
		e.downstream = append(e.downstream, e.join.NextShuffle(rowKeepingMethods...))
		return
	}
	deduplicating := false // past the first phase of a dropDuplicates
	for d := range e.join.Downstream() {
		op := d.Operator
		if op.Is(model.Limit, model.GroupUDF) {
			return
		}
		e.downstream = append(e.downstream, d)
		rows, counted := d.Rows()
		few := counted && wasted*float64(rows) <= e.out
		switch {
		case few && (op.Is(model.Filter) || d.Kind == dataflow.Join || planwalk.DropsDuplicates(op) && !feedsDistinctAggregate(d) || limitsGroups(op)):
			e.reducer, e.kept = d, float64(rows)
			return
		case few, op.Is(model.Aggregate) && deduplicating:
			return
		case op.Is(model.Aggregate):
			deduplicating = true
		}
	}
}

// onlyMatched reports whether the join's rows end on the right of a semi or anti join, where duplicates make no difference.
func (e explosion) onlyMatched() bool {
	if e.reducer == nil || !slices.Contains([]string{"LeftSemi", "LeftAnti"}, e.reducer.JoinType()) || e.reducer.SideHolding(e.join) != 1 {
		return false
	}
	// An aggregate or a window on the way may count them.
	return !slices.ContainsFunc(e.downstream, func(d *dataflow.Dataset) bool {
		return d.Kind != dataflow.Join && !planwalk.IsProject(d.Operator) && !d.Operator.Is(model.Filter, model.Shuffle, model.Broadcast, model.Sort)
	})
}

// feedsDistinct reports whether a join's rows go through a projection to a distinct.
func feedsDistinct(join *dataflow.Dataset) bool {
	project := join.Consumer()
	if project == nil || !planwalk.IsProject(project.Operator) || project.Consumer() == nil {
		return false
	}
	distinct := project.Consumer().Operator
	return planwalk.DropsDuplicates(distinct) && len(distinct.Aggregate().Functions) == 0
}

// distinctSide is the side whose rows the join repeats, only for a distinct of that side's columns right after it; else -1.
func (e explosion) distinctSide() int {
	const surely = 1.1 // so many pairs for each row prove that the other side's keys repeat
	if e.reducer == nil || !feedsDistinct(e.join) || e.join.JoinType() != "Inner" {
		return -1
	}
	side := sideOfKeys(e.join.Operator, e.usedColumns())
	if side < 0 || e.out < surely*[2]float64{e.left, e.right}[side] {
		return -1
	}
	return side
}

// usedColumns are those that the projection after the join reads, if there is one.
func (e explosion) usedColumns() plan.Exprs {
	if next := e.downstream[1].Operator; planwalk.IsProject(next) {
		return next.Projection().Columns()
	}
	return nil
}

// feedsDistinctAggregate reports whether an aggregate without functions is only the first step of a distinct count.
func feedsDistinctAggregate(d *dataflow.Dataset) bool {
	for next := range d.Downstream() {
		if above := next.Operator; above.Is(model.Aggregate) && strings.Contains(above.Text, "(distinct ") {
			return true
		} else if !above.Is(model.Aggregate, model.Shuffle, model.Sort) {
			break
		}
	}
	return false
}

func (e explosion) describe(g *dataflow.Graph, hits int) analysis.Draft {
	const title = "A join multiplies its rows"
	times := units.Ratio(e.out, e.left+e.right)
	outputs := fmt.Sprintf("%s, %s as many as its inputs.", units.Plural(int64(e.out), "row"), units.Times(times))
	if e.few {
		outputs = units.Plural(int64(e.out), "row") + "."
	}
	evidence := analysis.Evidence{rulekit.Number("left_rows", e.left), rulekit.Number("right_rows", e.right), rulekit.Number("output_rows", e.out), rulekit.Number("output_ratio", times)}
	join := e.join.Operator
	if join == nil {
		d := rulekit.DatasetDraft(e.join, hits, title, rulekit.JoinPhrase(e.join)+" outputs at least "+outputs)
		d.Evidence, d.Fixes = evidence, []fix.Fix{fix.Changes("Keys repeat on both sides. Add the field that the key lacks, or make one side unique on the key with reduceByKey.",
			"one row of each key is kept, so there are fewer rows"), fewerPairs()}
		return d
	}
	keys := units.Clip(planwalk.Written(join, join.Join().LeftKeys).String(), 60)
	on := keys
	if on == "" {
		on = rulekit.ExprPhrase(join, join.Join().Condition)
	}
	summary := fmt.Sprintf("The join of %s with %s on %s outputs %s", rulekit.RowsPhrase(join.Input(0)), rulekit.RowsPhrase(join.Input(1)), on, outputs)
	if e.reducer != nil {
		by := e.reducer.Operator
		step := "the " + describe.Operator(by)
		switch {
		case e.onlyMatched():
			step = "an IN or EXISTS only asks whether they have a match for " + cmp.Or(describe.Source(by.Input(0)), "other rows") + ", and"
		case by.Join() != nil && len(by.Join().LeftKeys) > 0:
			step = fmt.Sprintf("the join with %s on %s", cmp.Or(describe.Source(by.Input(1-e.reducer.SideHolding(e.join))), "other rows"), rulekit.KeysPhrase(by))
		case by.Is(model.Filter):
			step = "the filter " + rulekit.ExprPhrase(by, by.Condition())
		case by.Is(model.Aggregate):
			step = "dropping the duplicates of " + units.Clip(planwalk.Written(by, by.Aggregate().Keys).String(), 60)
		case by.Is(model.Window):
			step = "a limit on the rank"
		}
		summary += fmt.Sprintf(" Later, %s keeps only %s.", step, units.Count(int64(e.kept)))
		evidence = append(evidence, rulekit.Number("kept_rows", e.kept))
	}
	d := rulekit.DatasetDraft(e.join, hits, title, summary)
	d.Evidence, d.Fixes = rulekit.WithText(evidence, "keys", keys), e.fixes(g)
	if e.few {
		d.Range = analysis.Range{Low: 0.3, High: 3}
	}
	return d
}
