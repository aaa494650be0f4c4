package store

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/stagelight/stagelight/analysis/units"
)

// A rolling log loses its early parts to retention or compaction while its application goes on. Then no one
// copy holds the whole run, and the store joins the copies' rows.

// A runCopy is one copy of a run's rows, in the spool or in the tables.
type runCopy struct {
	identity
	read func(*table, func(record)) error
	loss *Loss
}

// copiesOf lists the new and the stored copies of a run, the best first.
func (w *Writer) copiesOf(best *pendingRun, losses map[string]*Loss) []runCopy {
	var copies []runCopy
	for _, a := range append([]*pendingRun{best}, best.others...) {
		spooled := *a
		copies = append(copies, runCopy{a.identity, func(t *table, visit func(record)) error {
			return w.spool.read(t, spooled.extentOf(t), visit)
		}, a.loss})
	}
	for _, stored := range best.replaces {
		copies = append(copies, runCopy{stored, func(t *table, visit func(record)) error {
			return w.read(t, stored.day, func(r record) {
				if r.runID() == stored.runID {
					visit(r)
				}
			})
		}, losses[stored.runID]})
	}
	slices.SortStableFunc(copies, func(x, y runCopy) int { return compareRows(y.identity, x.identity) })
	return copies
}

// joinCopies makes the pending run hold all that its run's copies hold together, if that is more than the best of them.
func (w *Writer) joinCopies(a *pendingRun, losses map[string]*Loss) (err error) {
	if len(a.others)+len(a.replaces) == 0 {
		return nil
	}
	copies := w.copiesOf(a, losses)
	best := copies[0]
	var joined *Run
	for _, other := range copies[1:] {
		if !best.lacksParts && other.end <= best.end || compareCopies(best.identity, other.identity) == 0 || !sameRun(best.identity, other.identity) {
			continue
		}
		if joined == nil {
			joined = best.load(&err)
		}
		joined.join(other.load(&err))
	}
	if joined == nil || err != nil {
		return err
	}
	id := identityOf(&joined.Application, joined.Application.Day())
	if compareCopies(id, best.identity) <= 0 {
		return nil
	}
	id.path = a.path // under which its log is noted
	a.identity, a.superseded, a.loss = id, false, best.loss
	w.spoolRun(a, joined)
	return errors.Join(err, w.spool.flush())
}

// load reads a copy's rows. Its tasks are read only when they are asked for, and so all errors go to *err.
func (c runCopy) load(err *error) *Run {
	run := &Run{
		Findings: rowsIn[Finding](c, findings, err), Stages: rowsIn[Stage](c, stages, err), Executors: rowsIn[Executor](c, executors, err),
		Queries: rowsIn[Query](c, queries, err), Scans: rowsIn[TableScan](c, scans, err), Writes: rowsIn[TableWrite](c, writes, err),
		Profile: rowsIn[ProfileEntry](c, profile, err), Tags: rowsIn[Tag](c, tags, err),
		Datasets: rowsIn[Dataset](c, datasets, err), Statements: rowsIn[Statement](c, statements, err),
	}
	*err = errors.Join(*err, c.read(applications, func(r record) { fill(applications, &run.Application, r) }))
	run.Tasks = func(yield func(Task) bool) {
		var task Task
		wanted := true
		*err = errors.Join(*err, c.read(tasks, func(r record) {
			fill(tasks, &task, r)
			wanted = wanted && yield(task)
		}))
	}
	return run
}

func rowsIn[Row any](c runCopy, t *table, err *error) (rows []Row) {
	*err = errors.Join(*err, c.read(t, func(r record) {
		var row Row
		fill(t, &row, r)
		rows = append(rows, row)
	}))
	return rows
}

const (
	joinedWarning = "no one copy of the log held the whole run, so its rows are joined from several; its findings are those of the most complete copy"
	joinedLabel   = "time in other parts of the log"
)

