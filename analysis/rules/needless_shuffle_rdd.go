package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/estimate"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/internal/tasktime"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

// redundantRDDShuffle judges a shuffle of RDD code. Its functions are hidden, so only the methods and the sizes tell.
func redundantRDDShuffle(p *analysis.Pass, shuffle *dataflow.Dataset) (h analysis.Hit[redundantShuffle], found bool) {
	if writer := shuffle.Stage; writer.Rerun || writer.Attempt > 0 {
		return h, false
	}
	if sorted := sortedForAFew(shuffle); sorted != nil {
		return sortForAFewHit(p, shuffle, sorted), true
	}
	readers := slices.DeleteFunc(slices.Clone(shuffle.Consumers), func(d *dataflow.Dataset) bool {
		return d.Stage.Status != model.Complete || d.Stage.Attempt > 0 || planwalk.TakesAFew(d.Stage)
	})
	if len(readers) == 0 {
		return h, false
	}
	first := readers[0]
	switch {
	case groupsValues(first) && !slices.ContainsFunc(readers, func(d *dataflow.Dataset) bool { return !couldCombine(p, shuffle, d) }):
		return groupByKeyHit(p.App, shuffle, readers), true
	case first.Method() == "repartition" && len(readers) == 1 && first.Kind != dataflow.Cache && !first.Stage.RunsPython() && first.NextShuffle() != nil &&
		tasktime.MSPerTaskMS(shuffle.Stage) <= 1.5*tasktime.MSPerTaskMS(first.Stage):
		return repartitionHit(shuffle, first), true
	}
	return h, false
}

// sortedForAFew is the RDD that a shuffle sorts, if only its first rows are taken; else nil.
func sortedForAFew(shuffle *dataflow.Dataset) *dataflow.Dataset {
	sorted := shuffle.Consumer()
	if sorted == nil || !strings.HasPrefix(sorted.Method(), "sortBy") || !planwalk.TakesAFew(sorted.Stage) || planwalk.TouchesCache(sorted.Stage) {
		return nil
	}
	return sorted
}

// samplingStages are the passes over the keys of a sorted RDD. Python samples in two jobs and the JVM in one, right before the job that sorts.
func samplingStages(app *model.Application, sorted *dataflow.Dataset) (stages []*model.Stage) {
	at, _ := slices.BinarySearchFunc(app.Jobs, sorted.Stage.Job, func(x, y *model.Job) int { return cmp.Compare(x.ID, y.ID) })
	for _, job := range app.Jobs[max(at-2, 0):at] {
		for _, s := range job.Stages {
			if s.Result && s.CallSite.File == sorted.Site().File && s.CallSite.Line == sorted.Site().Line && strings.HasPrefix(s.CallSite.Action, "sortBy") {
				stages = append(stages, s)
			}
		}
	}
	return stages
}

// sortForAFewHit is a sort of which only the first rows are taken. The passes that sampled its keys go with it.
func sortForAFewHit(p *analysis.Pass, shuffle, sorted *dataflow.Dataset) analysis.Hit[redundantShuffle] {
	var r estimate.TimeSaved
	r.Remove(shuffle.Stage, estimate.WritingMS(shuffle))
	r.RemoveStage(sorted.Stage)
	for _, s := range samplingStages(p.App, sorted) {
		r.RemoveStage(s)
	}
	return rulekit.SavingHit(rulekit.DatasetKey(sorted), r, redundantShuffle{bytes: shuffle.Bytes(), describe: func(hits int) analysis.Draft {
		d := rulekit.DatasetDraft(sorted, hits, "All rows are sorted to take a few",
			fmt.Sprintf("%s samples all rows and shuffles them, %s, and the action takes only the first.", rulekit.CallPhrase(sorted), units.Bytes(shuffle.Bytes())))
		d.Fixes = []fix.Fix{fix.KeepsIf("Use takeOrdered or top in place of the sort and the take. Each task then keeps only its best rows, and nothing is shuffled.",
			"no step between them drops rows, and no two rows tie at the cut")}
		return d
	}})
}

