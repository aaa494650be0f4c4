package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/stagelight/stagelight/analysis/units"
	"github.com/stagelight/stagelight/eventlog"
)

// foldedIDs are those of folded work, whose events may come a second time. Caches are those that it used.
type foldedIDs struct{ jobs, queries, stages, caches bitSet }

// Repeats reports whether an event is about work that has been folded.
func (f *folder) Repeats(event eventlog.Event) bool {
	if f == nil || !f.begun {
		return false
	}
	// A later job may well run a folded stage again, if its output is lost.
	stage := func(id int32) bool {
		return f.gone.stages.has(int64(id)) && len(f.jobsOfStage[id]) == 0 && f.stages[stageKey{id, 0}] == nil
	}
	switch e := event.(type) {
	case *eventlog.JobStart:
		return f.gone.jobs.has(int64(e.ID))
	case *eventlog.JobEnd:
		return f.gone.jobs.has(int64(e.ID))
	case *eventlog.SQLExecutionStart:
		return f.gone.queries.has(e.ID)
	case *eventlog.StageSubmitted:
		return stage(e.Stage.ID)
	case *eventlog.StageCompleted:
		return stage(e.Stage.ID)
	}
	return false
}

// release folds a window, unless something still wants it.
func (f *folder) release(w *window) {
	if w.whole || w.sampled || w.leads > 0 {
		return
	}
	for _, part := range []*stretch{w.seam, w.body, w.nextSeam} {
		if part.folded || part.Loads == nil {
			continue
		}
		f.app.Folded.add(part.Fold)
		for name, ms := range part.names {
			name.ownMS, name.joinedMS = name.ownMS+ms.own, name.joinedMS+ms.joined
		}
		w.stratum.foldedMS += part.Duration()
		part.folded, part.Loads, part.names = true, nil, nil
	}
	for _, c := range w.actions {
		f.drop(c)
	}
	w.actions = nil
	f.tidy()
}

// drop moves an action from the builder into the totals.
func (f *folder) drop(c *heldAction) {
	folded := &f.app.Folded
	folded.Queries, folded.Jobs = folded.Queries+len(c.queries), folded.Jobs+len(c.jobs)
	for _, q := range c.queries {
		if q.digest.sizesInput {
			f.convertPlan(q)
			for _, job := range c.jobs {
				if job.queryID == q.ID {
					q.Stages = append(q.Stages, job.Stages...)
				}
			}
			slices.SortFunc(q.Stages, compareStages)
			q.parsed = nil // its texts are not masked, and would outlive it there
			q.measurePlan()
		}
		f.gone.queries.add(q.ID)
		delete(f.queries, q.ID)
	}
	for s := range c.stages {
		f.dropStage(s)
		c.name.coreMS = add(c.name.coreMS, s.TaskMS()*int64(s.TaskCPUs))
	}
	for _, job := range c.jobs {
		for _, id := range job.StageIDs {
			if key := (stageKey{id, 0}); f.stages[key] != nil && !f.stages[key].Ran() && f.liveStages[key] == nil {
				delete(f.stages, key)
				folded.SkippedStages++
			}
		}
		f.gone.jobs.add(int64(job.ID))
		delete(f.jobs, job.ID)
	}
}

func (f *folder) dropStage(s *Stage) {
	folded := &f.app.Folded
	bytes, _ := s.Input()
	folded.Stages, folded.Tasks, folded.InputBytes = folded.Stages+1, folded.Tasks+s.TaskCount(), add(folded.InputBytes, bytes)
	if len(s.Operators) > 0 {
		f.fileBytes = add(f.fileBytes, s.vectoredBytes(f.app.vectoredFormats())-bytes)
	}
	addMetrics(&folded.Totals, &s.Totals)
	for t := range s.ScanTasks {
		sum := &f.app.Executors[t.Executor].Folded
		sum.RunMS, sum.GCMS = add(sum.RunMS, int64(t.RunMS)), add(sum.GCMS, int64(min(t.GCMS, t.RunMS)))
		sum.DiskSpilled, sum.End = add(sum.DiskSpilled, t.DiskSpilled), max(sum.End, t.End)
	}
	for _, rdd := range s.RDDs {
		if c := f.caches[rdd.ID]; rdd.Cached && c != nil {
			f.gone.caches.add(int64(rdd.ID))
			if c.Stages = slices.DeleteFunc(c.Stages, func(other *Stage) bool { return other == s }); len(c.Stages) == 0 {
				delete(f.caches, rdd.ID)
			}
		}
	}
	f.gone.stages.add(int64(s.ID))
	delete(f.stages, stageKey{s.ID, s.Attempt})
	delete(f.liveStages, stageKey{s.ID, s.Attempt})
}

