package analysis

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"

	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/replay"
	"github.com/stagelight/stagelight/analysis/units"
)

const (
	criticalShare = 0.20
	warningShare  = 0.05
	// A gain of a few seconds is never worth a warning, nor are a few core-minutes.
	minWarningMS     = 5000
	minWarningCoreMS = 10 * 60_000

	// Minor findings of one rule are judged together if there are minSimilar that each save minSimilarMS, and that
	// lie within maxSimilarRatio of each other.
	minSimilar, minSimilarMS, maxSimilarRatio = 3, 1000, 10

	// Beside other warnings, a gain counts from this time and this share of the whole run.
	minCombinedMS, minCombinedShare = 2000, 0.01
)

// rank prices what the rules have reported against the unchanged replay, and orders the findings.
func (r *Result) rank(pass *Pass, rules []*Rule) {
	drafts := fold(pass, rules)

	// Each change at the two ends of its assumption, and last all of them together.
	var ends, changes []replay.Change
	for _, d := range drafts {
		ends, changes = append(ends, d.Change.At(d.Range.Low), d.Change.At(d.Range.High)), append(changes, d.Change)
	}
	gains := r.Schedule.Gains(append(ends, replay.Combine(changes...))...)
	total := r.Schedule.Clamp(gains[len(ends)])

	list, ids := make([]ranked, len(drafts)), map[string]int{}
	for i, d := range drafts {
		f := &list[i]
		if f.Finding = newFinding(d.Draft, ids); d.Fatal && r.Failure != nil {
			r.Failure.Findings = append(r.Failure.Findings, f.ID)
		}
		if len(d.Stages) > 0 && f.CallSite == "" {
			if around := r.FullProfile.Around(d.Stages[0]); around != "" {
				f.around = " The log has no line for it; it ran " + around + "."
				f.Summary += f.around
			}
		}
		f.noteSample(r.Model, d.Stages)
		if f.change = d.Change; d.Change.Empty() {
			continue
		}
		f.gain = r.Schedule.Clamp(d.gain)
		if f.Saving = r.saving(f.gain); f.SavingMS != nil {
			f.SavingRangeMS = &[2]int64{min(r.Schedule.Clamp(gains[2*i]).MS, f.gain.MS), max(r.Schedule.Clamp(gains[2*i+1]).MS, f.gain.MS)}
		}
		// More room for one stage can delay another. A user who fixes everything can still leave one fix out.
		total = replay.Gain{MS: max(total.MS, f.gain.MS), CoreMS: max(total.CoreMS, f.gain.CoreMS)}
	}
	for i, d := range drafts {
		list[i].Severity = severity(d.Draft, list[i].gain, pass)
	}
	r.raiseSimilar(list, pass)
	r.raiseCombined(list, pass)
	for i := range list {
		r.judgeByStatement(&list[i])
	}
	slices.SortStableFunc(list, compareRanked)
	r.Saving, r.Findings = r.saving(total), make([]Finding, len(list))
	for i, f := range list {
		r.Findings[i] = f.Finding
	}
}

type ranked struct {
	Finding
	change replay.Change
	gain   replay.Gain
}

// noteSample says so if a finding's own figures cover only a sample of the repetitions that have the problem.
func (f *Finding) noteSample(app *model.Application, stages []*model.Stage) {
	var keptMS, allMS float64
	for _, span := range f.Spans {
		keptMS, allMS = keptMS+float64(span.Duration()), allMS+float64(span.Duration())*app.Weight(span.Start)
	}
	if allMS > keptMS {
		weight := math.Round(10*allMS/keptMS) / 10
		// The slowest repetitions are all kept, so a count falls further short than a time.
		var count float64
		for _, s := range stages {
			count += app.Weight(s.Start) / float64(len(stages))
		}
		factor := fmt.Sprint(weight)
		if count = math.Round(10*count) / 10; count > 1.1*weight {
			factor += fmt.Sprint(" to ", count)
		}
		f.Summary += " These counts and totals leave out the folded repetitions, with which they are about " + factor + " times as large."
		f.Evidence = append(slices.Clip(f.Evidence), Fact{Key: "sample_weight", Number: weight})
	}
}

func compareRanked(x, y ranked) int {
	return cmp.Or(cmp.Compare(y.Severity.Rank(), x.Severity.Rank()), cmp.Compare(y.gain.MS, x.gain.MS), cmp.Compare(y.gain.CoreMS, x.gain.CoreMS))
}

