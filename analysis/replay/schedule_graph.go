package replay

import (
	"cmp"
	"slices"
	"sort"

	"github.com/stagelight/stagelight/analysis/model"
)

type graphBuilder struct {
	*Schedule
	attempts map[int32][]int32 // the stage indexes of each stage id
	starts   []nodeID          // of the steps of a folded run, in order
}

// A step is something that the driver starts and waits for. Given the node of its start, build returns that of its end.
type step struct {
	start int64
	build func(start nodeID) nodeID
}

// sequence orders steps as a driver program does: each waits for all that had ended when it began, plus the
// time that the driver then took. Steps that overlapped stay independent. It returns the end of them all.
func (b *graphBuilder) sequence(steps []step, origin nodeID) nodeID {
	slices.SortStableFunc(steps, func(x, y step) int { return cmp.Compare(x.start, y.start) })
	var ends queue[nodeID]
	alone := false // the only step under way began after origin, so its end can stand for both
	joinUntil := func(time int64) {
		if alone && ends.due(time) {
			_, origin = ends.pop()
			alone = false
			return
		}
		waitsFor := []nodeID{origin}
		for ends.due(time) {
			_, end := ends.pop()
			waitsFor = append(waitsFor, end)
		}
		if len(waitsFor) > 1 {
			origin = b.add(0, waitsFor...)
		}
	}
	for _, step := range steps {
		joinUntil(step.start)
		start := origin
		if step.start > b.time(origin) {
			start = b.add(step.start, origin)
		}
		end := step.build(start)
		alone = len(ends) == 0
		ends.push(b.time(end), end)
	}
	joinUntil(b.app.End)
	return origin
}

// actions lists what the program itself started: whole queries, and jobs outside any query. The jobs of one
// query are ordered among themselves, so that a query on another thread never holds them up.
func (b *graphBuilder) actions(stages []*model.Stage) []step {
	var steps []step
	ofQuery := map[*model.Query][]step{}
	for _, job := range b.app.Jobs {
		s := step{job.Start, func(start nodeID) nodeID { return b.job(job, start) }}
		if job.Query == nil {
			steps = append(steps, b.named(job.Statement, s))
		} else {
			ofQuery[job.Query.Root] = append(ofQuery[job.Query.Root], s)
		}
	}
	for _, q := range b.app.Queries {
		if jobs := ofQuery[q]; len(jobs) > 0 {
			first := slices.MinFunc(jobs, func(x, y step) int { return cmp.Compare(x.start, y.start) })
			steps = append(steps, b.named(q.Statement, step{first.start, func(start nodeID) nodeID { return b.sequence(jobs, start) }}))
		}
	}
	for _, stage := range stages {
		if stage.Job == nil {
			steps = append(steps, step{stage.Start, func(start nodeID) nodeID { return b.stage(stage, stage.Parents, []nodeID{start}) }})
		}
	}
	return steps
}

func (b *graphBuilder) job(job *model.Job, start nodeID) nodeID {
	if job.Streaming && (b.firstBatch == appStart || b.time(start) < b.time(b.firstBatch)) {
		b.firstBatch = start
	}
	ends := []nodeID{start}
	lastFailure := noNode
	var failures queue[nodeID]
	parents := parentsIn(job)
	for _, stage := range job.Stages {
		if !stage.Ran() {
			continue
		}
		// After a failure Spark resubmits what is missing, whether or not the failed stage is its parent.
		for failures.due(stage.Start) {
			_, lastFailure = failures.pop()
		}
		waitsFor := []nodeID{start}
		if lastFailure != noNode {
			waitsFor = append(waitsFor, lastFailure)
		}
		end := b.stage(stage, parents(stage), waitsFor)
		if stage.Status == model.Failed {
			failures.push(stage.End, end)
		}
		if stage.End <= job.End {
			ends = append(ends, end)
		}
	}
	return b.add(job.End, b.appendEnded(ends, job.StageIDs, job.End)...)
}

// appendEnded adds the ends of the attempts of some stages that were over by a time.
func (b *graphBuilder) appendEnded(ends []nodeID, stageIDs []int32, time int64) []nodeID {
	for _, id := range stageIDs {
		for _, index := range slices.Backward(b.attempts[id]) {
			if end := b.stages[index].end; end != appStart && b.time(end) <= time {
				ends = append(ends, end)
				break
			}
		}
	}
	return ends
}

func (b *graphBuilder) stage(stage *model.Stage, parents []int32, waitsFor []nodeID) nodeID {
	index := b.indexOf[stage]
	plan := &b.stages[index]
	submit := b.act(b.add(stage.Start, b.appendEnded(waitsFor, parents, stage.Start)...), submitStage, index)
	plan.submit, plan.done = submit, nodeID(len(b.nodes))
	b.nodes = append(b.nodes, node{
		wait:  model.Span{Start: b.time(submit), End: max(b.time(submit), plan.lastFinish)},
		after: submit, action: finishTasks, subject: index,
	})
	plan.end = b.act(b.add(stage.End, plan.done), endStage, index)
	return plan.end
}

// addExecutors ties the executors' coming and going to the run. Those of a fixed cluster come by the clock.
// One that was asked for, replaced or removed follows the stage that had last started or ended.
func (b *graphBuilder) addExecutors() {
	var marks []nodeID
	for i := range b.stages {
		marks = append(marks, b.stages[i].submit, b.stages[i].end)
	}
	slices.SortStableFunc(marks, func(x, y nodeID) int { return cmp.Compare(b.time(x), b.time(y)) })
	markBefore := func(time int64) nodeID {
		if i := sort.Search(len(marks), func(i int) bool { return b.time(marks[i]) > time }); i > 0 {
			return marks[i-1]
		}
		return appStart
	}
	firstRemoval := b.app.End
	for _, e := range b.app.Executors {
		if e.Cores > 0 {
			firstRemoval = min(firstRemoval, e.End)
		}
	}
	for i, e := range b.app.Executors {
		if e.Cores == 0 || e.Duration() == 0 {
			continue
		}
		cause := appStart
		if b.elastic || e.Start >= firstRemoval {
			cause = markBefore(e.Start)
		}
		added := b.act(b.add(e.Start, cause), addExecutor, int32(i))
		if e.End < b.app.End {
			b.lost[e] = e.Lost()
			b.act(b.add(e.End, added, markBefore(e.End)), removeExecutor, int32(i))
		}
	}
}
