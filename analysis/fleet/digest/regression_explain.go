package digest

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/diff"
	"github.com/stagelight/stagelight/analysis/fleet/history"
	"github.com/stagelight/stagelight/analysis/fleet/internal/series"
	"github.com/stagelight/stagelight/analysis/fleet/store"
	"github.com/stagelight/stagelight/analysis/units"
)

// A runDetail is what explaining needs of a run.
type runDetail struct {
	*store.Application
	stages []store.Stage
	scans  []store.TableScan
}

// explain says of each regression what changed. It reads each day that it needs once.
func (h builder) explain(regressions []Regression) error {
	var near, sides []*history.Run
	for _, r := range regressions {
		from, to := r.onsetRange()
		near = append(near, r.runs[max(from-history.SideRuns, 0):min(to+history.SideRuns, len(r.runs))]...)
		near = append(near, series.Last(r.runs, history.SideRuns)...)
	}
	rows, err := h.Rows(near, slices.Concat(history.SettingColumns, breakdownColumns)...)
	if err != nil {
		return err
	}
	for i := range regressions {
		regressions[i].explainSettings(rows)
		before, after := regressions[i].sides()
		sides = append(append(sides, before...), after...)
	}
	details := map[*history.Run]*runDetail{}
	for _, run := range sides {
		details[run] = &runDetail{Application: rows[run]}
	}
	days := history.ByDay(sides)
	for _, day := range slices.Sorted(maps.Keys(days)) {
		if err := cmp.Or(
			h.Source.Stages(day, func(s *store.Stage) {
				if d := details[days[day][s.RunID]]; d != nil {
					s.DurationMS, s.InputRecords = store.Weighed(s.DurationMS, s.Weight), store.Weighed(s.InputRecords, s.Weight)
					d.stages = append(d.stages, *s)
				}
			}, "run_id", "stage_id", "role", "call_site", "signature", "duration_ms", "input_records", "weight"),
			h.Source.Scans(day, func(s *store.TableScan) {
				if d := details[days[day][s.RunID]]; d != nil {
					d.scans = append(d.scans, *s)
				}
			}),
		); err != nil {
			return err
		}
	}
	for i := range regressions {
		r := &regressions[i]
		var both [2][]*runDetail
		before, after := r.sides()
		for side, runs := range [][]*history.Run{before, after} {
			for _, run := range runs {
				both[side] = append(both[side], details[run])
			}
		}
		r.explainInput(both[0], both[1])
		const leastShare = 0.25 // of the rise
		if part := mostGrown(both[0], both[1]); r.Measure == history.Duration && float64(part.AfterMS-part.BeforeMS) >= leastShare*float64(r.After.DurationMS-r.Before.DurationMS) {
			r.Part = &part
		}
		r.findNewProblems()
	}
	return nil
}

// sides are the last runs before the change, and the last of all.
func (r *Regression) sides() (before, after []*history.Run) {
	return series.Last(r.runs[:r.onset], history.SideRuns), series.Last(r.runs[r.onset:], history.SideRuns)
}

// onsetRange gives the first and last run with which the change may have begun. Noise hides that of a shift by a day or two.
func (r *Regression) onsetRange() (from, to int) {
	const reach = 2*day + day/2
	from, to = r.onset, r.onset
	for r.Shape == Shift && from > 1 && r.Since.Sub(r.runs[from-1].Start) < reach {
		from--
	}
	for r.Shape == Shift && to+2 < len(r.runs) && r.runs[to+1].Start.Sub(r.Since) < reach {
		to++
	}
	return from, to
}

// explainSettings moves the onset, within its range, to the nearest run whose settings changed.
func (r *Regression) explainSettings(rows map[*history.Run]*store.Application) {
	if r.Settings = []history.SettingChange{}; r.Shape == Creep {
		return
	}
	from, to := r.onsetRange()
	for distance := range to - from + 1 {
		for _, at := range slices.Compact([]int{r.onset - distance, r.onset + distance}) {
			if at < from || at > to {
				continue
			}
			changes := history.ChangesAcross(rows, r.runs[:at], r.runs[at:])
			if len(changes) == 0 {
				continue
			}
			if fits, _ := series.StepsAt(series.Logs(r.runs, r.Measure.Of), at); fits || at == r.onset {
				r.Settings = changes
				r.stepAt(at)
				return
			}
		}
	}
}

func (r *Regression) findNewProblems() {
	r.NewProblems = []string{}
	for _, f := range r.job.Problems {
		i := slices.IndexFunc(f.Occurrences, func(s history.Occurrence) bool { return s.Severity != analysis.Info })
		if i >= 0 && r.Shape != Creep && f.Occurrences[i].Run == r.runs[r.onset] && r.runs[r.onset-1].FindingsRead && f.State.Unresolved() && !slices.Contains(r.NewProblems, f.Rule) {
			r.NewProblems = append(r.NewProblems, f.Rule)
		}
	}
}

// explainInput goes by the size of each table, in the middle run of each side. The bytes that tasks read would
// mislead, since they count each pass and each read of a cache.
func (r *Regression) explainInput(before, after []*runDetail) {
	const explained, noticeable = 0.75, 1.1 // of the rise, on a scale of ratios; and as a ratio
	enough := func(was, is int64) bool { return was > 0 && float64(is)/float64(was) >= math.Pow(r.Ratio, explained) }
	middle := func(side []*runDetail) *runDetail {
		return slices.SortedFunc(slices.Values(side), func(x, y *runDetail) int { return cmp.Compare(x.tableBytes(), y.tableBytes()) })[len(side)/2]
	}
	was, is := middle(before), middle(after)
	if r.Tables, r.TablesCompared = []diff.InputChange{}, len(was.scans) > 0 && len(is.scans) > 0; !r.TablesCompared {
		// No cache is there yet for the first stage that reads anything, and its rows do not go with the columns that it reads.
		first := func(side []*runDetail) float64 { return series.Median(side, (*runDetail).firstRows) }
		r.InputGrew = enough(r.Before.InputBytes, r.After.InputBytes) && first(after) > noticeable*first(before)
		return
	}
	r.Tables = history.InputChanges(was.scans, is.scans)
	for _, c := range r.Tables {
		// A database gives rows, and no size.
		unsized := was.tableBytes() == 0 && enough(c.Before.Distinct.Rows, c.After.Distinct.Rows)
		r.InputGrew = r.InputGrew || (c.Change == diff.Grew || c.Before.Scans == 0) && (unsized || enough(was.tableBytes(), is.tableBytes()))
	}
}

func (d *runDetail) tableBytes() (bytes int64) {
	for _, s := range d.scans {
		if !s.Repeat {
			bytes += store.Weighed(cmp.Or(units.OrZero(s.SizeBytes), units.OrZero(s.ReadBytes)), s.Weight)
		}
	}
	return bytes
}

func (d *runDetail) firstRows() float64 {
	reading := series.Filter(d.stages, func(s store.Stage) bool { return s.InputRecords > 0 })
	if len(reading) == 0 {
		return 0
	}
	return float64(slices.MinFunc(reading, func(x, y store.Stage) int { return cmp.Compare(x.ID, y.ID) }).InputRecords)
}
