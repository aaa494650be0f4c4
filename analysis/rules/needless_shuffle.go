package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/estimate"
	"github.com/stagelight/stagelight/analysis/internal/lazy"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/program"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/plan"
	"github.com/stagelight/stagelight/analysis/units"
)

var (
	needlessMinMiB  = &analysis.Threshold{Name: "min_mib", Default: 8, Meaning: "the unnecessary shuffles of one call site write this much"}
	needlessCombine = &analysis.Threshold{Name: "min_ratio", Default: 20, Meaning: "a shuffle could have been combined if it is this many times what its groups come to"}
	needlessCostly  = &analysis.Threshold{Name: "costly_ns", Default: 400, Meaning: "work that usually takes more nanoseconds than this for a row is worth a repartition"}
)

var needlessShuffleRule = &analysis.Rule{
	ID:      "needless-shuffle",
	Summary: "A shuffle is unnecessary.",
	Fires: "A repartition or a sort is followed by another shuffle that undoes it, or all rows are shuffled where a map-side combine would do, as with " +
		"groupByKey or with a window whose duplicates are then dropped, or a distinct or UNION finds no duplicate, or a filter drops most rows right after a dropDuplicates that found few duplicates, or a filter on dates after a window over neighbouring rows, or an RDD is sorted for a take, " +
		"or row_number() sorts many rows of numbers and dates for each one that it keeps, or a join pairs neighbouring rows by their row numbers, or a sort before a write of Parquet or ORC runs a join, window or Python function twice, or a repartition before a write only makes more and smaller files. " +
		"A repartition that spreads expensive work or otherwise sets a write's files does not count, nor does a sort whose order a later step may " +
		"rely on.",
	Fix: "Remove the repartition, the sort or the distinct. In place of groupByKey, use reduceByKey or aggregateByKey, and in place of the window, groupBy, with max_by for the latest row. In place of the join, use lag.",
	Pricing: "Writing and reading the shuffle are saved. That share of each stage is estimated from each operator's rows and bytes. The later stage's " +
		"other work moves to the earlier stage's tasks. After groupByKey, 10% to 30% of the later stage remains.",
	Thresholds: []*analysis.Threshold{needlessMinMiB, needlessCombine, needlessCostly, rulekit.TaskShare, rulekit.NoiseSeconds},
	Range:      analysis.Range{Low: 0.7, High: 1.2},
	Explains:   []string{"spill", "gc-pressure", "tiny-tasks", "large-partitions", "data-skew", "low-parallelism", "shuffle-wait", "large-broadcast"},
	Reach:      analysis.ProgramWork,
	Check:      checkNeedlessShuffle,
}

// A redundantShuffle is a shuffle that the result does not need.
type redundantShuffle struct {
	bytes int64
	// sortedBytes is about how much is sorted for it, where that is more than it writes.
	sortedBytes int64
	describe    func(hits int) analysis.Draft
}

func checkNeedlessShuffle(p *analysis.Pass) {
	var hits []analysis.Hit[redundantShuffle]
	for shuffle := range p.Dataflow().Computed(dataflow.Shuffle) {
		judge := redundantExchange
		if shuffle.RDD != nil {
			judge = redundantRDDShuffle
		}
		if h, found := judge(p, shuffle); found {
			hits = append(hits, h)
		}
	}
	driver := sync.OnceValue(func() *program.DriverGaps { return program.NewDriverGaps(p) })
	for join := range p.Dataflow().Computed(dataflow.Join) {
		if h, found := neighboursByJoin(p, driver, join); found {
			hits = append(hits, h)
		}
	}
	hits = rulekit.LargeGroups(hits, p.Threshold(needlessMinMiB)*units.MiB, func(r redundantShuffle) float64 { return float64(max(r.bytes, r.sortedBytes)) })
	if rulekit.AboveNoise(p, hits) {
		analysis.Gather(p, rulekit.NoGate, hits, func(group []analysis.Hit[redundantShuffle]) analysis.Draft {
			d := group[0].Facts.describe(len(group))
			d.Evidence = append(d.Evidence, rulekit.Number("shuffle_bytes", group[0].Facts.bytes))
			return d
		})
	}
}

// mayBeNeedless leaves out the shuffles that a join, window or aggregate is known to require.
func mayBeNeedless(x *plan.Exchange) bool {
	return x.Asked() || x.Partitioning == plan.ByRange || x.Partitioning == plan.ByHash && x.Origin == ""
}

