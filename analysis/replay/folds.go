package replay

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stagelight/stagelight/analysis/model"
)

// recordFold counts the time of a fold by its loads.
func (s *sweep) recordFold(fold model.Fold) {
	b := s.breakdown
	b.Gaps = append(b.Gaps, Gap{fold.Span, Folded})
	waits, _ := s.causes.waiting.at(fold.Start+fold.Duration()/2, fold.End)
	// In one order, so that the sums are rounded alike each time.
	for _, l := range slices.SortedFunc(maps.Keys(fold.Loads), func(x, y model.ClusterLoad) int {
		return cmp.Or(cmp.Compare(x.Allocated, y.Allocated), cmp.Compare(x.Busy, y.Busy), cmp.Compare(fold.Loads[x], fold.Loads[y]))
	}) {
		ms, allocated := fold.Loads[l], b.coresOf(fold, l)
		s.flush()
		s.pending.load, s.pending.allocated, s.pending.ms = load{min(l.Busy, max(allocated, 1)), min(l.Wasted, max(allocated, 1))}, allocated, ms
		bucket := DriverOnly
		switch {
		case l.Busy > 0:
			continue
		case allocated == 0 && l.InStage:
			bucket = WaitingForExecutors
		case l.InLocalityWait:
			bucket = WaitingForLocality
		case waits && !l.InWork:
			bucket = Idle
		}
		b.Wall[bucket] += ms
		b.FoldedCoreMS[bucket] += float64(allocated) * float64(ms)
	}
}

// coresOf is the number of cores at a load. Where the log announces no executor, only the finished model has it.
func (b *Breakdown) coresOf(fold model.Fold, l model.ClusterLoad) int64 {
	if l.Allocated <= 0 && !b.sized {
		return b.CoresAt(fold.Start)
	}
	return max(l.Allocated, 0)
}

// busyCores is the mean number of cores that ran a task in a fold.
func (b *Breakdown) busyCores(fold model.Fold) float64 {
	var coreMS int64
	for l, ms := range fold.Loads {
		coreMS += min(l.Busy, max(b.coresOf(fold, l), 1)) * ms
	}
	return float64(coreMS) / float64(max(fold.Duration(), 1))
}

// sampleNodes are a sample of a folded run in the graph: from the start of its first step to that of the first after it.
type sampleNodes struct {
	model.SampledSpan
	from, to nodeID
	idleMS   int64 // in which a stream waited for its trigger
}

// withFolds adds a step for each fold, and has every step note its start. A replay keeps a fold's length, and then
// changes it as the samples' lengths have changed. An action of another thread that reaches into a fold runs beside it.
func (b *graphBuilder) withFolds(steps []step) []step {
	if len(b.app.Folded.Folds) == 0 {
		return steps
	}
	b.foldedMS = map[nodeID]int64{}
	for _, fold := range b.app.Folded.Folds {
		steps = append(steps, step{fold.Start, func(start nodeID) nodeID {
			end := b.add(fold.End, start)
			b.foldedMS[end] = fold.Duration()
			return end
		}})
	}
	for i, s := range steps {
		steps[i].build = func(start nodeID) nodeID {
			b.starts = append(b.starts, start)
			return s.build(start)
		}
	}
	return steps
}

// markSamples finds the samples among the steps. A step's start waits for all threads, as a node within a step does not.
func (b *graphBuilder) markSamples() {
	if len(b.app.Folded.Samples) == 0 {
		return
	}
	starts := append(b.starts, b.end)
	first := func(instant int64) nodeID {
		i, _ := slices.BinarySearchFunc(starts, instant, func(id nodeID, t int64) int { return cmp.Compare(b.time(id), t) })
		return starts[min(i, len(starts)-1)]
	}
	for _, sample := range b.app.Folded.Samples {
		span := sampleNodes{SampledSpan: sample, from: first(sample.Start), to: first(sample.End)}
		for id := span.to; b.time(id) > b.time(span.from); id = b.nodes[id].after {
			span.idleMS += b.nodes[id].idleMS
		}
		b.samples = append(b.samples, span)
	}
}

// foldChanges is how much longer the folds of each sample would take. The run must have ended.
func (r *run) foldChanges() []float64 {
	changes := make([]float64, len(r.samples))
	late := func(id nodeID) float64 { return float64(r.times[id] - r.time(id) - r.clockShift) }
	var sum float64
	for i, sample := range r.samples {
		others, before := sample.Weight-1, sum
		switch sum += others * (late(sample.to) - late(sample.from)); {
		case sample.idleMS == 0:
		case late(sample.to) <= 0:
			// The stream keeps up with its trigger, and uses its pauses to work off what it lagged before.
			sum = max(before-others*float64(sample.idleMS), 0)
		default:
			sum = max(sum, -late(sample.to)) // it cannot get ahead of the trigger
		}
		changes[i] = sum - before
	}
	return changes
}

// unfold adds to the outcome of a replay what the folds would gain or lose.
func (r *run) unfold(o Outcome) Outcome {
	if len(r.samples) == 0 || !r.ended {
		return o
	}
	cores, ms := o.AllocatedCoreMS/float64(max(o.DurationMS, 1)), 0.0
	for i, change := range r.foldChanges() {
		sample := r.samples[i]
		ms += change
		o.AllocatedCoreMS += cores*change - (sample.Weight-1)*(r.released[sample.to]-r.released[sample.from])
	}
	return Outcome{max(o.DurationMS+int64(ms), 0), max(o.AllocatedCoreMS, 0)}
}

// unfoldSpan is the replayed length of a statement's span, with what the folds that it stands for would gain or lose.
func (r *run) unfoldSpan(span model.Span, replayedMS int64, foldChanges []float64) int64 {
	var ms float64
	first, _ := slices.BinarySearchFunc(r.samples, span.Start+1, func(s sampleNodes, t int64) int { return cmp.Compare(s.End, t) })
	for i := first; i < len(r.samples) && r.samples[i].Start < span.End; i++ {
		switch sample := r.samples[i]; {
		case span.Duration() < sample.Duration()/2 && sample.Start <= span.Start+span.Duration()/2:
			return replayedMS + int64((sample.Weight-1)*float64(replayedMS-span.Duration()))
		case span.Duration() >= sample.Duration()/2:
			ms += foldChanges[i] * float64(sample.Overlap(span)) / float64(sample.Duration())
		}
	}
	return replayedMS + int64(ms)
}
