package ingest

import (
	"maps"
	"slices"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/fleet/store"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/replay"
	"github.com/stagelight/stagelight/analysis/units"
)

func hoursOf(ms int64) float64 { return float64(ms) / 3_600_000 }

func gibHours(bytes, ms int64) float64 { return float64(bytes) / units.GiB * hoursOf(ms) }

func raise(peak **int64, value int64) { *peak = positive(max(units.OrZero(*peak), value)) }

// measureSize notes what the run's processes were given, and for how long.
func measureSize(a *store.Application, app *model.Application) {
	limits := app.ExecutorLimits()
	a.ExecutorMemoryBytes, a.ExecutorOverheadBytes = positive(limits.Container()), positive(limits.Overhead)
	a.MaxContainerBytes = positive(app.MaxContainer.Bytes)
	if e := app.ExecutorFor(nil); e != nil {
		a.ExecutorCores, a.ExecutorPoolBytes = positive(int64(e.Cores)), positive(e.PoolBytes)
	}
	if a.ExecutorMemoryBytes != nil {
		a.ExecutorGiBHours = new(0.0)
		for _, e := range app.Executors {
			if e.IsDriver() == app.Local {
				*a.ExecutorGiBHours += gibHours(app.Limits(e).Container(), e.Duration())
			}
		}
	}
	if len(app.Settings) == 0 {
		return // the log has lost its environment
	}
	a.DynamicAllocation = new(app.Setting(nil, "spark.dynamicAllocation.enabled").True())
	a.DriverCoreHours, a.DriverGiBHours = new(0.0), new(0.0)
	if !app.Local {
		cores, bytes := max(int64(app.Setting(nil, "spark.driver.cores").Number()), 1), app.DriverLimits().Container()
		a.DriverCores, a.DriverMemoryBytes = &cores, positive(bytes)
		*a.DriverCoreHours, *a.DriverGiBHours = float64(cores)*hoursOf(app.Duration()), gibHours(bytes, app.Duration())
	}
}

// measureNeeds notes the most that the run asked of its executors.
func measureNeeds(a *store.Application, app *model.Application) {
	for _, e := range app.Executors {
		if p := e.Peaks; e.IsDriver() == app.Local {
			// The two peaks on the heap need not have come together, and share one pool.
			onHeap := p.OnHeapExecution + p.OnHeapStorage
			if e.PoolBytes > 0 {
				onHeap = min(onHeap, e.PoolBytes-e.OffHeapBytes)
			}
			raise(&a.ExecutorPoolPeakBytes, onHeap+p.OffHeapUnified)
			raise(&a.ExecutorPythonPeakBytes, p.PythonResident)
		}
	}
	a.GCMS, a.CachedBytes = new(app.Totals().GCMS), cachedBytes(app)
	var largest *model.Query
	for _, s := range app.Stages {
		for t := range s.ScanTasks {
			if peak := t.PeakMemory; peak > units.OrZero(a.TaskPeakMemoryBytes) {
				a.TaskPeakMemoryBytes = new(peak)
			}
		}
		if bytes := s.ShuffleReadBytes(); s.Query != nil && bytes > units.OrZero(a.LargestShuffleBytes) {
			a.LargestShuffleBytes, largest = &bytes, s.Query
		}
	}
	a.ShufflePartitions = positive(int64(app.Setting(largest, "spark.sql.shuffle.partitions").Number()))
}

// cachedBytes is the most that the run's caches needed at one time, whether or not it fitted.
// It is nil if it has some, and the log not their sizes.
func cachedBytes(app *model.Application) *int64 {
	if len(app.Caches) == 0 {
		return new(int64(0))
	}
	if !app.BlocksLogged {
		// Each executor's peak of stored bytes counts broadcasts too, so their sum is an upper bound.
		var peaks int64
		for _, e := range app.Executors {
			if e.IsDriver() == app.Local {
				peaks += e.Peaks.OnHeapStorage + e.Peaks.OffHeapStorage
			}
		}
		return positive(peaks)
	}
	changes := map[int64]int64{} // by instant
	for _, c := range app.Caches {
		changes[c.Stages[0].Start] += cacheSize(c)
		if c.Released {
			changes[max(c.Stages[len(c.Stages)-1].End, c.Stages[0].Start+1)] -= cacheSize(c)
		}
	}
	var cached, most int64
	for _, at := range slices.Sorted(maps.Keys(changes)) {
		cached += changes[at]
		most = max(most, cached)
	}
	return &most
}

// cacheSize takes the partitions that were computed and did not fit to be as large as those that did.
func cacheSize(c *model.Cache) int64 {
	var computed int32
	for _, s := range c.Stages {
		computed = max(computed, min(s.NumTasks, c.Partitions))
	}
	stored := float64(c.MemoryBytes + c.DiskBytes)
	return int64(stored * max(float64(computed)/float64(max(c.StoredPartitions, 1)), 1))
}

// predictScaling replays a batch that did all its work on fewer and on more executors of the same kind.
func predictScaling(a *store.Application, r *analysis.Result) {
	each := units.OrZero(a.ExecutorCores)
	if r.Replay.Withheld != "" || !a.Succeeded() || a.Kind != store.BatchKind || each == 0 || a.Tasks == 0 {
		return
	}
	if r.Model.Local {
		each = 1
	}
	var cores []int64
	for _, eighths := range []int64{1, 2, 4, 6, 8, 12, 16, 32} {
		cores = append(cores, each*max((a.Cores*eighths+4*each)/(8*each), 1))
	}
	var points []replay.ScalePoint
	for _, n := range slices.Compact(cores) {
		points = append(points, r.Schedule.Predict(0, n)) // prices change, and the store outlives them
	}
	a.Scaling = jsonOf(points)
}
