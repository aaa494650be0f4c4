package tune

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/fleet/history"
	"github.com/stagelight/stagelight/analysis/fleet/internal/series"
	"github.com/stagelight/stagelight/analysis/fleet/store"
	"github.com/stagelight/stagelight/analysis/internal/sparkconf"
	"github.com/stagelight/stagelight/analysis/replay"
	"github.com/stagelight/stagelight/analysis/units"
)

const (
	// headroom is added to the slowest run before it is compared with a deadline.
	headroom = 0.10
	// Sizes whose cost differs by less than alike are not worth choosing between by it.
	alike = 0.05
)

// A curve is one run replayed on several sizes, the smallest first.
type curve []replay.ScalePoint

// at reads between the points. Outside them it errs toward slow and expensive: fewer cores take longer in proportion, and more gain nothing.
func (c curve) at(cores int64) (ms, coreHours float64) {
	i, exact := slices.BinarySearchFunc(c, cores, func(p replay.ScalePoint, cores int64) int { return cmp.Compare(p.Cores, cores) })
	n := float64(cores)
	switch {
	case exact:
		return float64(c[i].DurationMS), c[i].CoreHours
	case i == 0:
		return float64(c[0].DurationMS) * float64(c[0].Cores) / n, c[0].CoreHours
	case i == len(c):
		last := c[i-1]
		return float64(last.DurationMS), last.CoreHours * n / float64(last.Cores)
	}
	// Work that spreads takes time by the inverse of the cores, and the rest costs core time in proportion to them.
	low, high := c[i-1], c[i]
	from, to := float64(low.Cores), float64(high.Cores)
	return float64(low.DurationMS) + float64(high.DurationMS-low.DurationMS)*(1/from-1/n)/(1/from-1/to),
		low.CoreHours + (high.CoreHours-low.CoreHours)*(n-from)/(to-from)
}

// predict fills in what the job takes on a size, at the latest run's price.
func (t *tuner) predict(executors, heap int64) Size {
	s := Size{Executors: executors, ExecutorCores: t.Now.ExecutorCores, HeapBytes: heap}
	row, cores := t.latest.row, executors*t.Now.ExecutorCores
	for _, n := range t.basis {
		ms, _ := n.curve.at(cores)
		s.SlowestMS = max(s.SlowestMS, int64(ms))
	}
	ms := series.Median(t.typical, func(n run) float64 { ms, _ := n.curve.at(cores); return ms })
	allocated := series.Median(t.typical, func(n run) float64 { _, allocated := n.curve.at(cores); return allocated })
	longer := ms / float64(max(row.DurationMS, 1))
	container := float64(units.OrZero(row.ExecutorMemoryBytes)+heap-t.Now.HeapBytes) / units.GiB
	typical := store.Application{
		AllocatedCoreHours: allocated, ExecutorGiBHours: new(container * allocated / float64(max(units.OrZero(row.ExecutorCores), 1))),
		DriverCoreHours: new(longer * units.OrZero(row.DriverCoreHours)), DriverGiBHours: new(longer * units.OrZero(row.DriverGiBHours)),
	}
	ofExecutors, ofDriver := t.latest.Price.Cost(&typical)
	s.TypicalMS, s.Spend = int64(ms), history.Amount{CoreHours: allocated, Cost: ofExecutors + ofDriver}
	s.objective = cmp.Or(s.Spend.Cost, allocated+*typical.DriverCoreHours)
	return s
}

func (t *tuner) dynamic() bool { return *cmp.Or(t.latest.row.DynamicAllocation, new(false)) }