// raiseSimilar judges together the minor findings of one rule: a problem costs no less for being spread over many
// lines. The largest gets the severity of them all, and the others become warnings.
func (r *Result) raiseSimilar(list []ranked, pass *Pass) {
	minor := map[string][]*ranked{}
	for i := range list {
		if f := &list[i]; f.Severity == Info && f.gain.MS >= minSimilarMS {
			minor[f.Rule] = append(minor[f.Rule], f)
		}
	}
	for _, similar := range minor {
		slices.SortStableFunc(similar, func(x, y *ranked) int { return compareRanked(*x, *y) })
		largestMS := similar[0].gain.MS
		if similar = slices.DeleteFunc(similar, func(f *ranked) bool { return f.gain.MS*maxSimilarRatio < largestMS }); len(similar) < minSimilar {
			continue
		}
		changes := make([]replay.Change, len(similar))
		for i, f := range similar {
			changes[i] = f.change
		}
		all := Draft{Change: replay.Combine(changes...)}
		together := r.Schedule.Clamp(r.Schedule.Gains(all.Change)[0])
		level := severity(all, together, pass)
		if level == Info {
			continue
		}
		for _, f := range similar {
			f.Severity, level = level, Warning
			f.Summary += fmt.Sprintf(" This is one of %d places with this problem", len(similar))
			if f.SavingMS != nil {
				f.Summary += ", which together cost about " + units.Duration(together.MS)
			}
			f.Summary += "."
		}
	}
}

// raiseCombined prices the minor findings on the run that fixing the warnings would leave. One becomes a warning if
// it takes a warning's share of that. The least gain keeps a short run free of warnings, so one that has some anyway
// also counts a smaller gain.
func (r *Result) raiseCombined(list []ranked, pass *Pass) {
	var major []replay.Change
	var minor []*ranked
	for i := range list {
		switch f := &list[i]; {
		case f.gain.MS < minCombinedMS || !f.change.Shortens():
		case f.Severity != Info:
			major = append(major, f.change)
		case units.Ratio(f.gain.MS, pass.WorkingMS()) >= minCombinedShare:
			minor = append(minor, f)
		}
	}
	if len(minor) == 0 || r.Replay.Withheld != "" {
		return
	}
	if len(major) == 0 {
		r.raiseTogether(minor, pass)
		return
	}
	changes := []replay.Change{replay.Combine(major...)}
	for _, f := range minor {
		changes = append(changes, replay.Combine(changes[0], f.change))
	}
	gains := r.Schedule.Gains(changes...)
	fixedMS, workingMS := r.Schedule.Clamp(gains[0]).MS, pass.WorkingMS()
	for i, f := range minor {
		if ms := r.Schedule.Clamp(gains[i+1]).MS - fixedMS; ms >= minCombinedMS && units.Ratio(ms, workingMS-fixedMS) >= warningShare {
			f.Severity = Warning
			f.Summary += fmt.Sprintf(" Once the larger problems are fixed, it costs about %s of the %s that remain.", units.Duration(ms), units.Duration(pass.App.Duration()-fixedMS))
		}
	}
}

// raiseTogether makes warnings of the findings that each take a warning's share of a short run, if they reach the least
// gain together.
func (r *Result) raiseTogether(minor []*ranked, pass *Pass) {
	minor = slices.DeleteFunc(minor, func(f *ranked) bool { return units.Ratio(f.gain.MS, pass.WorkingMS()) < warningShare })
	if len(minor) < 2 {
		return
	}
	changes := make([]replay.Change, len(minor))
	for i, f := range minor {
		changes[i] = f.change
	}
	if r.Schedule.Clamp(r.Schedule.Gains(replay.Combine(changes...))[0]).MS >= minWarningMS {
		for _, f := range minor {
			f.Severity = Warning
		}
	}
}

func (r *Result) saving(g replay.Gain) Saving {
	if r.Replay.Withheld != "" {
		return Saving{}
	}
	hours := replay.Hours(g.CoreMS)
	return Saving{SavingMS: &g.MS, SavingCoreHours: &hours, SavingCost: r.Price.Of(hours)}
}

func severity(d Draft, g replay.Gain, pass *Pass) Severity {
	level := Info
	share := float64(g.MS) / float64(pass.WorkingMS())
	switch {
	case d.Fatal, g.MS >= minWarningMS && share >= criticalShare:
		level = Critical
	case g.MS >= minWarningMS && share >= warningShare,
		!d.Change.Shortens() && g.CoreMS >= max(minWarningCoreMS, criticalShare*pass.Breakdown.AllocatedCoreMS):
		level = Warning
	}
	// A run that failed is cut short, which inflates every share of it, and its failure comes first.
	if level == Critical && !d.Fatal && pass.Failure != nil && len(pass.Failure.Findings) > 0 {
		level = Warning
	}
	if d.AtLeast.Rank() > level.Rank() {
		return d.AtLeast
	}
	return level
}

// newFinding counts in taken how often each id has been given out.
func newFinding(d Draft, taken map[string]int) Finding {
	id := d.rule
	if d.Key != "" {
		sum := sha256.Sum256([]byte(d.Key))
		id = fmt.Sprintf("%s-%x", id, sum[:4])
	}
	if taken[id]++; taken[id] > 1 {
		id = fmt.Sprintf("%s-%d", id, taken[id])
	}
	stages := make([]int32, len(d.Stages))
	for i, s := range d.Stages {
		stages[i] = s.ID
	}
	slices.Sort(stages)
	return Finding{
		ID: id, Rule: d.rule, Title: d.Title, Where: d.Where, Summary: d.Summary, Stages: slices.Compact(stages),
		CallSite: d.Site.String(), Site: d.Site, Spans: d.Spans, Evidence: d.Evidence, Fixes: append([]fix.Fix{}, d.Fixes...),
		Subject: d.subject(),
	}
}