// tidy drops, now and then, what else grows with the repetitions.
func (f *folder) tidy() {
	const windows, mostBroadcasts = 64, 10_000
	if f.released++; f.released%windows == 0 {
		f.dropBatches()
		maps.DeleteFunc(f.caches, func(id int32, c *Cache) bool { return len(c.Stages) == 0 && f.gone.caches.has(int64(id)) })
		if len(f.broadcasts) > mostBroadcasts {
			clear(f.broadcasts)
			clear(f.broadcastPieces)
		}
	}
}

func (f *folder) dropBatches() {
	for _, s := range f.app.Streams {
		s.thinSeries()
		last := len(s.Batches) - 1
		s.Batches = slices.DeleteFunc(s.Batches, func(b Batch) bool {
			folds := f.app.Folded.From(b.Start)
			last--
			return last >= 0 && len(folds) > 0 && folds[0].Start <= b.Start && b.End <= folds[0].End
		})
	}
}

// Finish weighs the samples, before the builder finishes.
func (f *folder) Finish() {
	if f == nil {
		return
	}
	for _, q := range f.queries {
		q.action = nil
	}
	folded := &f.app.Folded
	if len(folded.Folds) == 0 {
		return
	}
	f.dropBatches()
	for _, s := range f.ordered {
		var keptMS int64
		for _, w := range s.samples {
			keptMS += w.Duration() - folded.Overlap(w.Span)
		}
		for _, w := range s.samples {
			if s.foldedMS > 0 {
				folded.Samples = append(folded.Samples, SampledSpan{w.Span, 1 + float64(s.foldedMS)/float64(max(keptMS, 1))})
			}
		}
	}
	slices.SortFunc(folded.Samples, func(x, y SampledSpan) int { return cmp.Compare(x.Start, y.Start) })
	for id, c := range f.caches {
		c.Folded = f.gone.caches.has(int64(id))
	}
}

// Report completes the totals of a finished application, and says that it is folded.
func (f *folder) Report() {
	if f == nil || len(f.app.Folded.Folds) == 0 {
		return
	}
	a := f.app
	if a.Platform != Databricks {
		a.Folded.InputBytes = add(a.Folded.InputBytes, f.fileBytes)
	}
	for _, s := range a.Statements {
		for _, span := range s.Spans {
			s.foldedMS -= a.Folded.Overlap(span)
		}
	}
	for _, name := range f.names {
		var s *Statement
		if len(name.first.queries) > 0 {
			s = name.first.queries[0].Statement
		} else {
			s = name.first.jobs[0].Statement
		}
		switch {
		case s == nil:
			continue
		case a.waitsWithin(s):
			s.foldedMS += name.ownMS
		default:
			s.foldedMS += name.joinedMS
		}
		s.foldedCoreMS += name.coreMS
	}
	if f.Exact {
		return
	}
	a.Warnings = append(a.Warnings, eventlog.Warning{Kind: eventlog.Notice, Message: fmt.Sprintf(
		"the run repeats itself, so %s of its %s are folded into totals. The run's totals are exact; its profile and savings are scaled up from the rest, "+
			"and lists hold only the rest. `stagelight analyze --no-fold` keeps all, in far more memory", units.Count(int64(a.Folded.Jobs)), units.Plural(a.JobCount(), "job"))})
}
