package analysis_test

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/internal/logtest"
	"github.com/stagelight/stagelight/analysis/memory"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/profile"
	"github.com/stagelight/stagelight/analysis/replay"
	"github.com/stagelight/stagelight/analysis/rules"
	"github.com/stagelight/stagelight/eventlog"
)

// early folds logs that are quick to write.
var early = model.Folding{FromActions: 100, SampleBytes: 2 << 20}

func loadFolded(t *testing.T, log []byte, folding model.Folding) *model.Application {
	t.Helper()
	logs, err := eventlog.FromReader("test", bytes.NewReader(log))
	if err != nil {
		t.Fatal(err)
	}
	app, err := model.LoadFolded(t.Context(), logs[0], eventlog.ReadOptions{}, folding)
	if err != nil {
		t.Fatal(err)
	}
	return app
}

// foldedAndWhole analyzes a program both ways.
func foldedAndWhole(t *testing.T, p *logtest.Program) (folded, whole *analysis.Result) {
	t.Helper()
	options := analysis.Options{Rules: rules.All()}
	folded, whole = analysis.Analyze(loadFolded(t, p.Log(), early), options), analysis.Analyze(p.Load(t), options)
	if 2*folded.Application.FoldedJobs < whole.Application.Jobs {
		t.Errorf("only %d of %d jobs are folded", folded.Application.FoldedJobs, whole.Application.Jobs)
	}
	return folded, whole
}

// repetitive makes a program that repeats a random round, with random events on the way.
func repetitive(r *rand.Rand) *logtest.Program {
	const rounds = 900
	p := logtest.New("spark.hadoop.parquet.hadoop.vectored.io.enabled", "true")
	about := func(ms int64) int64 { return ms*9/10 + r.Int64N(ms/5) }
	tasks := func(n int, each logtest.Task) (list []logtest.Task) {
		for range n {
			task := each
			if task.MS = about(each.MS); r.IntN(2000) == 0 {
				task.Errors = []string{"java.io.IOException: reset"}
			}
			list = append(list, task)
		}
		return list
	}
	cached := int32(-100_000)
	kinds := []func(round int){
		func(int) {
			p.Job("count at job.py:1", logtest.Stage{Tasks: tasks(8, logtest.Task{MS: 2000, Input: 1 << 20})})
		},
		func(int) {
			p.Job("save at job.py:2", logtest.Stage{Tasks: tasks(2, logtest.Task{MS: 6000, Input: 1 << 28, Output: 1 << 20})})
		},
		func(int) {
			p.Job("save at job.py:3", logtest.Stage{Tasks: tasks(8, logtest.Task{MS: 8000, GCMS: 4000, Shuffled: 1 << 20, Spilled: 1 << 10})})
		},
		func(round int) {
			table := logtest.Table("parquet", fmt.Sprint("day", round), "id:bigint,store:string").Files(8, 1<<26)
			p.SQL("collect at job.py:4", table.Runs(tasks(8, logtest.Task{MS: 1500, Input: 1000})).GroupBy("store", "count(1)").Runs(tasks(8, logtest.Task{MS: 300})))
		},
		func(int) { // each round reads the cache that the one before filled
			level := eventlog.StorageLevel{Memory: true}
			rdds := []eventlog.RDDInfo{{ID: cached, Level: level}, {ID: cached + 1, Level: level, Parents: []int32{cached}}}
			cached++
			p.Job("count at job.py:5", logtest.Stage{Tasks: tasks(8, logtest.Task{MS: 3000, Input: 1 << 26}), RDDs: rdds})
		},
	}
	r.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	kinds, named, pauseMS := kinds[:1+r.IntN(3)], r.IntN(2) == 0, []int64{10, 200, 4000}[r.IntN(3)]
	oldest := 1
	for round := range rounds {
		for i, run := range kinds {
			if named {
				p.Describe(fmt.Sprint("step ", i/2), "")
			}
			run(round)
			p.Wait(about(pauseMS))
		}
		switch r.IntN(400) {
		case 0:
			p.RemoveExecutor(oldest, "Executor killed by driver.").AddExecutor()
			oldest++
		case 1:
			p.Job(fmt.Sprint("save at job.py:", 100+round), logtest.Stage{Tasks: tasks(8, logtest.Task{MS: 1000})})
		}
	}
	return p
}

func near(got, want int64, share float64, slack int64) bool {
	return math.Abs(float64(got-want)) <= share*float64(want)+float64(slack)
}

