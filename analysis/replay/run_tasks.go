package replay

import (
	"iter"
	"math"
	"slices"

	"github.com/stagelight/stagelight/analysis/model"
)

// stageProgress is a stage's part of a run. It holds no pointers, since every replay makes one for each stage.
type stageProgress struct {
	change                int32 // the first change to the stage, counted from 1; 0 if there is none
	keeps, splits, prompt bool  // what its changes do

	launched   bool
	unlaunched int   // of the tasks that the stage waits for
	finish     int64 // the latest end so far of a task that the stage waits for
}

// linkChanges gives each stage the list of its changes.
func (r *run) linkChanges() {
	r.nextChange = make([]int32, len(r.change.Stages))
	for i, c := range slices.Backward(r.change.Stages) {
		if index, ok := r.indexOf[c.Stage]; ok {
			p := &r.progress[index]
			r.nextChange[i], p.change = p.change, int32(i+1)
			p.keeps, p.splits, p.prompt = p.keeps || c.Keep != nil, p.splits || c.Pieces != nil, p.prompt || c.Prompt
		}
	}
}

func (r *run) changesTo(p *stageProgress) iter.Seq[*StageChange] {
	return func(yield func(*StageChange) bool) {
		for i := p.change; i > 0 && yield(&r.change.Stages[i-1]); {
			i = r.nextChange[i-1]
		}
	}
}

func (p *stageProgress) changed() bool { return p.keeps || p.splits || p.prompt }

// dropped reports whether a change has removed every task of the stage.
func (p *stageProgress) dropped() bool { return p.keeps && !p.launched }

// share is how much of a task's time the changes keep.
func (r *run) share(p *stageProgress, t *model.Task) float64 {
	share := 1.0
	for c := range r.changesTo(p) {
		if c.Keep != nil {
			share *= min(max(float64(c.Keep(t))/float64(max(t.Duration(), 1)), 0), 1)
		}
	}
	return r.change.kept(share)
}

// pending is a run of one stage's tasks that have yet to be launched.
type pending struct {
	stage, next, end int32
	piece            int32 // of the task at next
	delayed          bool  // it has already waited for its previous attempt
}

func (r *run) submit(index int32) {
	plan, p := &r.stages[index], &r.progress[index]
	p.unlaunched, p.finish = plan.blocking, r.now
	if p.unlaunched == 0 {
		r.moments.push(r.now, moment{node: plan.done})
	}
	if plan.TaskCount() == 0 {
		return
	}
	lead := r.cuts.remaining(model.Span{Start: plan.FirstTask().Start - plan.leadMS, End: plan.FirstTask().Start})
	r.moments.push(r.now+lead, moment{node: noNode, tasks: pending{stage: index, end: int32(plan.TaskCount())}})
}

func (r *run) enqueue(tasks pending) {
	first := r.stages[tasks.stage].FirstTask()
	if tasks.next > 0 {
		first = r.task(tasks.stage, tasks.next)
	}
	r.ready.push(first.Start, tasks)
}

// task returns a task of a stage, which is valid until the next call for that stage.
func (r *run) task(stage, index int32) *model.Task {
	const fewTasks = 16
	switch plan := &r.stages[stage]; {
	case plan.TaskCount() < fewTasks:
		return &plan.Tasks()[index]
	case r.latestReader == nil || r.latest != stage:
		if r.readers[stage] == nil {
			r.readers[stage] = new(plan.ReadTasks())
		}
		r.latest, r.latestReader = stage, r.readers[stage]
	}
	return r.latestReader.At(int(index))
}

func (r *run) closeReader(stage int32) {
	if reader := r.readers[stage]; reader != nil {
		reader.Close()
		delete(r.readers, stage)
		r.latestReader = nil
	}
}

