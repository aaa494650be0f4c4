package edit

import (
	"testing"

	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/logtest"
	"github.com/stagelight/stagelight/analysis/model"
)

func TestAVariableIsReadBackOnlyWhereTheFilesCanStandForIt(t *testing.T) {
	const (
		made  = "orders = spark.read.parquet(\"/data/orders\")\ntotals = orders.groupBy(\"store\").sum(\"amount\")"
		write = "\ntotals.write.mode(\"overwrite\").parquet(out)\n"
		use   = "totals.collect()\n"
	)
	for name, program := range map[string]string{
		"a plain variable":             made + write + "«→totals = totals.sparkSession.read.parquet(out)\n»" + use,
		"an alias":                     made + ".alias(\"t\")" + write + use,
		"a column of an earlier frame": made + write + "totals.where(orders.store > 0).collect()\n",
		"a use from before the write":  made + "\nlarge = totals.dropna()" + write + "large.collect()\n",
		"a path that is made anew":     made + "\ntotals.write.parquet(new_path())\n" + use,
		"an outer variable":            made + "\ndef report():\n    totals.write.parquet(out)\n    " + use + "report()\n",
	} {
		before, want := sides(program)
		e, folder := editor(t, "job.py", before, []query{{"parquet", func() *logtest.Op { return totals().Save("totals", "") }}, {"collect", totals}})
		e.Attach("finding", []fix.Fix{fix.Keeps("Read it back.").By(fix.ReadBack{Write: first(e.app, 0, model.Write), Rows: []*model.Operator{first(e.app, 1, model.Aggregate)}})})
		got, patch := before, e.Patch(true)
		if patch.Text != "" {
			got = gitApply(t, folder, "job.py", patch.Text)
		}
		if got != want {
			t.Errorf("%s: the program became\n%s\nwant\n%s\n%+v", name, got, want, patch.LeftOut)
		}
	}
}
