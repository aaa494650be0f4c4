package digest

import (
	"cmp"
	"math"
	"slices"

	"github.com/stagelight/stagelight/analysis/fleet/history"
	"github.com/stagelight/stagelight/analysis/fleet/internal/series"
	"github.com/stagelight/stagelight/analysis/fleet/store"
	"github.com/stagelight/stagelight/analysis/units"
)

// A Risk is something of a job's that grows, run by run, toward a limit at which the job fails.
type Risk struct {
	history.JobRef
	Kind     RiskKind `json:"kind"`
	CallSite string   `json:"call_site,omitempty"` // of a collect
	// Bytes is its size in the latest run, and Limit the setting that gives LimitBytes.
	Bytes       int64  `json:"bytes"`
	Limit       string `json:"limit"`
	LimitBytes  int64  `json:"limit_bytes"`
	BytesPerDay int64  `json:"bytes_per_day"`
	// DaysLeft runs from the latest run to Due, at which a straight line meets the limit.
	DaysLeft int    `json:"days_left"`
	Due      string `json:"due_date"`
	// Trend is its peak on each of TrendDays, to which the line was fitted.
	Trend     []int64        `json:"trend_bytes"`
	TrendDays []string       `json:"trend_days"`
	Latest    history.RunRef `json:"latest_run"`
}

// A RiskKind is what grows.
type RiskKind string

// The kinds of Risk.
const (
	Collect      RiskKind = "collect"
	DriverHeap   RiskKind = "driver-heap"
	ExecutorHeap RiskKind = "executor-heap"
)

var (
	gauges = [...]struct {
		kind  RiskKind
		peak  func(*history.Run) int64
		limit func(*store.Application) (setting string, bytes int64)
	}{
		{Collect, func(run *history.Run) int64 { return run.Peaks.Collect }, func(a *store.Application) (string, int64) {
			limit, heap := units.OrZero(a.ResultLimitBytes), units.OrZero(a.DriverHeapBytes)
			if heap > 0 && (limit == 0 || heap < limit) {
				return "spark.driver.memory", heap
			}
			return "spark.driver.maxResultSize", limit
		}},
		{DriverHeap, func(run *history.Run) int64 { return run.Peaks.DriverHeap }, func(a *store.Application) (string, int64) {
			return "spark.driver.memory", units.OrZero(a.DriverHeapBytes)
		}},
		{ExecutorHeap, func(run *history.Run) int64 { return run.Peaks.ExecutorHeap }, func(a *store.Application) (string, int64) {
			return "spark.executor.memory", units.OrZero(a.ExecutorHeapBytes)
		}},
	}
	limitColumns = []string{"collect_call_site", "max_result_size_bytes", "driver_heap_bytes", "executor_heap_bytes"}
	// riskWindows are the numbers of days to which a line is fitted. The shorter ones catch growth that began recently.
	riskWindows = []int{30, 18, 10}
)

const (
	minRiskDays = 7
	// leastGrowth is over the window, as a share of the present size.
	leastGrowth = 0.15
	horizonDays = 90
)

// A growth is a Risk before its limit is known.
type growth struct {
	Risk
	gauge int
	line  series.Line
	last  *history.Run
}

// risks has the one that is due soonest first.
func (h builder) risks(jobs []*history.Job) ([]Risk, error) {
	var growths []growth
	var runs []*history.Run
	for _, job := range jobs {
		for _, g := range growthsOf(job) {
			growths, runs = append(growths, g), append(runs, g.last)
		}
	}
	rows, err := h.Rows(runs, limitColumns...)
	if err != nil {
		return nil, err
	}
	risks := []Risk{}
	for _, g := range growths {
		g.Limit, g.LimitBytes = gauges[g.gauge].limit(rows[g.last])
		if left := math.Ceil(max(float64(g.LimitBytes)-g.line.AtZero, 0) / g.line.Slope); g.LimitBytes > 0 && left <= horizonDays {
			if g.DaysLeft, g.Due = int(left), store.DayOf(g.last.Start.AddDate(0, 0, int(left))); g.Kind == Collect {
				g.CallSite = rows[g.last].CollectCallSite
			}
			risks = append(risks, g.Risk)
		}
	}
	slices.SortStableFunc(risks, func(x, y Risk) int { return cmp.Compare(x.DaysLeft, y.DaysLeft) })
	return risks, nil
}

func growthsOf(job *history.Job) (growths []growth) {
	finished := history.Days(series.Filter(job.Runs, func(run *history.Run) bool { return run.Finished }))
	for i, gauge := range gauges {
		highest := func(runs []*history.Run) *history.Run {
			return slices.MaxFunc(runs, func(x, y *history.Run) int { return cmp.Compare(gauge.peak(x), gauge.peak(y)) })
		}
		days := series.Last(series.Filter(finished, func(runs []*history.Run) bool { return gauge.peak(highest(runs)) > 0 }), riskWindows[0])
		// What the last day's runs no longer have, such as a collect that was taken out, is no risk.
		if !job.Active || len(days) < minRiskDays || gauge.peak(highest(finished[len(finished)-1])) == 0 {
			continue
		}
		line, length := series.Growth(history.Daily(days, func(runs []*history.Run) float64 { return float64(gauge.peak(highest(runs))) }), leastGrowth, riskWindows...)
		if length == 0 {
			continue
		}
		last := highest(days[len(days)-1])
		r := Risk{JobRef: job.JobRef, Kind: gauge.kind, Bytes: gauge.peak(last), BytesPerDay: int64(line.Slope), Latest: job.Latest().RunRef}
		for _, runs := range series.Last(days, length) {
			r.Trend, r.TrendDays = append(r.Trend, gauge.peak(highest(runs))), append(r.TrendDays, runs[0].Day)
		}
		growths = append(growths, growth{r, i, line, last})
	}
	return growths
}