func (t *tuner) sizeCluster() {
	row := t.latest.row
	t.Now = Size{ExecutorCores: cmp.Or(units.OrZero(row.ExecutorCores), max(row.Cores/max(row.Executors, 1), 1)), HeapBytes: units.OrZero(row.ExecutorHeapBytes)}
	if t.app.Local {
		t.Now.ExecutorCores = 1
	}
	t.Now.Executors = max(row.Cores/t.Now.ExecutorCores, 1)
	if len(t.basis) == 0 {
		t.keepCluster()
		return
	}
	if t.dynamic() { // its size differs from night to night, and the limit has to cover them all
		for _, n := range t.typical {
			t.Now.Executors = max(t.Now.Executors, n.row.Cores/t.Now.ExecutorCores)
		}
	}
	t.Now = t.predict(t.Now.Executors, t.Now.HeapBytes)
	sizes := t.candidates()
	within := func(limitMS int64) []Size {
		return slices.DeleteFunc(slices.Clone(sizes), func(s Size) bool { return float64(s.SlowestMS)*(1+headroom) > float64(limitMS) })
	}
	switch {
	case t.DeadlineMS > 0 && len(within(t.DeadlineMS)) == 0:
		fastest := slices.MinFunc(sizes, func(x, y Size) int { return cmp.Compare(x.SlowestMS, y.SlowestMS) })
		t.Proposed, t.Missed, t.FastestMS = t.Now, true, fastest.SlowestMS
	case t.DeadlineMS > 0:
		t.Proposed = t.cheapest(within(t.DeadlineMS))
	default:
		// A run should end before the next begins, unless it does not today.
		limit := max(t.job.Every.Milliseconds(), int64(float64(t.Now.SlowestMS+1)*(1+headroom))+1)
		if t.job.Every == 0 {
			limit = max(limit, 24*3_600_000)
		}
		const muchSlower = 1.25
		if t.Proposed = t.cheapest(within(limit)); float64(t.Proposed.TypicalMS) > muchSlower*float64(t.Now.TypicalMS) {
			t.note("If that is too slow, --deadline finds the cheapest size that is fast enough.")
		}
	}
	t.setExecutors()
}

// keepCluster gives the recorded figures where no run has a replay.
func (t *tuner) keepCluster() {
	runs := slices.DeleteFunc(t.job.Selected(), func(run *history.Run) bool { return !run.Comparable })
	level := history.LevelOf(runs)
	t.Now.TypicalMS, t.Now.SlowestMS, t.Now.Spend = level.DurationMS, int64(slices.Max(series.Values(runs, history.Duration.Of))), level.Spend()
	t.Proposed, t.Missed = t.Now, t.DeadlineMS > 0 && float64(t.Now.SlowestMS)*(1+headroom) > float64(t.DeadlineMS)
	if t.latest.Migrated() {
		t.note("The number of executors is not tuned: its runs were stored in format version 1, which kept no replays. Run batch on their logs to add them.")
	} else {
		t.note("The number of executors is not tuned, since no run could be replayed accurately.")
	}
}

// candidates run from an eighth of the present size to four times it, as the replays do.
func (t *tuner) candidates() (sizes []Size) {
	now := t.Now.Executors
	least, most := max(now/8, 1), 4*now
	if limit := int64(t.app.Setting(nil, sparkconf.MostExecutors).Number()); t.dynamic() && (limit == 0 || limit > now) {
		most = now // it could have had more, and did not get them
	}
	cached, _ := highest(t.basis, func(a *store.Application) *int64 { return a.CachedBytes })
	// By default, tasks cannot evict a cache from half of the pool.
	switch room := t.poolBytes() / 2; {
	case t.app.Local:
	case room > 0 && cached > now*room:
		least = now
		t.note("Its cache of %s is safe from eviction only on %s or more, so no fewer than its %d were tried.", units.Bytes(cached), units.Plural((cached+room-1)/room, "executor"), now)
	case t.needs.cacheOverflows:
		least = now
		t.note("Its cache does not fit in memory, so no fewer executors were tried.")
	case room > 0 && cached > least*room:
		least = (cached + room - 1) / room
		t.note("Its cache of %s needs %s, so no fewer were tried.", units.Bytes(cached), units.Plural(least, "executor"))
	case t.latest.row.CachedBytes == nil && least < now:
		t.note("It caches data whose size its logs do not show. Check that the cache still fits on fewer executors.")
	}
	for n := least; n <= most; n += max(n/32, 1) {
		if len(sizes) > 0 && sizes[len(sizes)-1].Executors < now && n > now {
			sizes = append(sizes, t.Now)
		}
		sizes = append(sizes, t.predict(n, t.Now.HeapBytes))
	}
	if sizes[len(sizes)-1].Executors < now {
		sizes = append(sizes, t.Now)
	}
	return sizes
}

