package runview

import (
	"fmt"
	"strconv"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/report/view"
)

type RuleJSON struct {
	ID         string          `json:"id"`
	Summary    string          `json:"summary"`
	Fires      string          `json:"fires"`
	Fix        string          `json:"mend"`
	Pricing    string          `json:"pricing"`
	Thresholds []thresholdJSON `json:"thresholds"`
}

type thresholdJSON struct {
	Name    string  `json:"name"`
	Default float64 `json:"default"`
	Meaning string  `json:"meaning"`
}

func describeRule(r *analysis.Rule) RuleJSON {
	return RuleJSON{r.ID, r.Summary, r.Fires, r.Fix, r.Pricing, view.Each(r.Thresholds, func(t *analysis.Threshold) thresholdJSON {
		return thresholdJSON{t.Name, t.Default, t.Meaning}
	})}
}

// Rule explains one rule.
func Rule(r *analysis.Rule) view.View {
	return view.View{Data: func() any { return describeRule(r) }, Print: func(p view.Printer) { printRule(p, r) }}
}

// Rules lists rules. In a terminal each gets a line; any other format explains them all.
func Rules(rules []*analysis.Rule) view.View {
	return view.View{Data: func() any { return view.Each(rules, describeRule) }, Print: func(p view.Printer) {
		if p.Format == view.Text {
			for _, r := range rules {
				p.Item(fmt.Sprintf("%-17s", r.ID), r.Summary, nil)
			}
			p.Say("`stagelight explain RULE` says when a rule fires, how to fix the problem, and what its saving assumes.")
			return
		}
		p.Title("Rules")
		p.Say("A finding is critical if it failed the run, is near a hard limit, or costs 20%% of the run. It is a warning if it costs 5%% " +
			"and at least five seconds. Two seconds are enough for one that costs 5%% of what fixing the other warnings leaves, and for several that reach the five together. Any other is info. You can change any threshold or disable any rule with a flag or in the config file.")
		for _, r := range rules {
			printRule(p, r)
		}
	}}
}

func printRule(p view.Printer, r *analysis.Rule) {
	p.Heading(r.ID)
	p.Say("%s", r.Summary)
	p.Note("Fires when:", r.Fires)
	p.Note("How to fix it:", r.Fix)
	p.Note("The saving assumes:", r.Pricing)
	if len(r.Thresholds) > 0 {
		p.Note("Thresholds:", "")
	}
	for _, t := range r.Thresholds {
		p.Item("-", r.ID+"."+t.Name+" = "+strconv.FormatFloat(t.Default, 'f', -1, 64)+": "+t.Meaning, nil)
	}
}
