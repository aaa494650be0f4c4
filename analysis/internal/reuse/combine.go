package reuse

import (
	"slices"

	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/estimate"
	"github.com/stagelight/stagelight/analysis/internal/tasktime"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

// Combined prices answering several queries, given by their tops, with the first of them. For each of the others it
// returns what that saves: the work that an earlier one did on the very same rows, and the fixed cost of its tasks.
func Combined(g *dataflow.Graph, tops []*dataflow.Dataset) []estimate.TimeSaved {
	// A task takes this long to start, open its input and compile its code, and the combined query keeps a little of all.
	const fixedMS, kept = 150, 0.05
	saved, done, costs := make([]estimate.TimeSaved, len(tops)), doneWork{}, stageCosts{}
	rows := func(d *dataflow.Dataset) uint64 { return workedOn(g, d).Key() }
	for i, top := range tops {
		for _, p := range done.repeated(g, slices.Collect(top.Upstream()), rows).list {
			if i == 0 {
				break
			}
			all := costs.of(p.stage)
			share := units.Ratio(p.ms(all), all.ms)
			// What its own rows usually cost is no fixed cost, up to half of a short task.
			ownMS := usualPace / 2 * max(all.ns-p.ns, 0) / 1e6 / float64(max(p.stage.TaskCount(), 1))
			saved[i].Add(tasktime.Reduce(p.stage, func(t *model.Task) int64 {
				left := (1 - share) * float64(t.RunMS)
				left = max(left-fixedMS, min(left/2, ownMS), kept*float64(t.Duration()))
				return t.Duration() - int64(left)
			}))
		}
	}
	return saved[1:]
}
