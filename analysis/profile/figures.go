package profile

import (
	"math"
	"strings"

	"github.com/stagelight/stagelight/analysis/internal/library"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

// sizes are what the operators of an entry handled, summed over its runs.
type sizes struct {
	rows, kept, pairs float64
	calls             float64 // of a costly function
	files, bytes      float64
	ofFiles           bool // some of the bytes are the size of files, and not what was read of them
}

// figures says how much work the group was, as in "5.2B rows, 30M kept".
func (g *group) figures() string {
	var sum sizes
	var tasks, taskMS, times float64
	ops, stages, runs := map[*model.Operator]bool{}, map[*model.Stage]bool{}, map[action]bool{}
	for _, s := range g.samples {
		if (s.stage != nil || s.gap != nil && s.query != nil && s.gap.Activity != Scheduling) && !runs[s.action()] {
			runs[s.action()], times = true, times+s.weight()
		}
		if s.stage == nil {
			continue
		}
		fresh := !stages[s.stage]
		if stages[s.stage] = true; fresh {
			tasks, taskMS = tasks+s.weight()*float64(s.stage.TaskCount()), taskMS+s.weight()*float64(s.stage.TaskMS())
		}
		var own sizes
		if s.op != nil && !ops[s.op] {
			if ops[s.op] = true; s.function != "" {
				own.rows, own.calls = planwalk.RowsIn(s.op), s.calls
			} else {
				own.addOperator(s.op, s.stage)
			}
		} else if s.ofFormat && fresh && !s.stage.Rerun {
			own.addPhase(s.stage)
		} else if s.op == nil && fresh && !s.stage.Rerun {
			own.addStage(s.stage)
		}
		sum.add(own, s.weight())
	}
	var texts []string
	note := func(worth bool, text string) {
		if worth {
			texts = append(texts, text)
		}
	}
	scaledUp := times > float64(len(runs))
	whole := func(n float64) int64 {
		if scaledUp {
			n = twoDigits(n)
		}
		return int64(min(n, 1<<62))
	}
	note(len(runs) > 1 && times == float64(len(runs)), units.Plural(len(runs), "time"))
	note(scaledUp, "about "+units.Plural(whole(times), "time"))
	note(sum.pairs > 0, units.Plural(whole(sum.pairs), "pair"))
	note(sum.rows > 0, units.Plural(whole(sum.rows), "row"))
	note(sum.kept > 0 && 2*sum.kept < sum.rows, units.Count(whole(sum.kept))+" kept")
	note(sum.files > 0, units.Plural(whole(sum.files), "file"))
	note(sum.bytes >= units.MiB && !sum.ofFiles, units.Bytes(whole(sum.bytes)))
	note(sum.bytes >= units.MiB && sum.ofFiles, "up to "+units.Bytes(whole(sum.bytes)))
	const many, briefMS = 1000, 200
	note(tasks >= many && taskMS < briefMS*tasks, units.Plural(whole(tasks), "short task"))
	if len(runs) > 1 && len(texts) > 1 {
		texts[len(texts)-1] += " in all"
	}
	// A call that follows a filter counts for the rows that it gets.
	perRow := int64(math.Round(units.Ratio(sum.calls, sum.rows)))
	note(perRow > 1, units.Plural(perRow, "call")+" a row")
	return strings.Join(texts, ", ")
}

func (sum *sizes) add(o sizes, times float64) {
	sum.rows, sum.kept, sum.pairs = sum.rows+times*o.rows, sum.kept+times*o.kept, sum.pairs+times*o.pairs
	sum.calls, sum.files, sum.bytes = sum.calls+times*o.calls, sum.files+times*o.files, sum.bytes+times*o.bytes
	sum.ofFiles = sum.ofFiles || o.ofFiles
}

// addStage adds what a stage wrote to a table or, if nothing, what it read.
func (sum *sizes) addStage(s *model.Stage) {
	if out := s.Totals.Output; out.Bytes > 0 {
		sum.rows, sum.bytes = sum.rows+float64(out.Records), sum.bytes+float64(out.Bytes)
		return
	}
	bytes, rows := s.Input()
	sum.rows += float64(rows) + float64(s.Totals.ShuffleRead.Records)
	sum.bytes += float64(bytes) + float64(s.ShuffleReadBytes())
	sum.ofFiles = sum.ofFiles || s.InputIsFileSize()
}

// addPhase counts the rows and files of a table format's phase once, although they pass through several stages.
func (sum *sizes) addPhase(s *model.Stage) {
	const longLog = 100
	switch phase, scan := library.PhaseOf(s), s.Operator(model.FileScan); {
	case s.Totals.Output.Bytes > 0:
		sum.addStage(s)
	case scan != nil && phase == library.ReadLog && scan.Scanned().Files >= longLog:
		sum.files += float64(scan.Scanned().Files)
	case scan != nil && phase == library.FindFiles:
		sum.rows, sum.files = sum.rows+planwalk.RowsOut(scan), sum.files+float64(scan.Scanned().Files)
	}
}

func (sum *sizes) addOperator(op *model.Operator, s *model.Stage) {
	switch {
	case op.Write() != nil:
		stored := op.Stored()
		sum.rows, sum.files, sum.bytes = sum.rows+float64(stored.Rows), sum.files+float64(stored.Files), sum.bytes+float64(stored.Bytes)
	case op.Scan() != nil:
		// The size of the files can be far above what was read of them, so the bytes are the tasks', where they are this scan's alone.
		if scansIn(s) == 1 {
			bytes, _ := s.Input()
			sum.bytes, sum.ofFiles = sum.bytes+float64(bytes), sum.ofFiles || s.InputIsFileSize()
		}
		const many = 1000
		if files := op.Scanned().Files; files >= many {
			sum.files += float64(files)
		}
		sum.rows, sum.kept = sum.rows+planwalk.RowsOut(op), sum.kept+rowsKept(op)
	case op.Join() != nil:
		if op.Kind == model.LoopJoin && (op.Join().Type == "Inner" || op.Join().Type == "Cross") && op.Join().Condition != nil {
			sum.pairs += planwalk.RowsOut(op.Input(0)) * planwalk.RowsOut(op.Input(1))
		}
		sum.rows, sum.kept = sum.rows+planwalk.RowsOut(op), sum.kept+rowsKept(op)
	case op.Is(model.Generate) || len(op.Inputs()) != 1 || op.Is(model.CacheScan):
		sum.rows += planwalk.RowsOut(op)
	default:
		sum.rows += planwalk.RowsOut(op.Input(0))
	}
}

func scansIn(s *model.Stage) int {
	type scans int
	return int(model.OncePerOperators(s, func(ops []*model.Operator) (n scans) {
		for _, op := range ops {
			if op.Is(model.FileScan, model.CacheScan) {
				n++
			}
		}
		return n
	}))
}

// rowsKept is how many rows are left after the filters that follow an operator in its stage and, after a join, the further joins.
func rowsKept(op *model.Operator) float64 {
	kept := planwalk.RowsOut(op)
	for above := op.Parent; above != nil && !above.Is(model.CacheScan); above = above.Parent {
		if above.Is(model.Filter) || op.Join() != nil && above.Is(model.BroadcastJoin) {
			kept = planwalk.RowsOut(above)
		} else if !above.Plumbing() && above.Projection() == nil {
			break
		}
	}
	return kept
}
