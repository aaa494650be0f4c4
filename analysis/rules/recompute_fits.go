package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/library"
	"github.com/stagelight/stagelight/analysis/internal/program"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

// A featureFit is an action that fits one of MLlib's feature stages, such as a StringIndexer.
type featureFit struct {
	*program.Action
	call library.MLCall
}

// A fitRound is the fits of feature stages that lead up to one fit of a model.
type fitRound struct {
	fits    []featureFit
	learner string // empty if no model follows
}

// A refit is some rounds that fit the same feature stages, of which the first would do.
type refit struct {
	rounds []*fitRound
	tuner  string // empty if the program's own loop fits them, each time to the same rows
}

func findFitRounds(actions []*program.Action) (rounds []*fitRound) {
	var open *fitRound
	for _, a := range actions {
		switch call := library.StageMLCall(a.Stages[len(a.Stages)-1]); {
		case call.Fits(library.Feature):
			if open == nil {
				open = &fitRound{}
				rounds = append(rounds, open)
			}
			open.fits = append(open.fits, featureFit{a, call})
		case call.Fits(library.Learner) && open != nil:
			open.learner, open = call.Class, nil
		}
	}
	return rounds
}

// classes lists the classes that a round fits, each once.
func (r *fitRound) classes() (classes []string) {
	for _, f := range r.fits {
		if !slices.Contains(classes, f.call.Class) {
			classes = append(classes, f.call.Class)
		}
	}
	return classes
}

// rowsKey is the same for rounds that fit the same columns of the same rows. It is 0 if no plan shows them.
func (r *fitRound) rowsKey(p *analysis.Pass) (key uint64) {
	for _, f := range r.fits {
		if result := resultOf(p.Dataflow(), f.Action); result != nil {
			key += p.Dataflow().Identity(result).Key()
		}
	}
	return key
}

// findRefits groups the rounds that a tuner ran, and those that had the same rows. A model for each region needs its own features.
func findRefits(p *analysis.Pass, rounds []*fitRound) (refits []*refit) {
	if len(rounds) < 2 {
		return nil
	}
	type key struct {
		classes string
		rows    uint64
	}
	known, queries, tuned := map[key]*refit{}, p.App.Queries, map[string]string{}
	for _, r := range rounds {
		k := key{classes: strings.Join(r.classes(), " ") + " " + r.learner}
		tuner := ""
		for ; len(queries) > 0 && queries[0].Start <= r.fits[len(r.fits)-1].Start; queries = queries[1:] {
			tuner = cmp.Or(tuner, library.Tuner(queries[0]))
		}
		// A tuner ends by fitting the best parameters to all the rows, which it does not split.
		if tuned[k.classes] = cmp.Or(tuner, tuned[k.classes]); tuned[k.classes] == "" {
			if k.rows = r.rowsKey(p); k.rows == 0 {
				continue
			}
		}
		if known[k] == nil {
			known[k] = &refit{tuner: tuned[k.classes]}
			refits = append(refits, known[k])
		}
		known[k].rounds = append(known[k].rounds, r)
	}
	return slices.DeleteFunc(refits, func(r *refit) bool { return len(r.rounds) < 2 })
}

// oneColumnEach returns the largest set of a round's fits that one fit with inputCols could replace, if there are enough.
func (r *fitRound) oneColumnEach(p *analysis.Pass) (most []featureFit) {
	alike, seen := map[string][]featureFit{}, map[uint64]bool{}
	for _, f := range r.fits {
		result := resultOf(p.Dataflow(), f.Action)
		if result == nil || !f.call.TakesSeveralColumns(p.App) {
			continue
		}
		// Fits that keep other rows, or that ask the same again, do not go through the columns.
		id := p.Dataflow().Identity(result)
		key := fmt.Sprint(f.call.Class, describe.Source(f.Plan()))
		for _, c := range id.Conditions {
			key += c.Expr.String()
		}
		if !seen[id.Key()] {
			seen[id.Key()], alike[key] = true, append(alike[key], f)
		}
		if len(alike[key]) > len(most) {
			most = alike[key]
		}
	}
	if float64(len(most)) < max(p.Threshold(recomputeMinScans), 2) {
		return nil
	}
	return most
}

// fitHit takes a fit away but for a share, with the driver's time that led up to it. The filling of a cache stays.
func fitHit[T any](p *analysis.Pass, driver *program.DriverGaps, key string, f featureFit, keep float64, facts T) analysis.Hit[T] {
	if fillsCache(p.Dataflow(), f.Action) {
		return analysis.Hit[T]{Key: key, Facts: facts}
	}
	h := rulekit.ActionHit(key, f.Action, driver, keep, facts)
	gaps, ms := program.ShortenGaps(driver.LeadingUpTo(f.Action), keep)
	h.Change.Gaps, h.Weight = append(h.Change.Gaps, gaps...), h.Weight+ms
	return h
}

