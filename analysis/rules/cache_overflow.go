package rules

import (
	"fmt"
	"math"
	"slices"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/internal/tasktime"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

var overflowShare = &analysis.Threshold{Name: "min_share", Default: 0.1, Meaning: "this share of the cache's partitions was not kept in memory"}

var cacheOverflowRule = &analysis.Rule{
	ID:      "cache-overflow",
	Summary: "Cached data does not fit in memory, and is evicted or recomputed.",
	Fires: "A cache that is read again did not stay in memory. Block updates in the log show that directly. Without them, it shows only for a DataFrame, " +
		"when the plan under its cache runs again. Blocks that were lost with an executor or unpersisted, and a library's own caches, do not count.",
	Fix: "Cache only the rows and columns that are reused, let the cache spill to disk, or add memory.",
	Pricing: "In the stages that read the cache, tasks that missed it run as fast as the fastest quarter, or in a fifth of their time if all missed. " +
		"Filling the cache costs the same. A cache that only spills to disk has no saving.",
	Thresholds: []*analysis.Threshold{overflowShare, rulekit.MemoryMinShare, rulekit.MemoryMinSeconds},
	Range:      analysis.Range{Low: 0.7, High: 1.2},
	Explains:   []string{"gc-pressure", "oversized-memory"},
	Reach:      analysis.ProgramWork,
	Check:      checkCacheOverflow,
}

func checkCacheOverflow(p *analysis.Pass) {
	if len(p.App.Caches) > 0 && !p.App.BlocksLogged && p.App.Has(model.BlockLogging) {
		p.NotChecked("cache sizes and evictions", "spark.eventLog.logBlockUpdates.enabled=true")
	}
	var hits []analysis.Hit[cache]
	for _, c := range programCaches(p) {
		reads := laterReads(c)
		if len(reads) == 0 || !c.Level.Memory {
			continue
		}
		var missed []*model.Stage
		for _, d := range reads {
			if s := missedIn(p, c, d); s != nil && (len(missed) == 0 || missed[len(missed)-1] != s) {
				missed = append(missed, s)
			}
		}
		spilled := units.Ratio(c.DiskBytes, c.DiskBytes+c.MemoryBytes) >= p.Threshold(overflowShare) || c.Level.Disk && units.Ratio(c.Evictions, int(c.Partitions)) >= p.Threshold(overflowShare)
		if len(missed) == 0 && !spilled {
			continue
		}
		h := analysis.Hit[cache]{Key: c.CallSite.Short(), Stages: slices.Concat(missed, c.Stages[:1]), Facts: c}
		for _, s := range missed {
			hitMS := s.Durations.P25
			if 2*hitMS > s.Durations.Max {
				hitMS = s.Durations.Median / 5
			}
			change, ms := tasktime.Reduce(s, func(t *model.Task) int64 { return t.Duration() - hitMS })
			h.Change.Stages, h.Weight = append(h.Change.Stages, change), h.Weight+ms
		}
		hits = append(hits, h)
	}
	analysis.Gather(p, rulekit.NoGate, hits, func(group []analysis.Hit[cache]) analysis.Draft { return describeOverflow(p, group) })
}

// laterReads are the reads of a cache after it was whole.
func laterReads(c cache) []*dataflow.Dataset {
	filled := slices.IndexFunc(c.Stages, func(s *model.Stage) bool { return s.Status == model.Complete && s.NumTasks >= c.Partitions })
	if filled < 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.reads), func(d *dataflow.Dataset) bool {
		return d.Stage == c.Stages[filled] || d.Stage.Start < c.Stages[filled].End
	})
}

