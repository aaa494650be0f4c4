package replay

import (
	"cmp"
	"iter"
	"slices"

	"github.com/stagelight/stagelight/analysis/model"
)

// A taskRef is a task's place in a list of stages.
type taskRef struct{ stage, task int32 }

// byLaunch merges the tasks of stages, which are in order of start, into the order of their launch.
// A task is valid for its turn.
func byLaunch(stages []*model.Stage) iter.Seq2[taskRef, *model.Task] {
	return func(yield func(taskRef, *model.Task) bool) {
		type openStage struct {
			taskRef
			tasks model.TaskReader
		}
		var open queue[*openStage]
		for next := 0; next < len(stages) || len(open) > 0; {
			if next < len(stages) && !open.due(stages[next].Start) {
				if s := stages[next]; s.TaskCount() > 0 {
					open.push(s.FirstTask().Start, &openStage{taskRef{int32(next), 0}, s.ReadTasks()})
				}
				next++
				continue
			}
			top := open[0].value
			if !yield(top.taskRef, top.tasks.At(int(top.task))) {
				return
			}
			if top.task++; int(top.task) == stages[top.stage].TaskCount() {
				top.tasks.Close()
				open.pop()
			} else {
				open[0].key = top.tasks.At(int(top.task)).Start
				open.settleTop()
			}
		}
	}
}

// coreChanges lists, by time, the cores that came and went.
func coreChanges(app *model.Application) queue[int64] {
	var changes queue[int64]
	for _, e := range app.Executors {
		if e.Cores > 0 && e.Duration() > 0 {
			changes.push(e.Start, int64(e.Cores))
			changes.push(e.End, -int64(e.Cores))
		}
	}
	return changes
}

// A spanSet is sorted spans that do not overlap.
type spanSet []model.Span

func newSpanSet(spans []model.Span) spanSet { return model.MergeSpans(spans) }

// from returns the spans that end after t.
func (s spanSet) from(t int64) spanSet {
	i, _ := slices.BinarySearchFunc(s, t, func(span model.Span, t int64) int { return cmp.Compare(span.End, t+1) })
	return s[i:]
}

// at reports whether t is in the set, and until when that stays so, up to limit.
func (s spanSet) at(t, limit int64) (inside bool, until int64) {
	rest := s.from(t)
	switch {
	case len(rest) == 0:
		return false, limit
	case rest[0].Start <= t:
		return true, min(rest[0].End, limit)
	}
	return false, min(rest[0].Start, limit)
}

func (s spanSet) overlap(span model.Span) int64 {
	var sum int64
	for _, member := range s.from(span.Start) {
		if member.Start >= span.End {
			break
		}
		sum += member.Overlap(span)
	}
	return sum
}
