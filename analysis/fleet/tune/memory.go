package tune

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/failure"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/fleet/history"
	"github.com/stagelight/stagelight/analysis/fleet/internal/series"
	"github.com/stagelight/stagelight/analysis/fleet/store"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

const (
	// A heap is left twice its highest sample, since samples can miss the peak. It is shrunk only by a quarter or more.
	peakRoom, leastShrink = 2, 0.75
	// After an OOM the heap grows at least by oomGrowth. Growth by less than leastGrowth is not worth a change.
	oomGrowth, leastGrowth = 1.5, 1.25
	// A heap is not shrunk where garbage collection takes more than this share of the tasks' time.
	maxGCShare = 0.15
	// Spark keeps reservedHeap out of the pool, and by default gives a container no less than leastOverhead.
	reservedHeap, leastOverhead = 300 * units.MiB, 384 * units.MiB
)

// needs are what the reports of the job's own runs say of its memory.
type needs struct {
	// heap is 0 unless it must grow.
	heap   int64
	reason string
	// keepHeap says that some report asks for more, even if only in a minor finding.
	keepHeap       bool
	cacheOverflows bool
}

// findNeeds takes the largest heap that an unresolved problem or an OOM at the present size asks for.
func (t *tuner) findNeeds(h *history.History) error {
	now := units.OrZero(t.latest.row.ExecutorHeapBytes)
	need := func(bytes int64, reason string) {
		if bytes > max(now, t.needs.heap) {
			t.needs.heap, t.needs.reason = bytes, reason
		}
	}
	ooms := series.Filter(t.all, func(r run) bool {
		return r.Cause == failure.ExecutorOOM && units.OrZero(r.row.ExecutorHeapBytes) >= now && !r.Start.Before(t.Since)
	})
	if len(ooms) > 0 {
		asked, _ := t.heapAskedBy(ooms[len(ooms)-1].row.FailureFixes)
		need(max(asked, int64(oomGrowth*float64(now))), units.Plural(len(ooms), "run")+" ran out of heap")
		t.note("If one task has far more data than the others, more heap only delays the OOM. Run `stagelight LOG` on a failed run to check.")
	}
	problems := series.Filter(t.job.Problems, func(p *history.Problem) bool { return p.State.Unresolved() })
	findings, err := h.LatestFindings(problems)
	for _, p := range problems {
		asked, reason := t.heapAskedBy(findings[p].Fixes)
		if t.needs.keepHeap = t.needs.keepHeap || asked > now; p.Last().Severity != analysis.Info {
			need(asked, fmt.Sprintf("%s (%s)", reason, p.Rule))
		}
		t.needs.cacheOverflows = t.needs.cacheOverflows || p.Rule == "cache-overflow"
	}
	if now == 0 || t.app.Platform.SizesExecutors() {
		t.needs.heap = 0
	}
	t.limitHeap(now)
	return err
}

// limitHeap rounds up the heap that is needed, and keeps it within the largest container that the cluster grants.
func (t *tuner) limitHeap(now int64) {
	if t.needs.heap == 0 {
		return
	}
	wanted, largest := t.needs.heap, fix.Largest(t.app, nil, fix.Heap)
	switch {
	case largest == 0 || wanted <= largest:
		rounded, _ := model.Value(units.SizeSetting(wanted)).Size(units.MiB)
		t.needs.heap = min(rounded, cmp.Or(largest, rounded))
		return
	case float64(largest) < leastGrowth*float64(now):
		t.needs.heap, t.needs.reason, t.needs.keepHeap = 0, "", true
	default:
		t.needs.heap, t.needs.reason = largest, t.needs.reason+", and no more fits in a container"
	}
	t.note("It needs a heap of %s, which with its overhead is above %s. Use larger nodes, or run fewer tasks at once on each executor with spark.task.cpus.",
		units.Bytes(wanted), t.app.MaxContainer)
}

// heapAskedBy finds the executors' heap in a column of fixes. It is 0 if none sets it.
func (t *tuner) heapAskedBy(fixes string) (bytes int64, reason string) {
	for _, s := range fix.SettingsOf(history.FixesOf(fixes)) {
		if asked, _ := model.Value(s.Value).Size(units.MiB); s.Key == t.app.ExecutorSetting("memory") && asked > bytes {
			bytes, reason = asked, s.Reason
		}
	}
	return bytes, reason
}

