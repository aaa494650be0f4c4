package model

import (
	"cmp"
	"slices"

	"github.com/stagelight/stagelight/eventlog"
)

// A liveTask has started and not yet ended.
type liveTask struct {
	stage *Stage
	info  eventlog.TaskInfo
}

func (b *builder) taskStart(e *eventlog.TaskStart) {
	if _, repeated := b.liveTasks[e.Task.ID]; repeated || b.endedTasks.has(e.Task.ID) {
		return
	}
	key, launched := stageKey{e.StageID, e.StageAttempt}, b.instant(e.Task.Launched)
	live := b.liveStages[key]
	if live != nil && len(b.liveTasks) == 0 && lostLocality(e.Task.Locality, live.FirstLaunch == 0) {
		live.FarLaunches = append(live.FarLaunches, launched)
	}
	if live == nil {
		b.liveTasks[e.Task.ID] = liveTask{b.stage(key), e.Task}
	} else {
		b.liveTasks[e.Task.ID] = liveTask{live.Stage, e.Task}
		live.Counts.Active++
		if live.FirstLaunch == 0 || launched != 0 && launched < live.FirstLaunch {
			live.FirstLaunch = launched
		}
		for _, job := range live.jobs {
			job.Tasks.Active++
		}
	}
	if executor := b.executor(e.Task.ExecutorID, e.Task.Host); executor.live() {
		executor.Tasks.Active++
		executor.TotalTasks++
	}
}

// lostLocality reports whether a task ran at a worse locality level than its stage preferred. Reading files,
// the same node is the best that a stage can start with.
func lostLocality(locality string, first bool) bool {
	return locality == "ANY" || locality == "RACK_LOCAL" || locality == "NODE_LOCAL" && !first
}

var outcomes = map[string]Outcome{
	"ExceptionFailure": TaskFailed, "TaskResultLost": TaskFailed, "UnknownReason": TaskFailed,
	"ExecutorLostFailure": TaskLost, "Resubmitted": TaskLost, "FetchFailed": TaskFetchFailed,
	"TaskKilled": TaskKilled, "TaskCommitDenied": TaskKilled,
}

// outcomeOf goes by the task's flags where the reason is one that a vendor or a later Spark has added.
func outcomeOf(e *eventlog.TaskEnd) Outcome {
	if e.Reason.Reason == "Success" {
		return TaskSucceeded
	}
	switch outcome, known := outcomes[e.Reason.Reason]; {
	case known:
		return outcome
	case e.Task.Failed:
		return TaskFailed
	case e.Task.Killed:
		return TaskKilled
	}
	return TaskSucceeded
}

func (c *TaskCounts) count(outcome Outcome, wasActive bool) {
	if wasActive && c.Active > 0 {
		c.Active--
	}
	switch outcome {
	case TaskSucceeded:
		c.Complete++
	case TaskKilled:
		c.Killed++
	default:
		c.Failed++
	}
}

func (b *builder) taskEnd(e *eventlog.TaskEnd) {
	info := &e.Task.TaskInfo
	// Resubmitted is a second end for a task whose output was lost: a failure, with no metrics of its own.
	resubmitted := e.Reason.Reason == "Resubmitted"
	if !resubmitted && !b.endedTasks.add(info.ID) {
		return // a repeated event
	}
	_, started := b.liveTasks[info.ID]
	delete(b.liveTasks, info.ID)
	key, outcome := stageKey{e.StageID, e.StageAttempt}, outcomeOf(e)
	executor := b.executor(info.ExecutorID, info.Host)
	span := b.taskSpan(info)

	redo := false
	live := b.liveStages[key]
	if live != nil {
		if started || !resubmitted {
			addMetrics(&live.Totals, &e.Metrics)
		}
		if !started && !resubmitted && (live.FirstLaunch == 0 || span.Start < live.FirstLaunch) {
			live.FirstLaunch = span.Start
		}
		redo = live.countTask(e, outcome, !resubmitted)
		defer b.retire(live) // once it has this task
	}
	if executor.live() {
		executor.Tasks.count(outcome, !resubmitted)
		executor.DurationMS = add(executor.DurationMS, span.Duration())
		if !resubmitted {
			executor.addMetrics(&e.Metrics)
		}
		if !started && !resubmitted {
			executor.TotalTasks++
		}
	}
	if resubmitted {
		return
	}
	if !started {
		b.lost.taskStarts++
	}
	var s *Stage
	if live != nil {
		s = live.Stage
	} else {
		s = b.stage(key)
	}
	raisePeaks(&executor.Peaks, &e.Peaks)
	raisePeaks(&s.Peaks, &e.Peaks)
	s.Result = e.Type == "ResultTask"
	task := b.record(s, info, span, executor, outcome)
	task.Redo = redo && !info.Speculative
	b.measure(task, e, s.TaskCPUs)
	if outcome != TaskSucceeded {
		b.noteFailure(s, task, &e.Reason)
	}
}

