// Package tasktime measures the time of a stage's tasks, and describes to the replay how a fix would shorten them.
package tasktime

import (
	"iter"

	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/replay"
	"github.com/stagelight/stagelight/analysis/units"
)

// Succeeded yields a stage's successful tasks, each valid for its turn.
func Succeeded(s *model.Stage) iter.Seq[*model.Task] {
	return func(yield func(*model.Task) bool) {
		for t := range s.ScanTasks {
			if t.Outcome == model.TaskSucceeded && !yield(t) {
				return
			}
		}
	}
}

// hasData tells a task with work from one that found its partition empty, or read only a file's footer.
func hasData(t *model.Task) bool { return t.RecordsRead > 0 || t.ReadBytes() > 256*units.KiB }

// Median is the median of a value over the successful tasks that had data, and their number.
func Median(s *model.Stage, value func(*model.Task) int64) (median int64, tasks int) {
	values := make([]int64, 0, s.TaskCount())
	for t := range s.ScanTasks {
		if t.Outcome == model.TaskSucceeded && hasData(t) {
			values = append(values, value(t))
		}
	}
	if len(values) == 2 {
		return min(values[0], values[1]), 2
	}
	return model.MedianOf(values), len(values)
}

// Slots is how many of a stage's tasks the cluster could run at once.
func Slots(s *model.Stage) int64 { return max(s.Slots, 1) }

// FirstWave tells the tasks that were launched before any task of their stage had ended on their executor.
// They pay for loading classes, starting workers and fetching broadcasts.
func FirstWave(s *model.Stage) func(*model.Task) bool {
	firstEnd := map[int32]int64{}
	for t := range s.ScanTasks {
		// A core is handed on before its task's end is recorded, so the end of its run time counts.
		end := t.Start + max(int64(t.RunMS), t.Duration()/2, 1)
		if earliest, seen := firstEnd[t.Executor]; !seen || end < earliest {
			firstEnd[t.Executor] = end
		}
	}
	return func(t *model.Task) bool { return t.Start < firstEnd[t.Executor] }
}

// Reduce describes a stage whose tasks each lose some milliseconds, and returns how many those are in all.
func Reduce(s *model.Stage, ms func(*model.Task) int64) (change replay.StageChange, totalMS int64) {
	lost := func(t *model.Task) int64 { return min(max(ms(t), 0), t.Duration()) }
	for t := range s.ScanTasks {
		totalMS += lost(t)
	}
	return replay.StageChange{Stage: s, Keep: func(t *model.Task) int64 { return t.Duration() - lost(t) }}, totalMS
}

// ShareOfRun is a share of a task's run time, in milliseconds.
func ShareOfRun(t *model.Task, share float64) int64 { return int64(share * float64(t.RunMS)) }

// TransferMS is how long some bytes take at a rate in MiB per second.
func TransferMS(bytes, mibPerSecond int64) int64 { return bytes / (mibPerSecond * units.MiB / 1000) }

// WallMS is about how much of a stage's duration some of its task time makes up.
func WallMS(s *model.Stage, taskMS int64) int64 {
	return int64(float64(s.Duration()) * min(units.Ratio(taskMS, s.TaskMS()), 1))
}

// WarmUpMS estimates how much of each task's run time went to loading and compiling code, which no rewrite removes.
// A cold executor shows in the time that its first tasks take to deserialize.
func WarmUpMS(s *model.Stage) func(*model.Task) int64 {
	first := FirstWave(s)
	return func(t *model.Task) int64 {
		if !first(t) {
			return 0
		}
		return min(3*int64(t.DeserializeMS), 4000, int64(t.RunMS))
	}
}

// SteadyMS is the time that a stage's tasks spent on their rows.
func SteadyMS(s *model.Stage) (ms float64) {
	warmUp := WarmUpMS(s)
	for t := range s.ScanTasks {
		ms += float64(int64(t.RunMS) - warmUp(t))
	}
	return ms
}

// MSPerTaskMS is the time that a stage takes for each millisecond of work that is added to its rows.
func MSPerTaskMS(s *model.Stage) float64 {
	var most, all int64
	for t := range Succeeded(s) {
		most, all = max(most, t.RecordsRead), all+t.RecordsRead
	}
	return max(units.Ratio(most, all), 1/float64(max(min(Slots(s), int64(s.NumTasks)), 1)))
}
