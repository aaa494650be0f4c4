package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/plan"
	"github.com/stagelight/stagelight/analysis/units"
)

var (
	lagGrowth     = &analysis.Threshold{Name: "growth_ratio", Default: 1.5, Meaning: "late batches, or state, are this many times the early ones"}
	lagMinBatches = &analysis.Threshold{Name: "min_batches", Default: 6, Meaning: "fewer batches show no trend"}
	lagBusyShare  = &analysis.Threshold{Name: "busy_share", Default: 0.95, Meaning: "batches have no pause if they fill more than this share of the time"}
	lagMinState   = &analysis.Threshold{Name: "min_state_rows", Default: 10_000, Meaning: "less state does no harm"}
)

var streamLagRule = &analysis.Rule{
	ID:      "stream-lag",
	Summary: "A stream falls behind, or its state grows without bound.",
	Fires: "Most micro-batches take longer than the trigger interval, or they run back to back while their input and duration keep growing. The log does " +
		"not record the interval, so it is inferred from batches that waited. State counts if it grows steadily and no row is ever removed, unless a " +
		"watermark will remove some later. A watermark removes nothing in complete mode, or if the event time is not among the keys. The first batch " +
		"is ignored as warm-up.",
	Fix:        "Make each batch cheaper or add cores; limit its input; give stateful operators a watermark that they can use.",
	Pricing:    "None: a stream runs until it is stopped.",
	Thresholds: []*analysis.Threshold{lagGrowth, lagMinBatches, lagBusyShare, lagMinState},
	Check:      checkStreamLag,
}

func checkStreamLag(p *analysis.Pass) {
	for i, stream := range p.App.Streams {
		if n := len(stream.Series); n < 4 || float64(n) < p.Threshold(lagMinBatches) {
			continue
		}
		name := cmp.Or(stream.Name, fmt.Sprint(i+1))
		for kind, find := range []func(*analysis.Pass, *model.Stream) (analysis.Draft, bool){findLag, findStateGrowth} {
			if d, found := find(p, stream); found {
				d.Key, d.Where, d.AtLeast = fmt.Sprint(kind, name), "stream "+units.Clip(name, 24), analysis.Warning
				d.Spans = []model.Span{{Start: stream.Batches[0].Start, End: max(stream.Batches[0].Start, stream.Batches[len(stream.Batches)-1].End)}}
				p.Report(d)
			}
		}
	}
}

// thirds gives the median of a value over the first and the last third of some batches.
func thirds(batches []model.Batch, value func(model.Batch) int64) (early, late int64) {
	median := func(part []model.Batch) int64 {
		values := make([]int64, len(part))
		for i, b := range part {
			values[i] = value(b)
		}
		return model.QuantilesOf(values).Median
	}
	third := max(len(batches)/3, 1)
	return median(batches[:third]), median(batches[len(batches)-third:])
}

// triggerInterval infers a processing-time trigger, which fires on multiples of its interval, from the batches
// that waited for it. It returns 0 if none waited, or if they fit no whole number of seconds.
func triggerInterval(batches []model.Batch) int64 {
	const waitedMS, lateMS = 200, 50
	var seconds int64
	var waited int
	for _, b := range batches[1:] {
		if b.PauseMS < waitedMS {
			continue
		}
		if b.Start%1000 > lateMS {
			return 0
		}
		waited++
		for n := b.Start / 1000; n != 0; {
			seconds, n = n, seconds%n
		}
	}
	if waited < 2 {
		return 0
	}
	return 1000 * seconds
}

func findLag(p *analysis.Pass, stream *model.Stream) (d analysis.Draft, found bool) {
	batches := stream.Series[1:]
	interval := triggerInterval(stream.Batches)
	earlyMS, lateMS := thirds(batches, model.Batch.Duration)
	earlyRows, lateRows := thirds(batches, func(b model.Batch) int64 { return b.InputRows })
	busyMS, pausedMS := int64(0), -batches[0].PauseMS
	for _, b := range batches {
		busyMS, pausedMS = busyMS+b.Duration(), pausedMS+b.PauseMS
	}
	growth := p.Threshold(lagGrowth)
	switch backToBack := units.Ratio(busyMS, busyMS+pausedMS) > p.Threshold(lagBusyShare); {
	case interval > 0 && lateMS > interval:
		d.Summary = fmt.Sprintf("Its latest batches take %s, on a trigger that appears to be %s.", units.Duration(lateMS), units.Duration(interval))
	case backToBack && units.Ratio(lateMS, earlyMS) >= growth && units.Ratio(lateRows, earlyRows) >= growth:
		d.Summary = fmt.Sprintf("Its batches follow each other without a pause and have grown from %s and %s to %s and %s, so input arrives faster than it is processed.",
			units.Duration(earlyMS), units.Plural(earlyRows, "row"), units.Duration(lateMS), units.Plural(lateRows, "row"))
	default:
		return d, false
	}
	d.Title, d.Summary = "A stream falls behind", "The stream is falling behind. "+d.Summary
	d.Evidence = analysis.Evidence{rulekit.Number("batches", stream.BatchCount), rulekit.Number("early_batch_ms", earlyMS), rulekit.Number("late_batch_ms", lateMS), rulekit.Number("late_batch_rows", lateRows)}
	perSecond := 1000 * units.Ratio(lateRows, lateMS)
	d.Fixes = append([]fix.Fix{fix.Keeps(fmt.Sprintf("Make a batch cheaper, or add cores and source partitions: it handles about %s a second now.", units.Plural(int64(perSecond), "row")))},
		boundBatches(p.App, stream, int64(perSecond*float64(cmp.Or(interval, lateMS))/1000))...)
	return d, true
}

// anyBatches is the condition of a fix that changes the size of a stream's batches.
const anyBatches = "the result does not depend on where batches end, as it does for rows that are late for a watermark"

// boundBatches limits a batch by the option that the stream's source has, to the rows that fit a time.
func boundBatches(app *model.Application, stream *model.Stream, rows int64) []fix.Fix {
	const text = "Limit the size of each batch%s, so that a backlog cannot cause an OOM. That does not help the stream catch up."
	for op := range lastPlan(app, stream).Subtree() {
		switch scan := op.Scan(); {
		case scan == nil:
		case scan.Format == "kafka" && rows > 0:
			return []fix.Fix{fix.KeepsIf(fmt.Sprintf(text, " with this option of the read"), anyBatches).
				By(fix.ReadOption{Scan: op, Name: "maxOffsetsPerTrigger", Value: fmt.Sprint(fix.RoundCount(rows))})}
		case scan.Source == plan.FileSource && !scan.Log:
			return []fix.Fix{fix.KeepsIf(fmt.Sprintf(text, " with the option maxFilesPerTrigger on the read of "+scan.Table.Short()), anyBatches)}
		case scan.Format == "rate":
			return nil
		}
	}
	return []fix.Fix{fix.KeepsIf(fmt.Sprintf(text, " with the source's own limit, such as maxOffsetsPerTrigger or maxFilesPerTrigger"), anyBatches)}
}

// lastPlan is the plan of a stream's latest batch that read anything, or nil. A batch is described by its stream's id.
func lastPlan(app *model.Application, stream *model.Stream) *model.Operator {
	for _, q := range slices.Backward(app.Queries) {
		ofStream := strings.Contains(q.Description, stream.ID) || len(app.Streams) == 1
		if ofStream && len(q.Jobs) > 0 && q.Jobs[0].Streaming && q.Plan != nil && model.SumTotals(q.Stages).Input.Records > 0 {
			return q.Plan
		}
	}
	return nil
}
