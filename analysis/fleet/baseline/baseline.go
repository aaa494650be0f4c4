// Package baseline compares one run with the history of its job, so that the job's ordinary variation is no regression.
package baseline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/diff"
	"github.com/stagelight/stagelight/analysis/fleet/history"
	"github.com/stagelight/stagelight/analysis/fleet/internal/series"
	"github.com/stagelight/stagelight/analysis/fleet/store"
	"github.com/stagelight/stagelight/analysis/units"
)

// A baseline has from leastRuns to mostRuns runs.
const leastRuns, mostRuns = 3, 20

// A Result is a run beside its job's history. Its JSON form is the output of `diff --store --format json`.
type Result struct {
	SchemaVersion int `json:"schema_version"`
	history.JobRef
	// Baseline lists the runs that it is compared with, in order.
	Baseline []history.RunRef `json:"baseline"`
	After    diff.Run         `json:"after"`
	Verdict  diff.Verdict     `json:"verdict"`
	// Inputs and Settings are the changes against the baseline's last run.
	Inputs   []diff.InputChange      `json:"inputs"`
	Settings []history.SettingChange `json:"settings"`
}

// A Source is a store that is open for reading.
type Source interface {
	history.Source
	Profile(day string, visit func(*store.ProfileEntry), columns ...string) error
}

// Compare takes a run's analysis, and the rows that a batch would make of it. It changes nothing in the store.
// The options' Owner may name the job, where the run's own names are not the job's.
func Compare(ctx context.Context, source Source, later *analysis.Result, rows *store.Run, options history.Options) (*Result, error) {
	a := &rows.Application
	options.Period = store.Period{Since: a.End, Until: a.End.Add(time.Millisecond)}
	h, err := history.Read(ctx, withRun{source, a}, options)
	if err != nil {
		return nil, fmt.Errorf("among the runs that ended by %s, as this one did: %w", a.End.UTC().Format(time.DateTime), err)
	}
	job, err := jobOf(h, a.RunID)
	if err != nil {
		return nil, err
	}
	runs := series.Filter(job.Comparable(), func(run *history.Run) bool { return run.RunID != a.RunID })
	if len(runs) < leastRuns {
		return nil, fmt.Errorf("the store has %s of the job %q that succeeded before this one, and a baseline needs %d; if the job has another name there, give it with --job",
			units.Plural(len(runs), "run"), job.Label, leastRuns)
	}
	runs = presentRuns(runs)
	stored, err := readRuns(source, runs)
	if err != nil {
		return nil, err
	}
	last := runs[len(runs)-1]
	settings, err := h.Rows([]*history.Run{last}, history.SettingColumns...)
	if err != nil {
		return nil, err
	}
	r := &Result{
		SchemaVersion: later.SchemaVersion, JobRef: job.JobRef, After: diff.NewRun(later),
		Inputs: history.InputChanges(stored[len(stored)-1].scans, rows.Scans), Settings: history.ChangesBetween(settings[last], a),
	}
	var written []map[string]float64
	for i, run := range runs {
		r.Baseline, written = append(r.Baseline, run.RunRef), append(written, stored[i].written)
	}
	r.Verdict = diff.Verdict{
		Was: analysis.Succeeded, Is: later.Application.Status,
		Duration:  figureOf(series.Values(runs, history.Duration.Of), float64(a.DurationMS)),
		CoreHours: figureOf(series.Values(runs, history.CoreHours.Of), a.AllocatedCoreHours),
		Outputs:   diff.Outputs(written, diff.RowsWritten(later.Model), figureOf),
		Grown:     diff.MostGrown(usualWork(stored), later.Profile), NewFindings: newFindings(stored, later.Findings),
	}
	if a.Succeeded() { // also on a platform that logs no end
		r.Verdict.Is = analysis.Succeeded
	}
	return r, nil
}

// jobOf is the job that the options name, or else that of the run.
func jobOf(h *history.History, runID string) (*history.Job, error) {
	has := func(job *history.Job) bool {
		return slices.ContainsFunc(job.Runs, func(run *history.Run) bool { return run.RunID == runID })
	}
	jobs := series.Filter(h.Jobs, has)
	if h.Options.Owner.Job != "" {
		jobs = series.Filter(h.Jobs, func(job *history.Job) bool { return len(job.Runs) > 1 || !has(job) || len(h.Jobs) == 1 })
	}
	switch {
	case len(jobs) == 0:
		return nil, errors.New("the run belongs to no job of the store; give one with --job")
	case len(jobs) > 1:
		return nil, fmt.Errorf("--job matches %d jobs, such as %q and %q; name one", len(jobs), jobs[0].Job, jobs[1].Job)
	}
	return jobs[0], nil
}

// presentRuns are the last runs, without those from before the job's duration last stepped up or down.
func presentRuns(runs []*history.Run) []*history.Run {
	const leastStep = 1.25
	if level := slices.Concat(history.Duration.PresentLevel(history.Days(runs), leastStep)...); len(level) >= leastRuns {
		runs = level
	}
	return series.Last(runs, mostRuns)
}

