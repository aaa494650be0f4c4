package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/failure"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/cost"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/program"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/internal/tasktime"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/plan"
	"github.com/stagelight/stagelight/analysis/units"
)

var (
	broadcastMinMiB    = &analysis.Threshold{Name: "min_mib", Default: 512, Meaning: "a broadcast of this size in memory is large on any cluster"}
	broadcastHeapShare = &analysis.Threshold{Name: "heap_share", Default: 0.25, Meaning: "so is one of this share of the driver's or an executor's heap; at twice that it is a warning"}
	broadcastSeconds   = &analysis.Threshold{Name: "build_seconds", Default: 10, Meaning: "and one that the driver takes this long to build and send"}
	broadcastSlowMiB   = &analysis.Threshold{Name: "build_min_mib", Default: 64, Meaning: "if it is at least this large"}
)

var largeBroadcastRule = &analysis.Rule{
	ID:      "large-broadcast",
	Summary: "A broadcast is too large for the driver, the executors or Spark.",
	Fires: "A table that is broadcast for a join is large compared with a heap or with Spark's 8 GiB limit, or is slow to build. With block updates in " +
		"the log, a large broadcast variable counts too. A small table that is only slow to compute does not.",
	Fix: "Broadcast the smaller side, or neither. Filter the table and drop its unused columns first.",
	Pricing: "The driver's time for collecting, building and sending the table is saved, and so is the first tasks' time for deserializing it. The table's " +
		"scan remains, and stands for the shuffle that replaces the broadcast.",
	Thresholds:      []*analysis.Threshold{broadcastMinMiB, broadcastHeapShare, broadcastSeconds, broadcastSlowMiB},
	Range:           analysis.Range{Low: 0.7, High: 1.25},
	Explains:        []string{"driver-gap", "gc-pressure", "idle-executors", "oversized-memory"},
	ExplainsFailure: []string{"memory-pressure"},
	Check:           checkLargeBroadcast,
}

const broadcastLimit = 8 * units.GiB

type broadcast struct {
	op             *model.Operator
	query          *model.Query
	bytes, buildMS int64
}

func checkLargeBroadcast(p *analysis.Pass) {
	heap := smallestHeap(p.App)
	large := func(bytes int64) bool {
		return float64(bytes) >= p.Threshold(broadcastMinMiB)*units.MiB || units.Ratio(bytes, heap) >= p.Threshold(broadcastHeapShare)
	}
	driver := program.NewDriverGaps(p)
	var hits []analysis.Hit[broadcast]
	for _, q := range p.App.Queries {
		for _, op := range q.Find(model.Broadcast) {
			b := broadcastOf(op)
			fatal := p.Failure != nil && p.Failure.Cause == failure.BroadcastTooLarge && b.bytes == 0 && q.Status != model.Completed && len(op.Stages) > 0
			if fatal || large(b.bytes) || float64(b.buildMS) >= 1000*p.Threshold(broadcastSeconds) && b.bytes >= rulekit.ThresholdBytes(p, broadcastSlowMiB) {
				h := b.hit(driver)
				h.Fatal = fatal
				hits = append(hits, h)
			}
		}
	}
	analysis.Gather(p, rulekit.NoGate, hits, func(group []analysis.Hit[broadcast]) analysis.Draft { return describeBroadcast(p, group) })
	if bytes := p.App.LargestBroadcast; len(hits) == 0 && large(bytes) {
		p.Report(analysis.Draft{
			Key: "variable", Title: "A large variable is broadcast", Where: "broadcast variable",
			Summary:  fmt.Sprintf("A broadcast variable takes %s even when compressed, and the driver and every executor hold it.", units.Bytes(bytes)),
			Evidence: analysis.Evidence{rulekit.Number("broadcast_bytes", bytes), rulekit.Number("heap_bytes", heap)},
			Fixes:    []fix.Fix{fix.KeepsIf("Make it a DataFrame and join with it, or broadcast only the part that the tasks use.", fix.SameValues)},
		})
	}
}

func broadcastOf(op *model.Operator) broadcast {
	bytes, _ := op.Metric("data size", "data size (bytes)")
	building, _ := op.Metric("time to build", "time to build (ms)")
	sending, _ := op.Metric("time to broadcast", "time to broadcast (ms)")
	return broadcast{op: op, query: op.Query, bytes: bytes, buildMS: building + sending}
}

func smallestHeap(app *model.Application) int64 {
	driver, executor := app.DriverLimits().Heap, app.ExecutorLimits().Heap
	return min(cmp.Or(driver, executor), cmp.Or(executor, driver))
}

