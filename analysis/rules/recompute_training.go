package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/cost"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/estimate"
	"github.com/stagelight/stagelight/analysis/internal/library"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/program"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/internal/tasktime"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

// MLlib takes a DataFrame as an RDD, several times for each fit. Each time is a query that runs the shuffles of the plan,
// while its last steps run later, outside any query. So the graph has no computation of the DataFrame itself.

// A trainingSet is an uncached DataFrame with a shuffle in it, which calls of MLlib computed again and again.
type trainingSet struct {
	passes []*program.Action // by start
	// readers ran the last steps of the passes that take it as an RDD.
	readers []*model.Stage
	top     *dataflow.Dataset // of the first such pass
}

func takesAsRDD(a *program.Action) bool {
	called, _, _ := strings.Cut(a.Queries[0].Details, "(")
	return strings.HasSuffix(called, "Dataset.rdd")
}

// findTrainingSets groups the queries of MLlib by the tables that they read.
func findTrainingSets(p *analysis.Pass, actions []*program.Action) (sets []*trainingSet) {
	byTables, byShuffle := map[string]*trainingSet{}, map[int32]*trainingSet{}
	for _, a := range actions {
		if len(a.Queries) != 1 || a.Plan() == nil || library.QueryMLCall(a.Queries[0]).Role == 0 || a.UsesCache() {
			continue
		}
		var tables []string
		for _, table := range a.Plan().Tables() {
			tables = append(tables, table.ID())
		}
		slices.Sort(tables)
		key := strings.Join(tables, " ")
		if byTables[key] == nil {
			byTables[key] = &trainingSet{}
			sets = append(sets, byTables[key])
		}
		set := byTables[key]
		if set.passes = append(set.passes, a); !takesAsRDD(a) || len(tables) == 0 {
			continue
		}
		for _, s := range a.Stages {
			if !s.Result {
				if byShuffle[s.OutputRDD()] = set; set.top == nil {
					set.top = beneathFeatures(p.Dataflow().Of(a.Plan()))
				}
			}
		}
	}
	for _, s := range p.Stages {
		if len(byShuffle) == 0 || s.Query != nil || s.ShuffleReadBytes() == 0 {
			continue
		}
		if at := slices.IndexFunc(s.RDDs, func(rdd model.RDD) bool { return len(rdd.Parents) == 1 && byShuffle[rdd.Parents[0]] != nil }); at >= 0 {
			set := byShuffle[s.RDDs[at].Parents[0]]
			set.readers = append(set.readers, s)
		}
	}
	return slices.DeleteFunc(sets, func(set *trainingSet) bool { return set.top == nil || len(set.passes) < 2 })
}

// beneathFeatures passes over the steps at the top of a plan that work row by row, as MLlib's own transformers do, and over a randomSplit.
func beneathFeatures(d *dataflow.Dataset) *dataflow.Dataset {
	for d.Kind == dataflow.Map && len(d.Inputs) == 1 && (planwalk.IsProject(d.Operator) || d.Operator.Is(model.Filter, model.Sample, model.Sort) || d.Operator.Named("DeserializeToObject")) {
		d = d.Inputs[0]
	}
	return d
}

// saved prices caching the set. The first pass and the first reader stay, and storing the rows costs what it does for those of its shuffles.
func (set *trainingSet) saved() (r estimate.TimeSaved) {
	const ofFeatureFit, ofReader = 0.7, 0.5 // the rest is MLlib's own work
	var stages []*model.Stage
	shares := map[*model.Stage]float64{}
	var againMS float64
	var bytes int64
	add := func(s *model.Stage, share float64) {
		stages, shares[s], againMS = append(stages, s), share, againMS+share*tasktime.SteadyMS(s)
	}
	for _, a := range set.passes[1:] {
		share := ofFeatureFit
		if takesAsRDD(a) {
			share = 1
		}
		var shuffled int64
		for _, s := range a.Stages {
			add(s, share)
			shuffled += s.Totals.ShuffleWrite.Bytes
		}
		bytes = max(bytes, shuffled)
	}
	for _, s := range set.readers[min(len(set.readers), 1):] {
		add(s, ofReader)
	}
	net := max(1-units.Ratio(float64(tasktime.TransferMS(bytes, cost.CacheFrameMiBPerSecond)), againMS), 0)
	for _, s := range stages {
		r.Remove(s, net*shares[s]*tasktime.SteadyMS(s))
	}
	return r
}

func gatherTrainingSets(p *analysis.Pass, sets []*trainingSet) {
	var hits []analysis.Hit[*trainingSet]
	for _, set := range sets {
		saved := set.saved()
		h := rulekit.SavingHit("training on "+sourceID(set.top), saved, set)
		h.Weight = savedWallMS(saved)
		hits = append(hits, h)
	}
	analysis.Gather(p, rulekit.Gate(p, recomputeMinSeconds), hits, func(group []analysis.Hit[*trainingSet]) analysis.Draft { return group[0].Facts.describe(p) })
}

func (set *trainingSet) describe(p *analysis.Pass) analysis.Draft {
	name, first := nameDataset(set.top), set.passes[0]
	words := strings.TrimSuffix(name.words, ",")
	d := analysis.Draft{Title: "MLlib computes an uncached DataFrame again for each pass", Where: words, Site: first.CallSite()}
	var calls []string
	var evaluations int
	action := fix.Persist{Rows: []*model.Operator{name.step.Operator}}
	for _, a := range set.passes {
		call := library.QueryMLCall(a.Queries[0])
		if calls = append(calls, call.String()); call.Role == library.Evaluator {
			evaluations++
		}
		if d.Subject.SharedBy = append(d.Subject.SharedBy, a.Job); a.Queries[0] != set.top.Operator.Query {
			action.Rows = append(action.Rows, a.Plan())
		}
	}
	slices.Sort(calls)
	againMS := set.saved().TaskMS
	d.Subject.Operator = name.step.Operator
	d.Summary = fmt.Sprintf("%s computed %s %d times, since the DataFrame that MLlib was given is not cached. The repeats took about %s of task time.",
		seriesPhrase(slices.Compact(calls)), words, len(set.passes), units.Duration(againMS))
	d.Evidence = analysis.Evidence{rulekit.Number("runs", len(set.passes)), rulekit.Number("repeated_task_ms", againMS), rulekit.Number("read_bytes", model.InputBytes(first.Stages))}
	advice := "Persist the DataFrame that goes to fit and evaluate, before it is split, with only the columns that they use. Unpersist it after the last."
	if evaluations > 1 {
		advice += " If one model is evaluated for several metrics, persist its predictions too."
	}
	d.Fixes = []fix.Fix{fix.Keeps(advice).By(action).Showing(fix.Template(p.App, "<your DataFrame>.persist()"))}
	return d
}
