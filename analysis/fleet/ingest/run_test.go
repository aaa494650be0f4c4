package ingest

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/fleet/store"
	"github.com/stagelight/stagelight/analysis/internal/logtest"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/replay"
	"github.com/stagelight/stagelight/analysis/units"
	"github.com/stagelight/stagelight/eventlog"
)

func rowsOfApp(app *model.Application) *store.Run {
	return NewRun(analysis.Analyze(app, analysis.Options{}), &eventlog.Log{Name: "log"}, nil)
}

func hourOfScanning(t *testing.T, settings ...string) *model.Application {
	t.Helper()
	scan := logtest.Stage{Tasks: logtest.Tasks(8, logtest.Task{MS: 3_600_000, Input: units.GiB}), Plan: logtest.Scan("parquet", "orders", 8, 20*units.GiB, 1000)}
	return logtest.New(settings...).Query("count at job.py:3", scan).Load(t)
}

func TestARunsSizeCountsWholeContainers(t *testing.T) {
	app := hourOfScanning(t, "spark.master", "yarn", "spark.submit.deployMode", "cluster", "spark.executor.memory", "8g", "spark.executor.memoryOverhead", "2g",
		"spark.driver.cores", "2", "spark.yarn.queue", "root.risk")
	a := rowsOfApp(app).Application
	near := func(got *float64, want float64) bool { return math.Abs(*got-want) < 0.01*want }
	if *a.ExecutorMemoryBytes != 10*units.GiB || a.Queue != "root.risk" || a.Program != "job.py" ||
		!near(a.ExecutorGiBHours, 10*a.AllocatedCoreHours/float64(*a.ExecutorCores)) || !near(a.DriverCoreHours, 2*float64(a.DurationMS)/3_600_000) ||
		!near(a.DriverGiBHours, float64(*a.DriverMemoryBytes)/units.GiB*float64(a.DurationMS)/3_600_000) {
		t.Errorf("got %s", jsonOf(a))
	}
	var points []replay.ScalePoint
	if err := json.Unmarshal([]byte(a.Scaling), &points); err != nil {
		t.Fatal(err)
	}
	recorded := slices.IndexFunc(points, func(p replay.ScalePoint) bool { return p.Cores == a.Cores })
	if recorded < 1 || points[recorded].DurationMS != a.DurationMS || points[0].DurationMS <= a.DurationMS ||
		slices.ContainsFunc(points, func(p replay.ScalePoint) bool { return p.Cores%*a.ExecutorCores != 0 }) {
		t.Errorf("the predictions are %s", a.Scaling)
	}
}

func TestTagsOfEveryPlatform(t *testing.T) {
	for want, settings := range map[string]model.Settings{
		"nightly= owner=ana team=risk": {"spark.yarn.tags": "team=risk, nightly,owner:ana"},
		"spot=true team=ml": {
			"spark.kubernetes.driver.label.team": "ml", "spark.kubernetes.executor.label.team": "all", "spark.kubernetes.executor.label.spot": "true",
		},
		"Team=ads node_type=i3.xlarge": {databricksTags + "clusterAllTags": `[{"key":"Team","value":"ads"}]`, databricksTags + "clusterNodeType": "i3.xlarge"},
		"":                             {databricksTags + "clusterAllTags": `[{"key":"Te`},
	} {
		var got []string
		for _, tag := range tagRows("r", settings) {
			got = append(got, tag.Key+"="+tag.Value)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if rows := tagRows("r", model.Settings{databricksTags + "clusterAllTags": `[{"key":"db_password","value":"hunter2hunter2"}]`}); strings.Contains(fmt.Sprint(rows), "hunter2") {
		t.Errorf("a secret is kept: %v", rows)
	}
}

func TestScansAndWritesCountNoTaskTwice(t *testing.T) {
	for _, name := range []string{"healthy_etl.run", "u_repeat.fault", "executor_lost.fault", "healthy_stream.run"} {
		run := rowsOfApp(logtest.Recorded(t, name))
		var stages, queries, tables, read, written int64
		for _, s := range run.Stages {
			stages += s.TaskMS
		}
		for _, q := range run.Queries {
			queries += q.TaskMS
		}
		for _, s := range run.Scans {
			tables, read = tables+s.TaskMS, read+units.OrZero(s.ReadBytes)
		}
		for _, w := range run.Writes {
			tables, written = tables+w.TaskMS, written+units.OrZero(w.WrittenBytes)
		}
		if a := run.Application; tables == 0 || tables > queries || queries > stages || read > a.InputBytes || written != a.OutputBytes {
			t.Errorf("%s: tables have %d ms, queries %d and stages %d; %d of %d bytes are read, and %d of %d written",
				name, tables, queries, stages, read, a.InputBytes, written, a.OutputBytes)
		}
	}
}

func TestACacheThatDidNotFitCountsWhole(t *testing.T) {
	app := logtest.Recorded(t, "cache_overflow.fault")
	c := app.Caches[0]
	want := c.MemoryBytes * int64(c.Partitions) / int64(c.StoredPartitions)
	if got := *cachedBytes(app); got <= c.MemoryBytes || got < want-1 || got > want+1 {
		t.Errorf("%d of %d partitions took %d bytes, and the cache counts as %d", c.StoredPartitions, c.Partitions, c.MemoryBytes, got)
	}
}