func (b broadcast) hit(driver *program.DriverGaps) analysis.Hit[broadcast] {
	h := analysis.Hit[broadcast]{Key: b.query.CallSite.Short() + "|" + plan.WithoutNumbers(describe.Source(b.op)), Weight: b.bytes, Facts: b}
	for _, s := range b.op.Stages {
		change, _ := tasktime.Reduce(s, func(t *model.Task) int64 { return int64(t.ResultMS) })
		gaps := program.ShortenFirst(driver.After(s.Job), b.buildMS, 0)
		h.Stages, h.Change.Stages, h.Change.Gaps = append(h.Stages, s), append(h.Change.Stages, change), append(h.Change.Gaps, gaps...)
	}
	if b.op.Parent == nil {
		return h
	}
	for _, s := range b.op.Parent.Stages {
		first := tasktime.FirstWave(s)
		var later []int64
		for t := range tasktime.Succeeded(s) {
			if !first(t) {
				later = append(later, t.Duration())
			}
		}
		// Without later tasks to compare with, half of a task is the most that unpacking is taken to cost.
		usual := model.QuantilesOf(later).Median
		change, _ := tasktime.Reduce(s, func(t *model.Task) int64 {
			if !first(t) {
				return 0
			}
			return min(t.Duration()-cmp.Or(usual, t.Duration()/2), tasktime.TransferMS(b.bytes, cost.BroadcastMiBPerSecond))
		})
		h.Stages, h.Change.Stages = append(h.Stages, s), append(h.Change.Stages, change)
	}
	return h
}

func describeBroadcast(p *analysis.Pass, group []analysis.Hit[broadcast]) analysis.Draft {
	b, heap := group[0].Facts, smallestHeap(p.App)
	rows, _ := b.op.Rows()
	table := cmp.Or(describe.Source(b.op), "a table")
	join, joining := b.op.Parent, "A join"
	if join.Join() != nil {
		joining = "The " + describe.Operator(join)
	}
	d := analysis.Draft{
		Title: "A broadcast is too large", Where: "broadcast of " + table, Site: b.query.CallSite,
		Subject:  model.Subject{Methods: []string{"broadcast"}, Operator: b.op},
		Summary:  fmt.Sprintf("%s broadcasts %s of %s: %s in memory", joining, units.Plural(rows, "row"), table, units.Bytes(b.bytes)),
		Evidence: analysis.Evidence{rulekit.Number("broadcast_bytes", b.bytes), rulekit.Number("rows", rows), rulekit.Number("build_ms", b.buildMS), rulekit.Number("heap_bytes", heap)},
	}
	if heap > 0 {
		d.Summary += fmt.Sprintf(", %s of a %s heap", units.Percent(units.Ratio(b.bytes, heap)), units.Bytes(heap))
	}
	d.Summary += fmt.Sprintf(". The driver took %s to build and send it, and every executor deserializes a copy.", units.Duration(b.buildMS))
	switch {
	case group[0].Fatal:
		sent := b.op.Stages[0].Job.ResultBytes()
		d.Summary = fmt.Sprintf("%s tried to broadcast %s. The driver had collected %s of it, still compressed, when the query failed.", joining, table, units.Bytes(sent))
		d.Evidence = analysis.Evidence{rulekit.Number("result_bytes", sent), rulekit.Number("heap_bytes", p.App.DriverLimits().Heap)}
	case units.Ratio(b.bytes, broadcastLimit) >= 0.8:
		d.AtLeast, d.Summary = analysis.Critical, d.Summary+" Spark refuses a broadcast of 8 GiB."
	case units.Ratio(b.bytes, heap) >= 2*p.Threshold(broadcastHeapShare):
		d.AtLeast = analysis.Warning
	}

	d.Fixes = fix.Either(b.otherSide(p.App), fix.DoNotBroadcast(p.App, b.query, b.op),
		[]fix.Fix{fix.KeepsIf(fix.NarrowBroadcast, fix.NothingNeededIsLost)})
	return d
}

// otherSide broadcasts the join's other side instead, if that is far smaller.
func (b broadcast) otherSide(app *model.Application) []fix.Fix {
	join := b.op.Parent
	if join.Join() == nil || len(join.Inputs()) != 2 {
		return nil
	}
	side := 1 - slices.Index(join.Children, b.op)
	other := join.Input(side)
	if other == nil || !planwalk.HasRowCount(other) || 10*planwalk.RowsOut(other) >= planwalk.RowsOut(b.op) {
		return nil
	}
	fixes := fix.Broadcast(app, join, side, 0)
	if len(fixes) == 0 {
		return nil
	}
	fixes[0].Text = fmt.Sprintf("Broadcast the other side instead, which has only %s, and remove any hint from this one.", rulekit.RowsPhrase(other))
	return fixes[:1]
}
