package reuse

import (
	"cmp"
	"math"
	"slices"

	"github.com/stagelight/stagelight/analysis/internal/cost"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

// pricePlans prices keeping a dataset of queries.
func (s *search) pricePlans(runs []*dataflow.Dataset) *Repeat {
	// The run that had the rows of all the others may have been left out.
	groups := s.contained(slices.Clone(runs))
	if len(groups) == 0 {
		return nil
	}
	runs = s.afterCommonFilter(slices.MaxFunc(groups, func(x, y []*dataflow.Dataset) int { return cmp.Compare(len(x), len(y)) }))
	work, times := map[*dataflow.Dataset][]*dataflow.Dataset{}, map[*dataflow.Dataset]int64{}
	shared := s.sharedExchanges(runs)
	for _, run := range runs {
		work[run] = s.unspared(run)
		if slices.ContainsFunc(work[run], isTableLog) || !slices.ContainsFunc(work[run], isCostly) && !s.hasCalls(work[run]) {
			return nil
		}
		for _, d := range work[run] {
			if d.Stage != nil && (d == run || d.Kind == dataflow.Shuffle) {
				times[run] += d.Stage.Totals.RunMS
			}
		}
	}
	if tooManyStages(work) {
		return nil
	}
	widest := workedOn(s.graph, runs[0])
	writer, sink := s.writtenFirst(runs)
	// The run that stays is the one that stored the rows, or else the slowest of those that have them all.
	const partOfTheRows, stoppedEarly = -2, -1
	stays := func(d *dataflow.Dataset) int64 {
		switch {
		case d == writer:
			return math.MaxInt64
		case workedOn(s.graph, d).Key() != widest.Key():
			return partOfTheRows
		case s.limited.Has(d.Stage):
			return stoppedEarly
		}
		return times[d]
	}
	r := &Repeat{Runs: slices.SortedStableFunc(slices.Values(runs), func(x, y *dataflow.Dataset) int { return cmp.Compare(stays(y), stays(x)) })}
	if first := r.Runs[0]; s.limited.Has(first.Stage) && !slices.ContainsFunc(work[first], func(d *dataflow.Dataset) bool { return d.Kind == dataflow.Shuffle }) {
		return nil // no run needed all the rows
	}
	for _, run := range runs {
		work[run] = slices.DeleteFunc(work[run], func(d *dataflow.Dataset) bool { return shared[d] })
	}
	s.addRepeatedWork(r, work)
	r.Size = s.frameSize(r.Runs)
	r.keepMS, r.shared = r.Size.keepMS(len(runs))+s.unsharedMS(r.Runs, shared), shared
	s.priceUncoalesced(r)
	if r.Written = sink; sink != nil && (!r.Fits || r.Uncoalesced > 0 || r.keepMS > r.AgainMS/4) {
		r.ReadBack, r.keepMS = true, r.readBackMS(len(runs)-1)
	}
	// A run that needs only some of the rows loses what Spark skipped for it, such as partitions and row groups.
	if r.keepMS > r.AgainMS/2 && slices.ContainsFunc(runs, func(d *dataflow.Dataset) bool { return stays(d) == partOfTheRows }) ||
		!r.Fits && r.Runs[0].Stage.Job.Streaming {
		return nil
	}
	return r
}

// tooManyStages reports whether a huge plan ran in so many stages that comparing its work in each would take minutes.
func tooManyStages(work map[*dataflow.Dataset][]*dataflow.Dataset) bool {
	const usualStages, mostPairs = 4, 200_000
	pairs := 0
	for _, datasets := range work {
		for _, d := range datasets {
			if d.Operator != nil {
				pairs += max(len(d.Operator.Stages)-usualStages, 0)
			}
		}
	}
	return pairs > mostPairs
}

func isTableLog(d *dataflow.Dataset) bool { return d.Operator.Scan() != nil && d.Operator.Scan().Log }

// isCostly reports whether a step is more than picking rows and columns of a columnar table or a cache, which are as quick to read as a copy.
func isCostly(d *dataflow.Dataset) bool {
	switch op := d.Operator; {
	case op == nil:
		return true
	case op.Scan() != nil:
		return readsWhole(op.Scan()) || opaque(op) && op.Scan().Format != "iceberg"
	default:
		return d.Kind != dataflow.Cache && d.Kind != dataflow.Source && !op.Is(model.Filter, model.Sample, model.Coalesce) && !planwalk.IsProject(op) && !op.Named("Union")
	}
}

func (s *search) hasCalls(work []*dataflow.Dataset) bool {
	return slices.ContainsFunc(work, func(d *dataflow.Dataset) bool { return len(callsOf(s.graph, d)) > 0 })
}

// afterCommonFilter moves the runs up past a filter that all of them go through, which leaves fewer rows to keep.
func (s *search) afterCommonFilter(runs []*dataflow.Dataset) []*dataflow.Dataset {
	filters := make([]*dataflow.Dataset, len(runs))
	for i, d := range runs {
		if filters[i] = d.Consumer(); filters[i] == nil || !filters[i].Operator.Is(model.Filter) || filters[i].Stage == nil {
			return runs
		}
	}
	widest := s.graph.Identity(slices.MinFunc(filters, func(x, y *dataflow.Dataset) int {
		return cmp.Compare(len(s.graph.Identity(x).Conditions), len(s.graph.Identity(y).Conditions))
	}))
	if slices.ContainsFunc(filters, func(d *dataflow.Dataset) bool { return !widest.Contains(s.graph.Identity(d)) }) {
		return runs
	}
	return filters
}

// addRepeatedWork gives each run but the first the time of the work that a run before it did too.
func (s *search) addRepeatedWork(r *Repeat, work map[*dataflow.Dataset][]*dataflow.Dataset) {
	shape := func(d *dataflow.Dataset) uint64 { return s.graph.Identity(d).Shape }
	type timed struct {
		parts  parts
		ms, ns float64
	}
	done, runs := doneWork{}, make([]timed, len(r.Runs))
	for i, run := range r.Runs {
		runs[i].parts = done.repeated(s.graph, work[run], shape)
	}
	// The first run's time for the same work is evidence too.
	later := doneWork{}
	later.repeated(s.graph, work[r.Runs[1]], shape)
	runs[0].parts = later.repeated(s.graph, work[r.Runs[0]], shape)
	var mostNS float64
	for i := range runs {
		t := &runs[i]
		for _, p := range t.parts.list {
			t.ms, t.ns = t.ms+p.ms(s.costs.of(p.stage)), t.ns+p.ns
		}
		mostNS = max(mostNS, t.ns)
	}
	// The same work takes about the same time in each run, so what one took beyond the quickest went to something else.
	const slowest = 1.5
	var pace float64
	for i, t := range runs {
		if own := units.Ratio(t.ms, t.ns); t.ns > mostNS/2 && !s.limited.Has(r.Runs[i].Stage) && (pace == 0 || own < pace) {
			pace = own
		}
	}
	for i, t := range runs[1:] {
		scale := 1.0
		if pace > 0 && t.ns > mostNS/2 {
			scale = min(units.Ratio(slowest*pace*t.ns, t.ms), 1)
		}
		for _, p := range t.parts.list {
			all := s.costs.of(p.stage)
			r.add(stageMS{p.stage, scale * p.ms(all), scale == 1 && p.stage != r.Runs[i+1].Stage && p.operators >= all.operators && p.ns >= 0.95*all.ns})
		}
	}
}

// keepMS is the task time to store a dataset once and to read it several times.
func (z Size) keepMS(reads int) float64 {
	const rowColumns = 5 // of the rows with which cost.CacheRowNS was measured
	storeMS := float64(z.Bytes) * 1000 / (cost.CacheFrameMiBPerSecond * units.MiB)
	if !z.Fits {
		return storeMS + z.readBackMS(reads)
	}
	readNS := cost.CacheRowNS * max(float64(z.readColumns)/rowColumns, 0.5)
	return storeMS + float64(reads)*float64(z.Rows)*readNS/1e6
}