// join adds what only another copy of the run holds. The run keeps its names, settings and findings.
func (run *Run) join(other *Run) {
	a, o := &run.Application, &other.Application
	before, others := slices.Clone(run.Stages), other.Stages
	sampled := slices.ContainsFunc(slices.Concat(before, others), func(s Stage) bool { return s.Weight != nil })
	if sampled {
		other = other.outside(before)
	}
	run.joinStages(other)
	run.joinQueries(other)
	run.joinExecutors(other)
	run.joinStatements(other)

	// A total grows by the part of the other copy's total that is in the added stages.
	added := func(of func(*Stage) int64) float64 {
		return float64(sumOf(run.Stages, of)-sumOf(before, of)) / float64(max(sumOf(others, of), 1))
	}
	grow := func(total *int64, others int64, of func(*Stage) int64) {
		*total += int64(added(of)*float64(others) + 0.5)
	}
	grow(&a.Stages, o.Stages, func(*Stage) int64 { return 1 })
	if sampled {
		grow(&a.Jobs, o.Jobs, func(*Stage) int64 { return 1 })
	}
	grow(&a.Tasks, o.Tasks, func(s *Stage) int64 { return s.Tasks })
	grow(&a.InputBytes, o.InputBytes, func(s *Stage) int64 { return s.InputBytes })
	grow(&a.OutputBytes, o.OutputBytes, func(s *Stage) int64 { return s.OutputBytes })
	grow(&a.ShuffleWriteBytes, o.ShuffleWriteBytes, func(s *Stage) int64 { return s.ShuffleWriteBytes })
	grow(&a.DiskSpilledBytes, o.DiskSpilledBytes, func(s *Stage) int64 { return s.DiskSpilledBytes })
	if a.GCMS != nil {
		grow(a.GCMS, units.OrZero(o.GCMS), func(s *Stage) int64 { return s.GCMS })
	}
	a.UsedCoreHours += added(func(s *Stage) int64 { return s.TaskMS }) * o.UsedCoreHours
	sparkJobs := map[int64]bool{}
	for _, s := range run.Stages {
		if s.JobID != nil {
			sparkJobs[*s.JobID] = true
		}
	}
	a.Jobs, a.Executors, a.Cores = max(a.Jobs, int64(len(sparkJobs))), max(a.Executors, o.Executors), max(a.Cores, o.Cores)

	if compareEnds(identityOf(o, ""), identityOf(a, "")) > 0 {
		a.Status, a.Running, a.LogHasEnd = o.Status, o.Running, o.LogHasEnd
		a.FailureCause, a.FailureCertainty, a.FailureSummary = o.FailureCause, o.FailureCertainty, o.FailureSummary
		a.FailureCallSite, a.FailureFixes, a.FailureException = o.FailureCallSite, o.FailureFixes, o.FailureException
	}
	if o.Kind == StreamingKind && a.Kind == BatchKind {
		a.Kind = StreamingKind
	}
	run.extend(o)
	a.LogLacksParts, a.Scaling = true, ""
	if !strings.Contains(a.LogWarnings, joinedWarning) {
		a.LogWarnings = strings.TrimSpace(joinedWarning + "\n" + a.LogWarnings)
	}
}

// outside is the run without its work in the time of some stages. Two copies of a folded log keep different samples
// of the same repetitions, so their rows cannot be matched by id.
func (run *Run) outside(stages []Stage) *Run {
	if len(stages) == 0 {
		return run
	}
	from := slices.MinFunc(stages, func(x, y Stage) int { return x.Start.Compare(y.Start) }).Start
	until := slices.MaxFunc(stages, func(x, y Stage) int { return x.End.Compare(y.End) }).End
	within := func(start time.Time) bool { return !start.Before(from) && !start.After(until) }
	dropped := map[int64]bool{}
	for _, q := range run.Queries {
		dropped[q.ID] = within(q.Start)
	}
	rest := *run
	rest.Stages = slices.DeleteFunc(slices.Clone(run.Stages), func(s Stage) bool { return within(s.Start) })
	rest.Queries = slices.DeleteFunc(slices.Clone(run.Queries), func(q Query) bool { return dropped[q.ID] })
	rest.Scans = slices.DeleteFunc(slices.Clone(run.Scans), func(s TableScan) bool { return s.QueryID != nil && dropped[*s.QueryID] })
	rest.Writes = slices.DeleteFunc(slices.Clone(run.Writes), func(w TableWrite) bool { return w.QueryID != nil && dropped[*w.QueryID] })
	return &rest
}

func sumOf(stages []Stage, of func(*Stage) int64) (sum int64) {
	for i := range stages {
		sum += Weighed(of(&stages[i]), stages[i].Weight)
	}
	return sum
}

