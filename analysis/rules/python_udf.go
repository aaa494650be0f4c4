package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/cost"
	"github.com/stagelight/stagelight/analysis/internal/library"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/internal/tasktime"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/profile"
	"github.com/stagelight/stagelight/analysis/units"
)

var (
	udfMinShare      = &analysis.Threshold{Name: "min_share", Default: 0.03, Meaning: "row-at-a-time UDFs count from this share of all task time"}
	udfBatchMinShare = &analysis.Threshold{Name: "batch_share", Default: 0.3, Meaning: "pandas UDFs and Python RDD code get an info finding from this share"}
	udfBatchSeconds  = &analysis.Threshold{Name: "batch_seconds", Default: 20, Meaning: "and this much task time, since starting the workers alone takes seconds"}
)

var pythonUDFRule = &analysis.Rule{
	ID:      "python-udf",
	Summary: "Row-at-a-time Python UDFs take a significant share of the run.",
	Fires: "Tasks spend their time waiting for a plain Python UDF. That is their time off the CPU, up to Spark's own timing of the Python workers or, " +
		"without one, less their waits for storage and for a core. A UDF that is called for each row counts even if Arrow transfers the rows. So does light code between .rdd and toDF. " +
		"Pandas UDFs and other Python RDD code get only an info finding, " +
		"without a saving. But apply in pandas-on-Spark, and applyInPandas, count where their pace shows a call for each row or small group.",
	Fix: "Use built-in functions, or else a pandas UDF. The UDF runs on the executors, so a larger driver does not help.",
	Pricing: "A built-in function does the same work in a fifth of the time that Python took, or a twentieth for a pandas function of rows or small groups, and the JVM pickles no rows. " +
		"With such a function goes what pandas-on-Spark did to sample for it, and to join its result back.",
	Thresholds: []*analysis.Threshold{udfMinShare, udfBatchMinShare, udfBatchSeconds, udfRowMicros, udfGroupRows, udfManyGroups, udfPandasSeconds, rulekit.GroupShare, uploadShipSeconds, rulekit.NoiseSeconds},
	Range:      analysis.Range{Low: 0.7, High: 1.2},
	Check:      checkPythonUDF,
}

type udf struct {
	op       *model.Operator // nil for RDD code
	pythonMS int64
}

func checkPythonUDF(p *analysis.Pass) {
	var rowWise, batched []analysis.Hit[udf]
	var rowMS, batchMS int64
	inPandas := gatherPandasCalls(p)
	for _, s := range p.Stages {
		if !s.RunsPython() || inPandas[s] {
			continue
		}
		pythonMS := p.Profile.Usage(s)[profile.InPython]
		waiting := pythonWait(s, pythonMS)
		addRowWise := func(key string, op *model.Operator) {
			_, waitedMS := tasktime.Reduce(s, waiting)
			pickling := picklingShare(s, op)
			change, ms := tasktime.Reduce(s, func(t *model.Task) int64 { return waiting(t)*4/5 + int64(pickling*float64(t.CPUMS)) })
			rowWise, rowMS = append(rowWise, rulekit.StageHit(key, ms, change, udf{op, waitedMS})), rowMS+waitedMS
		}
		if at := slices.IndexFunc(s.Operators, func(op *model.Operator) bool { return op.Python() != nil && op.Python().PerRow() }); at >= 0 {
			addRowWise(s.Operators[at].Function(), s.Operators[at])
		} else if roundTrip(s, pythonMS) {
			addRowWise(s.Signature(), nil)
		} else if _, shipped := uploadedRows(s, rulekit.ThresholdMS(p, uploadShipSeconds)); !shipped {
			_, ms := tasktime.Reduce(s, waiting)
			op := s.Operator(model.BatchUDF, model.GroupUDF)
			batched, batchMS = append(batched, analysis.Hit[udf]{Key: "batched", Weight: ms, Stages: []*model.Stage{s}, Facts: udf{op, ms}}), batchMS+ms
		}
	}
	draft := func(group []analysis.Hit[udf]) analysis.Draft { return describeUDF(p, group) }
	rowMS, batchMS = rulekit.InRun(p, rowWise, rowMS), rulekit.InRun(p, batched, batchMS)
	if rowMS >= rulekit.ThresholdMS(p, rulekit.NoiseSeconds) && units.Ratio(float64(rowMS), p.Breakdown.UsedCoreMS) >= p.Threshold(udfMinShare) {
		analysis.Gather(p, rulekit.NoGate, rowWise, draft)
	}
	if batchMS >= rulekit.ThresholdMS(p, udfBatchSeconds) && units.Ratio(float64(batchMS), p.Breakdown.UsedCoreMS) >= p.Threshold(udfBatchMinShare) {
		analysis.Gather(p, rulekit.NoGate, batched, draft)
	}
}

// picklingShare is the share of a stage's CPU time in the JVM that went to pickling the rows of a UDF, which may be nil.
func picklingShare(s *model.Stage, op *model.Operator) float64 {
	if !op.Is(model.RowUDF) {
		return 0
	}
	return min(units.Ratio(cost.PickleRowNS*planwalk.RowsIn(op)/1e6, float64(s.CPUMS())), 0.5)
}