// shuffleJudges each know one way of writing a query that needs a shuffle, or more of one, than another way.
var shuffleJudges = []func(*analysis.Pass, *dataflow.Dataset) (analysis.Hit[redundantShuffle], bool){
	redundantDistinct, lateFilter, redundantWindow, topRowWindow, sortBeforeWrite, splitBeforeWrite,
}

func redundantExchange(p *analysis.Pass, shuffle *dataflow.Dataset) (h analysis.Hit[redundantShuffle], found bool) {
	for _, judge := range shuffleJudges {
		if h, found = judge(p, shuffle); found {
			return h, true
		}
	}
	// A shuffle with a second reader would stay.
	if shuffle.Consumer() == nil || !mayBeNeedless(shuffle.Operator.Exchange()) {
		return h, false
	}
	sort, undoneBy := followShuffle(p, shuffle)
	if undoneBy == nil || sort != nil && orderMatters(sort, undoneBy.Operator) {
		return h, false
	}
	r, pays := estimate.WithoutShuffle(shuffle, shuffle.Consumer())
	return rulekit.SavingHit(rulekit.DatasetKey(shuffle), r, redundantShuffle{bytes: shuffle.Bytes(), describe: func(hits int) analysis.Draft {
		return describeRedundantShuffle(shuffle, sort, undoneBy, hits)
	}}), pays
}

// followShuffle passes over the operators that work on rows wherever they lie, if they are cheap or follow a sort. It returns the next exchange, or an
// aggregate that would have shrunk the rows before their shuffle, or else nil. On the way may lie the shuffle's sort.
func followShuffle(p *analysis.Pass, from *dataflow.Dataset) (sort, undoneBy *dataflow.Dataset) {
	costlyNS, shuffle := p.Threshold(needlessCostly), from.Operator
	x := shuffle.Exchange()
	var partial *model.Operator
	for d := range from.Downstream() {
		op := d.Operator
		switch a := op.Aggregate(); {
		case op.Is(model.Shuffle, model.Broadcast):
			// A sort samples its input, which a shuffle before it keeps from being computed twice.
			if op.Is(model.Shuffle) && op.Exchange().Partitioning == plan.ByRange && sort == nil && !plainScan(shuffle) {
				return nil, nil
			}
			return sort, d
		case op.Is(model.Sort):
			if op.Sort().Global {
				sort = d
			}
		case op.Write() != nil && op.Write().Format == "jdbc" && sort != nil:
			return sort, d
		case a != nil && partial == nil && (x.Asked() || sort != nil || a.Partial && !strings.Contains(op.Text, "merge_")):
			if partial = op; estimate.ExpressionNS(a.Functions...) > costlyNS {
				return nil, nil
			}
		case a != nil && partial != nil && x.Asked() && planwalk.HasRowCount(op) && !buffersAllValues(a) && planwalk.RowsOut(shuffle) >= p.Threshold(needlessCombine)*planwalk.RowsOut(op)*float64(shuffle.Stages[0].NumTasks):
			return sort, d
		case !isRowWise(op), sort == nil && estimate.OperatorNS(op) > costlyNS*planwalk.RowsOut(shuffle):
			return nil, nil
		}
	}
	return nil, nil
}

// isRowWise reports whether an operator gives the same rows however its input is divided.
func isRowWise(op *model.Operator) bool {
	scalarUDF := op.Python() != nil && op.Python().EvalType != 0
	return !dependsOnPartitioning(op) && (op.Is(model.Filter, model.Generate, model.BroadcastJoin) || planwalk.IsProject(op) || scalarUDF || op.Expand() != nil || limitsGroups(op))
}

// plainScan reports whether nothing but a scan of a columnar table feeds a shuffle.
func plainScan(shuffle *model.Operator) bool {
	return estimate.OperatorNS(shuffle) >= estimate.StageNS(shuffle.Stages[0])/2
}

// buffersAllValues reports whether an aggregate's partial results are as large as its input.
func buffersAllValues(a *plan.Aggregate) bool {
	return slices.ContainsFunc(a.Functions, func(f *plan.Expr) bool {
		return strings.HasPrefix(f.Name, "collect_") || f.Name == "percentile" || f.Name == "median" || f.Name == "listagg"
	})
}

// dependsOnPartitioning reports whether an operator's values depend on the partition or the position of a row.
func dependsOnPartitioning(op *model.Operator) bool {
	return slices.ContainsFunc([]string{"monotonically_increasing_id", "SPARK_PARTITION_ID", "rand(", "randn("}, func(mark string) bool { return strings.Contains(op.Text, mark) })
}

