package model

import (
	"cmp"
	"slices"
)

// placeInTime gives everything a span, inferring the ends that the log lacks. Work whose end event was
// dropped ends with its last event; only work that was really in flight runs to the end of the log.
func (b *builder) placeInTime() {
	a := b.app
	a.Start = cmp.Or(b.startTime, b.seen.Start)
	a.End = max(a.Start, b.seen.End)
	if b.endTime >= a.Start && b.endTime != 0 {
		a.End = b.endTime
	}
	if folds := a.Folded.Folds; len(folds) > 0 { // a clock that was set back may have put the start or the end inside one
		a.Span = Span{min(a.Start, folds[0].Start), max(a.End, folds[len(folds)-1].End)}
	}
	for _, job := range a.Jobs {
		job.InFlight = job.Status == Running && !jobLooksDone(job)
	}
	b.endJobsAtHoles()
	for _, s := range a.Stages {
		s.Durations = s.Quantiles((*Task).Duration)
		s.InFlight = s.Status == Active && !stageLooksDone(s) && (s.Job == nil && !a.Ended || s.Job != nil && s.Job.InFlight)
	}
	b.closeOpenTasks()
	for _, s := range a.Stages {
		if s.Ran() {
			b.placeStage(s)
		}
	}
	for _, job := range a.Jobs {
		b.placeJob(job)
	}
	for _, q := range a.Queries {
		b.placeQuery(q)
	}
	for _, stream := range a.Streams {
		stream.Ended = min(stream.Ended, a.End)
		if !stream.thinned {
			stream.sumBatches()
		}
		for _, batches := range [][]Batch{stream.Batches, stream.Series} {
			for i := range batches {
				batches[i].Span = a.fit(batches[i].Span)
			}
		}
	}
	b.placeExecutors()
}

func stageLooksDone(s *Stage) bool {
	return s.Status != Active || s.NumTasks > 0 && s.Counts.CompletedIndices >= int64(s.NumTasks)
}

// jobLooksDone reports whether a job without an end event is known to have ended.
func jobLooksDone(job *Job) bool {
	if q := job.Query; q != nil && q.Completed != 0 && q.Completed >= job.Submitted {
		return true
	}
	if len(job.Stages) == 0 || len(job.StageIDs) == 0 {
		return false
	}
	last := job.Stages[len(job.Stages)-1]
	return last.ID == slices.Max(job.StageIDs) && stageLooksDone(last) && last.Status != Failed
}

// endJobsAtHoles finds the jobs whose end is likely in a lost part of the log: the task that came after their last one
// is missing, and a later job has ended.
func (b *builder) endJobsAtHoles() {
	var latest *Job
	lastTasks := map[*Job]int64{}
	for _, job := range b.app.Jobs {
		if job.Status != Running && len(job.Stages) > 0 {
			latest = job
		}
		if !job.InFlight {
			continue
		}
		for _, s := range job.Stages {
			for t := range s.ScanTasks {
				lastTasks[job] = max(lastTasks[job], t.ID)
			}
		}
	}
	for id, open := range b.liveTasks {
		if job := open.stage.Job; job != nil && job.InFlight {
			lastTasks[job] = max(lastTasks[job], id)
		}
	}
	for job, last := range lastTasks {
		cameLater := func(s *Stage) bool {
			first := s.FirstTask()
			return first != nil && first.ID > last
		}
		if latest != nil && latest.ID > job.ID && !b.knowsTask(last+1) && slices.ContainsFunc(latest.Stages, cameLater) {
			job.InFlight = false
		}
	}
}

// closeOpenTasks records the tasks that started and have no end event.
func (b *builder) closeOpenTasks() {
	for _, open := range sortedValues(b.liveTasks) {
		s, info := open.stage, open.info
		executor := b.executor(info.ExecutorID, info.Host)
		switch {
		case s.InFlight && executor.gone:
			info.Finished = max(executor.Removed, info.Launched)
			b.record(s, &info, b.taskSpan(&info), executor, TaskLost)
		case s.InFlight:
			info.Finished = max(b.app.End, info.Launched)
			b.record(s, &info, b.taskSpan(&info), executor, TaskRunning)
		case s.Status == Failed, s.Status == Complete && stageLooksWhole(s):
			// The task was told to stop, and the log ends before it answers.
			info.Finished = max(s.Completed, info.Launched)
			b.record(s, &info, b.taskSpan(&info), executor, TaskKilled)
		}
	}
}

