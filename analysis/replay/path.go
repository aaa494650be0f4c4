package replay

import (
	"slices"

	"github.com/stagelight/stagelight/analysis/model"
)

// A Step is one link of the critical path: a stage, or the driver's time between two if Stage is nil.
type Step struct {
	model.Span
	Stage *model.Stage
}

// CriticalPath is the chain of stages and driver gaps that set the length of the recorded run. Its steps
// follow each other without a break from the application's start to its end.
func (s *Schedule) CriticalPath() []Step {
	var path []Step
	for id := s.end; id != appStart; id = s.nodes[id].after {
		n := &s.nodes[id]
		step := Step{Span: n.wait}
		if n.action == finishTasks || n.action == endStage {
			step.Stage = s.stages[n.subject].Stage
		}
		if last := len(path) - 1; last >= 0 && path[last].Stage == step.Stage {
			path[last].Start = step.Start
		} else if step.Duration() > 0 {
			path = append(path, step)
		}
	}
	slices.Reverse(path)
	return s.withoutQueueing(path)
}

// minQueueMS is the shortest wait for a core that the path shows.
const minQueueMS = 200

// withoutQueueing gives the time in which a stage ran no task to the stages that used the cores meanwhile.
func (s *Schedule) withoutQueueing(path []Step) []Step {
	out := make([]Step, 0, len(path))
	add := func(stage *model.Stage, start, end int64) {
		if last := len(out) - 1; last >= 0 && out[last].Stage == stage {
			out[last].End = end
		} else if start < end {
			out = append(out, Step{model.Span{Start: start, End: end}, stage})
		}
	}
	var others []*stagePlan // those that had started and not ended when a wait was last looked into
	started := 0
	for _, step := range path {
		now := step.Start
		for _, wait := range waitsOf(step) {
			for ; started < len(s.stages) && s.stages[started].Start < wait.End; started++ {
				others = append(others, &s.stages[started])
			}
			others = slices.DeleteFunc(others, func(p *stagePlan) bool { return p.lastFinish <= wait.Start })
			add(step.Stage, now, wait.Start)
			for now = wait.Start; now < wait.End; {
				holder := holderAt(others, now)
				if holder == nil {
					break
				}
				add(holder.Stage, now, min(holder.lastFinish, wait.End))
				now = min(holder.lastFinish, wait.End)
			}
		}
		add(step.Stage, now, step.End)
	}
	return out
}

// waitsOf lists the stretches of a step after which its stage launched a task, with none running.
func waitsOf(step Step) (waits []model.Span) {
	if step.Stage == nil {
		return nil
	}
	busyUntil := step.Start
	for t := range step.Stage.ScanTasks {
		if t.Start <= step.End && t.Start-busyUntil >= minQueueMS {
			waits = append(waits, model.Span{Start: busyUntil, End: t.Start})
		}
		busyUntil = max(busyUntil, t.End)
	}
	return waits
}

// holderAt is the stage with the most tasks running at an instant, or about to.
func holderAt(stages []*stagePlan, instant int64) (holder *stagePlan) {
	most := 0
	for _, p := range stages {
		if p.lastFinish <= instant {
			continue
		}
		running := 0
		for t := range p.ScanTasks {
			if t.Start >= instant+minQueueMS {
				break
			}
			if t.End > instant {
				running++
			}
		}
		if running > most {
			holder, most = p, running
		}
	}
	return holder
}
