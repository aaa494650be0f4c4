package ingest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis/fleet/store"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/estimate"
	"github.com/stagelight/stagelight/analysis/internal/lazy"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/tables"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/plan"
	"github.com/stagelight/stagelight/analysis/units"
)

func tableRows(runID string, app *model.Application, graph *dataflow.Graph) (scans []store.TableScan, writes []store.TableWrite) {
	reads, written := tables.Of(app)
	limited := planwalk.EarlyStops{}
	targets := map[*model.Query][]plan.Table{} // by root
	for _, w := range written {
		targets[w.Query.Root] = append(targets[w.Query.Root], w.Table)
	}
	for _, r := range reads {
		row := store.TableScan{
			RunID: runID, QueryID: queryID(r.Query), Table: r.Table.ID(), CatalogName: r.Table.Name, Format: r.Format, Repeat: r.Repeat,
			SizeBytes: positive(r.Bytes), ReadBytes: positive(r.ReadBytes), Rows: positive(r.Rows), Files: positive(r.Files), TaskMS: r.TaskMS,
			Partitions: positive(r.Partitions), Weight: weightOf(app, r.Use),
		}
		if r.Query != nil {
			row.ForWrite = slices.ContainsFunc(targets[r.Query.Root], func(t plan.Table) bool { return t.ID() == row.Table || t.Name != "" && t.Name == row.CatalogName })
		}
		if source := graph.Of(r.Operator); source != nil {
			describeScan(&row, source, len(r.Stages) > 0 && !limited.Has(r.Stages[0]))
		}
		scans = append(scans, row)
	}
	for _, w := range written {
		facts := w.Operator.Write()
		writes = append(writes, store.TableWrite{
			RunID: runID, QueryID: queryID(w.Query), Table: w.Table.ID(), CatalogName: w.Table.Name, Format: w.Format,
			WrittenBytes: positive(w.Bytes), Rows: positive(w.Rows), Files: positive(w.Files), TaskMS: w.TaskMS,
			Partitions: positive(w.Partitions), PartitionColumns: jsonList(facts.PartitionColumns), Mode: strings.ToLower(facts.Mode), Weight: weightOf(app, w.Use),
		})
	}
	return scans, writes
}

func weightOf(app *model.Application, u tables.Use) *float64 {
	if len(u.Stages) == 0 {
		return nil
	}
	return stageWeight(app, u.Stages[0])
}

// stageWeight is nil for a stage that stands only for itself.
func stageWeight(app *model.Application, s *model.Stage) *float64 {
	if app.Weight(s.Start) == 1 {
		return nil
	}
	return new(app.Weight(s.Start))
}

// jsonList is empty, and so null in a table, for an empty list.
func jsonList[T any](list []T) string {
	if len(list) == 0 {
		return ""
	}
	return jsonOf(list)
}

// describeScan notes what a query wanted of a table. A scan that a limit has stopped is not whole, and gets no estimates.
func describeScan(row *store.TableScan, source *dataflow.Dataset, whole bool) {
	op, scan := source.Operator, source.Operator.Scan()
	if scan == nil {
		return
	}
	chosen := slices.DeleteFunc(slices.Clone(scan.PartitionFilters), func(e *plan.Expr) bool { return e.Name == "isnotnull" })
	row.PartitionColumns, row.Metadata = jsonList(scan.PartitionColumns), scan.Log
	partitionFilters := slices.DeleteFunc(namesOf(chosen.Columns()), func(name string) bool { return !slices.Contains(scan.PartitionColumns, name) })

	var filters []store.Filter
	last, ns := op, estimate.OperatorNS(op)
	for d := range source.Downstream() {
		if !d.Operator.Is(model.Filter) && !planwalk.IsProject(d.Operator) {
			break
		}
		if !d.Operator.Is(model.Filter) {
			continue
		}
		last, ns = d.Operator, ns+estimate.OperatorNS(d.Operator)
		for _, condition := range planwalk.Conditions(last) {
			for _, column := range condition.Columns() {
				// The name of a computed column may hold a literal, and Delta has filters of its own.
				if f := (store.Filter{Column: column.Name, Test: testOf(condition)}); scan.Output.Defining(column) != nil && !strings.HasPrefix(f.Column, "__delta_") && !slices.Contains(filters, f) {
					filters = append(filters, f)
				}
			}
		}
	}
	// Iceberg leaves to Spark only the filters that its partitions do not settle. For a rewrite, which needs whole files, it leaves none.
	if scan.Format == "iceberg" && !row.ForWrite {
		partitionFilters = slices.DeleteFunc(pushedColumns(scan), func(name string) bool {
			return slices.ContainsFunc(filters, func(f store.Filter) bool { return f.Column == name })
		})
	}
	row.PartitionFilters, row.Filters, row.JoinKeys = jsonList(partitionFilters), jsonList(filters), jsonList(joinKeys(source))
	// The parser of a text format counts only the rows that pass the filters that it was given.
	parserFilters := slices.Contains(planwalk.ParsedFormats, scan.Format) && slices.ContainsFunc(scan.PushedFilters, func(f string) bool { return !strings.HasPrefix(f, "IsNotNull") })
	if kept, counted := last.Rows(); counted && row.Rows != nil && !parserFilters {
		row.KeptRows = &kept
	}
	if !whole {
		return
	}
	openNS := float64(units.OrZero(row.Files)) * estimate.OpenFileNS(scan.Format)
	var rowsMS, filesMS float64
	for _, s := range op.Stages {
		rowsMS, filesMS = rowsMS+estimate.TaskMS(s, max(ns-openNS, 0)), filesMS+estimate.TaskMS(s, openNS)
	}
	row.RowsMS, row.FilesMS = new(int64(rowsMS)), new(int64(filesMS))
}

