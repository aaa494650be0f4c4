package rules

import (
	"fmt"
	"slices"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/internal/tasktime"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

var (
	gcMinShare   = &analysis.Threshold{Name: "min_share", Default: 0.15, Meaning: "garbage collection takes this share of a stage's run time"}
	gcRunShare   = &analysis.Threshold{Name: "run_share", Default: 0.01, Meaning: "the pauses of one such stage take this share of the run"}
	gcMinSeconds = &analysis.Threshold{Name: "min_seconds", Default: 1, Meaning: "and this long"}
)

var gcPressureRule = &analysis.Rule{
	ID:      "gc-pressure",
	Summary: "Garbage collection (GC) takes a significant share of the run.",
	Fires: "A stage's tasks spend much of their time in GC pauses. Tasks that run on one executor at the same time report the same pauses, so the share " +
		"is of task time, and the replay counts each pause once. GC in skewed tasks, or from a cache that does not fit, is reported with those " +
		"findings.",
	Fix: "Give the executors more heap, or use more partitions so that each task holds less. More heap is not proposed if it was half empty, or for a " +
		"small gain.",
	Pricing:    "GC takes a seventh of its present time. The range assumes between two fifths and a fourteenth.",
	Thresholds: []*analysis.Threshold{gcMinShare, gcRunShare, gcMinSeconds, rulekit.GroupShare, rulekit.MemoryMinShare, rulekit.MemoryMinSeconds},
	Range:      analysis.Range{Low: 0.7, High: 1.15},
	Explains:   []string{"oversized-memory"},
	Reach:      analysis.AllWork,
	Check:      checkGCPressure,
}

func gcShare(s *model.Stage) float64 {
	var gc, run float64
	for t := range s.ScanTasks {
		gc, run = gc+float64(min(t.GCMS, t.RunMS)), run+float64(t.RunMS)
	}
	return units.Ratio(gc, run)
}

func checkGCPressure(p *analysis.Pass) {
	var hits []analysis.Hit[float64]
	for _, s := range p.Stages {
		if share := gcShare(s); share >= p.Threshold(gcMinShare) && share > 0 && !rulekit.FailedOnOneGroup(p, s) {
			change, ms := tasktime.Reduce(s, func(t *model.Task) int64 { return int64(min(t.GCMS, t.RunMS)) * 6 / 7 })
			hits = append(hits, rulekit.StageHit("", tasktime.WallMS(s, ms*7/6), change, share))
		}
	}
	// One pause of ordinary length is a large share of a very short stage, so the hits count only together.
	together := rulekit.Gate(p, gcMinSeconds)
	together.MS = max(together.MS, int64(p.Threshold(gcRunShare)*float64(p.WorkingMS())))
	analysis.Gather(p, together, hits, func(group []analysis.Hit[float64]) analysis.Draft { return describeGC(p, group) })
}

func describeGC(p *analysis.Pass, group []analysis.Hit[float64]) analysis.Draft {
	app, share, s := p.App, group[0].Facts, group[0].Stages[0]
	heap, atOnce := app.StageLimits(s).Heap, app.TasksAtOnce(s)
	summary := fmt.Sprintf("%s spent %s of its task time in garbage collection", rulekit.StagePhrase(s), units.Percent(share))
	if heap > 0 {
		summary += fmt.Sprintf(", with a heap of %s for %s at a time", units.Bytes(heap), units.Plural(atOnce, "task"))
	}
	var peak, lostMS int64
	for t := range s.ScanTasks {
		peak = max(peak, app.Executors[t.Executor].Peaks.Heap)
	}
	halfEmpty := peak > 0 && 2*peak < heap
	if halfEmpty {
		summary += fmt.Sprintf(". No sample of the heap was above %s, so a larger one would likely not help", units.Bytes(peak))
	}
	d := rulekit.StageDraft(group, "Garbage collection (GC) takes much of the time", summary+".")
	d.Evidence = analysis.Evidence{rulekit.Number("gc_share", share), rulekit.Number("gc_ms", s.Totals.GCMS), rulekit.Number("heap_bytes", heap)}
	for _, h := range group {
		lostMS += h.Weight
	}

	fewerObjects := []fix.Fix{fix.KeepsIf("Keep fewer objects in memory: use more partitions, and avoid collecting large lists for each key.", fix.SameValues)}
	switch cached := slices.IndexFunc(s.RDDs, func(rdd model.RDD) bool { return rdd.Cached }); {
	case halfEmpty:
		fewerObjects[0] = fix.Keeps("Look for what makes short-lived objects or calls System.gc(); -verbose:gc in the executors' Java options names each pause's cause.")
	case s.Query == nil && !app.Python && cached >= 0:
		fewerObjects[0] = fix.KeepsIf(fmt.Sprintf("Cache RDD %d serialized, so that a partition is one object for the garbage collector.", s.RDDs[cached].ID),
			"its objects can be serialized, and no step changes them in place").
			By(fix.SetStorageLevel{Call: model.Subject{Methods: []string{"cache", "persist"}, Job: s.Job}, Level: "MEMORY_ONLY_SER"})
	}
	// A heap that is large already only makes the pauses longer by growing.
	const largeHeapPerTask = 8 * units.GiB
	var grown []fix.Fix
	if factor := rulekit.MaxMemoryGrowth(p, heap, group, lostMS); factor > 0 && !halfEmpty && heap < largeHeapPerTask*atOnce {
		if share <= 0.5 {
			factor = 2
		}
		grown = fix.GrowToSaveTime(app, s, fix.Heap, factor, "garbage collection took "+units.Percent(share)+" of a stage")
	}
	d.Fixes = fix.Either(grown, fewerObjects)
	return d
}
