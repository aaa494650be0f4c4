package analysis

import (
	"cmp"
	"slices"

	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/replay"
)

// A Hit is one occurrence of a problem, with the rule's own facts about it.
type Hit[T any] struct {
	// Key names the cause, with no measurement and no stage number. Hits with one key make one finding.
	Key string
	// Weight is how bad it is; under a Gate, in milliseconds of the run. A group's finding describes its worst hit.
	Weight int64
	Stages []*model.Stage
	Change replay.Change
	Fatal  bool
	Facts  T
}

// WeightInRun is the hit's weight together with that of the folded repetitions that it stands for.
func (h Hit[T]) WeightInRun(app *model.Application) float64 {
	switch {
	case len(h.Stages) > 0:
		return float64(h.Weight) * app.WeightOf(h.Stages)
	case len(h.Change.Gaps) > 0:
		return float64(h.Weight) * app.Weight(h.Change.Gaps[0].Start)
	}
	return float64(h.Weight)
}

// A Gate filters out noise. A group passes if one of its hits weighs MS, or if all together weigh that
// much and also Share of the run. The zero value lets every group pass.
type Gate struct {
	MS    int64
	Share float64
}

// Gather makes one finding of each group of hits that passes the gate. Describe is called once other findings have
// taken what they explain. It gets the hits that are left, worst first, and need not set the draft's key, stages,
// change or Fatal.
func Gather[T any](p *Pass, gate Gate, hits []Hit[T], describe func(group []Hit[T]) Draft) {
	f := ruleReport{rule: p.rule, gate: gate, hits: make([]*occurrence, len(hits))}
	all, facts := make([]occurrence, len(hits)), make([]T, len(hits))
	for i, h := range hits {
		all[i], facts[i] = occurrence{h.Key, h.Weight, h.Stages, h.Change, h.Fatal, i}, h.Facts
		f.hits[i] = &all[i]
	}
	f.describe = func(left []*occurrence) Draft {
		group := make([]Hit[T], len(left))
		for i, h := range left {
			group[i] = Hit[T]{h.Key, h.Weight, h.Stages, h.Change, h.Fatal, facts[h.Facts]}
		}
		// Other rules have run since, and the description may read this one's thresholds.
		defer func(running *Rule) { p.rule = running }(p.rule)
		p.rule = f.rule
		d := describe(group)
		d.Fatal, d.Change = left[0].Fatal, changeOf(left)
		for _, h := range left {
			d.Stages = append(d.Stages, h.Stages...)
		}
		if len(left) > 1 {
			d.Evidence = append(d.Evidence, Fact{Key: "occurrences", Number: float64(len(left))})
		}
		return d
	}
	p.reports = append(p.reports, f)
}

// An occurrence is a hit whose facts are its place in the rule's own list.
type occurrence Hit[int]

// A ruleReport is what a rule has reported in one call.
type ruleReport struct {
	rule     *Rule
	gate     Gate
	wholeRun bool
	hits     []*occurrence
	describe func([]*occurrence) Draft
}

// A group holds the hits of one finding, worst first.
type group struct {
	key  string
	hits []*occurrence
}

// maxGroups bounds the replays that one report takes, each of which goes through every stage. Lighter groups are
// priced together, as one finding.
func maxGroups(stages int) int { return min(max(64_000/max(stages, 1), 6), 64) }

// scattered is the key of that finding, which also holds the groups that pass the gate only together.
const scattered = "scattered"

// groups gathers the hits by cause, and returns the groups that count, heaviest first.
func (f *ruleReport) groups(p *Pass) []group {
	var groups []group
	index, sizes := map[string]int{}, map[string]int{}
	for _, h := range f.hits {
		sizes[h.Key]++
	}
	for _, h := range f.hits {
		i, known := index[h.Key]
		if !known {
			i, index[h.Key], groups = len(groups), len(groups), append(groups, group{h.Key, make([]*occurrence, 0, sizes[h.Key])})
		}
		groups[i].hits = append(groups[i].hits, h)
	}
	weights := make([]float64, len(groups))
	for i, g := range groups {
		g.sort()
		weights[i] = g.weight(p.App)
	}
	slices.SortStableFunc(groups, func(x, y group) int {
		return cmp.Or(fatalFirst(x.hits[0], y.hits[0]), cmp.Compare(weights[index[y.key]], weights[index[x.key]]))
	})
	var counted []group
	rest := group{key: scattered}
	for _, g := range groups {
		if len(counted) < maxGroups(len(p.Stages)) && f.gate.passes(g, p) {
			counted = append(counted, g)
		} else {
			rest.hits = append(rest.hits, g.hits...)
		}
	}
	if rest.sort(); f.gate.passes(rest, p) {
		counted = append(counted, rest)
	}
	return counted
}

func (g group) sort() {
	slices.SortStableFunc(g.hits, func(x, y *occurrence) int { return cmp.Or(fatalFirst(x, y), cmp.Compare(y.Weight, x.Weight)) })
}

func fatalFirst(x, y *occurrence) int {
	switch {
	case x.Fatal == y.Fatal:
		return 0
	case x.Fatal:
		return -1
	}
	return 1
}

func (g group) weight(app *model.Application) (sum float64) {
	for _, h := range g.hits {
		sum += Hit[int](*h).WeightInRun(app)
	}
	return sum
}

func (gate Gate) passes(g group, p *Pass) bool {
	if len(g.hits) == 0 {
		return false
	}
	worst := g.hits[0]
	return gate == Gate{} || worst.Fatal || worst.Weight >= gate.MS || g.weight(p.App) >= max(float64(gate.MS), gate.Share*float64(p.WorkingMS()))
}

// changeOf is the change that fixes all of some hits. What a run would have taken had it not failed is unknown, so a fatal one leaves it empty.
func changeOf(hits []*occurrence) replay.Change {
	changes := make([]replay.Change, len(hits))
	for i, h := range hits {
		if changes[i] = h.Change; h.Fatal {
			return replay.Change{}
		}
	}
	if len(changes) == 1 {
		return changes[0]
	}
	return replay.Combine(changes...)
}

// draft describes one of the report's groups.
func (f *ruleReport) draft(g group) Draft {
	d := f.describe(g.hits)
	d.rule, d.Key, d.Range = f.rule.ID, g.key, cmp.Or(d.Range, f.rule.Range, Range{1, 1})
	d.Fixes = f.rule.Reach.usable(d.Fixes, d.Stages)
	if d.Spans == nil {
		for _, s := range d.Stages {
			d.Spans = append(d.Spans, s.Span)
		}
		for _, gap := range d.Change.Gaps {
			d.Spans = append(d.Spans, gap.Span)
		}
	}
	d.Spans = model.MergeSpans(d.Spans)
	return d
}