func stageLooksWhole(s *Stage) bool { return s.Counts.CompletedIndices >= int64(s.NumTasks) }

func (b *builder) placeStage(s *Stage) {
	a := b.app
	s.Span = Span{s.Submitted, s.Completed}
	lastEnd := b.placeTasks(s)
	if first := s.FirstTask(); first != nil && (s.Start == 0 || first.Start < s.Start) {
		s.Start = first.Start
	}
	if s.Start == 0 && s.Job != nil {
		s.Start = s.Job.Submitted
	}
	if s.InFlight {
		s.End = a.End
	}
	s.Span = a.fit(Span{cmp.Or(s.Start, s.End), cmp.Or(s.End, lastEnd)})
	for _, f := range s.Failures {
		f.Time = a.clamp(f.Time)
	}
}

// placeTasks fits a stage's tasks into the run, puts them in order of launch, and returns the last end.
func (b *builder) placeTasks(s *Stage) (lastEnd int64) {
	if p := s.packed; p != nil && p.span.Start != 0 && b.app.fit(p.span) == p.span {
		return p.span.End
	}
	s.editTasks(func(tasks []Task) {
		for i := range tasks {
			t := &tasks[i]
			if t.Start == 0 {
				t.Span = Span{s.Submitted, s.Submitted}
			}
			t.Span = b.app.fit(t.Span)
			lastEnd = max(lastEnd, t.End)
		}
		sortByLaunch(tasks)
	})
	return lastEnd
}

func (b *builder) placeJob(job *Job) {
	slices.SortStableFunc(job.Stages, func(x, y *Stage) int { return cmp.Compare(x.Start, y.Start) })
	job.Span = Span{job.Submitted, job.Completed}
	var lastEnd int64
	for _, s := range job.Stages {
		job.Start, lastEnd = min(cmp.Or(job.Start, s.Start), s.Start), max(lastEnd, s.End)
	}
	if job.InFlight && (!b.app.Ended || len(job.Stages) > 0) {
		job.End = b.app.End
	}
	job.Span = b.app.fit(Span{cmp.Or(job.Start, job.End), cmp.Or(job.End, lastEnd)})
}

func (b *builder) placeQuery(q *Query) {
	q.Span = Span{q.Submitted, q.Completed}
	var lastEnd int64
	for _, job := range q.Jobs {
		q.Start, lastEnd = min(cmp.Or(q.Start, job.Start), job.Start), max(lastEnd, job.End)
	}
	q.Span = b.app.fit(Span{cmp.Or(q.Start, q.End), cmp.Or(q.End, lastEnd)})
}

// placeExecutors widens each executor's span to hold its tasks, and counts the cores that no event gave.
func (b *builder) placeExecutors() {
	a := b.app
	unsized := map[int32][]Span{}
	for _, e := range a.Executors {
		e.Span, e.Cores = Span{cmp.Or(e.Added, a.End), cmp.Or(e.Removed, a.End)}, e.TotalCores
	}
	for _, s := range a.Stages {
		for t := range s.ScanTasks {
			e := a.Executors[t.Executor]
			e.Start = min(e.Start, t.Start)
			if t.Outcome == TaskSucceeded {
				e.End = max(e.End, t.End)
			}
			if e.TotalCores == 0 {
				// A task's ends overlap those of its neighbours on the same core, so only its middle counts.
				quarter := t.Duration() / 4
				unsized[t.Executor] = append(unsized[t.Executor], Span{t.Start + quarter, t.End - quarter})
			}
			a.Local = a.Local || e.IsDriver()
		}
	}
	for index, spans := range unsized {
		a.Executors[index].Cores = int32(min(max(mostAtOnce(spans), 1), maxCores))
	}
	for _, e := range a.Executors {
		e.Span = a.fit(e.Span)
		a.Local = a.Local || e.IsDriver() && e.Cores > 0
	}
}
