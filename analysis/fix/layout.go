package fix

import (
	"iter"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis/internal/lazy"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/plan"
)

// The layout of rows is which of them meet in a partition, and in what order. A join's strategy, a number of partitions
// and a cache all change it. This file finds the operators whose result depends on it.

var (
	// positional functions take their value from a row's place, from a generator that each partition seeds, or from any Java method.
	positionalCall = lazy.Regexp(`(?i)\b(monotonically_increasing_id|spark_partition_id|randn?|random|randstr|uniform|uuid|shuffle|input_file_name|input_file_block_\w+|(?:try_)?reflect|java_method)\(`)
	// arrivalCall finds the aggregates that depend on the order in which rows arrive.
	arrivalCall = lazy.Regexp(`(?i)\b(?:partial_|merge_)?(first|last|first_value|last_value|any_value|collect_list|collect_set|array_agg|listagg|string_agg|` +
		`max_by|min_by|mode|approx_percentile|percentile_approx|histogram_numeric|approx_top_k)\(`)
	// tieCall finds the window functions and frames that tell rows apart whose sort keys are equal.
	tieCall        = lazy.Regexp(`\b(row_number|lag|lead|ntile|nth_value)\(`)
	boundedRows    = lazy.Regexp(`specifiedwindowframe\(RowFrame, (?:[^u]|unboundedpreceding\$\(\), [^u])`)
	rankCall       = lazy.Regexp(`\b(?:dense_rank|percent_rank|rank)\(`)
	shownRows      = lazy.Regexp(`^Project(?:$| \[\]| \[toprettystring\()`)
	wholePartition = lazy.Regexp(`^(MapPartitions|MapInPandas|MapInArrow|PythonMapInArrow|MapGroups|CoGroup)`)
)

const (
	rddLayout = "the RDD code does not depend on the partitions or the order of its rows"
	unsorted  = "nothing relies on the order that the rows were sorted into"
)

func runsRDDCode(job *model.Job) bool {
	return job != nil && job.Query == nil && !slices.Contains([]string{"parquet", "orc", "csv", "json", "load", "table", "sql"}, job.CallSite.Action)
}

// LayoutCondition is what must hold for an operator to give the same result from another layout of its input. It is
// empty if it always does.
func (j *SafetyChecker) LayoutCondition(op *model.Operator) string {
	if op.Is(model.FileScan, model.CacheScan, model.DriverScan, model.Write) {
		return ""
	}
	// StringIndexer collects its counts with collect_list, and then sorts them.
	if strings.Contains(op.Text, "collect_list(struct(count, count#") && strings.Contains(op.Query.Details, ".ml.feature.StringIndexer.") {
		return ""
	}
	// The rounds of a loop or stream differ only in their ids.
	key := plan.WithoutNumbers(op.Text)
	condition, known := j.ofCalls[key]
	if !known {
		condition = j.callCondition(op)
		j.ofCalls[key] = condition
	}
	if j.calls.Stateful && (op.Is(model.RowUDF, model.BatchUDF) || op.JVMFunction() != "") {
		condition = All(condition, "no UDF carries a value from one row to the next")
	}
	return All(condition, operatorCondition(op))
}

// ActionCondition is the like of LayoutCondition for a query's action. PySpark logs the plan of tail() without its limit.
func ActionCondition(q *model.Query) string {
	if q != nil && q.CallSite.Action == "tail" {
		return "it does not matter which rows tail() returns"
	}
	return ""
}

// operatorCondition is that of an operator's kind.
func operatorCondition(op *model.Operator) string {
	switch {
	case op.Is(model.Sample):
		return "it does not matter which rows a sample or a randomSplit picks"
	case op.Is(model.Window):
		return tieCondition(op)
	case op.Is(model.Limit):
		return limitCondition(op)
	case wholePartition().MatchString(op.Name), op.Is(model.GroupUDF):
		return "the function that gets a whole group or partition does not depend on the order or the batches of its rows"
	}
	return ""
}

// callCondition is that of the functions which an operator calls.
func (j *SafetyChecker) callCondition(op *model.Operator) (all string) {
	// Any call of the program may hide in a text that is cut short, or in an aggregate's results, which Spark does not print.
	text, anyCall := op.Text, " "+strings.Join(j.calls.Names, "( ")+"("
	var hidden, results string
	if strings.Contains(text, " more field") {
		hidden = anyCall
	} else if op.Is(model.Aggregate) {
		results = anyCall
	}
	for _, call := range positionalCall().FindAllStringSubmatch(text+hidden+results, -1) {
		all = All(all, "the values of "+strings.ToLower(call[1])+"() may change")
	}
	if !op.Is(model.Aggregate, model.Window) {
		return all
	}
	if call := tieCall().FindStringSubmatch(hidden); call != nil && op.Is(model.Window) {
		all = All(all, "no two rows tie in the order of "+call[1]+"()")
	}
	if onlyGathersExpanded(op) {
		text = ""
	}
	for _, call := range arrivalCall().FindAllStringSubmatch(text+hidden, -1) {
		switch name := strings.ToLower(call[1]); {
		case slices.Contains(j.calls.OrderIgnored, name):
		case name == "first" && op.Is(model.Aggregate):
			all = All(all, "it does not matter which row of a group first() or dropDuplicates() keeps")
		default:
			all = All(all, "the order in which rows reach "+name+"() does not matter")
		}
	}
	return all
}

