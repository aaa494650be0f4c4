package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/failure"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/cost"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/internal/tasktime"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

var spillMinMiB = &analysis.Threshold{Name: "min_mib", Default: 64, Meaning: "the run spills at least this much to disk"}

var spillRule = &analysis.Rule{
	ID:      "spill",
	Summary: "Tasks run out of execution memory and spill to disk.",
	Fires: "A stage's tasks write data to disk to sort, aggregate or join it. Spark reports the same data twice, as Spill (Memory) and Spill (Disk); the " +
		"two are never added. Spill that is mostly in skewed tasks is reported as skew.",
	Fix: "Use more partitions, so that each fits a task's memory, or give tasks more memory.",
	Pricing: "Writing the spill and reading it back are saved, assuming 100 MiB/s each way and at most half of a task's run time. The range assumes " +
		"between 200 and 65 MiB/s.",
	Thresholds: []*analysis.Threshold{spillMinMiB, rulekit.MemoryMinShare, rulekit.MemoryMinSeconds},
	Range:      analysis.Range{Low: 0.5, High: 1.5},
	Explains:   []string{"large-partitions"},
	Check:      checkSpill,
}

func checkSpill(p *analysis.Pass) {
	var hits []analysis.Hit[int64]
	var total int64
	for _, s := range p.Stages {
		bytes := s.SpilledBytes()
		if total += bytes; bytes <= 0 || rulekit.FailedOnOneGroup(p, s) {
			continue
		}
		change, ms := tasktime.Reduce(s, func(t *model.Task) int64 {
			spilled := t.DiskSpilled
			if s.Totals.DiskSpilled == 0 {
				spilled = bytes / int64(s.TaskCount()) // a native engine reports it only for the stage
			}
			return min(2*tasktime.TransferMS(spilled, cost.SpillMiBPerSecond), tasktime.ShareOfRun(t, 0.5))
		})
		h := rulekit.StageHit("", ms, change, bytes)
		h.Fatal = rulekit.FailedIn(p, s, failure.DiskFull)
		hits = append(hits, h)
	}
	if total < rulekit.ThresholdBytes(p, spillMinMiB) {
		return
	}
	analysis.Gather(p, rulekit.NoGate, hits, func(group []analysis.Hit[int64]) analysis.Draft { return describeSpill(p, group) })
}

func describeSpill(p *analysis.Pass, group []analysis.Hit[int64]) analysis.Draft {
	s := group[0].Stages[0]
	// Of a task's attempts, the one that spilled most counts.
	byIndex := map[int32]int64{}
	for t := range s.EachTask {
		if t.DiskSpilled > 0 {
			byIndex[t.Index] = max(byIndex[t.Index], t.MemorySpilled)
		}
	}
	spilling := slices.Collect(maps.Values(byIndex))
	var operator, in string
	var inShuffle bool
	var most int64
	for _, op := range s.Operators {
		if bytes := op.SpillBytes(); bytes > most {
			most, operator, in, inShuffle = bytes, op.Name, ", in its "+describe.Operator(op), op.Is(model.Shuffle)
			if describe.Operator(op) == describe.StageWork(s) {
				in = ""
			}
		}
	}
	what := fmt.Sprintf("%s to disk (%s in memory) from %d of %s", units.Bytes(s.Totals.DiskSpilled), units.Bytes(s.Totals.MemorySpilled),
		len(spilling), units.Plural(s.NumTasks, "task"))
	if s.Totals.MemorySpilled == 0 { // a native engine does not report it
		what = fmt.Sprintf("%s to disk from %d of %s", units.Bytes(s.Totals.DiskSpilled), len(spilling), units.Plural(s.NumTasks, "task"))
	}
	if s.Totals.DiskSpilled == 0 {
		what, spilling = units.Bytes(group[0].Facts), []int64{group[0].Facts / int64(max(s.NumTasks, 1))}
	}
	var totalDisk, lostMS int64
	for _, h := range group {
		totalDisk, lostMS = totalDisk+h.Facts, lostMS+tasktime.WallMS(h.Stages[0], h.Weight)
	}
	d := rulekit.StageDraft(group, "Tasks spill to disk", fmt.Sprintf("%s spilled %s%s.%s", rulekit.StagePhrase(s), what, in, rulekit.TaskMemorySentence(p.App, s)))

	// A task held what it spilled, and up to its whole memory besides. That should fit in two thirds of the memory,
	// since Spark takes it a page at a time and doubles its arrays.
	taskMemory, reason := p.App.StageTaskMemory(s), "tasks spilled "+units.Bytes(totalDisk)
	room := cmp.Or(taskMemory, 4*rulekit.TargetPartitionBytes)
	short := 1.5 * units.Ratio(model.QuantilesOf(spilling).P75+room, room)
	tasks := max(int64(min(short*float64(s.NumTasks), 1<<30))+1, 2*int64(s.NumTasks), (s.Totals.Input.Bytes+s.ShuffleReadBytes())/rulekit.TargetPartitionBytes)
	split, promised := fix.Tasks(p.App, s, tasks, reason)
	if inShuffle && promised == 0 && len(s.Parents) == 0 && len(fix.SettingsOf(split)) == 0 {
		split = nil // a repartition after the read is a shuffle of the same rows from the same tasks
	}
	if s.Totals.DiskSpilled > 0 && s.ShuffleReadBytes() > 0 && 8*len(spilling) <= int(s.NumTasks) && hasSkewedTask(s) {
		split, promised = []fix.Fix{fix.KeepsIf("Find the key that fills the few tasks that spill, and filter it out or handle it separately. More partitions would not divide it.", "that key's rows are handled separately, or not needed")}, 0
	}
	var grown []fix.Fix
	if pool := fix.ExecutionPool(p.App, s); short <= rulekit.MaxMemoryGrowth(p, fix.Size(p.App, s, pool), group, lostMS) {
		grown = fix.GrowToSaveTime(p.App, s, pool, short, reason)
	}
	if d.Fixes = fix.Either(split, grown); len(split) == 0 {
		d.Fixes = fix.Either(rulekit.ShrinkInputFix(), grown)
	}
	d.Evidence = rulekit.WithText(rulekit.WithPartitions(analysis.Evidence{rulekit.Number("disk_spilled_bytes", totalDisk), rulekit.Number("worst_stage_disk_spilled_bytes", group[0].Facts),
		rulekit.Number("worst_stage_memory_spilled_bytes", s.Totals.MemorySpilled), rulekit.Number("task_memory_bytes", taskMemory)}, promised), "operator", operator)
	return d
}

// hasSkewedTask reports whether some attempt of a stage read many times what the usual task did.
func hasSkewedTask(s *model.Stage) bool {
	usual := s.Quantiles((*model.Task).ReadBytes).Median
	return slices.ContainsFunc(s.Tasks(), func(t model.Task) bool { return t.ReadBytes() > 4*usual })
}