// sameTotals checks all that folding keeps exact.
func sameTotals(t *testing.T, folded, whole *analysis.Result) {
	t.Helper()
	summary := folded.Application
	summary.FoldedJobs = 0
	statements := func(r *analysis.Result) (list []string) {
		for _, s := range r.Statements {
			list = append(list, fmt.Sprint(s.Name, s.DurationMS, s.CoreMS, s.Failed))
		}
		return list
	}
	executors := func(r *analysis.Result) (list []string) {
		for _, e := range r.Model.Executors {
			list = append(list, fmt.Sprint(e.Span, e.Tasks, e.DurationMS, e.Lost()))
		}
		return list
	}
	var profileMS int64
	for _, e := range folded.Profile {
		profileMS += e.MS
	}
	for name, pair := range map[string][2]any{
		"summary": {summary, whole.Application}, "breakdown": {folded.Breakdown, whole.Breakdown},
		"busy cores": {folded.Schedule.Breakdown.BusyMS, whole.Schedule.Breakdown.BusyMS}, "metrics": {folded.Model.Totals(), whole.Model.Totals()},
		"allocated": {folded.CoreHours.Allocated, whole.CoreHours.Allocated}, "used": {folded.CoreHours.Used, whole.CoreHours.Used},
		"statements": {statements(folded), statements(whole)}, "executors": {executors(folded), executors(whole)},
		"memory":        {memory.Of(folded.Model), memory.Of(whole.Model)},
		"profile's sum": {profileMS, whole.Application.DurationMS}, "lost tasks": {folded.Model.LostTasks, whole.Model.LostTasks},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("%s: folded %v, whole %v", name, pair[0], pair[1])
		}
	}
}

// sameFindings checks the warnings, and their savings to within a twentieth.
func sameFindings(t *testing.T, folded, whole *analysis.Result) {
	t.Helper()
	byID := func(r *analysis.Result) map[string]analysis.Finding {
		found := map[string]analysis.Finding{}
		for _, f := range r.Findings {
			found[f.ID] = f
		}
		return found
	}
	got, want := byID(folded), byID(whole)
	for _, id := range slices.Concat(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want))) {
		f, w := got[id], want[id]
		switch warning := analysis.Warning.Rank(); {
		case f.Severity.Rank() < warning && w.Severity.Rank() < warning:
		case f.ID == "" || w.ID == "" || (f.SavingMS == nil) != (w.SavingMS == nil):
			t.Errorf("%s: folded %q, whole %q", id, f.Summary, w.Summary)
		case f.SavingMS != nil && !near(*f.SavingMS, *w.SavingMS, 0.05, whole.Application.DurationMS/200):
			t.Errorf("%s saves %d ms folded, and %d whole", id, *f.SavingMS, *w.SavingMS)
		}
	}
}

func TestAFoldedRunHasTheTotalsAndFindingsOfTheWholeOne(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			folded, whole := foldedAndWhole(t, repetitive(rand.New(rand.NewPCG(seed, 1))))
			sameTotals(t, folded, whole)
			sameFindings(t, folded, whole)
			duration := whole.Application.DurationMS
			lines := map[string]int64{}
			for _, e := range whole.FullProfile.Entries(profile.ByLine, 0) {
				lines[e.Place] += e.MS
			}
			for _, e := range folded.FullProfile.Entries(profile.ByLine, 0) {
				lines[e.Place] -= e.MS
			}
			for line, ms := range lines {
				if !near(ms, 0, 0, duration/50) {
					t.Errorf("the time at %q differs by %d of %d ms", line, ms, duration)
				}
			}
			for _, cores := range []int64{2, 32} {
				f, w := folded.Schedule.Predict(0, cores), whole.Schedule.Predict(0, cores)
				if !near(f.DurationMS, w.DurationMS, 0.05, 0) || math.Abs(f.CoreHours-w.CoreHours) > 0.05*w.CoreHours {
					t.Errorf("on %d cores: folded %+v, whole %+v", cores, f, w)
				}
			}
		})
	}
}

func TestThreadsThatNeverPauseTogetherAreFolded(t *testing.T) {
	p := logtest.New()
	p.Executors = 3
	thread := func(executor int, ms int64) func() {
		return func() {
			p.Describe(fmt.Sprint("thread ", executor), "")
			for i := range 2_000_000 / ms {
				p.Job(fmt.Sprint("count at job.py:", executor), logtest.Stage{Tasks: logtest.Tasks(2, logtest.Task{MS: ms + i%7, On: executor})})
			}
		}
	}
	// The threads are written one after the other, so their tasks are numbered anew, in order of launch.
	log := inLaunchOrder(p.Threads(thread(1, 701), thread(2, 1103), thread(3, 5009)).Log())
	folded, whole := analysis.Analyze(loadFolded(t, log, early), analysis.Options{}), analysis.Analyze(loadFolded(t, log, model.Folding{FromBytes: 1 << 40}), analysis.Options{})
	if sameTotals(t, folded, whole); 2*folded.Application.FoldedJobs < whole.Application.Jobs {
		t.Errorf("only %d of %d jobs are folded", folded.Application.FoldedJobs, whole.Application.Jobs)
	}
}