// orderMatters reports whether a program may count on a sort's order, even where Spark does not promise to keep it.
func orderMatters(sort *dataflow.Dataset, undoneBy *model.Operator) bool {
	if x := undoneBy.Exchange(); x != nil && x.Partitions == 1 && !undoneBy.Input(0).Is(model.Aggregate) {
		return true
	}
	for d := range sort.Downstream() {
		op := d.Operator
		picks := op.Aggregate() != nil && slices.ContainsFunc(op.Aggregate().Functions, dependsOnOrder) ||
			op.Window() != nil && orderedWindowFunction().MatchString(op.Text)
		if picks || dependsOnPartitioning(op) || op.Is(model.GroupUDF) || op.Is(model.Limit) && op.Sort() == nil {
			return true
		}
	}
	return false
}

// orderFreeAggregates are the functions that are known to give the same result for rows in any order.
var orderFreeAggregates = strings.Fields("count count_if sum try_sum avg mean try_avg min max approx_count_distinct percentile median " +
	"stddev stddev_samp stddev_pop std variance var_samp var_pop skewness kurtosis corr covar_pop covar_samp bit_and bit_or bit_xor")

func dependsOnOrder(aggregate *plan.Expr) bool {
	return !slices.Contains(orderFreeAggregates, aggregate.Name)
}

var orderedWindowFunction = lazy.Regexp(`\b(first|last|(first|last|any|nth)_value|collect_list|array_agg|listagg|string_agg)\(`)

func describeRedundantShuffle(from, sort, to *dataflow.Dataset, hits int) analysis.Draft {
	shuffle, undoneBy, bytes := from.Operator, to.Operator, from.Bytes()
	x, rows := shuffle.Exchange(), rulekit.RowsPhrase(shuffle)
	var keys plan.Exprs
	for _, key := range x.Keys {
		keys = append(keys, shuffle.Written(key.Bare()))
	}
	next := "the " + describe.Operator(undoneBy)
	for d := range to.Downstream() {
		if op := d.Operator; undoneBy.Is(model.Shuffle, model.Broadcast) && (op.Is(model.Aggregate, model.Window, model.GroupUDF) || op.Join() != nil) {
			next = "the " + describe.Operator(op)
			break
		}
	}
	title := "A repartition is unnecessary"
	summary := fmt.Sprintf("A repartition shuffles %s, %s, only for %s to shuffle them again.", rows, units.Bytes(bytes), next)
	remedy := fix.Keeps("Remove the repartition: the next step does its own shuffle.").
		By(fix.Remove{Call: model.Subject{Methods: []string{"repartition", "repartitionByRange"}, Operator: shuffle}})
	switch shrunk := planwalk.RowsOut(undoneBy); {
	case sort != nil:
		title = "A sort's order is never used"
		remedy = fix.KeepsIf("Remove the sort. If the result must be in order, sort last.", "no later step relies on the order of its rows, as a window does to break ties").
			By(fix.Remove{Call: model.Subject{Methods: []string{"orderBy", "sort"}, Operator: sort.Operator}})
		summary = fmt.Sprintf("A sort by %s shuffles %s, %s, but %s does not keep that order.", units.Clip(keys.String(), 60), rows, units.Bytes(bytes), next)
	case undoneBy.Is(model.Aggregate):
		summary = fmt.Sprintf("A repartition shuffles all %s, %s, for %s, which makes %s of them. On its own it would combine them before its shuffle.",
			rows, units.Bytes(bytes), next, units.Count(int64(shrunk)))
	case shrunk > 0 && 2*shrunk < planwalk.RowsOut(shuffle):
		summary = fmt.Sprintf("A repartition shuffles %s, %s, just before %s, which has a shuffle of its own and needs only %s in it.",
			rows, units.Bytes(bytes), next, units.Plural(int64(shrunk), "row"))
	}
	if fix.InSQL(shuffle.Query) {
		remedy.Text += map[bool]string{true: " In SQL it is an ORDER BY in a subquery or view.", false: " In SQL it is a REPARTITION or REBALANCE hint, or DISTRIBUTE BY."}[sort != nil]
	}
	d := rulekit.DatasetDraft(cmp.Or(sort, from), hits, title, summary)
	if sort == nil {
		d.Where = strings.Replace(d.Where, "shuffle", "repartition", 1)
	}
	d.Evidence, d.Fixes = analysis.Evidence{rulekit.Number("rows", planwalk.RowsOut(shuffle))}, []fix.Fix{remedy}
	return d
}