// cheapest takes, of the sizes that cost about the least, the present one, or else the nearest to it.
func (t *tuner) cheapest(sizes []Size) Size {
	least := slices.MinFunc(sizes, func(x, y Size) int { return cmp.Compare(x.objective, y.objective) }).objective
	distance := func(s Size) int64 { return max(s.Executors-t.Now.Executors, t.Now.Executors-s.Executors) }
	sizes = slices.DeleteFunc(sizes, func(s Size) bool { return s.objective > (1+alike)*least })
	nearest := slices.MinFunc(sizes, func(x, y Size) int { return cmp.Compare(distance(x), distance(y)) })
	t.cheaperFits = nearest.objective > least
	return nearest
}

func (t *tuner) setExecutors() {
	n, reason := t.Proposed.Executors, ""
	switch {
	case n == t.Now.Executors:
	case t.cheaperFits && t.DeadlineMS > 0:
		reason = "the smallest change that meets the deadline within " + units.Percent(alike) + " of the least cost"
	case t.cheaperFits:
		reason = "the smallest change that comes within " + units.Percent(alike) + " of the least cost"
	case t.DeadlineMS > 0:
		reason = "the cheapest that meets the deadline"
	default:
		reason = "the cheapest"
	}
	if reason != "" && t.DeadlineMS == 0 && t.Now.Spend.Cost == 0 && t.Proposed.Spend.CoreHours > (1-alike)*t.Now.Spend.CoreHours {
		reason += ", counting the driver's core-hours, which the figures here leave out"
	}
	switch {
	case t.app.Platform.SizesExecutors():
		t.note("On this platform the number of workers and their memory are set on the cluster or the job, and not in Spark's settings.")
		return
	case t.app.Local:
		t.set("spark.master", fmt.Sprintf("local[%d]", n), reason)
		return
	case reason != "":
		for _, s := range fix.Executors(t.app, n, reason) {
			t.set(s.Key, s.Value, s.Reason)
		}
	}
	for _, key := range []string{sparkconf.Instances, sparkconf.MostExecutors, sparkconf.MostCores} {
		if t.app.Settings[key] != "" {
			t.set(key, "", "")
		}
	}
	t.set(sparkconf.ExecutorCores, strconv.FormatInt(t.Now.ExecutorCores, 10), "")
	const muchShuffle = 50 * units.GiB
	if shuffled, _ := highest(t.basis, func(a *store.Application) *int64 { return &a.ShuffleWriteBytes }); n < t.Now.Executors && shuffled/n > muchShuffle {
		t.note("Each executor will need up to %s of local disk for shuffle data.", units.Bytes(shuffled/n))
	}
}

// finishSizes prices the proposal with its memory, and lists it among some other sizes.
func (t *tuner) finishSizes() {
	if len(t.basis) == 0 {
		return
	}
	t.Proposed = t.predict(t.Proposed.Executors, t.Proposed.HeapBytes)
	now := t.Now.Executors
	counts := slices.DeleteFunc([]int64{now / 8, now / 4, now / 2, now * 3 / 4, now, now * 3 / 2, now * 2, t.Proposed.Executors}, func(n int64) bool { return n < 1 })
	slices.Sort(counts)
	for _, n := range slices.Compact(counts) {
		t.Sizes = append(t.Sizes, t.predict(n, t.Proposed.HeapBytes))
	}
	if !t.job.Active {
		t.note("It has not run since %s, so there is no monthly saving.", t.job.Latest().Start.UTC().Format(time.DateOnly))
	} else if t.job.RunsPerMonth > 0 {
		t.SavingPerMonth = new(t.Now.Spend.Plus(t.Proposed.Spend.Times(-1)).Times(t.job.RunsPerMonth))
	}
}