// onlyGathersExpanded reports whether all calls of first are Spark's own, which carry one value past distinct aggregates.
func onlyGathersExpanded(op *model.Operator) bool {
	calls := arrivalCall().FindAllString(op.Text, -1)
	return strings.Contains(op.Text, "FILTER (WHERE (gid#") && len(calls) == strings.Count(op.Text, ", true) FILTER (WHERE (gid#")
}

func tieCondition(op *model.Operator) string {
	name := "the window"
	if call := tieCall().FindStringSubmatch(op.Text); call != nil {
		name = call[1] + "()"
	} else if len(boundedRows().FindAllString(op.Text, -1)) <= len(rankCall().FindAllString(op.Text, -1)) {
		return ""
	}
	if w := op.Window(); w != nil && unique(op, slices.Concat(w.PartitionBy, w.OrderBy)) {
		return ""
	}
	return "no two rows tie in the order of " + name
}

// limitCondition passes the limit of show(), which only prints some rows, and that of isEmpty(), which takes no column.
func limitCondition(op *model.Operator) string {
	action, input := op.Query.Root.CallSite.Action, op.Input(0)
	for input != nil && input.Plumbing() {
		input = input.Input(0)
	}
	if op.Name == "CollectLimit" && (strings.HasPrefix(action, "show") || action == "isEmpty" || input != nil && shownRows().MatchString(input.Text)) {
		return ""
	}
	switch sort := op.Sort(); {
	case sort != nil && unique(op, sort.Keys), unique(op, nil):
		return ""
	case sort != nil:
		return "no two rows tie in the order before the limit"
	}
	return "it does not matter which rows the limit keeps"
}

// unique reports whether no two input rows of an operator are equal in some columns, because those hold all the keys of
// the aggregate that made the rows.
func unique(op *model.Operator, columns plan.Exprs) bool {
	for len(op.Inputs()) == 1 && !op.Inputs()[0].Is(model.Generate, model.BatchUDF, model.GroupUDF) && op.Inputs()[0].Expand() == nil {
		if op = op.Inputs()[0]; op.Aggregate() != nil {
			return !slices.ContainsFunc(op.Aggregate().Keys, func(key *plan.Expr) bool {
				return !slices.ContainsFunc(columns, func(c *plan.Expr) bool {
					if c.Kind == plan.Order {
						c = c.Args[0]
					}
					return key.Kind == plan.Column && c.Kind == plan.Column && c.ID == key.ID
				})
			})
		}
	}
	return false
}

// layoutConditionOf joins the conditions of some operators.
func (j *SafetyChecker) layoutConditionOf(ops iter.Seq[*model.Operator]) (all string) {
	for op := range ops {
		all = All(all, j.LayoutCondition(op))
	}
	return all
}

// conditionAbove joins the conditions of the operators and the action that take an operator's rows. It may be nil.
func (j *SafetyChecker) conditionAbove(op *model.Operator) (all string) {
	if op != nil {
		all = ActionCondition(op.Query)
	}
	for op != nil && op.Parent != nil {
		op = op.Parent
		all = All(all, j.LayoutCondition(op))
	}
	return all
}

// sortedBelow reports whether an operator's rows come in an order that the program asked for.
func sortedBelow(op *model.Operator) bool {
	for ; op != nil; op = op.Input(0) {
		if sort := op.Sort(); sort != nil && (sort.Global || op.Is(model.Limit) || !op.Parent.Is(model.ShuffleJoin, model.Window, model.Aggregate, model.GroupUDF) && !writesPartitions(op)) {
			return true
		}
		if len(op.Inputs()) == 0 || op.Is(model.Aggregate, model.ShuffleJoin) || op.Is(model.Shuffle) && op.Exchange().Partitioning != plan.Single {
			break
		}
	}
	return false
}

// writesPartitions reports whether a sort is the one that Spark adds for a partitioned write.
func writesPartitions(sort *model.Operator) bool {
	for op := sort.Parent; op != nil; op = op.Parent {
		if w := op.Write(); w != nil {
			return len(w.PartitionColumns) >= len(sort.Sort().Keys)
		}
	}
	return false
}
