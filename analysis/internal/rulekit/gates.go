// Package rulekit holds what rules share to turn hits into findings: thresholds, gates, drafts, evidence and phrases.
package rulekit

import (
	"slices"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/units"
)

// NoGate lets every group of hits make a finding.
var NoGate analysis.Gate

// GroupShare is among the thresholds of every rule that has a gate.
var GroupShare = &analysis.Threshold{Name: "group_share", Default: 0.03, Meaning: "shorter occurrences count once they add up to that time, and to this share of the run"}

// Gate counts a hit that takes some seconds of the run, and many shorter ones that add up.
func Gate(p *analysis.Pass, seconds *analysis.Threshold) analysis.Gate {
	return analysis.Gate{MS: ThresholdMS(p, seconds), Share: p.Threshold(GroupShare)}
}

// ShareGate counts what takes GroupShare of the run, however short that is, down to some least seconds. In a long run,
// what takes enough seconds counts too.
func ShareGate(p *analysis.Pass, least, enough *analysis.Threshold) analysis.Gate {
	gate := Gate(p, enough)
	gate.MS = min(gate.MS, max(ThresholdMS(p, least), int64(gate.Share*float64(p.WorkingMS()))))
	return gate
}

func ThresholdMS(p *analysis.Pass, seconds *analysis.Threshold) int64 {
	return int64(1000 * p.Threshold(seconds))
}

func ThresholdBytes(p *analysis.Pass, mib *analysis.Threshold) int64 {
	return int64(p.Threshold(mib) * units.MiB)
}

// These are among the thresholds of every rule that calls AboveNoise.
var (
	TaskShare    = &analysis.Threshold{Name: "task_share", Default: 0.01, Meaning: "the time lost is this share of all task time"}
	NoiseSeconds = &analysis.Threshold{Name: "noise_seconds", Default: 1, Meaning: "a loss of less task time than this is noise"}
)

// AboveNoise reports whether the task time that some hits weigh is more than noise.
func AboveNoise[T any](p *analysis.Pass, hits []analysis.Hit[T]) bool {
	return AboveShare(p, hits, TaskShare)
}

// AboveShare is AboveNoise for a rule with a share of its own.
func AboveShare[T any](p *analysis.Pass, hits []analysis.Hit[T], share *analysis.Threshold) bool {
	var taskMS float64
	for _, h := range hits {
		if taskMS += h.WeightInRun(p.App); h.Fatal {
			return true
		}
	}
	return taskMS >= max(1000*p.Threshold(NoiseSeconds), p.Threshold(share)*p.Breakdown.UsedCoreMS)
}

// InRun scales a time that some hits add up to by the folded repetitions that they stand for. Only that can be held against the whole run.
func InRun[T any](p *analysis.Pass, hits []analysis.Hit[T], ms int64) int64 {
	var kept, all float64
	for _, h := range hits {
		kept, all = kept+float64(h.Weight), all+h.WeightInRun(p.App)
	}
	if all <= kept {
		return ms
	}
	return int64(float64(ms) * all / kept)
}

// LargeGroups keeps the hits of the groups whose sizes add up to some least value.
func LargeGroups[T any](hits []analysis.Hit[T], least float64, size func(T) float64) []analysis.Hit[T] {
	sums := map[string]float64{}
	for _, h := range hits {
		sums[h.Key] += size(h.Facts)
	}
	return slices.DeleteFunc(hits, func(h analysis.Hit[T]) bool { return sums[h.Key] < least })
}