// launch starts ready tasks while cores are free.
func (r *run) launch() {
	for len(r.ready) > 0 {
		top := &r.ready[0]
		tasks := &top.value
		plan, p := &r.stages[tasks.stage], &r.progress[tasks.stage]
		notBefore := r.notBefore(plan, p, tasks)
		t := r.task(tasks.stage, tasks.next)
		if share := r.share(p, t); share > 0 && notBefore > r.now {
			r.moments.push(notBefore, moment{node: noNode, tasks: pending{tasks.stage, tasks.next, tasks.next + 1, 0, true}})
		} else {
			if share > 0 {
				// A task that wants more cores than the cluster has runs alone.
				if r.capacity == 0 || r.busy > 0 && r.busy+int64(plan.TaskCPUs) > r.capacity {
					return
				}
				if r.start(plan, p, tasks, t, share); tasks.piece > 0 {
					continue
				}
			}
			if plan.blocks(t) {
				if p.unlaunched--; p.unlaunched == 0 {
					r.moments.push(max(p.finish, r.now), moment{node: plan.done})
				}
			}
		}
		if tasks.next++; tasks.next == tasks.end {
			r.ready.pop()
		} else {
			top.key = r.task(tasks.stage, tasks.next).Start
			r.ready.settleTop()
		}
	}
}

// notBefore delays a retry until its previous attempt has failed, and a speculative copy until the
// original has run as long as it had.
func (r *run) notBefore(plan *stagePlan, p *stageProgress, tasks *pending) int64 {
	if plan.previous == nil || tasks.delayed {
		return 0
	}
	before, repeats := plan.previous[tasks.next]
	if !repeats {
		return 0
	}
	earlier := r.task(tasks.stage, before).Span
	ran, t := r.attempts[taskRef{tasks.stage, before}], r.task(tasks.stage, tasks.next)
	notBefore := ran.End
	if lag := t.Start - earlier.Start; t.Start < earlier.End {
		notBefore = min(ran.End, ran.Start+lag)
	}
	// A third attempt may come up while the second is still delayed, so note when this one can run at best.
	if notBefore > r.now {
		r.attempts[taskRef{tasks.stage, tasks.next}] = model.Span{Start: notBefore, End: notBefore + int64(r.share(p, t)*float64(t.Duration()))}
	}
	return notBefore
}

// maxPieces bounds the work that one split task adds to a replay.
const maxPieces = 4096

// start puts the next piece of a task on a core. It leaves tasks.piece at 0 after the last piece.
func (r *run) start(plan *stagePlan, p *stageProgress, tasks *pending, t *model.Task, share float64) {
	duration := int64(share*r.change.resizing.stretch(tasks.stage, tasks.next, t)*float64(t.Duration()) + 0.5)
	hold := max(duration-int64(share*float64(plan.early[tasks.next])), 0)
	pieces := int64(1)
	for c := range r.changesTo(p) {
		if c.Pieces != nil {
			pieces = max(pieces, min(c.Pieces(t), maxPieces))
		}
	}
	if pieces > 1 {
		overhead := min(plan.overheadMS, duration)
		// A split that gains less than expected makes the pieces longer, until a row of them side by side takes what is kept of the task.
		parallel := float64(min(pieces, max(r.capacity/int64(max(plan.TaskCPUs, 1)), 1)))
		duration = overhead + int64(math.Round(float64(duration-overhead)*parallel*r.change.kept(1/parallel)))/pieces
		hold = duration
	}
	tasks.piece = (tasks.piece + 1) % int32(pieces)

	dispatch := int64(share * float64(plan.dispatchMS))
	if tasks.next == 0 {
		dispatch = 0
	} else if p.prompt {
		dispatch = int64(r.change.kept(0) * float64(dispatch))
	}
	r.busy += int64(plan.TaskCPUs)
	r.running.push(r.now+dispatch+hold, plan.TaskCPUs)
	end := r.now + dispatch + duration
	if p.launched = true; plan.blocks(t) {
		p.finish = max(p.finish, end)
	}
	if plan.previous != nil {
		r.attempts[taskRef{tasks.stage, tasks.next}] = model.Span{Start: r.now, End: end}
	}
}
