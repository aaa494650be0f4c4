package ingest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/fleet/jobname"
	"github.com/stagelight/stagelight/analysis/fleet/store"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/memory"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/replay"
	"github.com/stagelight/stagelight/analysis/rules"
	"github.com/stagelight/stagelight/analysis/units"
	"github.com/stagelight/stagelight/eventlog"
)

// NewRun makes the rows of a result, which came from log.
func NewRun(r *analysis.Result, log *eventlog.Log, names jobname.Rules) *store.Run {
	memory := memory.Of(r.Model)
	a := newApplication(r)
	identify(&a, r.Model, log)
	noteOwner(&a, r.Model)
	a.DefaultJob = jobname.Default(&a)
	a.Job = names.JobOf(&a)
	measureLimits(&a, r.Model, memory)
	measureSize(&a, r.Model)
	measureNeeds(&a, r.Model)
	predictScaling(&a, r)
	graph := dataflow.New(r.Model)
	scans, writes := tableRows(a.RunID, r.Model, graph)
	return &store.Run{
		Application: a, Findings: findingRows(a.RunID, r), Stages: stageRows(a.RunID, r.Model),
		Executors: executorRows(a.RunID, r.Model, memory), Tasks: taskRows(a.RunID, r.Model), Jobs: jobRows(a.RunID, r.Model),
		Queries: queryRows(a.RunID, r.Model), Scans: scans, Writes: writes, Profile: profileRows(a.RunID, r), Tags: tagRows(a.RunID, r.Model.Settings),
		Datasets: datasetRows(a.RunID, graph), Statements: statementRows(&a, r.Model),
	}
}

func instant(ms int64) time.Time { return time.UnixMilli(ms).UTC() }

// jsonOf is empty, and so null in a table, for a number that JSON cannot hold.
func jsonOf[T any](value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSpace(text.String())
}

func newApplication(r *analysis.Result) store.Application {
	s, app := r.Application, r.Model
	breakdown := map[replay.Bucket]int64{}
	for _, entry := range r.Breakdown {
		breakdown[entry.Bucket] = entry.MS
	}
	var warnings []string
	var lacksParts bool
	for _, warning := range r.Warnings {
		warnings = append(warnings, warning.Message)
		lacksParts = lacksParts || warning.Kind == eventlog.MissingPart || warning.Kind == eventlog.Compacted
	}
	a := store.Application{
		AppID: s.ID, Attempt: s.Attempt, Name: s.Name, User: s.User, SparkVersion: s.SparkVersion, Kind: store.BatchKind,
		Platform: s.Platform, PlatformJob: app.PlatformJob, JobLabel: app.JobLabel,
		Status: s.Status, Start: s.Start, End: instant(app.End), DurationMS: s.DurationMS,
		Executors: int64(s.Executors), Cores: s.Cores, Jobs: int64(s.Jobs), Stages: int64(s.Stages), Tasks: int64(s.Tasks),
		InputBytes: s.InputBytes, OutputBytes: s.OutputBytes, ShuffleWriteBytes: s.ShuffleWriteBytes, DiskSpilledBytes: s.DiskSpilledBytes,
		AllocatedCoreHours: r.CoreHours.Allocated, UsedCoreHours: r.CoreHours.Used, SavingMS: r.SavingMS, SavingCoreHours: r.SavingCoreHours,
		StartUpMS: breakdown[replay.StartUp], WaitingMS: breakdown[replay.WaitingForExecutors] + breakdown[replay.WaitingForLocality], DriverMS: breakdown[replay.DriverOnly],
		FullClusterMS: breakdown[replay.FullCluster], StragglersMS: breakdown[replay.Stragglers], RedoneMS: breakdown[replay.Rerun],
		IdleMS: breakdown[replay.Idle], ShutdownMS: breakdown[replay.Shutdown], NotRecordedMS: breakdown[replay.NotRecorded],
		Settings: jsonOf(keptSettings(app)), LogHasEnd: app.Ended, LogWarnings: analysis.Redact(strings.Join(warnings, "\n")), RulesVersion: rules.Version,
		FormatVersion: store.FormatVersion, LogLacksParts: lacksParts,
	}
	switch {
	case app.Interactive:
		a.Kind = store.InteractiveKind
	case len(app.Streams) > 0:
		a.Kind = store.StreamingKind
	}
	if f := r.Failure; f != nil {
		a.FailureCause, a.FailureCertainty, a.FailureSummary, a.FailureException = f.Cause, f.Certainty, f.Summary, f.Exception
		a.FailureCallSite, a.FailureFixes = cmp.Or(f.Frame, f.CallSite), jsonOf(f.Fixes)
	}
	return a
}

// identify gives the run an id that every copy of its log shares. The start is part of it, because two
// standalone clusters that start in the same second give out the same application id.
func identify(a *store.Application, app *model.Application, log *eventlog.Log) {
	a.LogPath, a.LogFile, a.LogHasStart = pathText(log.Name), pathText(log.Path), app.ID != "" || app.Name != ""
	if !a.LogHasStart {
		named, _ := log.Identify() // a log that cannot be read again has no names to go by
		a.AppID, a.Attempt = cmp.Or(app.Settings["spark.app.id"], named.AppID), named.Attempt
		if id, rolling := strings.CutPrefix(filepath.Base(a.LogPath), "eventlog_v2_"); rolling && a.AppID == "" {
			a.AppID = id
		}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d", cmp.Or(a.AppID, a.Name), a.Attempt, app.Start))
	a.RunID = fmt.Sprintf("%x", sum[:8])
}

// pathText makes a path valid UTF-8, as Parquet's text must be, and keeps it apart from other paths.
func pathText(path string) string {
	if utf8.ValidString(path) {
		return path
	}
	quoted := strconv.Quote(path)
	return quoted[1 : len(quoted)-1]
}

func positive(n int64) *int64 {
	if n <= 0 {
		return nil
	}
	return &n
}

// measureLimits notes what can grow until the run fails. It does so however small they are, since a trend
// shows long before a rule fires.
func measureLimits(a *store.Application, app *model.Application, memory memory.Report) {
	for _, job := range app.Jobs {
		// An iterator holds one partition at a time.
		if !job.Collects() || job.CallSite.Action == "toLocalIterator" {
			continue
		}
		if bytes := job.ResultBytes(); bytes > units.OrZero(a.CollectBytes) {
			a.CollectBytes, a.CollectCallSite = &bytes, job.CallSite.Short()
		}
	}
	limit, _ := app.ResultLimit()
	a.ResultLimitBytes = positive(limit)
	a.DriverHeapBytes, a.ExecutorHeapBytes = positive(app.DriverLimits().Heap), positive(app.ExecutorLimits().Heap)
	for _, p := range memory.Processes {
		peak := &a.ExecutorPeakBytes
		if (&model.Executor{ID: p.ID}).IsDriver() {
			peak = &a.DriverPeakBytes
		}
		raise(peak, units.OrZero(p.Heap.PeakBytes))
	}
}
