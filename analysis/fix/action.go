package fix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis/fix/quote"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/plan"
)

// An Action is a change to the program, told by the parts of the run that it is about. Package edit makes it in the
// user's text. Without that text it is shown as a template.
type Action interface {
	// condition is what the plans show must hold for the action to keep the result. It may be empty.
	condition(*SafetyChecker) string
	template(*model.Application) *Code
}

// Persist caches a DataFrame or an RDD that is computed several times.
type Persist struct {
	// Rows holds the top operator of each computation of a DataFrame.
	Rows []*model.Operator
	// Stages holds the stages that each compute an RDD, and RDD is its last shared step, if the log tells.
	Stages []*model.Stage
	RDD    *model.RDD
	// Level is a storage level, such as MEMORY_AND_DISK, in place of the default.
	Level string
}

func (a Persist) condition(j *SafetyChecker) string {
	if len(a.Rows) == 0 {
		if j.app.Python {
			return ""
		}
		return "the RDD's functions give the same values each time, and no later step changes or reuses its objects"
	}
	// The steps before a cache run with other columns, filters and partitions too.
	all := All(sourceCondition(j.app, a.Rows[0]), j.layoutConditionOf(a.Rows[0].Subtree()))
	for _, rows := range a.Rows {
		all = All(all, j.conditionAbove(rows))
	}
	return all
}

// sourceCondition is what must hold for some rows to be the same whenever they are read.
func sourceCondition(app *model.Application, rows *model.Operator) string {
	for op := range rows.Subtree() {
		if scan := op.Scan(); scan != nil && scan.Source == plan.JDBCSource {
			return "the database's table does not change during the run"
		}
	}
	tables := rows.Tables()
	for _, q := range app.Queries {
		for op := range q.Plan.Subtree() {
			if w := op.Write(); w != nil && q.Start >= rows.Query.Start && slices.ContainsFunc(tables, func(t plan.Table) bool { return t.ID() == w.Table.ID() }) {
				return "it does not matter whether these rows show the program's own write to " + w.Table.Short()
			}
		}
	}
	return ""
}

func (a Persist) template(app *model.Application) *Code {
	rows, level := "<your DataFrame>", ""
	if len(a.Rows) == 0 {
		rows = "<your RDD>"
	}
	if a.Level != "" {
		level = "StorageLevel." + a.Level
	}
	return Template(app, rows+".persist("+level+")")
}

// ReadBack has later actions read the files of a write, in place of computing its rows again.
type ReadBack struct {
	Write *model.Operator
	// Rows holds the top operator of each later computation.
	Rows []*model.Operator
}

func (a ReadBack) condition(j *SafetyChecker) string { return Persist{Rows: a.Rows}.condition(j) }

func (a ReadBack) template(app *model.Application) *Code {
	if InSQL(a.Write.Query) {
		return nil
	}
	return Template(app, "spark.read."+a.Write.Write().Format+"(<where you wrote it>)")
}

// BroadcastSide has a join broadcast its left (0) or right (1) side.
type BroadcastSide struct {
	Join *model.Operator
	Side int
}

func (a BroadcastSide) condition(j *SafetyChecker) string { return j.conditionAbove(a.Join) }

func (a BroadcastSide) template(app *model.Application) *Code {
	side := a.Join.Input(a.Side)
	if InSQL(a.Join.Query) {
		return SQLTemplate("SELECT /*+ BROADCAST(" + hole(side, "table or its alias") + ") */")
	}
	return Template(app, "F.broadcast("+Frame(side)+")")
}

// Unbroadcast takes out the hint that asked for a broadcast.
type Unbroadcast struct{ Broadcast *model.Operator }

func (a Unbroadcast) condition(j *SafetyChecker) string { return j.conditionAbove(a.Broadcast) }

func (Unbroadcast) template(*model.Application) *Code { return nil }

// Repartition divides rows anew: right after the operator that makes them, or right before a write.
type Repartition struct {
	// At is a scan, a window or any other operator that a call of the program stands for, or a write. It is nil in RDD code.
	At *model.Operator
	// Method is repartition if it is empty, or else coalesce or rebalance.
	Method  string
	Count   int64 // may be 0 beside Columns
	Columns []string
}

func (a Repartition) condition(j *SafetyChecker) string {
	if a.At == nil {
		return rddLayout
	}
	rows := a.At
	if a.At.Is(model.Write) {
		rows = a.At.Input(0)
	}
	if a.Method != "coalesce" && sortedBelow(rows) {
		return All(unsorted, j.conditionAbove(a.At))
	}
	if a.Method == "coalesce" { // it also merges the tasks before it
		return All(j.layoutConditionOf(a.At.Subtree()), j.conditionAbove(a.At))
	}
	return j.conditionAbove(a.At)
}

// Call writes the action as a method's call, from its dot.
func (a Repartition) Call(language quote.Language, column func(name string) string) string {
	var arguments []string
	method := cmp.Or(a.Method, "repartition")
	if method == "rebalance" {
		method, arguments = "hint", []string{language.String(method)}
	}
	if a.Count > 0 {
		arguments = append(arguments, fmt.Sprint(a.Count))
	}
	for _, name := range a.Columns {
		arguments = append(arguments, column(name))
	}
	return "." + method + "(" + strings.Join(arguments, ", ") + ")"
}

// Hint writes the action as a hint of SQL, without the comment around it.
func (a Repartition) Hint() string {
	var arguments []string
	if a.Count > 0 {
		arguments = append(arguments, fmt.Sprint(a.Count))
	}
	for _, name := range a.Columns {
		arguments = append(arguments, quote.Identifier(name))
	}
	return strings.ToUpper(cmp.Or(a.Method, "repartition")) + "(" + strings.Join(arguments, ", ") + ")"
}

