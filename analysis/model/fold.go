package model

import (
	"cmp"
	"slices"

	"github.com/stagelight/stagelight/eventlog"
)

// Folding bounds the memory for a run that repeats itself, as a stream or a loop does.
//
// The run is cut into windows of a few whole rounds. Windows that do like work at a like pace form a stratum, of which
// an evenly spaced sample stays in the model. The others leave only totals and a Fold. Whatever is new, failed, among the
// slowest or among the latest is never folded.
type Folding struct {
	// Folding begins once the model has FromActions and takes FromBytes. Its samples then take SampleBytes.
	FromActions            int
	FromBytes, SampleBytes int64
	// Keep is the id of a stage or query that must not be folded, for a caller that shows only that. It may be empty.
	Keep string
	// Rankings are for a caller that lists only the first few jobs, stages or queries by some figure.
	Rankings []Ranking
	// Exact says that the caller shows nothing that is scaled up or left out, so that no notice is needed.
	Exact bool
}

// DefaultFolding starts at some thousands of micro-batches or small jobs.
func DefaultFolding() Folding {
	return Folding{FromActions: 400, FromBytes: 64 * mebibyte, SampleBytes: 16 * mebibyte}
}

// Folded is what an application's lists lack. Its totals are exact.
type Folded struct {
	Jobs, Queries, Stages, Tasks int
	SkippedStages                int // which Stages does not count
	Totals                       eventlog.TaskMetrics
	InputBytes                   int64 // as Stage.Input counts them
	// Folds are in order, and so are Samples.
	Folds   []Fold
	Samples []SampledSpan
}

// FoldedTasks are the sums of some folded tasks, and their last end.
type FoldedTasks struct{ RunMS, GCMS, DiskSpilled, End int64 }

// A Fold is a stretch of the run whose work is not in the model, or not all of it.
type Fold struct {
	Span
	// Loads has the milliseconds at each load, which add up to the duration.
	Loads map[ClusterLoad]int64
}

// A ClusterLoad is what a cluster is doing at an instant.
type ClusterLoad struct {
	// These count cores. Wasted ones are busy with an attempt that failed, or that repeated lost work.
	Allocated, Busy, Wasted int64
	// These are set only where no core is busy.
	InStage, InLocalityWait bool
	InWork                  bool // a query, job or micro-batch is under way
}

// A SampledSpan is a stretch of the run that also stands for folded ones.
type SampledSpan struct {
	Span
	// Weight is the time that it stands for, its own included, as a multiple of its own.
	Weight float64
}

// Weight is how many times the work at an instant counts toward the whole run: 1, except in a SampledSpan.
func (a *Application) Weight(instant int64) float64 {
	samples := a.Folded.Samples
	i, _ := slices.BinarySearchFunc(samples, instant+1, func(s SampledSpan, t int64) int { return cmp.Compare(s.End, t) })
	if i < len(samples) && samples[i].Start <= instant {
		return samples[i].Weight
	}
	return 1
}

// WeightOf is the mean weight of some stages, by their durations.
func (a *Application) WeightOf(stages []*Stage) float64 {
	if len(a.Folded.Samples) == 0 || len(stages) == 0 {
		return 1
	}
	var keptMS, allMS float64
	for _, s := range stages {
		ms := float64(s.Duration() + 1)
		keptMS, allMS = keptMS+ms, allMS+ms*a.Weight(s.Start)
	}
	return allMS / keptMS
}

// From returns the folds that end after an instant.
func (f *Folded) From(instant int64) []Fold {
	i, _ := slices.BinarySearchFunc(f.Folds, instant+1, func(fold Fold, t int64) int { return cmp.Compare(fold.End, t) })
	return f.Folds[i:]
}

// Overlap is how many milliseconds of a span are folded.
func (f *Folded) Overlap(span Span) (ms int64) {
	for _, fold := range f.From(span.Start) {
		if fold.Start >= span.End {
			break
		}
		ms += fold.Overlap(span)
	}
	return ms
}

// add takes over a fold that overlaps no other, and joins it to those that it touches.
func (f *Folded) add(fold Fold) {
	i := len(f.Folds) - len(f.From(fold.Start))
	f.Folds = slices.Insert(f.Folds, i, fold)
	for _, left := range []int{i, i - 1} {
		if left >= 0 && left+1 < len(f.Folds) && f.Folds[left].End == f.Folds[left+1].Start {
			joined, right := &f.Folds[left], f.Folds[left+1]
			for load, ms := range right.Loads {
				joined.Loads[load] += ms
			}
			joined.End = right.End
			f.Folds = slices.Delete(f.Folds, left+1, left+2)
		}
	}
}
