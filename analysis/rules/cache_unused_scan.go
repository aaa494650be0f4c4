package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/estimate"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/reuse"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/internal/tasktime"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

// A cachedScan is a cache of a columnar table, or of some of its rows, whose readers could take their columns from the files.
type cachedScan struct {
	cache
	rescanMS float64 // the task time that they would need for that
}

// gatherCachedScans finds those caches that took at least twice as long to fill as their reads would take without them.
func gatherCachedScans(p *analysis.Pass, caches []cache) {
	var hits []analysis.Hit[cachedScan]
	for _, c := range caches {
		if readOnce(c) {
			continue
		}
		fill := c.Stages[0]
		rescanMS, known := c.rescanMS()
		if share := 1 - units.Ratio(rescanMS, float64(fill.Totals.RunMS)); known && share >= 0.5 {
			change, _ := tasktime.Reduce(fill, func(t *model.Task) int64 { return tasktime.ShareOfRun(t, share) })
			hits = append(hits, rulekit.StageHit("scan "+c.CallSite.Short(), fill.Duration(), change, cachedScan{c, rescanMS}))
		}
	}
	analysis.Gather(p, rulekit.Gate(p, unusedMinSeconds), hits, func(group []analysis.Hit[cachedScan]) analysis.Draft {
		c := group[0].Facts
		fill := c.Stages[0]
		d := rulekit.Repeated(c.draft("A cache costs more than it saves", fmt.Sprintf(
			"holds rows of the table with little work done on them, and took %s of task time to fill. Its %s would need about %s to take their own columns from the files.",
			units.Duration(fill.Totals.RunMS), units.Plural(len(c.reads), "read"), units.Duration(int64(c.rescanMS)))), len(group))
		d.Evidence = analysis.Evidence{rulekit.Number("fill_ms", fill.Duration()), rulekit.Number("partitions", c.Partitions)}
		d.Fixes = []fix.Fix{fix.KeepsIf("Remove the cache() or persist() call, so that each query reads only the columns that it needs.",
			"the files do not change during the run").By(fix.Remove{Call: c.call()})}
		return d
	})
}

// rescanMS gives each read of a cache the share of Spark's scan time that its columns and those of the filters have,
// and the usual cost of the filters. That is known only where a stage of its own filled the cache, from a
// timed scan and cheap steps.
func (c cache) rescanMS() (ms float64, known bool) {
	if c.scan == nil || len(c.reads) == 0 || c.reads[0].Stage == c.Stages[0] {
		return 0, false
	}
	var filterNS float64
	var filtered int
	source := c.reads[0].Input(0)
	for ; source != nil && (source.Operator.Is(model.Filter) || planwalk.IsProject(source.Operator)); source = source.Input(0) {
		if reuse.CostlyCall(source) != nil || strings.Contains(source.Operator.Text, "UDF(") || dependsOnPartitioning(source.Operator) {
			return 0, false
		}
		if source.Operator.Is(model.Filter) {
			filterNS, filtered = filterNS+estimate.OperatorNS(source.Operator), filtered+len(planwalk.Conditions(source.Operator).Columns())
		}
	}
	if source == nil || source.Stage != c.Stages[0] || source.Operator.Scan() == nil || source.Operator.TimeMS() == 0 ||
		source.Operator.Scan().Output.Cut() || slices.Contains(planwalk.ParsedFormats, source.Operator.Scan().Format) {
		return 0, false
	}
	for _, read := range c.reads {
		if read.Operator == nil {
			return 0, false
		}
		share := min(units.Ratio(read.Operator.Projection().Count()+filtered, source.Operator.Scan().Output.Count()), 1)
		ms += share*float64(source.Operator.TimeMS()) + filterNS/1e6
	}
	return ms, true
}
