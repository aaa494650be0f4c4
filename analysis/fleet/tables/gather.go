package tables

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis/fleet/history"
	"github.com/stagelight/stagelight/analysis/fleet/store"
	"github.com/stagelight/stagelight/analysis/plan"
	"github.com/stagelight/stagelight/analysis/units"
)

// A jobRun is a run with its job.
type jobRun struct {
	*history.Run
	job    *history.Job
	weight float64 // of one scan or write, which may stand for others
}

// amountOf prices task time.
func (r jobRun) amountOf(taskMS float64) history.Amount {
	return r.AmountOf(r.weight * taskMS / 3_600_000)
}

// A scan is a row of that table, with its run.
type scan struct {
	jobRun
	Files
	rows, kept, taskMS, rowsMS, filesMS int64
	counted                             bool // kept is known
	estimated                           bool // rowsMS and filesMS are
	forWrite                            bool // it is part of a write to the table
	*conditions
}

// conditions are what many scans have in common.
type conditions struct {
	partitionFilters, joinKeys []string
	filters                    []store.Filter
}

// A write is a row of that table, with its run.
type write struct {
	jobRun
	Files
	rows, taskMS int64
	mode         string
}

// A gatherer collects the scans and writes of each table.
type gatherer struct {
	source     history.Source
	runs       []*history.Run
	jobOf      map[*history.Run]*history.Job
	byID       map[string]*Table
	conditions map[[3]string]*conditions
	shared     sharedDatasets
	olderRuns  int
}

func newGatherer(h *history.History) *gatherer {
	g := &gatherer{source: h.Source, jobOf: map[*history.Run]*history.Job{}, byID: map[string]*Table{}, conditions: map[[3]string]*conditions{}, shared: sharedDatasets{}}
	for _, job := range h.Jobs {
		for _, run := range job.Selected() {
			if g.runs, g.jobOf[run] = append(g.runs, run), job; run.FormatVersion < 4 {
				g.olderRuns++
			}
		}
	}
	return g
}

func (g *gatherer) read(ctx context.Context) error {
	days := history.ByDay(g.runs)
	for _, day := range slices.Sorted(maps.Keys(days)) {
		runOf := func(id string, weight *float64) jobRun {
			return jobRun{days[day][id], g.jobOf[days[day][id]], max(units.OrZero(weight), 1)}
		}
		var datasets []dataset
		err := cmp.Or(ctx.Err(),
			g.source.Writes(day, func(w *store.TableWrite) { g.addWrite(runOf(w.RunID, w.Weight), w) }),
			g.source.Scans(day, func(s *store.TableScan) { g.addScan(runOf(s.RunID, s.Weight), s) }),
			g.source.Datasets(day, func(d *store.Dataset) {
				if run := runOf(d.RunID, nil); run.Run != nil {
					datasets = append(datasets, dataset{run, *d})
				}
			}),
		)
		if err != nil {
			return err
		}
		g.shared.addDay(datasets)
	}
	return nil
}

// noTables are the formats that generate or discard rows.
var noTables = []string{"noop", "console", "memory", "foreach", "rate"}

// table is nil for what is no table of a selected run. The latest name counts.
func (g *gatherer) table(run jobRun, id, name, format, partitionColumns string) *Table {
	if run.Run == nil || id == "" || slices.Contains(noTables, format) {
		return nil
	}
	if g.byID[id] == nil {
		g.byID[id] = &Table{ID: id, PartitionColumns: []string{}, Readers: []*Reader{}, Writers: []*Writer{}}
	}
	t := g.byID[id]
	t.Name, t.Format = cmp.Or(name, t.Name), preciseFormat(t.Format, format)
	t.PartitionColumns = union(t.PartitionColumns, store.ListOf[string](partitionColumns))
	return t
}

// preciseFormat prefers a table format to that of its files, which some plans give in its place.
func preciseFormat(earlier, later string) string {
	if slices.Contains(tableFormats, earlier) && !slices.Contains(tableFormats, later) {
		return earlier
	}
	return cmp.Or(later, earlier)
}

