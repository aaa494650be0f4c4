package model

import (
	"cmp"
	"math"
	"slices"
)

// A Ranking keeps the Count jobs, stages or queries with the largest value of some figure from being folded. Of equal
// ones it keeps the earliest.
type Ranking struct {
	Count int
	// Largest is the largest value in a part of the run. The part has Jobs, Stages and Queries, with their times and totals.
	Largest func(part *Application) int64
}

// leaders are the windows with the largest values, in falling order. All but the first must fit in some bytes.
type leaders struct {
	count   int
	bytes   int64
	value   func(*window) int64
	windows []valuedWindow
}

type valuedWindow struct {
	*window
	value int64
}

func (f *folder) newLeaders() []*leaders {
	all := []*leaders{{count: slowestWindows, bytes: f.SampleBytes / 2, value: func(w *window) int64 { return w.longestMS }}}
	for _, r := range f.Rankings {
		all = append(all, &leaders{count: r.Count, bytes: math.MaxInt64, value: func(w *window) int64 { return r.Largest(f.partOf(w)) }})
	}
	return all
}

// rank puts a window among the leaders, and lets go of those that no longer are.
func (f *folder) rank(w *window) {
	w.leads = len(f.leaders)
	for _, l := range f.leaders {
		value := l.value(w)
		at, _ := slices.BinarySearchFunc(l.windows, value-1, func(other valuedWindow, v int64) int { return cmp.Compare(v, other.value) })
		l.windows = slices.Insert(l.windows, at, valuedWindow{w, value})
		kept, bytes := 1, l.windows[0].bytes
		for ; kept < min(len(l.windows), l.count) && bytes+l.windows[kept].bytes <= l.bytes; kept++ {
			bytes += l.windows[kept].bytes
		}
		for _, behind := range l.windows[kept:] {
			behind.leads--
			f.release(behind.window)
		}
		l.windows = slices.Delete(l.windows, kept, len(l.windows))
	}
}

// partOf copies a window's work, with what a finished application would say of its times and links.
func (f *folder) partOf(w *window) *Application {
	part := &Application{}
	for _, c := range w.actions {
		for _, job := range c.jobs {
			j := *job
			j.Span = Span{j.Submitted, j.Completed}
			part.Jobs = append(part.Jobs, &j)
			for _, id := range job.StageIDs {
				if stage := f.stages[stageKey{id, 0}]; stage != nil {
					s := *stage
					s.Span, s.Durations = Span{s.Submitted, s.Completed}, s.Quantiles((*Task).Duration)
					part.Stages = append(part.Stages, &s)
				}
			}
		}
		for _, query := range c.queries {
			q := &Query{ID: query.ID, Span: Span{query.Submitted, query.Completed}}
			for _, job := range c.jobs {
				if job.queryID == q.ID {
					q.Jobs, q.Stages = append(q.Jobs, job), append(q.Stages, job.Stages...)
				}
			}
			part.Queries = append(part.Queries, q)
		}
	}
	return part
}
