package rules

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/internal/logtest"
)

// wholeProgram analyzes a run of one of the reference programs, with its text.
func wholeProgram(t *testing.T, name, variant string) *analysis.Result {
	t.Helper()
	programs := logtest.Shared(t, "field", "programs")
	r := analyze(logtest.Open(t, filepath.Join(programs, "logs", name+"."+variant)))
	root, err := os.OpenRoot(filepath.Join(programs, "src", name))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = root.Close() })
	if _, err := r.AttachSource(root); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestWholePrograms(t *testing.T) {
	type cause struct {
		rule, says, line string
		ms               float64 // that the faster version saved; 0 where it also fixed other things
	}
	for name, causes := range map[string][]cause{
		"orders_etl":      {{"recompute", "7 actions", "orders_etl.py:37", 11_000}},
		"payments_stream": {{"recompute", `query "payments", 5 actions of the foreachBatch function each computed the micro-batch, with its stateful dropDuplicates`, "payments_stream.py:18", 0}},
		"ps_report":       {{"python-udf", "groupby.apply", "ps_report.py:39", 39_000}, {"python-udf", "axis=1", "ps_report.py:19", 20_000}},
		"churn_ml":        {{"recompute", "(StringIndexer)", "churn_ml.py:13", 0}, {"tiny-tasks", "LogisticRegression.fit", "churn_ml.py:24", 12_000}},
	} {
		t.Run(name, func(t *testing.T) {
			r := wholeProgram(t, name, "fault")
			for _, c := range causes {
				at := slices.IndexFunc(r.Findings, func(f analysis.Finding) bool {
					return f.Rule == c.rule && f.Severity != analysis.Info && strings.Contains(f.Summary, c.says)
				})
				if at < 0 {
					t.Fatalf("no warning of %s says %q: %s", c.rule, c.says, asJSON(t, r.Findings))
				}
				f := r.Findings[at]
				if !strings.HasSuffix(f.Site.FileLine(), c.line) {
					t.Errorf("%q is at %s, want %s", c.says, f.Site.FileLine(), c.line)
				}
				if c.ms > 0 && math.Abs(float64(*f.SavingMS)-c.ms) > 0.3*c.ms {
					t.Errorf("%q saves %d ms, and the rerun %.0f", c.says, *f.SavingMS, c.ms)
				}
			}
			if found := findingsOf(r, "driver-gap"); name == "churn_ml" && len(found) > 0 {
				t.Errorf("the optimizer's iterations are taken for a loop: %s", found[0].Summary)
			}
			for _, f := range wholeProgram(t, name, "fixed").Findings {
				if f.Severity != analysis.Info && slices.ContainsFunc(causes, func(c cause) bool { return c.rule == f.Rule }) {
					t.Errorf("the faster version has a warning: %s", f.Summary)
				}
			}
		})
	}
}

func TestApplyInPandasOnSmallGroups(t *testing.T) {
	program := func(groups, ms int64) *logtest.Program {
		return logtest.New().SQL("save at job.py:4", logtest.Table("parquet", "orders", "coupon:string,price:double").Files(8, 80*mib).Rows(2e6).
			ApplyInPandas("coupon", "summary(coupon#, price#)").Rows(groups).Runs(logtest.Tasks(8, task{MS: ms, WaitMS: ms * 9 / 10})).Save("totals", ""))
	}
	fires(t, "python-udf", program(2e5, minute)).is(analysis.Critical).says("applyInPandas on orders by coupon", "likely small")
	fires(t, "python-udf", program(5000, 3*second)).says("likely small")
	fires(t, "python-udf", program(200, minute)).is(analysis.Info).omits("likely small")
	fires(t, "python-udf", program(2e5, 100*minute)).is(analysis.Info).omits("likely small")
}

func TestAnUncachedTrainingSet(t *testing.T) {
	only(t, "recompute", analyze(logtest.Recorded(t, "recompute_training.fault"))).shows("runs", 6).says("LinearRegression.fit computed stands grouped by part 6 times", "persist()")
	if found := findingsOf(analyze(logtest.Recorded(t, "recompute_training.fixed")), "recompute"); len(found) > 0 {
		t.Errorf("with the cache: %s", found[0].Summary)
	}
}

func TestPredictionsForEachMetric(t *testing.T) {
	only(t, "recompute", analyze(logtest.Recorded(t, "recompute_evaluations.fault"))).shows("runs", 4).says("Persist the DataFrame of predictions")
}
