// Package reuse finds the datasets that a run computed more than once, and prices keeping them.
package reuse

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/estimate"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/tasktime"
	"github.com/stagelight/stagelight/analysis/model"
)

// A Repeat is a dataset that was computed several times, and that is cheaper to keep.
type Repeat struct {
	// Runs are its computations. The first stays: it has the rows of all the others, and of such it is the costliest.
	Runs []*dataflow.Dataset
	// AgainMS is the task time that the others spent on the same work, and Saved is that less the cost of keeping the dataset.
	AgainMS float64
	Saved   estimate.TimeSaved
	// Dropped are the stages of which nothing would be left.
	Dropped []*model.Stage
	Size
	// Written is the write with which the first run stored it before the others began, or nil. ReadBack says that reading
	// those files does clearly better than a cache, and is what Saved stands for.
	Written  *dataflow.Dataset
	ReadBack bool
	// Unseen says that the log does not show how much of their work the runs share, as for Python's RDDs.
	Unseen bool
	// Uncoalesced is how many partitions its cache would have, unless a setting lets AQE coalesce them as it did in this run.
	// It is 0 where that costs little, or this Spark has no such setting.
	Uncoalesced int

	again  []stageMS
	keepMS float64                    // to store the dataset, and read it back
	shared map[*dataflow.Dataset]bool // what other steps still need
}

type stageMS struct {
	stage *model.Stage
	ms    float64
	whole bool // nothing is left of the stage
}

func (r *Repeat) netMS() float64 {
	if r == nil {
		return 0
	}
	return r.AgainMS - r.keepMS
}

// A search picks repeats, the most worthwhile first. What one spares is not counted for another.
type search struct {
	app      *model.Application
	graph    *dataflow.Graph
	optional map[*model.Stage]*Option
	costs    stageCosts
	limited  planwalk.EarlyStops
	lineages map[*model.Stage]float64 // the weight of each stage's RDDs
	spared   map[*dataflow.Dataset]bool
	// budget is how many more datasets may be visited. It keeps the search linear where each round of a loop repeats all before it.
	budget int
}

// An Option is another remedy for some stages: their action could be dropped, or combined with another.
type Option struct {
	TaskMS int64 // what that saves, if it is more than their repeated work
}

// Find returns the repeats that are worth keeping. Optional stages join a repeat only where keeping the dataset does
// about as well as their option.
func Find(app *model.Application, g *dataflow.Graph, optional map[*model.Stage]*Option) (found []*Repeat) {
	s := &search{
		app: app, graph: g, optional: optional, costs: stageCosts{}, limited: planwalk.EarlyStops{},
		lineages: lineageWeights(g), spared: map[*dataflow.Dataset]bool{}, budget: 10_000 + 10*len(g.Datasets),
	}
	queue := s.candidates()
	heap.Init(&queue)
	for len(queue) > 0 {
		c := heap.Pop(&queue).(*candidate)
		if s.budget < 0 && c.repeat == nil {
			continue
		}
		if c.repeat == nil || slices.ContainsFunc(c.runs, func(d *dataflow.Dataset) bool { return s.spared[d] }) || c.pricedAt != len(found) && s.budget >= 0 {
			// Of two that save about the same, the later step is the one that a program has a name for.
			const forEachStep = 0.02
			if c.repeat, c.pricedAt = s.best(c), len(found); c.repeat != nil {
				c.ms = c.repeat.netMS() * (1 + forEachStep*float64(min(c.height, 10)))
				heap.Push(&queue, c)
			}
			continue
		}
		found = append(found, s.accept(c.repeat))
	}
	return found
}

// best prices a candidate with its optional runs or without, whichever is better. It is nil if neither pays.
func (s *search) best(c *candidate) *Repeat {
	c.runs = slices.DeleteFunc(c.runs, func(d *dataflow.Dataset) bool { return s.spared[d] })
	needed := slices.DeleteFunc(slices.Clone(c.runs), func(d *dataflow.Dataset) bool { return s.optional[d.Stage] != nil })
	if len(needed) < 2 {
		return nil
	}
	all := s.price(c.runs)
	if len(needed) == len(c.runs) {
		return all
	}
	without := s.price(needed)
	if all == nil {
		return without
	}
	var optionalMS, optionsMS float64
	counted := map[*Option]bool{}
	for _, again := range all.again {
		if option := s.optional[again.stage]; option != nil {
			if optionalMS += again.ms; !counted[option] {
				optionsMS, counted[option] = optionsMS+float64(option.TaskMS), true
			}
		}
	}
	if all.netMS() >= without.netMS()+0.7*max(optionalMS, optionsMS) {
		return all
	}
	return without
}

// price returns nil unless keeping the dataset saves a good part of the repeated work.
func (s *search) price(runs []*dataflow.Dataset) (r *Repeat) {
	if runs[0].Operator != nil {
		r = s.pricePlans(runs)
	} else {
		r = s.priceLineages(runs)
	}
	if r == nil || r.netMS() <= r.AgainMS/4 {
		return nil
	}
	return r
}

// unspared lists what was computed for a dataset, and would still be with the repeats so far kept.
func (s *search) unspared(top *dataflow.Dataset) (datasets []*dataflow.Dataset) {
	for d := range top.Upstream() {
		if s.budget--; !s.spared[d] {
			datasets = append(datasets, d)
		}
	}
	return datasets
}

func (s *search) accept(r *Repeat) *Repeat {
	for _, run := range r.Runs[1:] {
		for d := range run.Upstream() {
			s.spared[d] = s.spared[d] || !r.shared[d]
		}
	}
	// The replay only shortens tasks, so the cost of keeping the dataset comes off what the repeats save.
	net := r.netMS() / r.AgainMS
	for _, again := range r.again {
		if again.whole {
			r.Dropped = append(r.Dropped, again.stage)
			r.Saved.Add(tasktime.Reduce(again.stage, func(t *model.Task) int64 { return int64(net * float64(t.Duration())) }))
		} else {
			r.Saved.Remove(again.stage, net*again.ms)
		}
		left := s.costs.of(again.stage)
		left.ms = max(left.ms-again.ms, 0)
	}
	return r
}

func (r *Repeat) add(again stageMS) {
	if again.ms > 0 {
		r.again, r.AgainMS = append(r.again, again), r.AgainMS+again.ms
	}
}

// A candidate is some datasets of one shape that may be the same.
type candidate struct {
	runs   []*dataflow.Dataset
	ms     float64 // at most what it saves, until it has been priced
	height int     // steps above its sources
	order  int

	repeat   *Repeat
	pricedAt int // how many repeats had been accepted
}

type candidates []*candidate

func (q candidates) Len() int      { return len(q) }
func (q candidates) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q candidates) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(q[j].ms, q[i].ms), cmp.Compare(q[j].order, q[i].order)) < 0
}
func (q *candidates) Push(c any) { *q = append(*q, c.(*candidate)) }
func (q *candidates) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
