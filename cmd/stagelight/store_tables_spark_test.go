package main

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stagelight/stagelight/analysis/fleet/store"
	"github.com/stagelight/stagelight/analysis/fleet/tables"
	"github.com/stagelight/stagelight/analysis/units"
)

var (
	layoutTables = flag.String("layout-tables", "clicks,events", "with -layouts, the tables to try, of orders, clicks and events")
	layouts      = flag.String("layouts", "", "apply the recommendations of `tables` on Spark, in this empty folder; it takes some minutes")
)

// taskHoursByTable runs the shop's jobs, and gives each table the whole task time of the queries that write or read it.
func taskHoursByTable(t *testing.T, dir string, writes ...string) (tables.Report, map[string]float64) {
	cmd := exec.CommandContext(t.Context(), sparkPython(t), append([]string{must(filepath.Abs(checkout + "/testdata/layouts/shop.py")), dir}, writes...)...)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1")
	if said, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	place := filepath.Join(dir, "store")
	succeed(t, "batch", filepath.Join(dir, "logs"), "--store", place)
	opened, hours := must(store.Open(place)), map[string]float64{}
	type query struct {
		run string
		id  int64
	}
	for _, day := range must(opened.Days()) {
		tableOf := map[query]string{}
		must(0, opened.Scans(day, func(s *store.TableScan) { tableOf[query{s.RunID, units.OrZero(s.QueryID)}] = filepath.Base(s.Table) }))
		must(0, opened.Writes(day, func(w *store.TableWrite) { tableOf[query{w.RunID, units.OrZero(w.QueryID)}] = filepath.Base(w.Table) }))
		must(0, opened.Queries(day, func(q *store.Query) { hours[tableOf[query{q.RunID, q.ID}]] += float64(q.TaskMS) / 3_600_000 }))
	}
	return jsonOf[tables.Report](t, "tables", "--store", place), hours
}

func TestRecommendedLayoutsSaveWhatIsPredicted(t *testing.T) {
	if sparkPython(t); *layouts == "" {
		t.Skip("this runs only with -layouts FOLDER")
	}
	first, second := filepath.Join(*layouts, "before"), filepath.Join(*layouts, "after")
	report, before := taskHoursByTable(t, first, strings.Split(*layoutTables, ",")...)
	want := map[string]tables.Layout{"orders": tables.Partition, "clicks": tables.Cluster, "events": tables.Compact}
	var writes []string
	for _, table := range report.Tables {
		if r := table.Recommendation; r == nil || r.Layout != want[table.Name] || r.Helped != 3 {
			t.Fatalf("%s gets %+v", table.Name, r)
		}
		writes = append(writes, table.Name+"="+table.Recommendation.Code)
	}
	fixed, after := taskHoursByTable(t, second, writes...)
	if len(writes) != len(strings.Split(*layoutTables, ",")) || contentOf(t, filepath.Join(first, "answers")) != contentOf(t, filepath.Join(second, "answers")) {
		t.Errorf("with %q the readers get other rows", writes)
	}
	for _, table := range report.Tables {
		r, saved := table.Recommendation, before[table.Name]-after[table.Name]
		t.Logf("%s, %s: %.0f to %.0f task-seconds; predicted %.0f (%.0f to %.0f), saved %.0f", table.Name, r.Layout,
			3600*before[table.Name], 3600*after[table.Name], 3600*r.Saving.CoreHours, 3600*r.SavingLow.CoreHours, 3600*r.SavingHigh.CoreHours, 3600*saved)
		if saved < r.SavingLow.CoreHours || saved > r.SavingHigh.CoreHours {
			t.Errorf("the saving on %s is outside its range", table.Name)
		}
	}
	for _, table := range fixed.Tables {
		if table.Recommendation != nil {
			t.Errorf("%s still gets %+v", table.Name, table.Recommendation)
		}
	}
}
