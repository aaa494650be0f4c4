package rulekit

import (
	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

// TargetPartitionBytes is the size of partition that fixes aim for.
const TargetPartitionBytes = 128 * units.MiB

// These are among the thresholds of every rule that calls MaxMemoryGrowth.
var (
	MemoryMinShare   = &analysis.Threshold{Name: "memory_share", Default: 0.05, Meaning: "more memory is proposed only where the problem takes this share of the run"}
	MemoryMinSeconds = &analysis.Threshold{Name: "memory_seconds", Default: 15, Meaning: "and this long"}
)

// MaxMemoryGrowth is the largest factor by which a pool may grow to save the wall time that some hits lost: 0 for a small share of the
// run, since memory is paid for all of it, and more than 2 only for most of a run, and then minutes or a small pool.
func MaxMemoryGrowth[T any](p *analysis.Pass, poolBytes int64, hits []analysis.Hit[T], lostMS int64) float64 {
	const smallPool, minutes = 2 * units.GiB, 300_000
	lostMS = InRun(p, hits, lostMS)
	switch share := units.Ratio(lostMS, p.App.Duration()); {
	case share < p.Threshold(MemoryMinShare), lostMS < ThresholdMS(p, MemoryMinSeconds):
		return 0
	case share >= 0.5 && (poolBytes <= smallPool || lostMS >= minutes):
		return 4
	}
	return 2
}

// StageOfProfile returns a stage that ran on executors of a resource profile, which stands for them in a fix; nil for the default.
func StageOfProfile(p *analysis.Pass, profile *model.ResourceProfile) *model.Stage {
	for _, s := range p.Stages {
		if profile != nil && s.Profile == profile {
			return s
		}
	}
	return nil
}

// LargestResult is the most that one job sent to the driver, as a result or for a broadcast.
func LargestResult(app *model.Application) (bytes int64) {
	for _, job := range app.Jobs {
		if job.Collects() || job.Broadcast {
			bytes = max(bytes, job.ResultBytes())
		}
	}
	return bytes
}

// ShrinkInputFix is the fix for a stage that holds too much, and whose tasks follow from the query.
func ShrinkInputFix() []fix.Fix {
	return []fix.Fix{fix.KeepsIf("Drop the columns and rows that this step does not need before it, since no setting gives it more partitions.", fix.NothingNeededIsLost)}
}