// figureOf bounds one more run by the 99% prediction interval of the values' logarithms. A freak run is left out, since
// it would widen the bounds for weeks.
func figureOf(before []float64, after float64) diff.Figure {
	const freakDeviations, freakLog = 7.5, 0.3
	same := func(x float64) float64 { return x }
	median := series.Median(before, same)
	f := diff.Figure{Before: median, Least: median, Most: median, After: after}
	if median <= 0 {
		return f
	}
	offsets := series.Values(series.Filter(before, func(x float64) bool { return x > 0 }), func(x float64) float64 { return math.Log(x / median) })
	freak := max(freakDeviations*series.Median(offsets, math.Abs), freakLog)
	offsets = series.Filter(offsets, func(x float64) bool { return math.Abs(x) <= freak })
	if len(offsets) < 2 {
		return f
	}
	var squares float64
	for _, x := range offsets {
		squares += x * x
	}
	n := float64(len(offsets))
	df := n - 1
	t := 2.576 + (4.92+(8.83+(12.14+12.06/df)/df)/df)/df // Student's, by the Cornish-Fisher expansion
	width := math.Exp(t * math.Sqrt(squares/df*(1+1/n)))
	// On three or four runs that interval can span a factor of ten, which no job finds usual.
	const farthest = 2.5
	f.Least, f.Most = median*max(1/width, math.Exp(slices.Min(offsets))/farthest), median*min(width, math.Exp(slices.Max(offsets))*farthest)
	return f
}

func usualWork(runs []*storedRun) map[string]int64 {
	usual := map[string]int64{}
	for _, run := range runs {
		for name := range run.workMS {
			if _, known := usual[name]; !known {
				usual[name] = int64(series.Median(runs, func(run *storedRun) float64 { return float64(run.workMS[name]) }))
			}
		}
	}
	return usual
}

// newFindings goes by a finding's id. That changes with an edit above its line, so a finding is new only if its rule
// also finds more than it did in any run of the baseline.
func newFindings(runs []*storedRun, later []analysis.Finding) []*analysis.Finding {
	found := []*analysis.Finding{}
	for i, f := range later {
		now := series.Count(later, func(other analysis.Finding) bool { return other.Rule == f.Rule })
		known := slices.ContainsFunc(runs, func(run *storedRun) bool {
			return slices.Contains(run.findings[f.Rule], f.ID) || len(run.findings[f.Rule]) >= now
		})
		if !known && f.Severity != analysis.Info {
			found = append(found, &later[i])
		}
	}
	return found
}

// A storedRun is what a comparison needs of a run's rows.
type storedRun struct {
	scans    []store.TableScan
	written  map[string]float64
	workMS   map[string]int64
	findings map[string][]string // the ids, by rule
}

func readRuns(source Source, runs []*history.Run) ([]*storedRun, error) {
	list, byID := make([]*storedRun, len(runs)), map[string]*storedRun{}
	for i, run := range runs {
		list[i] = &storedRun{written: map[string]float64{}, workMS: map[string]int64{}, findings: map[string][]string{}}
		byID[run.RunID] = list[i]
	}
	for day := range history.ByDay(runs) {
		err := cmp.Or(
			source.Scans(day, func(s *store.TableScan) {
				if run := byID[s.RunID]; run == list[len(list)-1] { // only the last run's inputs are compared
					run.scans = append(run.scans, *s)
				}
			}),
			source.Writes(day, func(w *store.TableWrite) {
				if run := byID[w.RunID]; run != nil && units.OrZero(w.Rows) > 0 {
					run.written[diff.OutputName(w.Table, w.CatalogName)] += float64(store.Weighed(*w.Rows, w.Weight))
				}
			}),
			source.Profile(day, func(e *store.ProfileEntry) {
				if run := byID[e.RunID]; run != nil {
					run.workMS[diff.WorkName(e.Label)] += e.DurationMS
				}
			}, "run_id", "label", "duration_ms"),
			source.Findings(day, func(f *store.Finding) {
				if run := byID[f.RunID]; run != nil {
					run.findings[f.Rule] = append(run.findings[f.Rule], f.ID)
				}
			}, "run_id", "rule", "finding_id"),
		)
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

// withRun is a store as it would be with one more run, so that the run gets its job as a batch would give it.
type withRun struct {
	history.Source
	run *store.Application
}

func (s withRun) Days() ([]string, error) {
	days, err := s.Source.Days()
	days = append(slices.Clone(days), s.run.Day())
	slices.Sort(days)
	return slices.Compact(days), err
}

func (s withRun) MayHold(day string, fromBatch int64, endedFrom time.Time) bool {
	return day == s.run.Day() || s.Source.MayHold(day, fromBatch, endedFrom)
}

func (s withRun) Applications(day string, visit func(*store.Application), columns ...string) error {
	if len(columns) > 0 && !slices.Contains(columns, "run_id") {
		columns = append(slices.Clip(columns), "run_id")
	}
	err := s.Source.Applications(day, func(a *store.Application) {
		if a.RunID != s.run.RunID {
			visit(a)
		}
	}, columns...)
	if day == s.run.Day() {
		visit(new(*s.run))
	}
	return err
}