// gatherFeatureFits reports the feature stages that were fitted again, and those that were fitted column by column.
func gatherFeatureFits(p *analysis.Pass, driver *program.DriverGaps, actions []*program.Action) {
	const eachMoreColumn = 0.2 // of a fit of its own
	rounds, refitted := findFitRounds(actions), map[*fitRound]bool{}
	var again []analysis.Hit[*refit]
	for _, r := range findRefits(p, rounds) {
		key := "fits of " + strings.Join(r.rounds[0].classes(), " ")
		for _, round := range r.rounds[1:] {
			for _, f := range round.fits {
				again = append(again, fitHit(p, driver, key, f, 0, r))
			}
		}
		for i, f := range r.rounds[0].oneColumnEach(p) {
			if i > 0 {
				again = append(again, fitHit(p, driver, key, f, eachMoreColumn, r))
			}
		}
		for _, round := range r.rounds {
			refitted[round] = true
		}
	}
	var columns []analysis.Hit[[]featureFit]
	for _, round := range slices.DeleteFunc(rounds, func(r *fitRound) bool { return refitted[r] }) {
		fits := round.oneColumnEach(p)
		for i, f := range fits {
			if i > 0 {
				columns = append(columns, fitHit(p, driver, "columns of "+f.call.Class, f, eachMoreColumn, fits))
			}
		}
	}
	gate := rulekit.Gate(p, recomputeMinSeconds)
	analysis.Gather(p, gate, again, func(group []analysis.Hit[*refit]) analysis.Draft { return group[0].Facts.describe(p) })
	analysis.Gather(p, gate, columns, func(group []analysis.Hit[[]featureFit]) analysis.Draft {
		fits := group[0].Facts
		d, ms := fitDraft(fits)
		d.Title = "A feature stage is fitted for each column"
		d.Summary = fmt.Sprintf("%s ran %d times, each for another column%s, and read the rows each time. That took %s.",
			fits[0].call, len(fits), describe.Phrase(" of ", describe.Source(fits[0].Plan())), units.Duration(ms))
		d.Fixes = []fix.Fix{inputColsFix(p.App, fits)}
		return d
	})
}

// fitDraft starts a finding about some fits, and sums their time.
func fitDraft(fits []featureFit) (d analysis.Draft, ms int64) {
	var taskMS, bytes int64
	byClass, main := map[string]int64{}, fits[0]
	for _, f := range fits {
		ms, taskMS, bytes = ms+f.Duration(), taskMS+f.TaskMS(), bytes+model.InputBytes(f.Stages)
		if byClass[f.call.Class] += f.Duration(); byClass[f.call.Class] > byClass[main.call.Class] {
			main = f
		}
	}
	return analysis.Draft{
		Where: main.call.String(), Site: main.CallSite(), Subject: model.Subject{Methods: []string{main.call.Class}},
		Evidence: analysis.Evidence{rulekit.Number("runs", len(fits)), rulekit.Number("repeated_task_ms", taskMS), rulekit.Number("read_bytes", bytes)},
	}, ms
}

func inputColsFix(app *model.Application, fits []featureFit) fix.Fix {
	class := fits[0].call.Class
	code := class + "(inputCols=<your columns>, outputCols=<their new names>)"
	if !app.Python {
		code = "new " + class + "().setInputCols(<your columns>).setOutputCols(<their new names>)"
	}
	return fix.KeepsIf(fmt.Sprintf("Give one %s all %d columns, so that it reads the rows once.", class, len(fits)),
		"they have the same parameters").Showing(fix.Template(app, code))
}

func (r *refit) describe(p *analysis.Pass) analysis.Draft {
	var fits []featureFit
	for _, round := range r.rounds {
		fits = append(fits, round.fits...)
	}
	first := r.rounds[0]
	d, ms := fitDraft(fits)
	d.Title = "Feature stages are fitted again for each model"
	stages := "the feature stages (" + strings.Join(first.classes(), ", ") + ")"
	const once = "Fit the feature stages once, transform the rows and cache them, and %s only the %s."
	model := cmp.Or(first.learner, "model")
	if r.tuner == "" {
		d.Summary = fmt.Sprintf("The program fitted %s to the same rows %d times, once for each %s.", stages, len(r.rounds), model)
		d.Fixes = []fix.Fix{fix.KeepsIf(fmt.Sprintf(once, "fit in the loop", model), "their parameters are the same each time")}
	} else {
		d.Summary = fmt.Sprintf("%s fitted the whole pipeline for each split and set of parameters, and with it %s.", r.tuner, stages)
		d.Fixes = []fix.Fix{fix.Changes(fmt.Sprintf(once, "give "+r.tuner, model)+" A stage whose parameters are in the grid must stay with it.",
			"the features have then seen the validation rows, so the scores can be a little too good")}
	}
	d.Summary += fmt.Sprintf(" Their %d passes over the rows took %s.", len(fits), units.Duration(ms))
	if columns := first.oneColumnEach(p); columns != nil {
		d.Fixes = append(d.Fixes, inputColsFix(p.App, columns))
	}
	return d
}
