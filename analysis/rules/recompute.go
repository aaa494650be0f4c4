package rules

import (
	"slices"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/program"
	"github.com/stagelight/stagelight/analysis/internal/reuse"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/model"
)

var (
	recomputeMinSeconds = &analysis.Threshold{Name: "min_seconds", Default: 2, Meaning: "the repeats of one dataset take at least this long"}
	recomputeMinScans   = &analysis.Threshold{Name: "min_scans", Default: 3, Meaning: "this many queries over one dataset could be one"}
	recomputeLookAhead  = &analysis.Threshold{Name: "look_ahead", Default: 50, Meaning: "the action that repeats a count is among this many after it"}
)

var recomputeRule = &analysis.Rule{
	ID:      "recompute",
	Summary: "The same data is computed several times.",
	Fires: "One DataFrame, view, CTE or RDD is computed by several actions, several times in one, or by each action of a foreachBatch function, " +
		"whichever of its columns and rows each needs. Or a count(), show(), isEmpty() or .rdd runs steps that a later action runs again, or a pivot is given no values, or a loop runs one query for " +
		"each value or column, or one query aggregates a dataset several times by the same keys, or MLlib's feature stages are fitted again for each column or model, or MLlib computes an uncached DataFrame for each pass or metric, " +
		"or pandas-on-Spark samples a frame for a function without a type hint. " +
		"Reused exchanges, retries, plain scans of columnar files, and data that costs more to keep than to compute do not count.",
	Fix: "Drop the count, or take it from the later action with observe. Give a pivot its values. Get a loop's answers from one query. Fit feature stages once. " +
		"Otherwise persist the last dataset that the actions share, or write it once if it would not fit in memory, or read back what the first action wrote.",
	Pricing: "The work that an earlier computation also did goes, column by column and function by function, less the cost of storing the dataset " +
		"and reading it back. For an RDD that work is a share of the quickest stage that ran it. A query that is combined with another also " +
		"loses its time on the driver. A dropped count goes, but for the warm-up that it did for the rest.",
	Range:      analysis.Range{Low: 0.75, High: 1.2},
	Thresholds: []*analysis.Threshold{recomputeMinSeconds, rulekit.GroupShare, recomputeMinScans, recomputeLookAhead},
	Explains:   []string{"serial-jobs"},
	Reach:      analysis.ProgramWork,
	Check:      checkRecompute,
}

// checkRecompute gives each action to one remedy. Dropping or combining actions costs nothing, so keeping a dataset
// takes them only where other actions need it kept anyway.
func checkRecompute(p *analysis.Pass) {
	g, actions := p.Dataflow(), program.Actions(p)
	optional := map[*model.Stage]*reuse.Option{}
	offer := func(stages ...*model.Stage) *reuse.Option {
		option := new(reuse.Option)
		for _, s := range stages {
			optional[s] = option
		}
		return option
	}
	driver := program.NewDriverGaps(p)
	gatherFeatureFits(p, driver, actions)
	again := newLaterRuns(p, actions)
	counts := findExtraCounts(again)
	for _, c := range counts {
		offer(c.count.Stages...)
	}
	looks := findLooks(p, again)
	for _, l := range looks {
		offer(l.Stages...)
	}
	sets := findTrainingSets(p, actions)
	for _, set := range sets {
		saved := set.saved()
		offer(saved.Stages...).TaskMS = saved.TaskMS
	}
	loops := findQueryLoops(p, slices.DeleteFunc(actions, func(a *program.Action) bool { return optional[a.Stages[0]] != nil }))
	for _, loop := range loops {
		for i, a := range loop.actions[1:] {
			if option := offer(a.Stages...); loop.column != "" { // all of its query goes, not only what it shares
				option.TaskMS = loop.saved[i].TaskMS
			}
		}
	}
	branches := findLikeAggregates(p)
	for _, l := range branches {
		offer(l.saved.Stages...).TaskMS = l.saved.TaskMS
	}
	for shuffle := range g.Computed(dataflow.Shuffle) {
		// These passes go with the sort that needless-shuffle reports.
		if sorted := sortedForAFew(shuffle); sorted != nil {
			for _, s := range samplingStages(p.App, sorted) {
				offer(s)
			}
		}
	}
	repeats := reuse.Find(p.App, g, optional)
	kept := map[*model.Stage]bool{}
	for _, r := range repeats {
		for _, run := range r.Runs {
			kept[run.Stage] = true
		}
	}
	served := func(a *program.Action) bool {
		return slices.ContainsFunc(a.Stages, func(s *model.Stage) bool { return kept[s] })
	}
	gatherCounts(p, driver, slices.DeleteFunc(counts, func(c extraCount) bool { return served(c.count) }))
	gatherLooks(p, driver, slices.DeleteFunc(looks, func(l look) bool { return served(l.Action) }))
	gatherQueryLoops(p, driver, slices.DeleteFunc(loops, func(loop *queryLoop) bool { return slices.ContainsFunc(loop.actions[1:], served) }))
	gatherTrainingSets(p, slices.DeleteFunc(sets, func(set *trainingSet) bool { return slices.ContainsFunc(set.passes[1:], served) }))
	gatherLikeAggregates(p, slices.DeleteFunc(branches, func(l *likeAggregates) bool {
		return slices.ContainsFunc(l.saved.Stages, func(s *model.Stage) bool { return kept[s] })
	}))
	gatherRepeats(p, driver, repeats)
}

// resultOf is the dataset that an action of one query returns or writes, or nil.
func resultOf(g *dataflow.Graph, a *program.Action) *dataflow.Dataset {
	if len(a.Queries) != 1 {
		return nil
	}
	d := g.Of(a.Plan())
	for d != nil && d.Operator != nil && (d.Kind == dataflow.Sink || planwalk.IsProject(d.Operator) || d.Operator.Is(model.Limit) && d.Operator.Sort() == nil) {
		d = d.Input(0)
	}
	return d
}

// aggregatedBy is the input of an aggregate without keys, beneath all its phases. It is nil for any other dataset.
func aggregatedBy(d *dataflow.Dataset) *dataflow.Dataset {
	if d == nil || d.Operator.Aggregate() == nil || len(d.Operator.Aggregate().Keys) > 0 {
		return nil
	}
	input := d.Input(0)
	for input != nil && (input.Partial() || input.Operator.Is(model.Shuffle) && !input.Operator.Exchange().Asked()) {
		input = input.Input(0)
	}
	return input
}
