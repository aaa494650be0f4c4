package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/cost"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/internal/tasktime"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

var unusedMinSeconds = &analysis.Threshold{Name: "min_seconds", Default: 2, Meaning: "filling the cache took at least this long"}

var cacheUnusedRule = &analysis.Rule{
	ID:      "cache-unused",
	Summary: "A cache is never read again, or costs more than it saves.",
	Fires: "In an application that ran to its end, a cache is read only once, by the action that filled it. Or it holds a Parquet or ORC table with no more than cheap filters and projections, and its reads " +
		"would take less than half as long from the files as it took to fill. A library's own cache does not count. " +
		"Caching a DataFrame also prevents column pruning and predicate pushdown.",
	Fix: "Remove the cache() or persist() call.",
	Pricing: "The time to build the cache is saved, assuming 25 MiB/s for a DataFrame and 200 MiB/s for an RDD. That is at most four fifths of a stage " +
		"that does nothing else, and half of any other. For such a table, the filling stage goes, less each read's share of the scan time by its columns.",
	Thresholds:    []*analysis.Threshold{unusedMinSeconds, rulekit.GroupShare},
	Range:         analysis.Range{Low: 0.7, High: 1.25},
	NeedsWholeRun: true,
	Reach:         analysis.ProgramWork,
	Check:         checkCacheUnused,
}

func checkCacheUnused(p *analysis.Pass) {
	if !p.App.Ended || p.Failure != nil || len(p.App.Holes) > 0 {
		return
	}
	caches := slices.DeleteFunc(programCaches(p), func(c cache) bool { return c.Folded })
	gatherCachedScans(p, caches)
	// A stage's input is not counted for each cache, so none is called unused in a stage that read one twice.
	reread := map[*model.Stage]bool{}
	for _, c := range caches {
		if len(c.reads) == 1 && c.reads[0].RDD != nil && takenTwice(c.reads[0]) {
			reread[c.reads[0].Stage] = true
		}
	}
	var hits []analysis.Hit[cache]
	for _, c := range caches {
		if !readOnce(c) || reread[c.reads[0].Stage] {
			continue
		}
		fill, reader := c.Stages[0], c.reads[0].Stage
		bytes := cmp.Or(c.MemoryBytes+c.DiskBytes, reader.Totals.Input.Bytes+reader.ShuffleReadBytes())
		rate, most := int64(cost.CacheRDDMiBPerSecond), 0.5
		if c.holdsFrame() {
			rate = cost.CacheFrameMiBPerSecond
		}
		if fill != reader {
			most = 0.8
		}
		share := min(units.Ratio(tasktime.TransferMS(bytes, rate), fill.Totals.RunMS), most)
		change, _ := tasktime.Reduce(fill, func(t *model.Task) int64 { return tasktime.ShareOfRun(t, share) })
		hits = append(hits, rulekit.StageHit(c.CallSite.Short(), fill.Duration(), change, c))
	}
	analysis.Gather(p, rulekit.Gate(p, unusedMinSeconds), hits, func(group []analysis.Hit[cache]) analysis.Draft {
		c := group[0].Facts
		fill := c.Stages[0]
		d := rulekit.Repeated(c.draft("A cache is never read again", fmt.Sprintf("took %s to fill, and no later action read it.", units.Duration(fill.Duration()))), len(group))
		d.Evidence = analysis.Evidence{rulekit.Number("fill_ms", fill.Duration()), rulekit.Number("partitions", c.Partitions)}
		d.Fixes = []fix.Fix{fix.Keeps("Remove the cache() or persist() call.").By(fix.Remove{Call: c.call()})}
		if c.holdsFrame() {
			d.Fixes[0].Text += " Spark can then also skip the columns that the query does not use."
		}
		return d
	})
}

// readOnce reports whether only the computation that filled a cache took its rows.
func readOnce(c cache) bool {
	if len(c.reads) != 1 {
		return false
	}
	read := c.reads[0]
	if read.Operator != nil && (len(read.Operator.Stages) > 1 || read.Input(0) != nil && read.Input(0).Stage == nil && c.Stages[0] != read.Stage) {
		return false // a sort sampled it first, or an action that the graph lacks filled it
	}
	// Any other stage that lists it must have found its rows in a later cache that is made of it.
	return !slices.ContainsFunc(c.Stages[1:], func(s *model.Stage) bool {
		return s != read.Stage && !slices.ContainsFunc(s.RDDs, func(rdd model.RDD) bool { return rdd.Cached && rdd.ID > c.RDD })
	})
}

// takenTwice reports whether one stage takes an RDD's rows more than once: by two paths, or for a Cartesian product.
func takenTwice(d *dataflow.Dataset) bool {
	for stage := d.Stage; d != nil && d.Stage == stage && d.Kind != dataflow.Shuffle; d = d.Consumer() {
		if len(d.Consumers) > 1 || d.RDD != nil && d.RDD.Name == "CartesianRDD" {
			return true
		}
	}
	return false
}
