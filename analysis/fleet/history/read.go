package history

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/stagelight/stagelight/analysis/fleet/jobname"
	"github.com/stagelight/stagelight/analysis/fleet/store"
	"github.com/stagelight/stagelight/analysis/units"
)

// A Source is a store that is open for reading. A row is reused once visit returns. Where columns are named,
// the row's other fields are zero.
type Source interface {
	// LastBatch is the number of the last batch that added a run.
	LastBatch() int64
	// Days lists the days on which runs started, in order.
	Days() ([]string, error)
	// MayHold is false if no run of a day came with a batch or a later one, or if none ended from an instant on.
	MayHold(day string, fromBatch int64, endedFrom time.Time) bool
	Applications(day string, visit func(*store.Application), columns ...string) error
	Findings(day string, visit func(*store.Finding), columns ...string) error
	Stages(day string, visit func(*store.Stage), columns ...string) error
	Tags(day string, visit func(*store.Tag), columns ...string) error
	Queries(day string, visit func(*store.Query), columns ...string) error
	Scans(day string, visit func(*store.TableScan), columns ...string) error
	Writes(day string, visit func(*store.TableWrite), columns ...string) error
	Datasets(day string, visit func(*store.Dataset), columns ...string) error
	Statements(day string, visit func(*store.Statement), columns ...string) error
	Logs(visit func(*store.Log)) error
	Losses(visit func(*store.Loss)) error
}

const (
	day = 24 * time.Hour
	// fullHistory is how long before a selected run every run is kept, with its findings.
	fullHistory = 65 * day
	// Back to lookBack, a job's last keptRuns are kept. That gives a monthly job a baseline.
	lookBack = 190 * day
	keptRuns = 40
)

var (
	historyColumns = []string{
		"run_id", "app_id", "name", "user_name", "job", "default_job", "job_label", "platform", "platform_job", "queue", "namespace", "program",
		"kind", "status", "running", "start_time", "end_time", "duration_ms", "failure_cause", "failure_exception", "input_bytes", "disk_spilled_bytes",
		"held_core_hours", "used_core_hours", "executor_gib_hours", "driver_core_hours", "driver_gib_hours",
		"collect_bytes", "driver_heap_peak_bytes", "executor_heap_peak_bytes", "log_path", "log_file", "log_has_start", "rules_version", "rule_options_json", "format_version", "batch",
		"scheduler", "task_name", "task_run",
	}
	occurrenceColumns = []string{"run_id", "finding_id", "rule", "severity", "saving_ms", "saving_core_hours", "leak_core_hours"}
)

// A reader builds a History, a day at a time.
type reader struct {
	*History
	end      time.Time // of the last selected run
	names    *jobname.Resolver
	variants map[variantKey]*variant
	damaged  map[string]bool // the runs whose findings are lost
}

func (r *reader) selects(a *store.Application) bool {
	if r.Options.Batch != nil {
		return a.Batch == *r.Options.Batch
	}
	return r.Options.Period.Holds(a.End)
}

func (r *reader) maySelect(day string) bool {
	if r.Options.Batch != nil {
		return r.Source.MayHold(day, *r.Options.Batch, time.Time{})
	}
	return r.Source.MayHold(day, 0, r.Options.Period.Since)
}

// Read reads the runs that the options select, and the earlier runs that they are compared with.
func Read(ctx context.Context, source Source, options Options) (*History, error) {
	if options.PricePerCoreHour > 0 {
		options.Prices = append(slices.Clip(options.Prices), Price{CoreHour: options.PricePerCoreHour, withoutDriver: true})
	}
	h := &History{Source: source, Options: options, Mutes: options.Mutes.on(options.Now), normalized: map[string]string{}}
	r := reader{History: h, names: jobname.NewResolver(options.Names), variants: map[variantKey]*variant{}, damaged: map[string]bool{}}
	days, err := source.Days()
	if err = cmp.Or(err, source.Losses(func(l *store.Loss) { r.damaged[l.RunID] = strings.Contains(l.Tables, "findings") })); err != nil {
		return nil, err
	}
	selected, err := r.findDays(ctx, days)
	if err != nil {
		return nil, err
	}
	days, recent := r.window(days, selected)
	for _, d := range days {
		if err := cmp.Or(ctx.Err(), source.Applications(d, r.names.Observe, jobname.Columns...)); err != nil {
			return nil, err
		}
	}
	r.names.Resolve()
	for _, d := range days {
		if err := cmp.Or(ctx.Err(), r.readDay(d, recent[d])); err != nil {
			return nil, err
		}
	}
	if h.Jobs, err = options.Owner.choose(jobsOf(r.variants), options.Teams); err != nil {
		return nil, err
	}
	for _, job := range h.Jobs {
		if job.Schedule = scheduleOf(job.Runs, h.AsOf); job.succeeded {
			job.Schedule = Schedule{Every: job.Every}
		}
		h.trackProblems(job)
	}
	return h, h.confirmFixes()
}

