package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/estimate"
	"github.com/stagelight/stagelight/analysis/internal/lazy"
	"github.com/stagelight/stagelight/analysis/internal/library"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/internal/tasktime"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/plan"
	"github.com/stagelight/stagelight/analysis/units"
)

var (
	wastedMaxKept      = &analysis.Threshold{Name: "max_kept", Default: 0.25, Meaning: "the query keeps at most this share of what the scan reads"}
	wastedPartitions   = &analysis.Threshold{Name: "min_partitions", Default: 4, Meaning: "a partitioned table has this many partitions"}
	wastedClusterRows  = &analysis.Threshold{Name: "cluster_rows", Default: 1000, Meaning: "the kept rows are likely in a few partitions if they are this many"}
	wastedClusterTasks = &analysis.Threshold{Name: "cluster_tasks", Default: 8, Meaning: "the scan has this many tasks"}
	wastedEmptyShare   = &analysis.Threshold{Name: "barren_share", Default: 0.75, Meaning: "and this share of its bytes went to tasks that kept nothing"}
	wastedMinShare     = &analysis.Threshold{Name: "min_share", Default: 0.05, Meaning: "the unnecessary reading is this share of all task time"}
)

var wastedScanRule = &analysis.Rule{
	ID:      "wasted-scan",
	Summary: "A scan reads far more than the query keeps.",
	Fires: "Partition pruning fails because the query has no filter on the partition column; a function around a column prevents predicate pushdown; or " +
		"a whole JDBC table is fetched for a few rows. An aggregate over a whole table does not count, nor does a filter that no source could apply, " +
		"or a scan that is a small share of the run. In Delta and Iceberg, data skipping also fails if the table is not clustered by the filter's column. " +
		"A Delta MERGE, UPDATE or DELETE may search partitions that it leaves alone, and Hudi's simple index reads the keys of every file.",
	Fix: "Add a partition filter. Compare the column itself with constants. Let the database apply the condition. Cluster the table. Use Hudi's Bloom index.",
	Pricing: "The scan and its filter process only the rows that are kept. If the source has to skip data by statistics, and the kept rows are not rare, " +
		"in one time range or in a few tasks, only the filter's own time is saved.",
	Thresholds: []*analysis.Threshold{wastedMaxKept, wastedPartitions, wastedClusterRows, wastedClusterTasks, wastedEmptyShare, wastedMinShare,
		wastedSkippingFiles, wastedSkippingKept, rulekit.NoiseSeconds},
	Range:    analysis.Range{Low: 0.7, High: 1.1},
	Explains: []string{"recompute", "small-files", "python-udf", "low-parallelism", "tiny-tasks", "gc-pressure", "data-skew", "stuck-task", "external-wait"},
	Reach:    analysis.AllWork,
	Check:    checkWastedScan,
}

// A filteredScan is a scan with the operators that throw most of its rows away.
type filteredScan struct {
	scan       *model.Operator
	ops        []*model.Operator // the scan, and those up to the last filter
	conditions plan.Exprs        // but for the tests for null that Spark adds
	kept       float64           // rows
	share      float64           // of what was read
	estimated  bool              // the source dropped rows uncounted, so the share comes from the bytes
	join       *model.Operator   // set if a join throws the rows away
	side       int               // of that join, on which the scan lies
	cause      scanProblem
}

// A scanProblem is why a scan reads too much.
type scanProblem uint8

const (
	noProblem scanProblem = iota
	noPruning
	noPushdown
	noSkipping
	fullJDBCFetch
)

func checkWastedScan(p *analysis.Pass) {
	checkSearches(p)
	var hits []analysis.Hit[filteredScan]
	limited := planwalk.EarlyStops{}
	for d := range p.Dataflow().Computed(dataflow.Source) {
		op := d.Operator
		if op.Scan() == nil || op.Scan().Log || !planwalk.HasRowCount(op) || limited.Has(op.Stages[0]) || library.ScansForChange(op) {
			continue
		}
		x := newFilteredScan(d, p.Threshold(wastedMaxKept))
		if x.share > p.Threshold(wastedMaxKept) {
			continue
		}
		if x.cause = x.diagnose(p); x.cause != noProblem {
			hits = append(hits, rulekit.SavingHit(plan.WithoutNumbers(op.Scan().Table.ID()), x.timeSaved(), x))
		}
	}
	if rulekit.AboveShare(p, hits, wastedMinShare) {
		analysis.Gather(p, rulekit.NoGate, hits, func(group []analysis.Hit[filteredScan]) analysis.Draft { return group[0].Facts.describe(len(group)) })
	}
}