// extend makes the run last as long as both copies together. The added time counts as not recorded, and is
// allocated at the other copy's rate.
func (run *Run) extend(o *Application) {
	a := &run.Application
	if o.Start.Before(a.Start) && !a.LogHasStart {
		a.Start = o.Start
	}
	if o.End.After(a.End) {
		a.End = o.End
	}
	longer := a.End.Sub(a.Start).Milliseconds() - a.DurationMS
	coreHours := max(a.AllocatedCoreHours+o.AllocatedCoreHours*min(float64(longer)/float64(max(o.DurationMS, 1)), 1), a.UsedCoreHours)
	scale := func(hours *float64, to, from float64) {
		if hours != nil && from > 0 {
			*hours *= to / from
		}
	}
	scale(a.ExecutorGiBHours, coreHours, a.AllocatedCoreHours)
	scale(a.DriverCoreHours, float64(a.DurationMS+longer), float64(a.DurationMS))
	scale(a.DriverGiBHours, float64(a.DurationMS+longer), float64(a.DurationMS))
	coreMS := int64((coreHours - a.AllocatedCoreHours) * 3_600_000)
	a.AllocatedCoreHours, a.DurationMS, a.NotRecordedMS = coreHours, a.DurationMS+longer, a.NotRecordedMS+longer
	if longer <= 0 {
		return
	}
	at := slices.IndexFunc(run.Profile, func(e ProfileEntry) bool { return e.Label == joinedLabel })
	if at < 0 {
		at, run.Profile = len(run.Profile), append(run.Profile, ProfileEntry{RunID: a.RunID, Kind: "other", Label: joinedLabel})
	}
	run.Profile[at].DurationMS += longer
	run.Profile[at].CoreMS += coreMS
	slices.SortStableFunc(run.Profile, func(x, y ProfileEntry) int { return cmp.Compare(y.DurationMS, x.DurationMS) })
	for i := range run.Profile {
		run.Profile[i].Position = int64(i + 1)
	}
}

// joinRows adds the rows of others whose keys are new, and combines those that both have.
func joinRows[Row any, Key comparable](rows, others []Row, key func(*Row) Key, combine func(own *Row, other Row)) []Row {
	at := map[Key]int{}
	for i := range rows {
		at[key(&rows[i])] = i
	}
	for _, other := range others {
		if i, both := at[key(&other)]; both {
			combine(&rows[i], other)
		} else {
			rows = append(rows, other)
		}
	}
	return rows
}

// joinStages takes each stage, with its tasks, from the copy that has more of them.
func (run *Run) joinStages(other *Run) {
	id, own := run.Application.RunID, map[[2]int64]bool{}
	key := func(s *Stage) [2]int64 { return [2]int64{s.ID, s.Attempt} }
	for i := range run.Stages {
		own[key(&run.Stages[i])] = true
	}
	run.Stages = joinRows(run.Stages, other.Stages, key, func(s *Stage, o Stage) {
		if o.Tasks > s.Tasks {
			*s, o = o, *s
			own[key(s)] = false
		}
		if o.End.After(s.End) {
			s.Status, s.FailureReason, s.End, s.DurationMS = o.Status, o.FailureReason, o.End, o.End.Sub(s.Start).Milliseconds()
		}
	})
	for i := range run.Stages {
		run.Stages[i].RunID = id
	}
	ownTasks := run.Tasks
	run.Tasks = func(yield func(Task) bool) {
		for task := range ownTasks {
			if own[[2]int64{task.StageID, task.StageAttempt}] && !yield(task) {
				return
			}
		}
		for task := range other.Tasks {
			if task.RunID = id; !own[[2]int64{task.StageID, task.StageAttempt}] && !yield(task) {
				return
			}
		}
	}
}

// joinQueries adds the queries that are new, with their scans, writes and datasets.
func (run *Run) joinQueries(other *Run) {
	id, known := run.Application.RunID, len(run.Queries)
	run.Queries = joinRows(run.Queries, other.Queries, func(q *Query) int64 { return q.ID }, func(q *Query, o Query) {
		if o.DurationMS > q.DurationMS {
			q.Status, q.DurationMS = o.Status, o.DurationMS
		}
	})
	added := map[int64]bool{}
	for i := known; i < len(run.Queries); i++ {
		run.Queries[i].RunID, added[run.Queries[i].ID] = id, true
	}
	for _, scan := range other.Scans {
		if scan.RunID = id; scan.QueryID != nil && added[*scan.QueryID] {
			run.Scans = append(run.Scans, scan)
		}
	}
	for _, write := range other.Writes {
		if write.RunID = id; write.QueryID != nil && added[*write.QueryID] {
			run.Writes = append(run.Writes, write)
		}
	}
	for _, dataset := range other.Datasets {
		if dataset.RunID = id; added[dataset.QueryID] {
			run.Datasets = append(run.Datasets, dataset)
		}
	}
}

// joinStatements adds the statements that ran outside the time of this copy. It comes before extend.
func (run *Run) joinStatements(other *Run) {
	a := &run.Application
	for _, s := range other.Statements {
		if s.RunID = a.RunID; s.Start.After(a.End) || s.Start.UnixMilli()+s.DurationMS < a.Start.UnixMilli() {
			run.Statements = append(run.Statements, s)
		}
	}
}

func (run *Run) joinExecutors(other *Run) {
	run.Executors = joinRows(run.Executors, other.Executors, func(e *Executor) string { return e.ID }, func(e *Executor, o Executor) {
		if o.End.After(e.End) && e.RemovedReason == "" {
			e.End, e.Lost, e.RemovedReason = o.End, o.Lost, o.RemovedReason
		}
	})
	for i := range run.Executors {
		run.Executors[i].RunID = run.Application.RunID
	}
}
