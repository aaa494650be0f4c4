package history

import (
	"maps"
	"slices"

	"github.com/stagelight/stagelight/analysis/diff"
	"github.com/stagelight/stagelight/analysis/fleet/internal/series"
	"github.com/stagelight/stagelight/analysis/fleet/store"
	"github.com/stagelight/stagelight/analysis/units"
)

// A Change is some runs of a job, and some that followed them. Each list is in order.
type Change struct{ Before, After []*Run }

// An input is what one run read. A table that it scanned twice counts once.
type input struct {
	tables []string
	rows   int64
}

// InputRatios gives, for each change, the rows that a typical run reads after it over those before it. It goes by rows,
// since a fix may change the files' size, and by the week on each side. A ratio is 1 if the logs show no input, or a
// difference within its noise. It is 0 if the job now does other work: it reads nothing, or other tables of another size.
func (h *History) InputRatios(changes []Change) ([]float64, error) {
	const sideDays, sameSize = 7, 1.25
	const deviations, noiseFloor = 2.5, 0.5 // a lower ratio is never taken for noise
	sides := make([][2][][]*Run, len(changes))
	var runs []*Run
	for i, c := range changes {
		sides[i] = [2][][]*Run{series.Last(Days(c.Before), sideDays), series.First(Days(c.After), sideDays)}
		runs = append(runs, slices.Concat(slices.Concat(sides[i][:]...)...)...)
	}
	inputs, err := h.inputs(runs)
	if err != nil {
		return nil, err
	}
	rowsOfDay := func(day []*Run) float64 {
		return series.Median(day, func(run *Run) float64 { return float64(inputs[run].rows) })
	}
	ratios := make([]float64, len(changes))
	for i := range changes {
		var rows [2]float64
		var logs [2][]float64
		var tables [2][]string
		for side, days := range sides[i] {
			rows[side], logs[side] = series.Median(days, rowsOfDay), series.Logs(days, rowsOfDay)
			for _, day := range days {
				tables[side] = append(tables[side], inputs[day[0]].tables...)
			}
		}
		if ratios[i] = 1; rows[0] > 0 {
			ratios[i] = rows[1] / rows[0]
		}
		// A compacted copy of a table has another name, and as many rows.
		copied := rows[0] > 0 && max(ratios[i], 1/ratios[i]) <= sameSize
		shares := slices.ContainsFunc(tables[0], func(table string) bool { return slices.Contains(tables[1], table) })
		if len(tables[0]) > 0 && len(tables[1]) > 0 && !shares && !copied {
			ratios[i] = 0
		} else if ratios[i] > noiseFloor && !series.Differ(logs[0], logs[1], deviations) {
			ratios[i] = 1
		}
	}
	return ratios, nil
}

// inputs goes by a run's scans, and where they have no count of rows, by its stage that read the most.
func (h *History) inputs(runs []*Run) (map[*Run]input, error) {
	inputs, days := map[*Run]input{}, ByDay(runs)
	for _, day := range slices.Sorted(maps.Keys(days)) {
		byID := days[day]
		err := h.Source.Scans(day, func(s *store.TableScan) {
			if run := byID[s.RunID]; run != nil && !s.Repeat {
				in := inputs[run]
				if in.rows += store.Weighed(units.OrZero(s.Rows), s.Weight); s.Table != "" {
					in.tables = append(in.tables, s.Table)
				}
				inputs[run] = in
			}
		}, "run_id", "table_name", "records", "is_repeat", "weight")
		if maps.DeleteFunc(byID, func(_ string, run *Run) bool { return inputs[run].rows > 0 }); err == nil && len(byID) > 0 {
			err = h.Source.Stages(day, func(s *store.Stage) {
				if run := byID[s.RunID]; run != nil {
					inputs[run] = input{inputs[run].tables, max(inputs[run].rows, s.InputRecords)}
				}
			}, "run_id", "input_records")
		}
		if err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

// InputChanges is what diff lists for the scans of two stored runs, the largest change first.
func InputChanges(earlier, later []store.TableScan) []diff.InputChange {
	side := func(scans []store.TableScan) []diff.TableRead {
		reads := make([]diff.TableRead, len(scans))
		for i, s := range scans {
			all := func(figure *int64) int64 { return store.Weighed(units.OrZero(figure), s.Weight) }
			reads[i] = diff.TableRead{
				Table: s.Table, Name: s.CatalogName, Repeat: s.Repeat,
				Files: all(s.Files), Bytes: all(s.SizeBytes), ReadBytes: all(s.ReadBytes), Rows: all(s.Rows),
			}
		}
		return reads
	}
	return diff.ChangedInputs(side(earlier), side(later))
}