func newFilteredScan(source *dataflow.Dataset, maxKept float64) filteredScan {
	scan := source.Operator
	x := filteredScan{scan: scan, ops: []*model.Operator{scan}, kept: planwalk.RowsOut(scan), share: 1}
	passed := x.ops
	for d := range source.Downstream() {
		op := d.Operator
		if !op.Is(model.Filter, model.RowUDF, model.BatchUDF) && !planwalk.IsProject(op) {
			break
		}
		if passed = append(passed, op); op.Is(model.Filter) && planwalk.HasRowCount(op) {
			x.ops, x.kept, x.conditions = slices.Clone(passed), planwalk.RowsOut(op), append(x.conditions, planwalk.Conditions(op)...)
		}
	}
	if rows := planwalk.RowsOut(scan); rows > 0 {
		x.share = x.kept / rows
	}
	if source := scan.Scan(); slices.Contains(planwalk.ParsedFormats, source.Format) && len(source.PushedFilters) > 0 && len(x.conditions) > 0 {
		if read := x.parsedRows(); read > 2*planwalk.RowsOut(scan) {
			x.share, x.estimated = x.kept/read, true
		}
	}
	if scan.Scan().Source == plan.JDBCSource && x.share > maxKept {
		x.followToJoin(source)
	}
	return x
}

// parsedRows estimates how many rows a text format's parser read, since it counts only those that pass its filters.
// That it dropped any shows in tasks that read without yielding a row, or in more bytes for each row than a record has.
func (x *filteredScan) parsedRows() float64 {
	const usualBytes, mostBytes = 300, 20_000
	const leastEmptyShare = 0.4 // one of two tasks, which are never quite equal
	s, bytes := x.scan.Stages[0], float64(x.scan.Scanned().Bytes)
	if x.emptyTaskShare() < leastEmptyShare && bytes < mostBytes*planwalk.RowsOut(x.scan) {
		return 0
	}
	perRow := float64(max(usualBytes, 20*x.scan.Scan().Output.Count()))
	for t := range tasktime.Succeeded(s) {
		if t.RecordsRead > 0 && t.InputBytes > 0 {
			perRow = min(perRow, units.Ratio(t.InputBytes, t.RecordsRead))
		}
	}
	return bytes / perRow
}

// emptyTaskShare is the share of the scan's bytes that went to tasks which kept nothing.
func (x *filteredScan) emptyTaskShare() float64 {
	s := x.scan.Stages[0]
	writes := s.Totals.ShuffleWrite.Bytes+s.Totals.Output.Bytes > 0
	var emptyBytes, all int64
	for t := range tasktime.Succeeded(s) {
		if all += t.InputBytes; t.RecordsRead == 0 || writes && t.WrittenBytes == 0 {
			emptyBytes += t.InputBytes
		}
	}
	return units.Ratio(emptyBytes, all)
}

// followToJoin looks for a join with a small table that keeps few of the scan's rows.
func (x *filteredScan) followToJoin(source *dataflow.Dataset) {
	ops := []*model.Operator{x.scan}
	for d := range source.Downstream() {
		op := d.Operator
		if j := op.Join(); j != nil {
			side := d.SideHolding(source)
			dropsUnmatched := j.Type == "LeftSemi" || j.Type != "LeftAnti" && j.Type != "ExistenceJoin" && (j.Type == "Inner" || j.Type == [2]string{"RightOuter", "LeftOuter"}[side])
			if dropsUnmatched && len(j.LeftKeys) > 0 && planwalk.HasRowCount(op) && planwalk.HasRowCount(op.Input(1-side)) && planwalk.RowsOut(x.scan) > 0 {
				x.join, x.side, x.ops, x.kept = op, side, ops, planwalk.RowsOut(op)
				x.share = max(x.kept, planwalk.RowsOut(op.Input(1-side))) / planwalk.RowsOut(x.scan)
			}
			return
		}
		if !op.Is(model.Filter, model.Shuffle, model.Sort, model.Broadcast) && !planwalk.IsProject(op) {
			return
		}
		ops = append(ops, op)
	}
}

