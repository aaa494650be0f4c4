package rules

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/library"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/program"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

// A look is an action that computes a frame only to learn a little about it, before the action that needs its rows.
type look struct {
	*program.Action
	kind lookKind
	// later writes the rows. It is nil where the kind of look implies a later action.
	later *program.Action
}

type lookKind uint8

const (
	forTypes       lookKind = iota + 1 // pandas-on-Spark tries a function that has no type hint
	forPivotValues                     // pivot was given no values
	forShow
	forEmptiness
	throughRDD // the program took .rdd, and at most its first rows
)

var lookMethods = map[string]lookKind{"pivot": forPivotValues, "show": forShow, "showString": forShow, "isEmpty": forEmptiness}

// findLooks lists the looks. In a notebook, the user is there to see what show() prints.
func findLooks(p *analysis.Pass, again *laterRuns) (looks []look) {
	looks = findRDDLooks(again)
	for i, a := range again.actions {
		if len(a.Queries) != 1 {
			continue
		}
		switch kind := lookMethods[a.Job.CallSite.Action]; {
		case library.SamplesForTypes(a.Queries[0]):
			looks = append(looks, look{Action: a, kind: forTypes})
		case kind == 0, a.UsesCache(), kind == forShow && p.App.Interactive:
		case kind == forPivotValues:
			looks = append(looks, look{Action: a, kind: kind})
		default:
			if later := again.after(i, lookedAt(p.Dataflow(), a)); later != nil && later.Has(model.Write) {
				looks = append(looks, look{a, kind, later})
			}
		}
	}
	return looks
}

// findRDDLooks finds the shuffles that ran for a DataFrame's .rdd, which has no query and no plan in the log. A later query
// has run them again if it wrote a shuffle of the same rows and size as the costliest.
func findRDDLooks(again *laterRuns) (looks []look) {
	outsideQuery := func(a *program.Action) bool {
		return len(a.Queries) == 0 && !slices.ContainsFunc(a.Stages, func(s *model.Stage) bool {
			return s.InLibrary || s.Result && !planwalk.TakesAFew(s) || !s.Result && !slices.ContainsFunc(s.RDDs, func(rdd model.RDD) bool { return rdd.Operation == "Exchange" })
		})
	}
	for i := 0; i < len(again.actions); i++ {
		var all program.Action
		for all.Start = again.actions[i].Start; i < len(again.actions) && outsideQuery(again.actions[i]); i++ {
			a := again.actions[i]
			all.End, all.Job, all.Stages = max(all.End, a.End), a.Job, append(all.Stages, a.Stages...)
		}
		shuffles := slices.DeleteFunc(slices.Clone(all.Stages), func(s *model.Stage) bool { return s.Result })
		if len(shuffles) == 0 || i == len(again.actions) || len(again.actions[i].Queries) == 0 {
			continue // a job on the RDD itself follows
		}
		written := slices.MaxFunc(shuffles, func(x, y *model.Stage) int { return cmp.Compare(x.Totals.RunMS, y.Totals.RunMS) }).Totals.ShuffleWrite
		same := func(s *model.Stage) bool {
			other := s.Totals.ShuffleWrite
			return s.Query != nil && other.Records == written.Records && math.Abs(units.Ratio(other.Bytes, written.Bytes)-1) < 0.02
		}
		later := again.actions[i:min(i+again.lookAhead, len(again.actions))]
		at := slices.IndexFunc(later, func(a *program.Action) bool { return slices.ContainsFunc(a.Stages, same) })
		if at >= 0 && !slices.ContainsFunc(later, func(a *program.Action) bool { return readsShuffleOf(a, shuffles[len(shuffles)-1]) }) {
			looks = append(looks, look{&all, throughRDD, later[at]})
		}
	}
	return looks
}

// readsShuffleOf reports whether an action goes on from a stage's shuffle, as it does after rdd.map().toDF().
func readsShuffleOf(a *program.Action, writer *model.Stage) bool {
	return slices.ContainsFunc(a.Stages, func(s *model.Stage) bool {
		return slices.ContainsFunc(s.RDDs, func(rdd model.RDD) bool { return slices.Contains(rdd.Parents, writer.OutputRDD()) })
	})
}

