// Package tune sizes a recurring job from all its runs: its executors, their memory, and its shuffle partitions.
//
// It serves the stagelight command. Other programs should read its JSON.
package tune

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stagelight/stagelight/analysis/fleet/history"
	"github.com/stagelight/stagelight/analysis/fleet/internal/series"
	"github.com/stagelight/stagelight/analysis/fleet/store"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

// A Plan is the output of `tune --format json`.
type Plan struct {
	SchemaVersion int `json:"schema_version"`
	history.JobRef
	Coverage history.Coverage `json:"coverage"`
	// Runs are those from which times are predicted. The first started at Since.
	Runs  int       `json:"runs"`
	Since time.Time `json:"since_time,omitzero"`
	// Unreplayed counts those of them that have no replay, and took longer than any that has.
	Unreplayed int `json:"unreplayed_runs,omitzero"`
	// DeadlineMS is 0 where the aim is the least cost. Missed says that no size meets it with Headroom.
	// The executors then stay as they are, and FastestMS is the slowest run on the fastest size.
	FastestMS  int64   `json:"fastest_ms,omitzero"`
	DeadlineMS int64   `json:"deadline_ms"`
	Missed     bool    `json:"deadline_missed"`
	Headroom   float64 `json:"headroom_share"`

	// Now and Proposed are the same if nothing should change. Sizes are some others, the smallest first; none if no run has a replay.
	Now      Size   `json:"now"`
	Proposed Size   `json:"proposed"`
	Sizes    []Size `json:"sizes"`
	// SavingPerMonth is negative where a deadline costs more, and nil if the job's pace is unknown or it no longer runs.
	SavingPerMonth *history.Amount `json:"saving_per_month"`
	// Settings give the Proposed size, changed or not. There are none for what the platform sets.
	Settings []Setting `json:"settings"`
	Notes    []string  `json:"notes"`
}

// A Size is a cluster, with what the job would take on it. In local mode it is so many executors of one core.
type Size struct {
	Executors     int64 `json:"executors"`
	ExecutorCores int64 `json:"executor_cores"`
	HeapBytes     int64 `json:"executor_heap_bytes"`
	TypicalMS     int64 `json:"usual_ms"`
	SlowestMS     int64 `json:"worst_ms"`
	// Spend is that of a typical run.
	Spend history.Amount `json:"spend"`

	objective float64 // what is made least: money, or without a price the core-hours of the executors and the driver
}

// A Setting is one of Spark's. Its Reason is empty if it stays as it is.
type Setting struct {
	Key     string `json:"key"`
	Current string `json:"current"`
	Value   string `json:"value"`
	Reason  string `json:"reason"`
}

// A run is a run with its row and its replays.
type run struct {
	*history.Run
	row   *store.Application
	curve curve
}

// A tuner works out a Plan.
type tuner struct {
	*Plan
	job *history.Job
	// all are the selected runs. The slowest run is predicted from basis, which are those since the job last got faster,
	// and a typical one from those at its present level.
	all, basis, typical []run
	latest              run
	app                 *model.Application // as the latest run was launched
	needs               needs
	cheaperFits         bool // a size that costs a little less than the proposed one would do too
}

// For sizes the one job of a history. With no deadline, it aims for the least cost.
func For(h *history.History, deadline time.Duration) (*Plan, error) {
	job, err := onlyJob(h)
	if err != nil {
		return nil, err
	}
	rows, err := h.Rows(job.Selected())
	if err != nil {
		return nil, err
	}
	t := tuner{job: job, Plan: &Plan{
		SchemaVersion: 1, JobRef: job.JobRef, Coverage: h.Coverage(), DeadlineMS: deadline.Milliseconds(), Headroom: headroom,
		Sizes: []Size{}, Settings: []Setting{}, Notes: []string{},
	}}
	for _, past := range job.Selected() {
		if t.all = append(t.all, run{past, rows[past], rows[past].ScalePoints()}); past.Comparable {
			t.latest = t.all[len(t.all)-1]
		}
	}
	if t.latest.Run == nil {
		return nil, fmt.Errorf("%s has no run to size it by: tune needs a successful run of a recurring batch job, and cannot use streams or notebooks", job.Label)
	}
	t.app = launched(t.latest.row)
	t.chooseRuns()
	if err := t.findNeeds(h); err != nil {
		return nil, err
	}
	t.sizeCluster()
	t.sizeMemory()
	t.finishSizes()
	return t.Plan, t.sizePartitions(h)
}

// launched is as much of a run's model as it takes to know which settings take effect, and their defaults.
func launched(row *store.Application) *model.Application {
	app := &model.Application{
		SparkVersion: row.SparkVersion, Platform: model.Platform(row.Platform), Local: row.Platform == string(model.LocalMode),
		Executors: []*model.Executor{{ID: "1", Cores: int32(units.OrZero(row.ExecutorCores))}},
	}
	masters := map[model.Platform]string{model.Standalone: "spark://", model.Kubernetes: "k8s://", model.YARN: "yarn"}
	app.Settings = model.Settings{"spark.master": masters[app.Platform]}
	if app.MaxContainer.Bytes = units.OrZero(row.MaxContainerBytes); app.MaxContainer.Bytes > 0 {
		app.Settings["spark.master"] = masters[model.YARN] // as on EMR or Dataproc
	}
	_ = json.Unmarshal([]byte(row.Settings), &app.Settings) // without them, no present value is named
	return app
}

func onlyJob(h *history.History) (*history.Job, error) {
	var names []string
	var only *history.Job
	for _, job := range h.Jobs {
		if len(job.Selected()) > 0 {
			only, names = job, append(names, fmt.Sprintf("%q", job.Job))
		}
	}
	const most = 10
	switch asked := h.Coverage().Owner.Job; {
	case only == nil:
		return nil, fmt.Errorf("no run of %s ended in that period", asked)
	case len(names) > 1:
		return nil, fmt.Errorf("%q matches %d jobs; choose one, such as %s", asked, len(names), strings.Join(series.First(names, most), " or "))
	}
	return only, nil
}

func (t *tuner) note(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

// set adds a setting, once. It keeps the present value, in the user's spelling, if there is no reason to change it.
func (t *tuner) set(key, value, reason string) {
	if slices.ContainsFunc(t.Settings, func(s Setting) bool { return s.Key == key }) {
		return
	}
	current := string(t.app.Setting(nil, key))
	if reason == "" && t.app.Settings[key] != "" {
		value = current
	}
	t.Settings = append(t.Settings, Setting{key, current, value, reason})
}

// highest is the largest value of a column, and the number of runs that have one.
func highest(runs []run, column func(*store.Application) *int64) (most int64, known int) {
	for _, n := range runs {
		if value := column(n.row); value != nil {
			most, known = max(most, *value), known+1
		}
	}
	return most, known
}