// window lists the days to read, and says which of them are within fullHistory of a selected day.
func (r *reader) window(days, selected []string) (read []string, recent map[string]bool) {
	recent = map[string]bool{}
	for _, d := range days {
		start, _ := time.Parse(time.DateOnly, d) // a folder that is no day has no runs
		next := store.DayOf(r.end)
		if i, _ := slices.BinarySearch(selected, d); i < len(selected) {
			next = selected[i]
		}
		if d <= next && next <= store.DayOf(start.Add(lookBack)) {
			read, recent[d] = append(read, d), next <= store.DayOf(start.Add(fullHistory))
		}
	}
	return read, recent
}

// findDays lists the days that have selected runs, and sets end and AsOf.
func (r *reader) findDays(ctx context.Context, days []string) (selected []string, err error) {
	var sane time.Time
	var runs, ahead int
	for _, d := range days {
		if !r.maySelect(d) {
			continue
		}
		found := false
		err := r.Source.Applications(d, func(a *store.Application) {
			if !r.selects(a) {
				return
			}
			if found, runs = true, runs+1; a.End.After(r.end) {
				r.end = a.End
			}
			if a.End.After(r.Options.Now.Add(day)) {
				ahead++
			} else if a.End.After(sane) {
				sane = a.End
			}
		}, "end_time", "batch")
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if found {
			selected = append(selected, d)
		}
	}
	if r.AsOf = r.end; 4*ahead < runs {
		r.AsOf = sane
	}
	return selected, nil
}

func (r *reader) readDay(day string, recent bool) error {
	tags := map[string][]store.Tag{}
	if r.Options.Teams.needTags() || r.Options.Prices.needTags() {
		if err := r.Source.Tags(day, func(t *store.Tag) { tags[t.RunID] = append(tags[t.RunID], *t) }); err != nil {
			return err
		}
	}
	runs := map[string]*Run{}
	err := r.Source.Applications(day, func(a *store.Application) {
		if a.End.After(r.end) {
			return
		}
		names := r.names.NamesOf(a)
		run := r.newRun(a, day, names, tags[a.RunID])
		run.FindingsRead, runs[a.RunID] = recent && !r.damaged[a.RunID], run
		key := r.keyOf(a, names, run.Team)
		v := r.variants[key]
		if v == nil {
			v = &variant{variantKey: key}
			r.variants[key] = v
		}
		if v.names, v.runs = names, append(v.runs, run); !recent && len(v.runs) > keptRuns && !v.runs[0].Selected {
			v.runs = slices.Delete(v.runs, 0, 1)
		}
	}, historyColumns...)
	if err != nil || !recent || len(runs) == 0 {
		return err
	}
	return r.Source.Findings(day, func(f *store.Finding) {
		if run := runs[f.RunID]; run != nil && !slices.Contains(r.Options.Disabled, f.Rule) {
			run.occurrences = append(run.occurrences, Occurrence{
				Run: run, ID: shared(f.ID), rule: shared(f.Rule), Severity: shared(f.Severity),
				SavingMS: units.OrZero(f.SavingMS), SavingCoreHours: units.OrZero(f.SavingCoreHours), WasteCoreHours: f.WasteCoreHours,
			})
		}
	}, occurrenceColumns...)
}

// shared keeps one copy of a text that many rows repeat.
func shared[T ~string](text T) T { return unique.Make(text).Value() }

func (r *reader) newRun(a *store.Application, day string, names jobname.Names, tags []store.Tag) *Run {
	run := &Run{
		RunRef: RunRef{RunID: a.RunID, AppID: a.AppID, Start: a.Start, End: a.End, LogPath: a.LogPath, LogFile: a.LogFile, Day: day},
		Team:   r.Options.Teams.ownerOf(a, names, tags), User: a.User, Outcome: outcomeOf(a), Selected: r.selects(a), FormatVersion: a.FormatVersion,
		DurationMS: a.DurationMS, InputBytes: a.InputBytes, Price: r.Options.Prices.of(a, tags),
		Cause: a.FailureCause, Exception: a.FailureException, UsedCoreHours: a.UsedCoreHours, spilledBytes: a.DiskSpilledBytes,
		rulesVersion: a.RulesVersion, ruleOptions: shared(a.RuleOptions), task: a.Task != "", taskRun: a.TaskRun,
	}
	executors, driver := run.Price.Cost(a)
	run.Spend = Amount{a.AllocatedCoreHours, executors + driver}
	run.Recurs = jobname.Recurs(a, names.Configured)
	run.Finished = run.Outcome == Succeeded && a.LogHasStart && run.Recurs
	run.Comparable = run.Finished && a.Kind == store.BatchKind
	run.Peaks = Peaks{units.OrZero(a.CollectBytes), units.OrZero(a.DriverPeakBytes), units.OrZero(a.ExecutorPeakBytes)}
	return run
}