func (a Repartition) template(app *model.Application) *Code {
	if a.At != nil && InSQL(a.At.Query) {
		return SQLTemplate("SELECT /*+ " + a.Hint() + " */")
	}
	frame := Frame(a.At)
	if a.At.Is(model.Write) {
		frame = "<your DataFrame>"
	} else if a.At == nil {
		frame = "<what you read>"
	}
	return Template(app, frame+a.Call(languageOf(app), func(name string) string { return Columns(app, name) }))
}

// SetPartitions changes the number in the program's own call of repartition or coalesce.
type SetPartitions struct {
	At    *model.Operator // the shuffle or the Coalesce
	Count int64
	// Spread makes the call a repartition by no column.
	Spread bool
}

func (a SetPartitions) condition(j *SafetyChecker) string {
	if !a.At.Is(model.Coalesce) {
		return j.conditionAbove(a.At)
	}
	all := All(j.conditionAbove(a.At), j.layoutConditionOf(a.At.Subtree()))
	if a.Spread && sortedBelow(a.At) {
		return All(unsorted, all)
	}
	return all
}

func (a SetPartitions) template(app *model.Application) *Code {
	method, rest := "repartition", ""
	switch x := a.At.Exchange(); {
	case a.Spread:
	case x == nil:
		method = "coalesce"
	case x.Partitioning == plan.ByRange:
		method, rest = "repartitionByRange", ", <your columns>"
	case len(x.Keys) > 0:
		rest = ", <your columns>"
	}
	return Template(app, fmt.Sprintf(".%s(%d%s)", method, a.Count, rest))
}

// Remove takes out a call that returns its receiver's rows, such as repartition, orderBy or cache.
type Remove struct {
	// Call names the call by its Methods, and by the Operator that it makes or the Query, Job or Stage that it leads to.
	Call model.Subject
}

func (a Remove) condition(j *SafetyChecker) string {
	op := a.Call.Operator
	if op.Is(model.CacheScan) { // without the cache, a later action may compute other rows
		return All(sourceCondition(j.app, op), j.layoutConditionOf(op.Subtree()), j.conditionAbove(op))
	}
	return j.conditionAbove(op)
}

func (Remove) template(*model.Application) *Code { return nil }

// SetStorageLevel gives a call of cache or persist another level, such as MEMORY_AND_DISK.
type SetStorageLevel struct {
	Call  model.Subject // as in Remove
	Level string
}

func (SetStorageLevel) condition(*SafetyChecker) string { return "" }

func (a SetStorageLevel) template(app *model.Application) *Code {
	return Template(app, ".persist(StorageLevel."+a.Level+")")
}

// AddFilter puts a filter right after a scan, and leaves the program's own filters as they are.
type AddFilter struct {
	Scan *model.Operator
	// Bounds must all hold. If the log does not tell them, Columns are those that the filter is to test.
	Bounds  []Bound
	Columns []string
}

// A Bound compares a column with a string, which Spark casts to the column's type.
type Bound struct {
	Column, Operator, Value string
	// Digits compares only the digits of a date whose type and separators are not known.
	Digits bool
}

func (a AddFilter) condition(j *SafetyChecker) string {
	if len(a.Bounds) > 0 && a.Bounds[0].Digits {
		return All(a.Bounds[0].Column+" holds the year, month and day in that order", j.conditionAbove(a.Scan))
	}
	return j.conditionAbove(a.Scan)
}

// SQL writes the filter's condition.
func (a AddFilter) SQL() string {
	parts := make([]string, len(a.Bounds))
	for i, b := range a.Bounds {
		column := quote.Identifier(b.Column)
		if b.Digits {
			column = "translate(CAST(" + column + " AS STRING), '-/', '')"
		}
		parts[i] = column + " " + b.Operator + " " + quote.SQL.String(b.Value)
	}
	return strings.Join(parts, " AND ")
}

func (a AddFilter) template(app *model.Application) *Code {
	condition := "<a condition on " + strings.Join(a.Columns, ", ") + ">"
	if InSQL(a.Scan.Query) {
		return SQLTemplate("WHERE (<your condition>) AND " + cmp.Or(a.SQL(), condition))
	}
	if len(a.Bounds) > 0 {
		condition = languageOf(app).String(a.SQL())
	}
	return Template(app, Frame(a.Scan)+".where("+condition+").where(<your condition>)")
}

// ReadOption gives a scan's reader an option.
type ReadOption struct {
	Scan        *model.Operator
	Name, Value string
}

func (a ReadOption) condition(j *SafetyChecker) string { return j.conditionAbove(a.Scan) }

func (a ReadOption) template(app *model.Application) *Code {
	language := languageOf(app)
	return Template(app, ".option("+language.String(a.Name)+", "+language.String(a.Value)+")")
}

// ReadSchema gives a scan's reader its columns, so that it need not infer them.
type ReadSchema struct {
	Scan    *model.Operator
	Columns []plan.SchemaField
	// InSQL says that the table is declared by a statement.
	InSQL bool
}

// DDL writes the schema.
func (a ReadSchema) DDL() string { return (&plan.Scan{Schema: slices.Clip(a.Columns)}).DDL() }

func (ReadSchema) condition(*SafetyChecker) string { return "" }

func (a ReadSchema) template(app *model.Application) *Code {
	if a.InSQL {
		return SQLTemplate("(" + a.DDL() + ")")
	}
	return Template(app, ".schema("+languageOf(app).String(a.DDL())+")")
}