func (x *filteredScan) diagnose(p *analysis.Pass) scanProblem {
	scan := x.scan.Scan()
	partitions := x.scan.Scanned().Partitions
	chosen := slices.ContainsFunc(scan.PartitionFilters, func(e *plan.Expr) bool { return e.Name != "isnotnull" })
	partitioned := len(scan.PartitionColumns) > 0 && (float64(partitions) >= p.Threshold(wastedPartitions) || partitions == 0 && scan.Source == plan.HiveSource)
	switch {
	case x.join == nil && len(x.conditions) == 0:
		return noProblem
	case scan.Source == plan.JDBCSource:
		return fullJDBCFetch
	case partitioned && !chosen && (x.hiddenPartitionFilter() != nil || x.timeCondition() != nil && namedForTime(scan.PartitionColumns) || x.clustered(p) || x.namesPartition()):
		return noPruning
	case slices.Contains([]string{"parquet", "orc", "delta", "iceberg", "hudi"}, scan.Format) && (len(x.pushable()) > 0 || x.typedFilter()):
		return noPushdown
	case x.unskippedColumn(p) != nil:
		return noSkipping
	}
	return noProblem
}

// clustered reports whether many rows are kept, and all come from a few of the tasks.
func (x *filteredScan) clustered(p *analysis.Pass) bool {
	return x.kept >= p.Threshold(wastedClusterRows) && float64(x.scan.Stages[0].NumTasks) >= p.Threshold(wastedClusterTasks) &&
		x.emptyTaskShare() >= p.Threshold(wastedEmptyShare)
}

// namesPartition reports whether a condition is on a column that is named like a partition column, as country_name is like country.
func (x *filteredScan) namesPartition() bool {
	return slices.ContainsFunc(x.conditions.Columns(), func(column *plan.Expr) bool {
		return slices.ContainsFunc(x.scan.Scan().PartitionColumns, func(name string) bool {
			stem := strings.TrimSuffix(strings.TrimSuffix(name, "_id"), "_code")
			return slices.Contains([]string{stem, stem + "_name", stem + "_code", stem + "_id"}, column.Name)
		})
	})
}

// hiddenPartitionFilter is a condition on partition columns alone that Spark could not use, as one in a Python function.
func (x *filteredScan) hiddenPartitionFilter() *plan.Expr {
	for _, condition := range x.conditions {
		columns := x.columnsOf(condition)
		if len(columns) > 0 && !slices.ContainsFunc(columns, func(name string) bool { return !slices.Contains(x.scan.Scan().PartitionColumns, name) }) {
			return condition
		}
	}
	return nil
}

// columnsOf names the columns of a condition, and of the Python functions whose results it reads.
func (x *filteredScan) columnsOf(condition *plan.Expr) (names []string) {
	for _, column := range condition.Columns() {
		names = append(names, x.ops[len(x.ops)-1].Written(column).Columns().Strings()...)
	}
	return names
}

var lambdaName = lazy.Regexp(`\$Lambda|<function1>|\$anonfun`)

// typedFilter reports whether a Dataset's filter is a function of the JVM, which gets whole objects.
func (x *filteredScan) typedFilter() bool {
	return slices.ContainsFunc(x.conditions, func(e *plan.Expr) bool { return e.Kind == plan.Opaque && lambdaName().MatchString(e.Name) })
}

func (x *filteredScan) timeSaved() estimate.TimeSaved {
	var l estimate.WorkSaved
	keep := x.share
	if x.cause == noPruning {
		keep = max(keep, 1/float64(cmp.Or(x.scan.Scanned().Partitions, 100)))
	}
	if x.cause == noSkipping {
		keep = max(keep, 2/float64(x.scan.Scanned().Files))
	}
	const rareShare = 1e-4 // so few rows leave most row groups without any
	if x.cause == noPushdown && x.timeCondition() == nil && x.emptyTaskShare() < 0.5 && x.share > rareShare {
		l.Scale(0, x.ops[1:]...)
	} else {
		l.Scale(keep, x.ops...)
	}
	return l.Time()
}
