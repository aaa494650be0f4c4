package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/estimate"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/internal/tasktime"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/plan"
	"github.com/stagelight/stagelight/analysis/units"
)

// sortBeforeWrite finds a sort of a costly query's result for a columnar table. To sample its keys Spark runs the query's last
// stage twice. A job that only sorts a table is meant to, and so is one that writes text, which people read in order.
func sortBeforeWrite(p *analysis.Pass, shuffle *dataflow.Dataset) (h analysis.Hit[redundantShuffle], found bool) {
	x, sort := shuffle.Operator.Exchange(), shuffle.Consumer()
	if x.Partitioning != plan.ByRange || x.Asked() || sort == nil || !sort.Operator.Is(model.Sort) || len(sort.Operator.Sort().Keys) == 0 {
		return h, false
	}
	sink := sort.Sink()
	at := slices.IndexFunc(shuffle.Operator.Stages, func(s *model.Stage) bool { return s.Result })
	if sink == nil || at < 0 || !sink.Operator.Write().PlainColumnar() {
		return h, false
	}
	sampling := shuffle.Operator.Stages[at]
	var twice *model.Operator
	for d := range shuffle.Upstream() {
		if op := d.Operator; twice == nil && d.Stage == shuffle.Stage && (op.Is(model.Window) || op.Python() != nil || op.Join() != nil && !op.Is(model.BroadcastJoin)) {
			twice = op
		}
	}
	if twice == nil || usesOrder(p.App, sink.Operator, sort.Operator) {
		return h, false
	}
	r, pays := estimate.WithoutShuffle(shuffle, sort)
	return rulekit.SavingHit(rulekit.DatasetKey(shuffle), r, redundantShuffle{bytes: shuffle.Bytes(), describe: func(hits int) analysis.Draft {
		d := rulekit.DatasetDraft(sort, hits, "A sort before a write computes its input twice",
			fmt.Sprintf("The sort before the %s shuffles %s, %s. To sample its keys, Spark first runs the %s one more time, which took %s of task time (stage %d).",
				describe.Operator(sink.Operator), rulekit.RowsPhrase(shuffle.Operator), units.Bytes(shuffle.Bytes()), describe.Operator(twice), units.Duration(sampling.Totals.RunMS), sampling.ID))
		call, local := "Remove the sort.", "Use sortWithinPartitions, which orders each file by itself, with no sample and no shuffle."
		if fix.InSQL(shuffle.Operator.Query) {
			call, local = "Remove the ORDER BY.", strings.Replace(local, "sortWithinPartitions", "SORT BY", 1)
		}
		const unread = "no reader of the files, and no other use of the sorted rows, relies on their order"
		d.Evidence = analysis.Evidence{rulekit.Number("rows", planwalk.RowsOut(shuffle.Operator))}
		d.Fixes = fix.Either([]fix.Fix{
			fix.KeepsIf(call+" Spark does not read a table back in order. The files may get larger, and filters on the sort's keys then skip fewer of them.", unread).
				By(fix.Remove{Call: model.Subject{Methods: []string{"orderBy", "sort"}, Operator: sort.Operator}}),
			fix.KeepsIf(local, "no reader relies on the order from one file to the next"),
		})
		return d
	}}), pays
}

// usesOrder reports whether the run has a use for the order that a write stored: a later query sorts by the same keys, and so is
// likely of the same DataFrame, or it filters the files by the first key.
func usesOrder(app *model.Application, write, sort *model.Operator) bool {
	keys := sort.Sort().Keys
	for _, q := range app.Queries {
		if q.Start < write.Query.Start || q.Root == write.Query.Root {
			continue
		}
		for _, op := range q.Operators {
			if op.Sort() != nil && op.Sort().Keys.String() == keys.String() {
				return true
			}
			if scan := op.Scan(); scan != nil && scan.Table.ID() == write.Write().Table.ID() &&
				slices.ContainsFunc(scan.PushedFilters, func(f string) bool { return strings.Contains(f, "("+keys[0].Bare().Name+",") }) {
				return true
			}
		}
	}
	return false
}

// splitBeforeWrite finds a repartition that only cuts a write into many small files, where the tasks before it already filled the cluster.
func splitBeforeWrite(p *analysis.Pass, shuffle *dataflow.Dataset) (h analysis.Hit[redundantShuffle], found bool) {
	const moreFiles, smallBytes, largeBytes = 4, 16 * units.MiB, 1024 * units.MiB
	const maxFileRows = "spark.sql.files.maxRecordsPerFile"
	x, sink, before := shuffle.Operator.Exchange(), shuffle.Sink(), shuffle.Stage
	if !x.Asked() || x.Partitioning != plan.RoundRobin || sink == nil || len(sink.Operator.Write().PartitionColumns) > 0 || shuffle.Consumer() == nil {
		return h, false
	}
	files, bytes, tasks := sink.Operator.Stored().Files, sink.Bytes(), int64(before.NumTasks)
	capped := strings.Contains(strings.ToLower(sink.Operator.Text), "maxrecordsperfile") || files > int64(x.Partitions) ||
		cmp.Or(p.App.Setting(sink.Operator.Query, maxFileRows), "0") != "0"
	if capped || tasks < tasktime.Slots(before) || files < moreFiles*tasks || bytes > files*smallBytes || bytes > tasks*largeBytes || before.Durations.Max > 2*before.Durations.Median {
		return h, false
	}
	r, pays := estimate.WithoutShuffle(shuffle, shuffle.Consumer())
	return rulekit.SavingHit(rulekit.DatasetKey(shuffle), r, redundantShuffle{bytes: shuffle.Bytes(), describe: func(hits int) analysis.Draft {
		d := rulekit.DatasetDraft(shuffle, hits, "A repartition only makes small files",
			fmt.Sprintf("A repartition shuffles %s, %s, so that the %s makes %s of %s on average. The %s before it already kept every core busy.", rulekit.RowsPhrase(shuffle.Operator),
				units.Bytes(shuffle.Bytes()), describe.Operator(sink.Operator), units.Plural(files, "file"), units.Bytes(bytes/files), units.Plural(tasks, "task")))
		d.Where = strings.Replace(d.Where, "shuffle", "repartition", 1)
		d.Evidence = analysis.Evidence{rulekit.Number("rows", planwalk.RowsOut(shuffle.Operator))}
		d.Fixes = []fix.Fix{fix.KeepsIf(fmt.Sprintf("Remove the repartition. The write then makes about %s of %s.", units.Plural(tasks, "file"), units.Bytes(bytes/tasks)),
			"no reader needs that many files").By(fix.Remove{Call: model.Subject{Methods: []string{"repartition"}, Operator: shuffle.Operator}})}
		return d
	}}), pays
}