// missedIn returns the stage of a read that had to compute again what a memory-only cache should have held, or nil.
func missedIn(p *analysis.Pass, c cache, read *dataflow.Dataset) *model.Stage {
	s, missed := read.Stage, false
	switch {
	case c.Level.Disk:
	case p.App.BlocksLogged:
		missed = units.Ratio(int(c.Partitions)-c.StoredPartitions+c.Evictions, int(c.Partitions)) >= p.Threshold(overflowShare)
	case read.Operator != nil && read.Input(0) != nil && slices.Contains(read.Input(0).Operator.Stages, s):
		missed = !slices.ContainsFunc(p.App.Executors, func(e *model.Executor) bool { return e.End < s.Start && e.End > c.Stages[0].Start })
	}
	if !missed {
		return nil
	}
	return s
}

func describeOverflow(p *analysis.Pass, group []analysis.Hit[cache]) analysis.Draft {
	c, missed := group[0].Facts, len(group[0].Change.Stages)
	d := c.draft("A cache does not fit in memory", "did not fit in memory.")
	d.Evidence = analysis.Evidence{rulekit.Number("partitions", c.Partitions), rulekit.Number("stages_recomputing", missed)}
	if p.App.BlocksLogged {
		d.Summary += fmt.Sprintf(" %d of its %s were stored, with %s in memory", c.StoredPartitions, units.Plural(c.Partitions, "partition"), units.Bytes(c.MemoryBytes))
		if c.DiskBytes > 0 {
			d.Summary += " and " + units.Bytes(c.DiskBytes) + " on disk"
		}
		if c.Evictions > 0 {
			d.Summary += ", and " + units.Plural(c.Evictions, "eviction")
		}
		d.Summary += "."
		d.Evidence = append(d.Evidence, rulekit.Number("stored_partitions", c.StoredPartitions), rulekit.Number("evictions", c.Evictions),
			rulekit.Number("memory_bytes", c.MemoryBytes), rulekit.Number("disk_bytes", c.DiskBytes))
	}
	if missed > 0 {
		d.Summary += fmt.Sprintf(" %s computed the rest again.", units.Plural(missed, "later stage"))
	}
	d.Fixes = overflowFixes(p, group)
	return d
}

// overflowFixes puts first the fix that is surest to make the cache fit.
func overflowFixes(p *analysis.Pass, group []analysis.Hit[cache]) (fixes []fix.Fix) {
	app, c := p.App, group[0].Facts
	kept := 0.5
	if app.BlocksLogged {
		kept = units.Ratio(c.StoredPartitions, int(c.Partitions)) * units.Ratio(c.MemoryBytes, c.MemoryBytes+c.DiskBytes)
	}
	var narrower, toDisk, grown []fix.Fix
	used, cached := c.usedColumns()
	if arguments, exact := fix.ColumnArguments(app, used); exact && len(used) < cached {
		narrower = []fix.Fix{fix.KeepsIf(fmt.Sprintf("Cache only the %d of its %s that later steps read.", len(used), units.Plural(cached, "column")), "no later step names another").
			Showing(fix.Template(app, fmt.Sprintf("%s.select(%s).cache()", fix.Frame(c.scan), arguments)))}
	}
	if !c.Level.Disk {
		toDisk = []fix.Fix{fix.Keeps("Keep on disk what does not fit.").By(fix.SetStorageLevel{Call: c.call(), Level: "MEMORY_AND_DISK"})}
	}
	var lostMS int64
	for _, h := range group {
		if len(h.Change.Stages) > 0 {
			lostMS += h.Weight / tasktime.Slots(h.Stages[0])
		}
	}
	fill := c.Stages[0]
	if needed := max(1.25/max(kept, 0.01), 2); rulekit.MaxMemoryGrowth(p, app.StageLimits(fill).Heap, group, lostMS) >= math.Floor(needed) {
		grown = fix.GrowToSaveTime(app, fill, fix.Heap, needed, "a cache did not fit")
	}
	if fixes = fix.Either(toDisk, narrower, grown); units.Ratio(len(used), cached) <= kept {
		fixes = fix.Either(narrower, toDisk, grown)
	}
	if len(fixes) == 0 {
		fixes = []fix.Fix{fix.Keeps("Cache only the columns and rows that later steps use.")}
	}
	return fixes
}