// countTask counts an ended task on the stage and its jobs, and reports whether its index had succeeded before.
func (live *liveStage) countTask(e *eventlog.TaskEnd, outcome Outcome, wasActive bool) (again bool) {
	live.Counts.count(outcome, wasActive)
	for _, job := range live.jobs {
		job.Tasks.count(outcome, wasActive)
	}
	if outcome != TaskSucceeded {
		return false
	}
	for _, job := range live.jobs {
		if job.completedIndices.add(int64(live.ID)<<32 | int64(uint32(e.Task.Index))) {
			job.Tasks.CompletedIndices++
		}
	}
	if live.completedIndices == nil {
		live.completedIndices = bitSet{}
	}
	if !live.completedIndices.add(int64(e.Task.Index)) {
		return true
	}
	live.Counts.CompletedIndices++
	live.metrics.addAll(e.Task.SQLMetrics)
	return false
}

// taskSpan has no length if either of the task's times is missing, or if they are out of order.
func (b *builder) taskSpan(info *eventlog.TaskInfo) Span {
	start, end := b.instant(info.Launched), b.instant(info.Finished)
	b.noteOrder(start, end)
	start = cmp.Or(start, end)
	return Span{start, max(start, end)}
}

// record appends a task to its stage.
func (b *builder) record(s *Stage, info *eventlog.TaskInfo, span Span, executor *Executor, outcome Outcome) *Task {
	s.SetTasks(s.Tasks())
	b.recordedTasks++
	if s.tasks == nil && s.NumTasks >= leastPackedTasks && int(s.NumTasks) <= cap(b.spareTasks) {
		s.tasks, b.spareTasks = b.spareTasks, nil
	}
	if n := len(s.tasks); n == cap(s.tasks) {
		// Room for the tasks that the stage declares, but no more than those seen so far make believable.
		const leastBelieved, mostGrowth = 1024, 64
		s.tasks = slices.Grow(s.tasks, max(min(int(s.NumTasks)-n, max(leastBelieved, mostGrowth*n)), 1))
	}
	s.tasks = append(s.tasks, Task{
		Span: span, ID: info.ID, Index: info.Index, Executor: executor.index,
		Attempt: uint8(min(max(info.Attempt, 0), 255)), Outcome: outcome, Speculative: info.Speculative,
	})
	return &s.tasks[len(s.tasks)-1]
}

func (b *builder) measure(t *Task, e *eventlog.TaskEnd, cpus int32) {
	const nsPerMS = 1_000_000
	m := &e.Metrics
	run, fetching := m.RunMS, int64(0)
	if b.scaledRunTime && cpus > 1 {
		run /= int64(cpus)
	}
	if e.Task.GettingResult > 0 {
		fetching = amount(e.Task.Finished - e.Task.GettingResult)
	}
	t.RunMS, t.CPUMS, t.GCMS = millis(run), millis(m.CPUNS/nsPerMS), millis(m.GCMS)
	t.DeserializeMS, t.ResultMS = millis(m.DeserializeMS), millis(add(fetching, m.SerializeMS))
	t.FetchWaitMS, t.ShuffleWriteMS = millis(m.ShuffleRead.FetchWaitMS), millis(m.ShuffleWrite.TimeNS/nsPerMS)
	t.InputBytes = amount(m.Input.Bytes)
	t.ShuffleReadBytes = add(amount(m.ShuffleRead.LocalBytes), m.ShuffleRead.RemoteBytes)
	t.RecordsRead = add(amount(m.Input.Records), m.ShuffleRead.Records)
	t.WrittenBytes = add(amount(m.ShuffleWrite.Bytes), m.Output.Bytes)
	t.ResultBytes, t.PeakMemory = amount(m.ResultSize), amount(m.PeakExecutionMemory)
	t.MemorySpilled, t.DiskSpilled = amount(m.MemorySpilled), amount(m.DiskSpilled)
}

// maxFailureGroups bounds the failure texts that one stage keeps.
const maxFailureGroups = 32

func (b *builder) noteFailure(s *Stage, t *Task, reason *eventlog.TaskEndReason) {
	if t.Outcome == TaskKilled {
		return
	}
	executor, novel := b.app.Executors[t.Executor], true
	for _, f := range s.Failures {
		if f.Outcome != t.Outcome || f.Class != reason.ClassName {
			continue
		}
		if novel = false; f.Executor == executor || len(s.Failures) >= maxFailureGroups {
			f.Count++
			return
		}
	}
	if novel && len(s.Failures) >= 2*maxFailureGroups {
		return
	}
	text := cmp.Or(reason.StackTrace, reason.Message, reason.LossReason)
	if text == "" && reason.ClassName != "" {
		text = reason.ClassName + ": " + reason.Description
	}
	s.Failures = append(s.Failures, &TaskFailure{
		Time: t.End, Count: 1, Index: t.Index, Executor: executor, Outcome: t.Outcome,
		Class: reason.ClassName, Text: condense(cmp.Or(text, reason.Reason)), Frames: memoryFrames(text), Source: b.executors[reason.Source.ExecutorID],
	})
}