// pushedComparison captures the column of a filter such as day >= 20454.
var pushedComparison = lazy.Regexp(`^\(*([A-Za-z_]\w*) (?:[<>]?=|[<>]|IN) `)

// pushedColumns names the columns that Iceberg was asked to compare. Its text does not escape a quote in a string, so what follows
// a string with a comma, or with an odd number of quotes, may be part of a value.
func pushedColumns(scan *plan.Scan) (names []string) {
	for _, filter := range scan.PushedFilters {
		if match := pushedComparison().FindStringSubmatch(filter); match != nil {
			names = append(names, match[1])
		}
		if strings.Count(filter, "'")%2 == 1 {
			break
		}
	}
	return sortedSet(names)
}

func namesOf(columns plan.Exprs) (names []string) {
	for _, column := range columns {
		if !slices.Contains(names, column.Name) {
			names = append(names, column.Name)
		}
	}
	return names
}

// testOf tells whether a source could skip data for a condition, given the bounds of a column in each file.
func testOf(e *plan.Expr) store.Test {
	if len(e.Columns()) != 1 || len(e.Args) < 2 {
		return store.OtherTest
	}
	if e.Kind == plan.Binary && (e.Name == "OR" || e.Name == "AND") {
		left, right := testOf(e.Args[0]), testOf(e.Args[1])
		switch {
		case left == store.OtherTest || right == store.OtherTest:
			return store.OtherTest
		case left == right:
			return left
		}
		return store.RangeTest
	}
	column, constant := e.Args[0], e.Args[1]
	if e.Kind == plan.Binary && column.Kind == plan.Literal {
		column, constant = constant, column
	}
	switch {
	case column.Kind != plan.Column || constant.Kind != plan.Literal:
	case e.Kind == plan.In, e.Kind == plan.Binary && (e.Name == "=" || e.Name == "<=>"):
		return store.EqualTest
	case e.Kind == plan.Binary && slices.Contains([]string{"<", "<=", ">", ">="}, e.Name), e.Kind == plan.Call && e.Name == "startswith":
		return store.RangeTest
	}
	return store.OtherTest
}

// joinKeys lists a scan's own columns that the next few joins match.
func joinKeys(source *dataflow.Dataset) []string {
	const farthest = 64 // steps, which keeps a loop's plan from taking quadratic time
	var keys plan.Exprs
	output, steps := source.Operator.Scan().Output, 0
	for d := range source.Downstream() {
		if j := d.Operator.Join(); j != nil {
			keys = append(keys, slices.DeleteFunc(slices.Concat(j.LeftKeys, j.RightKeys).Columns(), func(column *plan.Expr) bool { return output.Defining(column) == nil })...)
		}
		if steps++; steps == farthest {
			break
		}
	}
	return namesOf(keys)
}

// sortedSet sorts a list, and keeps each element once.
func sortedSet[T cmp.Ordered](list []T) []T {
	slices.Sort(list)
	return slices.Compact(list)
}