// poolBytes is an executor's unified memory, with the heap that it needs.
func (t *tuner) poolBytes() int64 {
	pool := units.OrZero(t.latest.row.ExecutorPoolBytes)
	if pool > 0 && t.needs.heap > 0 {
		pool += int64(float64(t.needs.heap-t.Now.HeapBytes) * t.memoryFraction())
	}
	return pool
}

func (t *tuner) memoryFraction() float64 {
	return cmp.Or(t.app.Setting(nil, "spark.memory.fraction").Number(), 0.6)
}

func (t *tuner) sizeMemory() {
	heap := t.Now.HeapBytes
	if heap == 0 || t.app.Platform.SizesExecutors() {
		return
	}
	wanted, reason := t.needs.heap, t.needs.reason
	if wanted > 0 {
		t.note("The times leave out what more memory saves.")
	} else if !t.needs.keepHeap {
		wanted, reason = t.smallerHeap()
	}
	key, value := t.app.ExecutorSetting("memory"), fmt.Sprintf("%dm", heap/units.MiB)
	if reason != "" {
		if value = units.SizeSetting(wanted); wanted == fix.Largest(t.app, nil, fix.Heap) { // which must not be rounded up
			value = fmt.Sprintf("%dm", wanted/units.MiB)
		}
		t.Proposed.HeapBytes, _ = model.Value(value).Size(units.MiB)
	}
	t.set(key, value, reason)
	// The overhead defaults to a share of the heap, and what lives in it does not shrink with that.
	if overhead := units.OrZero(t.latest.row.ExecutorOverheadBytes); reason != "" && wanted < heap && overhead > leastOverhead && !t.app.Local {
		if key := t.app.ExecutorSetting("memoryOverhead"); t.app.Settings[key] == "" && t.app.Settings["spark.yarn.executor.memoryOverhead"] == "" {
			// Every version takes a bare number for MiB.
			t.set(key, strconv.FormatInt(overhead/units.MiB, 10), "that is its present size in MiB, which would shrink with the heap")
		}
	}
}

// smallerHeap has no reason where the heap should stay.
func (t *tuner) smallerHeap() (bytes int64, reason string) {
	heap, recent := t.Now.HeapBytes, t.typical
	if len(recent) == 0 {
		recent = []run{t.latest}
	}
	failedForMemory := func(n run) bool {
		return (n.Cause == failure.ExecutorOOM || n.Cause == failure.ContainerKilled) && !n.Start.Before(t.Since)
	}
	gc := series.Median(recent, func(n run) float64 {
		return float64(units.OrZero(n.row.GCMS)) / max(n.row.UsedCoreHours*3_600_000, 1)
	})
	succeeded := slices.DeleteFunc(slices.Clone(t.all), func(n run) bool { return !n.Comparable })
	peak, sampled := highest(succeeded, func(a *store.Application) *int64 { return a.ExecutorPeakBytes })
	ofTask, _ := highest(succeeded, func(a *store.Application) *int64 { return a.TaskPeakMemoryBytes })
	cached, _ := highest(succeeded, func(a *store.Application) *int64 { return a.CachedBytes })
	// On fewer executors each runs a task on every core, and holds more of the cache.
	cores := t.Now.ExecutorCores
	if t.app.Local {
		cores = t.Proposed.Executors
	} else {
		cached /= t.Proposed.Executors
	}
	pool := float64(ofTask*cores+cached) * (1 + headroom)
	bytes = max(peakRoom*peak, int64(pool/t.memoryFraction())+reservedHeap, units.GiB)
	switch {
	case sampled*2 <= len(succeeded):
		t.note("The heap is not tuned, since most runs have no sample of it. spark.eventLog.logStageExecutorMetrics=true records them.")
	case float64(bytes) > leastShrink*float64(heap):
	case t.latest.Migrated():
		t.note("The heap peaked at only %s. It stays, since the store lacks what its tasks, its cache and its overhead need.", units.Bytes(peak))
	case slices.ContainsFunc(t.all, failedForMemory):
		t.note("The heap stays, though it peaked at only %s, since a run failed for lack of memory.", units.Bytes(peak))
	case gc > maxGCShare || slices.ContainsFunc(recent, func(n run) bool { return n.row.DiskSpilledBytes > 0 }):
		t.note("The heap stays, though its samples peaked at only %s, since tasks spill or spend much time in garbage collection.", units.Bytes(peak))
	default:
		return bytes, fmt.Sprintf("the heap peaked at %s in %s", units.Bytes(peak), units.Plural(sampled, "run"))
	}
	return heap, ""
}
