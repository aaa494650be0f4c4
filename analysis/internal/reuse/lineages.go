package reuse

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis/internal/cost"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/library"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

// Spark times no step of an RDD. But the steps that several stages share cannot have taken longer than the quickest of
// those stages, and are given their share of its steps.

// readingWeight is what reading a file, a shuffle or a cache counts for, where a step of the program counts for 1.
const readingWeight = 2

// weightOf is what an RDD counts for among the steps of its stage.
func weightOf(d *dataflow.Dataset) float64 {
	switch input := d.Input(0); {
	case d.Kind == dataflow.Shuffle, d.Kind == dataflow.Cache:
		return 0
	case d.Kind == dataflow.Source, input == nil, input.Kind == dataflow.Shuffle:
		return readingWeight
	case d.RDD.Name == "UnionRDD", d.RDD.Name == "SQLExecutionRDD", d.RDD.Operation != "" && d.RDD.Operation == input.RDD.Operation && d.RDD.CallSite == input.RDD.CallSite:
		return 0 // one method makes several RDDs
	}
	return 1
}

func lineageWeights(g *dataflow.Graph) map[*model.Stage]float64 {
	weights := map[*model.Stage]float64{}
	for _, d := range g.Datasets {
		if d.RDD != nil {
			weights[d.Stage] += weightOf(d)
			if d.Kind == dataflow.Cache && len(d.Inputs) == 0 {
				weights[d.Stage] += readingWeight // which another cache would not spare
			}
		}
	}
	return weights
}

// A lineage is the steps that one stage ran for an RDD.
type lineage struct {
	weight           float64
	rows, bytes      int64 // that it read
	stateful, cached bool
	own              bool // the program has a step in it, besides reading
	fromFiles        bool
	parsed           bool           // a DataFrame's reader parsed them, as it does JSON
	earlier          []*model.Stage // that ran only for it
}

func (s *search) lineageOf(top *dataflow.Dataset) (l lineage) {
	for _, d := range s.unspared(top) {
		rows, _ := d.Rows()
		if d.Stage != top.Stage {
			if d.Kind == dataflow.Shuffle {
				l.earlier = append(l.earlier, d.Stage)
			}
			continue
		}
		for _, input := range d.Inputs {
			if input.Kind == dataflow.Shuffle {
				n, _ := input.Rows()
				l.rows, l.bytes = l.rows+n, l.bytes+input.Bytes()
			}
		}
		if d.Kind == dataflow.Source {
			l.rows, l.bytes, l.fromFiles = l.rows+rows, l.bytes+d.Bytes(), l.fromFiles || d.Bytes() > 0
			l.parsed = l.parsed || d.RDD != nil && slices.Contains(planwalk.ParsedFormats, strings.TrimPrefix(d.RDD.Operation, "Scan "))
		}
		weight := weightOf(d)
		l.weight, l.own = l.weight+weight, l.own || weight == 1 || d.Kind == dataflow.Join || d.Kind == dataflow.Aggregate
		l.stateful, l.cached = l.stateful || IsStateful(d), l.cached || d.Kind == dataflow.Cache
	}
	if l.bytes == 0 && l.weight > 0 {
		l.rows, l.bytes = top.Stage.Totals.Input.Records+top.Stage.Totals.ShuffleRead.Records, top.Stage.Totals.Input.Bytes+top.Stage.ShuffleReadBytes()
	}
	return l
}

// IsStateful reports whether a dataset is an RDD that opens a stream's state store.
func IsStateful(d *dataflow.Dataset) bool {
	return d.RDD != nil && strings.Contains(d.RDD.Name, "StateStore")
}

// IsFrame reports whether an RDD holds the rows of a DataFrame, which is what the program would keep.
func IsFrame(d *dataflow.Dataset) bool {
	return d.RDD == nil || d.RDD.Name == "SQLExecutionRDD" || d.RDD.Name == "FileScanRDD" || d.RDD.Operation != "" && d.RDD.Operation[0] < 'a'
}

// peeks reports whether a stage may have computed only some of an RDD's rows.
func (s *search) peeks(d *dataflow.Dataset) bool {
	return d.Stage.NumTasks < d.RDD.Partitions && d.Stage.Result && !hasCoalesce(d.Stage) || s.limited.Has(d.Stage) || planwalk.TakesAFew(d.Stage)
}

func hasCoalesce(s *model.Stage) bool {
	return slices.ContainsFunc(s.RDDs, func(rdd model.RDD) bool { return rdd.Name == "CoalescedRDD" })
}

// keepable reports whether the program has the RDD in hand, or a DataFrame that it is made of.
func keepable(d *dataflow.Dataset, l lineage) bool {
	called, _, _ := strings.Cut(d.Stage.Details, "\n")
	if d.Stage.Job.ListsFiles() || strings.Contains(called, "DataFrameReader.") || strings.Contains(d.RDD.Name, "Checkpoint") || strings.Contains(d.RDD.Name, "_delta_log") {
		return false
	}
	if l.cached && !l.own {
		return false
	}
	if d.Stage.InLibrary {
		return !l.cached && (IsFrame(d) || d.Kind == dataflow.Source || d.RDD.Site().File == d.Stage.CallSite.File)
	}
	return l.own || l.stateful || l.fromFiles || l.bytes > 0 && d.Stage.RunsPython()
}