// lookedAt is the dataset of which an action takes the first rows. Spark merges an orderBy into the limit.
func lookedAt(g *dataflow.Graph, a *program.Action) *dataflow.Dataset {
	d := resultOf(g, a)
	if d != nil && d.Operator.Is(model.Limit) {
		return d.Input(0)
	}
	return d
}

func gatherLooks(p *analysis.Pass, driver *program.DriverGaps, looks []look) {
	keys := map[lookKind]string{forTypes: "type hints", forPivotValues: "pivot values", forShow: "show", forEmptiness: "isEmpty", throughRDD: "rdd"}
	var hits []analysis.Hit[look]
	for _, l := range looks {
		hits = append(hits, rulekit.ActionHit(keys[l.kind], l.Action, driver, warmUpShare(p, l.Action), l))
	}
	analysis.Gather(p, rulekit.Gate(p, recomputeMinSeconds), hits, func(group []analysis.Hit[look]) analysis.Draft {
		l := group[0].Facts
		d := l.describe(p.App)
		d.Where, d.Site, d.Subject = l.Label(), l.CallSite(), model.Subject{Job: l.Job}
		if l.kind == throughRDD {
			d.Where, d.Subject = ".rdd"+describe.Phrase(" of ", describe.Source(l.later.Plan())), model.Subject{Methods: []string{"isEmpty", "getNumPartitions", "first", "take"}}
		}
		d.Evidence = analysis.Evidence{rulekit.Number("runs", len(group)+1), rulekit.Number("repeated_task_ms", l.TaskMS()), rulekit.Number("read_bytes", model.InputBytes(l.Stages))}
		return rulekit.Repeated(d, len(group))
	})
}

func (l look) describe(app *model.Application) analysis.Draft {
	frame, took := "the frame"+describe.Phrase(" of ", describe.Source(l.Plan())), units.Duration(l.Duration())
	draft := func(title, summary string, remedy fix.Fix) analysis.Draft {
		return analysis.Draft{Title: title, Summary: summary, Fixes: []fix.Fix{remedy}}
	}
	switch l.kind {
	case forTypes:
		return draft("A function without a type hint runs its frame once more",
			fmt.Sprintf("The function of %s has no return type hint, so pandas-on-Spark computed %s to try it on the first rows. That took %s.", rulekit.ActionPhrase(l.Job), frame, took),
			fix.KeepsIf("Give the function a return type hint.", "it names the types that the function returns and, for a frame, the index, which is otherwise replaced by the default one").
				Showing(fix.Template(app, "def <your function>(<its argument>) -> <its return type>:")))
	case forPivotValues:
		return draft("A pivot without values runs its frame once more",
			fmt.Sprintf("pivot() was given no values, so Spark computed %s to find them. That took %s.", frame, took),
			fix.KeepsIf("Give pivot() the list of its column's values.", "the list has every value that occurs, in ascending order").
				Showing(fix.Template(app, ".pivot(<your column>, <its values>)")))
	case throughRDD:
		return draft("A look at a DataFrame's RDD runs the pipeline once more",
			fmt.Sprintf("The program took a DataFrame as an RDD and used at most its first rows, as rdd.isEmpty(), rdd.first() and rdd.getNumPartitions() do. That took %s, for shuffles that %s likely ran again.",
				took, laterPhrase(l.later)),
			fix.KeepsIf("If the answer is not needed before the write, remove that call, or ask it of what was written.", "the answer is only logged, or guards a write that does no harm without rows"))
	case forShow:
		return draft("A show() runs the pipeline once more",
			fmt.Sprintf("To print a few rows, show() took %s to compute %s, which %s then computed again.", took, frame, laterPhrase(l.later)),
			fix.KeepsIf("Remove the show(), or show what was written.", "the rows are only printed for a look"))
	}
	return draft("A test for rows runs the pipeline once more",
		fmt.Sprintf("isEmpty() took %s to compute %s, which %s then computed again.", took, frame, laterPhrase(l.later)),
		fix.KeepsIf("Write without the test. If you need the answer, ask it of what was written.", "a write of no rows does no harm: in overwrite mode it empties the table"))
}
