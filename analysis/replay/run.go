package replay

import (
	"math"

	"github.com/stagelight/stagelight/analysis/model"
)

// An Outcome is what a replay predicts.
type Outcome struct {
	DurationMS      int64
	AllocatedCoreMS float64
}

// unlimited stands for a cluster on which no task ever waits for a core.
const unlimited = math.MaxInt32

// Floor is the duration of the longest chain of the recorded tasks and driver work.
func (s *Schedule) Floor() int64 { return s.Run(Change{Cores: unlimited}).DurationMS }

// Run simulates the application with a change made. It takes time in proportion to n log n in the tasks.
func (s *Schedule) Run(change Change) Outcome {
	if change.Empty() {
		return s.unchanged()
	}
	return s.simulate(change, false)
}

func (s *Schedule) simulate(change Change, stepwise bool) Outcome {
	r := s.newRun(change)
	r.stepwise = stepwise
	return r.finish()
}

func (s *Schedule) newRun(change Change) *run {
	r := &run{
		Schedule: s, change: change, cuts: newGapCuts(change), now: s.app.Start, lastBusy: s.app.Start,
		waiting: make([]int32, len(s.nodes)), progress: make([]stageProgress, len(s.stages)), attempts: map[taskRef]model.Span{},
		readers: map[int32]*model.TaskReader{},
	}
	if len(s.samples) > 0 {
		r.times, r.released = make([]int64, len(s.nodes)), make([]float64, len(s.nodes))
	}
	r.linkChanges()
	for i := range s.nodes {
		r.waiting[i] = s.nodes[i].waitsFor
	}
	r.moments.push(r.now, moment{node: appStart})
	return r
}

func (r *run) finish() Outcome {
	for !r.ended && r.step() {
	}
	return r.unfold(Outcome{DurationMS: r.now - r.app.Start, AllocatedCoreMS: r.allocated})
}

// A run is the state of one simulation.
type run struct {
	*Schedule
	change     Change
	cuts       gapCuts
	now        int64
	ended      bool
	clockShift int64     // how much later than recorded the streams began
	stepwise   bool      // every task is simulated, also where a stage runs alone
	waiting    []int32   // for each node, how many others have yet to happen
	times      []int64   // when each node happened; nil if that is not wanted
	released   []float64 // unpaid, when each node happened; nil unless the run is folded
	progress   []stageProgress
	attempts   map[taskRef]model.Span // when tasks ran, in the stages with retries
	// nextChange is, for each of the change's stages, the next change to the same stage, counted from 1.
	nextChange []int32

	readers      map[int32]*model.TaskReader // by stage
	latest       int32                       // the stage that was last asked for
	latestReader *model.TaskReader

	moments queue[moment]
	running queue[int32]   // the cores that tasks hold, by when they let go
	ready   queue[pending] // tasks that wait for a core, by their recorded launch, which keeps Spark's own priorities

	alive     int64 // cores of the executors that are up, on the recorded cluster
	releasing int64 // the part of alive that is to be given back once no task waits
	capacity  int64 // alive, at the size that the change asks for
	busy      int64
	allocated float64
	unpaid    float64 // the core time that was given back while idle
	lastBusy  int64
}

// A moment is a node's happening or, if node is noNode, tasks' becoming ready.
type moment struct {
	node  nodeID
	tasks pending
}

// step moves to the next instant at which something happens, and reports whether there was one.
func (r *run) step() bool {
	switch {
	case len(r.moments) > 0 && !r.running.due(r.moments[0].key):
		r.advance(r.moments[0].key)
	case len(r.running) > 0:
		r.advance(r.running[0].key)
	case len(r.ready) > 0:
		// The executors that ran these tasks came with a later stage, or the log does not have them.
		r.alive = max(r.peakCores, 1)
		r.resize()
	default:
		return false
	}
	for r.running.due(r.now) {
		_, cores := r.running.pop()
		r.busy -= int64(cores)
	}
	for r.moments.due(r.now) {
		if _, m := r.moments.pop(); m.node == noNode {
			r.enqueue(m.tasks)
		} else {
			r.happen(m.node)
		}
	}
	if !r.launchAlone() {
		r.launch()
	}
	if r.releasing > 0 && len(r.ready) == 0 {
		r.alive, r.releasing = r.alive-r.releasing, 0
		r.resize()
	}
	return true
}

func (r *run) advance(to int64) {
	paidUntil := to
	if r.busy > 0 {
		r.lastBusy = to
	} else if r.change.ReleaseIdleMS > 0 {
		paidUntil = min(to, max(r.now, r.lastBusy+r.change.ReleaseIdleMS))
	}
	r.allocated += float64(r.capacity) * float64(paidUntil-r.now)
	r.unpaid += float64(r.capacity) * float64(to-paidUntil)
	r.now = to
}

func (r *run) happen(id nodeID) {
	n := &r.nodes[id]
	switch n.action {
	case submitStage:
		r.submit(n.subject)
	case endStage:
		r.closeReader(n.subject)
	case addExecutor:
		r.alive += int64(r.app.Executors[n.subject].Cores)
		r.resize()
	case removeExecutor:
		r.remove(r.app.Executors[n.subject])
	}
	if r.times != nil {
		r.times[id] = r.now
	}
	if r.released != nil {
		r.released[id] = r.unpaid
	}
	if id == r.firstBatch {
		r.clockShift = r.now - n.wait.End
	}
	r.ended = r.ended || id == r.end
	for e := n.first; e != 0; e = r.edges[e].next {
		next := r.edges[e].to
		if r.waiting[next]--; r.waiting[next] == 0 {
			r.lastBusy += r.foldedMS[next] // the cores were not idle in a fold
			r.moments.push(r.due(&r.nodes[next]), moment{node: next})
		}
	}
}

// due is when a node happens, given that the last one that it waits for happens now.
func (r *run) due(n *node) int64 {
	switch {
	case n.action == addExecutor, n.action == removeExecutor:
		return r.now + n.wait.Duration()
	case n.action == endStage && r.progress[n.subject].dropped():
		return r.now
	}
	delay := r.cuts.remaining(n.wait)
	if n.idleMS > 0 {
		return max(n.wait.End+r.clockShift-(n.wait.Duration()-delay), r.now+max(delay-n.idleMS, 0))
	}
	return r.now + delay
}

func (r *run) remove(e *model.Executor) {
	switch {
	case r.change.Cores == unlimited:
	case !r.lost[e]:
		r.releasing += int64(e.Cores)
	case !r.change.KeepExecutors:
		r.alive -= int64(e.Cores)
		r.resize()
	}
}

// resize sets the capacity. A fixed cluster of another size has each executor larger or smaller; an
// elastic one grows as it did, up to its new maximum.
func (r *run) resize() {
	alive, want := min(max(r.alive, 0), max(r.peakCores, 1)), r.change.Cores
	switch {
	case want == 0 || alive == 0:
		r.capacity = alive
	case r.elastic && want < r.peakCores:
		r.capacity = min(alive, want)
	default:
		r.capacity = max(1, int64(math.Round(float64(alive)*float64(want)/float64(max(r.peakCores, 1)))))
	}
}