// priceLineages prices keeping an RDD.
func (s *search) priceLineages(runs []*dataflow.Dataset) *Repeat {
	lineages := map[*dataflow.Dataset]lineage{}
	var whole, peeks []*dataflow.Dataset
	for _, run := range runs {
		if lineages[run] = s.lineageOf(run); !keepable(run, lineages[run]) {
			continue
		} else if s.peeks(run) {
			peeks = append(peeks, run)
		} else {
			whole = append(whole, run)
		}
	}
	if len(whole) == 0 || len(whole)+len(peeks) < 2 || len(whole) < 2 && !lineages[whole[0]].stateful {
		return nil
	}
	slices.SortStableFunc(whole, func(x, y *dataflow.Dataset) int { return cmp.Compare(y.Stage.Totals.RunMS, x.Stage.Totals.RunMS) })
	r, first := &Repeat{Runs: slices.Concat(whole, peeks), shared: map[*dataflow.Dataset]bool{}}, lineages[whole[0]]
	sharedMS, quickest := s.costs.of(whole[0].Stage).ms, whole[0].Stage
	for _, run := range whole {
		ms, unseen := s.lineageMS(run, lineages[run])
		if r.Unseen = r.Unseen || unseen; ms < sharedMS {
			sharedMS, quickest = ms, run.Stage
		}
	}
	signature := quickest.Signature()
	for _, run := range r.Runs[1:] {
		ms := sharedMS
		if run.Stage.InLibrary && run.Stage.Signature() == signature { // it does the very same work, on a colder JVM
			ms, _ = s.lineageMS(run, lineages[run])
		}
		r.add(stageMS{stage: run.Stage, ms: min(ms, mostShared*s.costs.of(run.Stage).ms)})
		for _, earlier := range lineages[run].earlier {
			if len(first.earlier) > 0 {
				r.add(stageMS{earlier, s.costs.of(earlier).ms, true})
			}
		}
		// Where the first run only read shuffles that this one wrote, they are still needed.
		for d := range run.Upstream() {
			if d.Stage != run.Stage && len(first.earlier) == 0 {
				r.shared[d] = true
			}
		}
	}
	r.Size = Size{Rows: first.rows, Bytes: first.bytes}
	if IsFrame(r.Runs[0]) {
		if first.parsed {
			r.Bytes /= cost.TextToCacheFactor
		}
		r.Size = s.fitted(r.Size, whole[0].Stage)
		r.keepMS = r.Size.keepMS(len(r.Runs))
		if !r.Fits && whole[0].Stage.Job.Streaming {
			return nil
		}
		return r
	}
	r.keepMS = float64(first.bytes) * 1000 / (cost.CacheRDDMiBPerSecond * units.MiB)
	r.Bytes *= cost.CachedObjectFactor
	r.Size = s.fitted(r.Size, whole[0].Stage)
	return r
}

// mostShared is the most of a stage that an RDD beneath its last is taken to have cost.
const mostShared = 0.9

// lineageMS is the task time that a stage likely spent on an RDD. Unseen says that the steps which made it are hidden.
func (s *search) lineageMS(d *dataflow.Dataset, l lineage) (ms float64, unseen bool) {
	all := s.costs.of(d.Stage)
	readMS := cost.SlowestCore * cost.ParsedByteNS * float64(l.bytes) / 1e6
	switch {
	case l.stateful, library.StageMLCall(d.Stage).Role == library.Evaluator: // an evaluator only sums or counts two columns
		return mostShared * all.ms, false
	case len(d.Stage.Operators) > 0 && l.parsed && all.opaque <= 1:
		// A query reads parsed files as an RDD, as in foreachBatch.
		parseNS := cost.ParsedByteNS * float64(l.bytes)
		return min(units.Ratio(parseNS, parseNS+all.ns), mostShared) * all.ms, false
	case len(d.Stage.Operators) > 0:
		// A query reads the RDD.
		share := min(units.Ratio(l.weight, s.lineages[d.Stage]), mostShared)
		if all.opaque > 0 {
			share /= 3
		}
		return share * max(all.ms-usualPace*all.ns/1e6, all.ms/3), false
	case IsFrame(d) && d.RDD.Name != "SQLExecutionRDD":
		// The log has no plan for a DataFrame that is taken as an RDD.
		return all.ms * 2 / 3, true
	case d.Stage.RunsPython() && d.RDD.Name != "PythonRDD":
		// Python runs all its functions of a stage as one step, whether or not other stages have them too.
		if l.fromFiles {
			return min(all.ms*2/3, readMS+3*cost.SlowestCore*cost.PythonRowNS*float64(l.rows)/1e6), true
		}
		return min(all.ms/2, cost.SlowestCore*cost.PythonShuffleByteNS*float64(l.bytes)/1e6), true
	}
	ms = all.ms * min(units.Ratio(l.weight, s.lineages[d.Stage]), mostShared)
	if !l.own {
		ms = min(ms, readMS)
	}
	return ms, false
}
