package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/estimate"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/reuse"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/model"
)

// likeAggregates are branches of one query that each aggregate one dataset by the same keys, with other filters or functions.
type likeAggregates struct {
	partials []*dataflow.Dataset // the first phase of each
	saved    estimate.TimeSaved
}

// findLikeAggregates returns the sets of branches for which one aggregate would take much less.
func findLikeAggregates(p *analysis.Pass) (found []*likeAggregates) {
	type key struct {
		query *model.Query
		rows  uint64
		keys  string
	}
	g, known := p.Dataflow(), map[key]*likeAggregates{}
	for d := range g.Computed(dataflow.Aggregate) {
		a := d.Operator.Aggregate()
		if a == nil || !a.Partial || len(a.Functions) == 0 || len(d.Inputs) != 1 || strings.Contains(d.Operator.Text, "merge_") || d.Stage.Status != model.Complete ||
			d.Stage.Job == nil || d.Stage.Job.Streaming || d.Stage.InLibrary || a.Keys.Cut() || feedsDistinctAggregate(d) {
			continue
		}
		k := key{d.Operator.Query, g.Identity(d.Input(0)).Unfiltered(), planwalk.Written(d.Operator, a.Keys).String()}
		if known[k] == nil {
			known[k] = &likeAggregates{}
			found = append(found, known[k])
		}
		known[k].partials = append(known[k].partials, d)
	}
	return slices.DeleteFunc(found, func(l *likeAggregates) bool {
		return float64(len(l.partials)) < max(p.Threshold(recomputeMinScans), 2) || !l.price(g)
	})
}

// price reports whether one aggregate would save a third of the later branches' time.
func (l *likeAggregates) price(g *dataflow.Graph) bool {
	var allMS int64
	for i, saved := range reuse.Combined(g, l.partials) {
		l.saved.Stages, l.saved.Change.Stages = append(l.saved.Stages, saved.Stages...), append(l.saved.Change.Stages, saved.Change.Stages...)
		l.saved.TaskMS, allMS = l.saved.TaskMS+saved.TaskMS, allMS+l.partials[i+1].Stage.TaskMS()
	}
	// Branches of a union may run in one stage, whose time cannot be divided among them.
	stages := map[*model.Stage]bool{}
	for _, d := range l.partials {
		stages[d.Stage] = true
	}
	return len(stages) == len(l.partials) && 3*l.saved.TaskMS >= allMS
}

func gatherLikeAggregates(p *analysis.Pass, sets []*likeAggregates) {
	var hits []analysis.Hit[*likeAggregates]
	for _, l := range sets {
		h := rulekit.SavingHit("branches over "+sourceID(l.partials[0])+" "+l.partials[0].Operator.Keys(), l.saved, l)
		h.Weight = savedWallMS(l.saved)
		hits = append(hits, h)
	}
	analysis.Gather(p, rulekit.Gate(p, recomputeMinSeconds), hits, func(group []analysis.Hit[*likeAggregates]) analysis.Draft {
		l := group[0].Facts
		first := l.partials[0]
		words, by := strings.TrimSuffix(nameDataset(first.Input(0)).words, ","), describe.KeyPhrase(first.Operator, " by ", first.Operator.Aggregate().Keys)
		return rulekit.Repeated(analysis.Draft{
			Title: "One query reads a dataset again for each aggregate", Where: words + by, Site: first.Stage.CallSite, Range: analysis.Range{Low: 0.5, High: 1.1},
			Stages: []*model.Stage{first.Stage}, Subject: model.Subject{Operator: l.partials[1].Operator, AnyAlike: true, Stage: first.Stage},
			Summary: fmt.Sprintf("One query aggregates %s%s %d times, each with other filters or functions (%s). One pass would do.", words, by, len(l.partials), stageLabels(l.partials)),
			Evidence: analysis.Evidence{rulekit.Number("runs", len(l.partials)), rulekit.Number("repeated_task_ms", l.saved.TaskMS),
				rulekit.Number("read_bytes", first.Stage.Totals.Input.Bytes+first.Stage.ShuffleReadBytes())},
			Fixes: []fix.Fix{fix.KeepsIf("Compute them as the columns of one aggregate, with each branch's filter in a FILTER clause or a when() inside its functions.",
				"the query allows for a group that has no rows for some filter: an inner join dropped it, and now it stays, with a null or a count of 0")},
		}, len(group))
	})
}