// roundTrip reports whether a stage turns a DataFrame into an RDD of Python and back, at a pace that is mostly
// the cost of pickling. A slower function likely does work that no built-in function can.
func roundTrip(s *model.Stage, pythonMS float64) bool {
	const slowestRowMS = 0.05
	calls := func(method string) bool {
		return slices.ContainsFunc(s.RDDs, func(rdd model.RDD) bool { return strings.HasPrefix(rdd.CallSite, method+" at ") })
	}
	return calls("javaToPython") && calls("applySchemaToPythonRDD") && pythonMS <= slowestRowMS*float64(s.Totals.Input.Records+s.Totals.ShuffleRead.Records)
}

// pythonWait shares a stage's wait for Python among its successful tasks, by their time off the CPU.
func pythonWait(s *model.Stage, pythonMS float64) func(*model.Task) int64 {
	offCPU := func(t *model.Task) int64 {
		if t.Outcome != model.TaskSucceeded {
			return 0
		}
		return max(int64(t.RunMS)-int64(t.CPUMS)-int64(t.GCMS)-int64(t.FetchWaitMS), 0)
	}
	_, all := tasktime.Reduce(s, offCPU)
	share := units.Ratio(pythonMS, float64(all))
	return func(t *model.Task) int64 { return int64(share * float64(offCPU(t))) }
}

func describeUDF(p *analysis.Pass, group []analysis.Hit[udf]) analysis.Draft {
	op, s := group[0].Facts.op, group[0].Stages[0]
	var ms int64
	for _, h := range group {
		ms += h.Facts.pythonMS
	}
	share := min(units.Ratio(float64(rulekit.InRun(p, group, ms)), p.Breakdown.UsedCoreMS), 1)
	took := fmt.Sprintf("took about %s of task time, %s of the run's", units.Duration(ms), units.Percent(share))
	d := analysis.Draft{Site: s.CallSite, Subject: model.Subject{Operator: op, Stage: s}, Where: describe.Stage(s), Evidence: analysis.Evidence{rulekit.Number("python_ms", ms), rulekit.Number("task_time_share", share)}}
	if op == nil {
		d.Title, d.Summary = "Python RDD code takes much of the time", fmt.Sprintf("Python code in RDD operations %s, most of it in stage %s.", took, s.Label())
		if roundTrip(s, float64(group[0].Facts.pythonMS)) {
			d.Summary += " The rows leave a DataFrame through .rdd, and come back through toDF or createDataFrame."
		}
		d.Fixes = []fix.Fix{fix.KeepsIf("Use DataFrame operations where you can: they run in the JVM, and avoid pickling the rows.", fix.SameValues)}
		return d
	}
	names := op.Python().Names()
	name := cmp.Or(units.Clip(strings.Join(names, "(), "), 60), "udf")
	d.Where, d.Evidence = rulekit.OperatorDraft(op, 1, "", "").Where, rulekit.WithText(d.Evidence, "function", cmp.Or(op.Function(), "udf"))
	if !op.Python().PerRow() {
		d.Title, d.Summary = "A batched Python function takes much of the time", fmt.Sprintf("%s() %s. It already gets its rows in Arrow batches.", name, took)
		d.Fixes = []fix.Fix{fix.KeepsIf("Check that it works on whole columns and does not loop over rows, and pass it only the columns that it needs.", fix.SameValues)}
		return d
	}
	rows := "its rows"
	if n, ok := op.Rows(); ok {
		rows, d.Evidence = units.Plural(n, "row"), append(d.Evidence, rulekit.Number("rows", n))
	}
	d.Title = "A Python UDF handles one row at a time"
	d.Summary = fmt.Sprintf("The Python UDF %s() %s. The executors pickle %s, call it once for each, and read the results back.", name, took, rows)
	if !op.Is(model.RowUDF) {
		d.Summary = fmt.Sprintf("The Python UDF %s() %s. Arrow transfers %s to it, but it is still called once for each.", name, took, rows)
	}
	calls, vectors := units.Clip(planwalk.Written(op, op.Python().Functions).String(), 120), ""
	// MLlib's models are UDFs of the JVM.
	if strings.Contains(op.Text, "(UDF(") && p.App.Has(model.VectorToArray) && slices.ContainsFunc(p.Stages, func(s *model.Stage) bool { return library.StageMLCall(s).Role != 0 }) {
		calls, vectors = name+"()", " If it takes an element of an MLlib vector, pyspark.ml.functions.vector_to_array gives them as an array."
	}
	d.Fixes = []fix.Fix{fix.KeepsIf(fmt.Sprintf("Write %s with built-in functions, which stay in the JVM. The log does not show what it computes.%s", cmp.Or(calls, "it"), vectors), fix.SameValues)}
	if p.App.Has(model.PandasUDFs) {
		d.Fixes = fix.Either(d.Fixes, []fix.Fix{fix.KeepsIf("Make it a pandas UDF that uses the Series' own methods, so that it handles a whole column at a time.", "it handles nulls as before: one null turns a batch of integers into floats")})
	}
	return d
}