func TestAFoldedThreadSavesNothingThatAnotherStillTakes(t *testing.T) {
	p := logtest.New()
	p.Executors = 2
	thread := func(executor int, ms int64) func() {
		return func() {
			for range 2_000_000 / ms {
				p.Job(fmt.Sprint("count at job.py:", executor), logtest.Stage{Tasks: logtest.Tasks(1, logtest.Task{MS: ms, On: executor})})
			}
		}
	}
	folded := analysis.Analyze(loadFolded(t, inLaunchOrder(p.Threads(thread(1, 301), thread(2, 9001)).Log()), early), analysis.Options{})
	var change replay.Change
	for _, s := range folded.Model.Stages {
		if s.Duration() > 9000 {
			change.Stages = append(change.Stages, replay.StageChange{Stage: s, Keep: func(*model.Task) int64 { return 0 }})
		}
	}
	if gain := folded.Schedule.Gains(change)[0]; folded.Application.FoldedJobs == 0 || len(change.Stages) == 0 || gain.MS > folded.Application.DurationMS/50 {
		t.Errorf("with %d jobs folded, dropping %d stages saves %d ms", folded.Application.FoldedJobs, len(change.Stages), gain.MS)
	}
}

func TestASmallShareOfAFoldedRunIsStillFound(t *testing.T) {
	p := logtest.New()
	for range 1500 {
		table := logtest.Table("parquet", "users", "email:string").Rows(1e6)
		p.SQL("save at job.py:4", table.UDF("domain(email#)").Rows(1e6).Runs(logtest.Tasks(8, logtest.Task{MS: 2000, WaitMS: 1800})))
		p.Job("count at job.py:5", logtest.Stage{Tasks: logtest.Tasks(8, logtest.Task{MS: 15_000})})
	}
	folded, whole := foldedAndWhole(t, p)
	if sameFindings(t, folded, whole); !slices.ContainsFunc(folded.Findings, func(f analysis.Finding) bool { return f.Rule == "python-udf" }) {
		t.Error("the UDF is not found")
	}
}

func inLaunchOrder(log []byte) []byte {
	ids := map[string]int{}
	return regexp.MustCompile(`"Task ID":\d+`).ReplaceAllFunc(log, func(id []byte) []byte {
		if _, known := ids[string(id)]; !known {
			ids[string(id)] = len(ids)
		}
		return fmt.Append(nil, `"Task ID":`, ids[string(id)])
	})
}

func TestAFoldedStreamKeepsItsTrends(t *testing.T) {
	const batches, triggerMS = 10_000, 2000
	for name, batch := range map[string]func(i int64) (ms, stateRows, removed int64){
		"healthy":          func(i int64) (int64, int64, int64) { return 500 + i%300, 100, 0 },
		"falls behind":     func(i int64) (int64, int64, int64) { return 500 + i/4, 100, 0 },
		"state grows":      func(i int64) (int64, int64, int64) { return 500, 100 * i, 0 },
		"removes one time": func(i int64) (int64, int64, int64) { return 500, 100 * i, map[int64]int64{4321: 1}[i] },
	} {
		t.Run(name, func(t *testing.T) {
			p := logtest.New()
			for i := range int64(batches) {
				ms, stateRows, removed := batch(i)
				p.Batch(logtest.Task{MS: ms, Rows: 1000}, stateRows, removed)
				if ms < triggerMS {
					p.Wait(triggerMS - p.Now()%triggerMS)
				}
			}
			folded, whole := foldedAndWhole(t, p)
			sameTotals(t, folded, whole)
			sameFindings(t, folded, whole)
			lags := slices.ContainsFunc(folded.Findings, func(f analysis.Finding) bool { return f.Rule == "stream-lag" })
			if stream := folded.Model.Streams[0]; lags != (name == "falls behind" || name == "state grows") || stream.BatchCount != batches || len(stream.Batches) > batches/5 {
				t.Errorf("stream-lag fires: %t; %d of %d batches are kept", lags, len(stream.Batches), stream.BatchCount)
			}
		})
	}
}

// loop runs one job very often. Some of its rounds may differ.
func loop(rounds int, differing map[int]logtest.Stage) *logtest.Program {
	p := logtest.New()
	for round := range rounds {
		stage, differs := differing[round]
		if !differs {
			stage = logtest.Stage{Tasks: logtest.Tasks(2, logtest.Task{MS: 1000})}
		}
		p.Job("count at job.py:1", stage).Wait(20)
	}
	return p
}

