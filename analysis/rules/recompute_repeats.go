package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/estimate"
	"github.com/stagelight/stagelight/analysis/internal/library"
	"github.com/stagelight/stagelight/analysis/internal/program"
	"github.com/stagelight/stagelight/analysis/internal/reuse"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/internal/sparkconf"
	"github.com/stagelight/stagelight/analysis/internal/tasktime"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/plan"
	"github.com/stagelight/stagelight/analysis/units"
)

func gatherRepeats(p *analysis.Pass, driver *program.DriverGaps, repeats []*reuse.Repeat) {
	var hits []analysis.Hit[*reuse.Repeat]
	weights := map[string]int64{}
	for _, r := range repeats {
		name := nameDataset(r.Runs[0])
		key := plan.WithoutNumbers(name.words)
		if op := name.step.Operator; op != nil {
			key += fmt.Sprint(" ", op.Keys(), " ", len(op.Tables()))
		} else if !r.Runs[0].Stage.Job.Streaming {
			key += " " + rddSite(r.Runs[0]).Short()
		}
		h := rulekit.SavingHit(key, r.Saved, r)
		h.Weight, h.Change.Gaps = savedWallMS(r.Saved), driver.WithoutStages(r.Dropped)
		hits, weights[h.Key] = append(hits, h), weights[h.Key]+h.Weight
	}
	// Each dataset needs a fix of its own, so small repeats of different ones do not add up.
	gate := rulekit.Gate(p, recomputeMinSeconds)
	hits = slices.DeleteFunc(hits, func(h analysis.Hit[*reuse.Repeat]) bool { return weights[h.Key] < gate.MS })
	analysis.Gather(p, gate, hits, func(group []analysis.Hit[*reuse.Repeat]) analysis.Draft { return describeRepeats(p, group) })
}

// savedWallMS is about how much of the run's duration some task time stands for.
func savedWallMS(saved estimate.TimeSaved) (ms int64) {
	for _, change := range saved.Change.Stages {
		var taskMS int64
		for t := range change.Stage.ScanTasks {
			if t.Outcome == model.TaskSucceeded {
				taskMS += change.Takes(t)
			}
		}
		ms += tasktime.WallMS(change.Stage, taskMS)
	}
	return ms
}

// statementsBehind names the statements that computed some datasets, if there are several and each dataset has one.
func statementsBehind(runs []*dataflow.Dataset) (names []string) {
	for _, run := range slices.SortedFunc(slices.Values(runs), func(x, y *dataflow.Dataset) int { return cmp.Compare(x.Stage.Start, y.Stage.Start) }) {
		statement := run.Stage.Job.Statement
		if statement == nil {
			return nil
		}
		if name := strconv.Quote(units.Clip(statement.Name, 40)); len(names) == 0 || names[len(names)-1] != name {
			names = append(names, name)
		}
	}
	if len(names) < 2 {
		return nil
	}
	return names
}

// actionsBehind counts the actions that computed some datasets, and returns the computation that started first.
func actionsBehind(runs []*dataflow.Dataset) (actions int, earliest *dataflow.Dataset) {
	queries, jobs := map[*model.Query]bool{}, map[*model.Job]bool{}
	for _, run := range runs {
		if run.Stage.Query != nil {
			queries[run.Stage.Query] = true
		} else {
			jobs[run.Stage.Job] = true
		}
	}
	return len(queries) + len(jobs), slices.MinFunc(runs, func(x, y *dataflow.Dataset) int { return cmp.Compare(x.Stage.Start, y.Stage.Start) })
}

// mlCallsBehind names the calls of MLlib that computed some datasets, if each has one.
func mlCallsBehind(runs []*dataflow.Dataset) (calls []string) {
	for _, run := range runs {
		calls = append(calls, library.StageMLCall(run.Stage).String())
	}
	if slices.Contains(calls, "") {
		return nil
	}
	slices.Sort(calls)
	return slices.Compact(calls)
}