// groupsValues reports whether an RDD gathers the values of each key without combining them.
func groupsValues(d *dataflow.Dataset) bool {
	return d.Kind == dataflow.Aggregate && (d.Method() == "groupByKey" || d.Method() == "groupBy")
}

// outputBytes is what a stage hands on, without the metrics that each task's result holds.
func outputBytes(s *model.Stage) int64 {
	const metricsBytes = 2500
	return s.Totals.ShuffleWrite.Bytes + s.Totals.Output.Bytes + max(s.Totals.ResultSize-metricsBytes*int64(s.NumTasks), 0)
}

// couldCombine reports whether a stage shrinks its groups to little. One that caches them, joins them, or hands them to
// the user's code may need them whole.
func couldCombine(p *analysis.Pass, shuffle, groups *dataflow.Dataset) bool {
	s := groups.Stage
	if len(s.Parents) > 1 || planwalk.TouchesCache(s) || s.Result && strings.HasPrefix(s.CallSite.Action, "foreach") {
		return false
	}
	return float64(shuffle.Bytes()) >= p.Threshold(needlessCombine)*float64(outputBytes(s))
}

func groupByKeyHit(app *model.Application, shuffle *dataflow.Dataset, readers []*dataflow.Dataset) analysis.Hit[redundantShuffle] {
	var r estimate.TimeSaved
	for _, reader := range readers {
		// Large values cost more to read and to group than their number and compressed size show.
		runMS := float64(reader.Stage.Totals.RunMS)
		r.Remove(reader.Stage, min(0.9*runMS, max(0.7*runMS, estimate.RDDShuffleMS(shuffle))))
	}
	r.Remove(shuffle.Stage, estimate.WritingMS(shuffle))
	groups := readers[0]
	return rulekit.SavingHit(rulekit.DatasetKey(groups), r, redundantShuffle{bytes: shuffle.Bytes(), describe: func(hits int) analysis.Draft {
		sent := units.Bytes(shuffle.Bytes())
		if values, counted := shuffle.Rows(); counted {
			sent = units.Plural(values, "value") + ", " + sent + ","
		}
		d := rulekit.DatasetDraft(groups, hits, "Every value is shuffled, with no map-side combine",
			fmt.Sprintf("%s shuffles %s and the stage that gets the groups outputs very little, so it likely only counts or sums them.", rulekit.CallPhrase(groups), sent))
		d.Fixes = []fix.Fix{fix.KeepsIf("Combine the values before the shuffle with reduceByKey, or with aggregateByKey for a mean or a top few. To count, first map each value to 1.",
			"the function gives the same for values in any order and grouping, as a sum does").
			Showing(fix.Template(app, "<your pairs>.reduceByKey(<a function that combines two values>)"))}
		d.Range = analysis.Range{Low: 0.6, High: 1.15}
		return d
	}})
}

// repartitionHit is a repartition whose stage does nothing but take the rows to the next shuffle.
func repartitionHit(shuffle, repartition *dataflow.Dataset) analysis.Hit[redundantShuffle] {
	// The writer takes over the next shuffle, for about what its own cost.
	var r estimate.TimeSaved
	r.RemoveStage(repartition.Stage)
	return rulekit.SavingHit(rulekit.DatasetKey(repartition), r, redundantShuffle{bytes: shuffle.Bytes(), describe: func(hits int) analysis.Draft {
		d := rulekit.DatasetDraft(repartition, hits, "A repartition is unnecessary",
			fmt.Sprintf("%s shuffles %s, only for the next step to shuffle them again.", rulekit.CallPhrase(repartition), units.Bytes(shuffle.Bytes())))
		d.Fixes = []fix.Fix{fix.KeepsIf(fmt.Sprintf("Remove the repartition, and give the %d to the next step as its number of partitions.", repartition.Stage.NumTasks),
			"that step does not depend on the order in which its values arrive")}
		return d
	}})
}