func TestTheFailedAndTheSlowestAreNeverFolded(t *testing.T) {
	fails := logtest.Stage{Tasks: []logtest.Task{{MS: 1000, Errors: slices.Repeat([]string{"java.lang.ArithmeticException: / by zero"}, 4)}}}
	slow := logtest.Stage{Tasks: logtest.Tasks(2, logtest.Task{MS: 1010})}
	folded, whole := foldedAndWhole(t, loop(3000, map[int]logtest.Stage{1111: fails, 1777: slow, 2999: fails}))
	sameTotals(t, folded, whole)
	if folded.Failure == nil || folded.Failure.Summary != whole.Failure.Summary {
		t.Errorf("the failure is %+v, and not %+v", folded.Failure, whole.Failure)
	}
	for _, id := range []int32{0, 1111, 1777, 2999} {
		if !slices.ContainsFunc(folded.Model.Jobs, func(j *model.Job) bool { return j.ID == id }) {
			t.Errorf("job %d is folded", id)
		}
	}
	for _, step := range folded.CriticalPath {
		if step.Stage == nil && folded.Model.Folded.Overlap(step.Span) > 0 && step.Label != "folded repetitions" {
			t.Errorf("a fold is called %q", step.Label)
		}
	}
}

func TestAFoldedModelDoesNotGrowWithTheRun(t *testing.T) {
	short, long := loadFolded(t, loop(2000, nil).Log(), early), loadFolded(t, loop(12_000, nil).Log(), early)
	if len(long.Jobs) > 2*len(short.Jobs) || len(long.Folded.Folds) > 2*len(short.Folded.Folds) {
		t.Errorf("%d jobs are kept of 2,000, and %d of 12,000", len(short.Jobs), len(long.Jobs))
	}
	if len(long.Warnings) != 1 || !strings.Contains(long.Warnings[0].Message, "of its 12,000 jobs are folded") {
		t.Errorf("the warnings are %v", long.Warnings)
	}
}

func TestTheStageThatIsAskedForIsKept(t *testing.T) {
	log, asking := loop(2000, nil).Log(), early
	asking.Keep = "1003"
	has := func(app *model.Application) bool {
		return slices.ContainsFunc(app.Stages, func(s *model.Stage) bool { return s.ID == 1003 && s.TaskCount() == 2 })
	}
	if has(loadFolded(t, log, early)) || !has(loadFolded(t, log, asking)) {
		t.Error("stage 1003 should be kept only if it is asked for")
	}
}

func TestLostAndRepeatedEventsCountAsInTheWholeRun(t *testing.T) {
	lines := slices.Collect(bytes.Lines(loop(4000, nil).Log()))
	for name, damaged := range map[string][][]byte{
		"a burst is lost":     slices.Concat(lines[:9003], lines[9050:]),
		"a job's end is lost": slices.Concat(lines[:9006], lines[9008:]),
		"a stretch is double": slices.Concat(lines[:20_000], lines[4000:5000], lines[20_000:]),
	} {
		log := bytes.Join(damaged, nil)
		folded, whole := loadFolded(t, log, early), loadFolded(t, log, model.Folding{FromBytes: 1 << 40})
		if slices.ContainsFunc(whole.Stages, func(s *model.Stage) bool { return s.InFlight }) || whole.LostTasks > 20 {
			t.Errorf("%s: a stage runs on to the end of the log, or %d tasks are lost", name, whole.LostTasks)
		}
		if got, want := replay.NewBreakdown(folded).Wall, replay.NewBreakdown(whole).Wall; !maps.Equal(got, want) {
			t.Errorf("%s: the breakdown is %v, and not %v", name, got, want)
		}
		if folded.Folded.Jobs < 2000 || folded.JobCount() != whole.JobCount() || folded.TaskCount() != whole.TaskCount() ||
			!slices.Equal(folded.Warnings[:len(folded.Warnings)-1], whole.Warnings) {
			t.Errorf("%s: %d jobs are folded, with %v; the whole run has %v", name, folded.Folded.Jobs, folded.Warnings, whole.Warnings)
		}
	}
}

func TestRealRunsKeepTheirTotalsWhenFolded(t *testing.T) {
	foldedRuns := 0
	for _, path := range logtest.SharedLogs(t) {
		logs, err := eventlog.Find(path)
		if err != nil || len(logs) != 1 {
			continue
		}
		app, err := model.LoadFolded(t.Context(), logs[0], eventlog.ReadOptions{}, model.Folding{})
		if err != nil || app.Folded.Jobs == 0 {
			continue
		}
		foldedRuns++
		t.Run(filepath.Base(path), func(t *testing.T) {
			options := analysis.Options{Rules: rules.All()}
			sameTotals(t, analysis.Analyze(app, options), analysis.Analyze(logtest.Open(t, path), options))
		})
	}
	if foldedRuns == 0 {
		t.Error("no run was folded")
	}
}