func stageLabels(runs []*dataflow.Dataset) string {
	var ids []int32
	for _, run := range runs {
		ids = append(ids, run.Stage.ID)
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	var labels []string
	for i, id := range ids {
		if i == 4 && len(ids) > 5 {
			return fmt.Sprintf("stages %s and %d more", strings.Join(labels, ", "), len(ids)-i)
		}
		labels = append(labels, fmt.Sprint(id))
	}
	if len(ids) == 1 {
		return "stage " + labels[0]
	}
	return "stages " + strings.Join(labels, ", ")
}

func describeRepeats(p *analysis.Pass, group []analysis.Hit[*reuse.Repeat]) analysis.Draft {
	r := group[0].Facts
	top, name := r.Runs[0], nameDataset(r.Runs[0])
	actions, earliest := actionsBehind(r.Runs)
	first := earliest.Stage
	var againMS, savedMS float64
	for _, h := range group {
		againMS, savedMS = againMS+h.Facts.AgainMS, savedMS+float64(h.Facts.Saved.TaskMS)
	}
	var summary string
	switch each, statements := len(r.Runs), statementsBehind(r.Runs); {
	case first.Job.Streaming && actions > 1 && inOneBatch(r.Runs):
		summary = fmt.Sprintf("%d actions of the foreachBatch function each computed %s anew", actions, name.words)
		if stream := first.Job.Statement; stream != nil && stream.Kind == model.StreamingQuery {
			summary = fmt.Sprintf("In a batch of the streaming query %q, %s", units.Clip(stream.Name, 40), summary)
		}
	case len(statements) == 2:
		summary = fmt.Sprintf("The statements %s and %s each computed %s anew", statements[0], statements[1], name.words)
	case len(statements) > 2:
		summary = fmt.Sprintf("%d statements, from %s to %s, each computed %s anew", len(statements), statements[0], statements[len(statements)-1], name.words)
	case actions == 1 && top.Operator != nil:
		summary = fmt.Sprintf("One query computed %s %d times, once for each place that uses it", name.words, each)
	case actions == 1:
		summary = fmt.Sprintf("One job computed %s %d times", name.words, each)
	case actions == each:
		summary = fmt.Sprintf("%d actions each computed %s anew", actions, name.words)
	default:
		summary = fmt.Sprintf("%d actions computed %s %d times", actions, name.words, each)
	}
	summary = strings.Replace(fmt.Sprintf("%s (%s).", summary, stageLabels(r.Runs)), ",, ", ", ", 1)
	if len(group) > 1 {
		summary += fmt.Sprintf(" The same happens %s.", units.Plural(len(group)-1, "more time"))
	}
	if calls := mlCallsBehind(r.Runs); len(calls) > 0 {
		summary += " They belong to " + seriesPhrase(calls) + "."
	}
	words := strings.TrimSuffix(name.words, ",")
	d := analysis.Draft{
		Title: "The same data is computed several times", Where: words, Site: first.CallSite,
		Summary: fmt.Sprintf("%s The repeats took about %s of task time.", summary, units.Duration(int64(againMS))),
		Stages:  []*model.Stage{top.Stage}, Subject: model.Subject{Operator: name.step.Operator, Function: name.function, Stage: first},
		Evidence: analysis.Evidence{rulekit.Number("runs", len(r.Runs)), rulekit.Number("repeated_task_ms", int64(againMS)),
			rulekit.Number("read_bytes", first.Totals.Input.Bytes+first.ShuffleReadBytes())},
		Fixes: keepFixes(p, r, name),
	}
	for _, run := range r.Runs {
		d.Subject.SharedBy = append(d.Subject.SharedBy, run.Stage.Job)
	}
	if top.RDD != nil {
		if site := rddSite(top); site.File != "" && !reuse.IsFrame(top) {
			d.Site, d.Subject.SharedBy = site, nil
		} else if !first.Job.Streaming {
			d.Where = describe.Stage(first)
		}
	}
	if r.Bytes > 0 {
		d.Evidence = append(d.Evidence, rulekit.Number("estimated_cache_bytes", r.Bytes))
	}
	if r.FreeBytes > 0 {
		d.Evidence = append(d.Evidence, rulekit.Number("storage_memory_bytes", r.FreeBytes))
	}
	// Repeats that ran side by side on spare cores hardly lengthen a run, but they are still much of what it costs.
	const muchMS, muchShare = 10 * 60_000, 0.25
	if !r.Unseen && float64(rulekit.InRun(p, group, int64(savedMS))) >= max(muchMS, muchShare*p.Breakdown.UsedCoreMS) {
		d.AtLeast = analysis.Warning
	}
	if name.batch && first.Query != nil {
		d.Subject = model.Subject{Methods: []string{"foreachBatch"}, Query: first.Query.Root}
	}
	if r.Unseen {
		d.Summary += " The log does not show how much they share beyond the reading, so the saving may be far smaller."
		d.Range = analysis.Range{Low: 0.1, High: 1.2}
	}
	return d
}

// persistAction asks for the edit that keeps a dataset in memory.
func persistAction(r *reuse.Repeat) fix.Persist {
	action := fix.Persist{RDD: r.Runs[0].RDD}
	for _, run := range r.Runs {
		if run.Operator != nil {
			action.Rows = append(action.Rows, run.Operator)
		} else {
			action.Stages = append(action.Stages, run.Stage)
		}
	}
	return action
}

// keepFixes says where to keep a dataset: in memory if it fits, and else in storage.
func keepFixes(p *analysis.Pass, r *reuse.Repeat, name datasetName) []fix.Fix {
	app, top, words := p.App, r.Runs[0], strings.TrimSuffix(name.words, ",")
	action := persistAction(r)
	persist := fix.Keeps("").By(action)
	written := fix.KeepsIf("Write it to storage as Parquet once, and read that back.", "no later step relies on the order of its rows")
	switch {
	case aggregatedBy(top) != nil:
		return []fix.Fix{fix.Keeps("Compute it once, and keep the result in a variable.")}
	case name.batch:
		persist.Text = "Persist the batch at the start of the foreachBatch function, and unpersist it at the end."
		return []fix.Fix{persist.Showing(fix.Template(app, "<your batch>.persist()"))}
	case !reuse.IsFrame(top):
		persist.Text = "Persist that RDD before its first use, and unpersist it after the last."
		if r.Unseen {
			persist.Text = "Persist the last RDD that the actions share, after the steps that parse and filter it. Unpersist it after its last use."
		}
		if !r.Fits {
			persist.Text += " It may not fit in memory, so let it spill to disk."
			action.Level = "MEMORY_AND_DISK"
			persist.Action = action
		}
		return []fix.Fix{persist}
	case inSeveralDbtModels(r.Runs):
		return []fix.Fix{fix.KeepsIf(fmt.Sprintf("Compute %s in one dbt model with materialized='table', and ref() that from the others. "+
			"A view or an ephemeral model is computed anew by each model that reads it.", words), "no reader of that model needs rows that arrive after it was built")}
	case fix.InSQL(top.Stage.Query):
		persist.Text = fmt.Sprintf("Put %s in a temporary view%s, and run CACHE TABLE on it before its first use. Spark expands a view or CTE anew wherever it is named.",
			words, usedColumnsPhrase(r)) + viewSentences(p.Dataflow(), top)
		persist = persist.Showing(fix.SQLTemplate("CACHE TABLE <your view>"))
		written.Text = "Store it once with CREATE TABLE … AS SELECT, and read that table."
	case library.UsesPandas(top.Stage.Query):
		persist.Text = fmt.Sprintf("Cache %s before its first use%s. Unlike pandas, pandas-on-Spark computes a frame anew for each result.", words, usedColumnsPhrase(r))
		persist = persist.Showing(fix.Template(app, "<your frame> = <your frame>.spark.cache()"))
	case statementsBehind(r.Runs) != nil:
		persist.Text = fmt.Sprintf("Have these statements read %s from one DataFrame or temporary view%s, and persist it before its first use.", words, usedColumnsPhrase(r)) +
			viewSentences(p.Dataflow(), top)
		written.Text = "Store it once as a table, and read that."
	default:
		persist.Text = fmt.Sprintf("Persist %s before its first use%s. Unpersist it after the last.", words, usedColumnsPhrase(r))
		persist = persist.Showing(fix.Template(app, "<your DataFrame>.persist()"))
		if top.Operator != nil && top.Stage.Query == r.Runs[1].Stage.Query {
			persist.Text += " If it is a CTE, make it a temporary view and run CACHE TABLE on that." + viewSentences(p.Dataflow(), top)
		}
	}
	if otherAggregates(r.Runs) {
		persist.Text += " Its uses need different aggregates of the same groups, so compute them all in that one step."
		persist = persist.By(nil).OnlyIf(fix.SameValues)
	}
	if r.Uncoalesced > 0 {
		reason := fmt.Sprintf("it lets AQE coalesce the cache's %d partitions, each of which costs every read a task", r.Uncoalesced)
		persist = persist.With(fix.Propose(app, top.Stage.Query, sparkconf.CoalesceCached, "true", reason))
	}
	if r.Written != nil {
		written = readBackFix(r)
	}
	if r.ReadBack {
		return []fix.Fix{written}
	}
	if !r.Fits {
		written.Text += fmt.Sprintf(" At about %s it would likely not fit in the %s that the executors had for caches.", units.Bytes(r.Bytes), units.Bytes(r.FreeBytes))
		return []fix.Fix{written}
	}
	return fix.Either([]fix.Fix{persist, written})
}

// readBackFix has the later actions read the files that the first one wrote.
func readBackFix(r *reuse.Repeat) fix.Fix {
	write := r.Written.Operator
	return fix.KeepsIf(fmt.Sprintf("The first action writes these rows to %s. Read that back for the later ones.", write.Write().Table.Short()),
		"the write has the values that they use, its files stay in place, and no later step relies on the order of the rows or on a NOT NULL column").By(fix.ReadBack{Write: write, Rows: persistAction(r).Rows[1:]})
}

func inSeveralDbtModels(runs []*dataflow.Dataset) bool {
	models := map[*model.Statement]bool{}
	for _, run := range runs {
		if q := run.Stage.Query; q != nil && q.Statement != nil && q.Statement.Kind == model.DbtModel {
			models[q.Statement] = true
		}
	}
	return len(models) > 1
}

// usedColumnsPhrase warns that a cache holds all of a frame's columns, where a query would read only those that it needs.
func usedColumnsPhrase(r *reuse.Repeat) string {
	if r.Columns == 0 {
		return ""
	}
	return ", with only the columns that later steps use"
}

// inOneBatch reports whether some datasets were all computed within one outermost query.
func inOneBatch(runs []*dataflow.Dataset) bool {
	first := runs[0].Stage.Query
	return runs[0].RDD != nil || !slices.ContainsFunc(runs, func(d *dataflow.Dataset) bool { return d.Stage.Query.Root != first.Root })
}

// otherAggregates reports whether the runs are aggregates, of which none has the functions of all.
func otherAggregates(runs []*dataflow.Dataset) bool {
	all, most := map[string]bool{}, 0
	for _, run := range runs {
		if a := nameDataset(run).step.Operator.Aggregate(); a != nil {
			for _, function := range a.Functions.Strings() {
				all[function] = true
			}
			most = max(most, len(a.Functions))
		}
	}
	return len(all) > most
}