func union[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func (g *gatherer) addWrite(run jobRun, w *store.TableWrite) {
	if t := g.table(run, w.Table, w.CatalogName, w.Format, w.PartitionColumns); t != nil {
		files := Files{units.OrZero(w.Files), units.OrZero(w.WrittenBytes), units.OrZero(w.Partitions)}
		t.writes = append(t.writes, write{run, files, units.OrZero(w.Rows), w.TaskMS, w.Mode})
	}
}

func (g *gatherer) addScan(run jobRun, s *store.TableScan) {
	if s.Metadata {
		return
	}
	t := g.table(run, s.Table, s.CatalogName, s.Format, s.PartitionColumns)
	if t == nil {
		return
	}
	key := [3]string{s.PartitionFilters, s.JoinKeys, s.Filters}
	if g.conditions[key] == nil {
		g.conditions[key] = &conditions{store.ListOf[string](s.PartitionFilters), store.ListOf[string](s.JoinKeys), store.ListOf[store.Filter](s.Filters)}
	}
	t.scans = append(t.scans, scan{
		jobRun: run, Files: Files{units.OrZero(s.Files), cmp.Or(units.OrZero(s.SizeBytes), units.OrZero(s.ReadBytes)), units.OrZero(s.Partitions)},
		rows: units.OrZero(s.Rows), kept: units.OrZero(s.KeptRows), counted: s.KeptRows != nil, taskMS: s.TaskMS,
		rowsMS: units.OrZero(s.RowsMS), filesMS: units.OrZero(s.FilesMS), estimated: s.RowsMS != nil, forWrite: s.ForWrite, conditions: g.conditions[key],
	})
}

// tables sums up each table. Some plans give only a table's name, so those rows go to the one path that has the name.
func (g *gatherer) tables() []*Table {
	paths := map[string][]*Table{} // by name
	for _, t := range g.byID {
		if t.Name != "" && t.Name != t.ID {
			paths[t.Name] = append(paths[t.Name], t)
		}
	}
	list := []*Table{}
	for _, id := range slices.Sorted(maps.Keys(g.byID)) {
		t := g.byID[id]
		if len(paths[id]) != 1 {
			list = append(list, t)
			continue
		}
		same := paths[id][0]
		same.scans, same.writes = append(same.scans, t.scans...), append(same.writes, t.writes...)
		same.Format, same.PartitionColumns = preciseFormat(t.Format, same.Format), union(same.PartitionColumns, t.PartitionColumns)
	}
	for _, t := range list {
		t.sum()
	}
	markUnread(list)
	return list
}

func (u *Use) add(run jobRun, files Files, rows, taskMS int64) {
	if u.runs == nil {
		u.JobRef, u.runs = run.job.JobRef, map[*history.Run]bool{}
	}
	if u.runs[run.Run] = true; run.Start.After(u.Last) {
		u.Last = run.Start
	}
	weighted := func(n int64) int64 { return int64(run.weight * float64(n)) }
	u.Rows, u.Files, u.Bytes = u.Rows+weighted(rows), u.Files+weighted(files.Count), u.Bytes+weighted(files.Bytes)
	u.Runs, u.Cost = len(u.runs), u.Cost.Plus(run.amountOf(float64(taskMS)))
}

func (t *Table) sum() {
	t.catalogName, t.Name = t.Name, cmp.Or(t.Name, plan.Table{Path: t.ID}.Short())
	var day string
	seen := func(run jobRun, files Files) {
		if files.Bytes > 0 && (run.Day > day || run.Day == day && files.Bytes > t.Files.Bytes) {
			day, t.Files = run.Day, files
		}
	}
	readers, writers := map[*history.Job]*Reader{}, map[*history.Job]*Writer{}
	var all keptRows
	for _, s := range t.scans {
		r := readers[s.job]
		if r == nil {
			r = &Reader{PartitionFilters: []string{}, Filters: []store.Filter{}, JoinKeys: []string{}}
			readers[s.job], t.Readers = r, append(t.Readers, r)
		}
		r.add(s.jobRun, s.Files, s.rows, s.taskMS)
		r.PartitionFilters, r.Filters, r.JoinKeys = union(r.PartitionFilters, s.partitionFilters), union(r.Filters, s.filters), union(r.JoinKeys, s.joinKeys)
		if r.Scans++; s.counted {
			r.kept, all = keptRows{r.kept.kept + s.kept, r.kept.read + s.rows}, keptRows{all.kept + s.kept, all.read + s.rows}
		}
		r.KeptShare, t.ReadCost = r.kept.share(), t.ReadCost.Plus(s.amountOf(float64(s.taskMS)))
		seen(s.jobRun, s.Files)
	}
	for _, w := range t.writes {
		u := writers[w.job]
		if u == nil {
			u = &Writer{Modes: []string{}}
			writers[w.job], t.Writers = u, append(t.Writers, u)
		}
		if u.add(w.jobRun, w.Files, w.rows, w.taskMS); w.mode != "" {
			u.Modes = union(u.Modes, []string{w.mode})
		}
		if t.WriteCost = t.WriteCost.Plus(w.amountOf(float64(w.taskMS))); len(t.scans) == 0 {
			seen(w.jobRun, w.Files)
		}
	}
	t.KeptShare = all.share()
	slices.SortFunc(t.Readers, func(x, y *Reader) int { return cmp.Or(y.Cost.Compare(x.Cost), cmp.Compare(x.Job, y.Job)) })
	slices.SortFunc(t.Writers, func(x, y *Writer) int { return cmp.Or(y.Cost.Compare(x.Cost), cmp.Compare(x.Job, y.Job)) })
}

// markUnread takes a table as read if a folder above or below it is, if its name is where a plan has no path, or if a path that Spark cut short may be its own.
func markUnread(tables []*Table) {
	read, aboveRead := map[string]bool{}, map[string]bool{}
	var cut []string
	readNames := map[string]bool{} // of tables that have a path too
	for _, t := range tables {
		if !slices.ContainsFunc(t.scans, func(s scan) bool { return !s.forWrite }) {
			continue
		}
		if read[t.ID], readNames[t.catalogName] = true, true; t.cut() {
			cut = append(cut, strings.TrimRight(t.ID, ".…"))
		}
		for _, folder := range foldersAbove(t.ID) {
			aboveRead[folder] = true
		}
	}
	for _, t := range tables {
		t.Unread = len(t.writes) > 0 && !read[t.ID] && !readNames[t.ID] && !read[t.catalogName] && !aboveRead[t.ID] && !t.cut() &&
			!slices.ContainsFunc(foldersAbove(t.ID), func(folder string) bool { return read[folder] }) &&
			!slices.ContainsFunc(cut, func(start string) bool { return strings.HasPrefix(t.ID, start) })
	}
}

func (t *Table) cut() bool { return plan.Table{Path: t.ID}.Cut() }

func foldersAbove(id string) (folders []string) {
	for folder, _ := path.Split(id); folder != ""; folder, _ = path.Split(folder) {
		folder = strings.TrimSuffix(folder, "/")
		folders = append(folders, folder)
	}
	return folders
}
