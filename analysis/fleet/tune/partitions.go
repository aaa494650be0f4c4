package tune

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/stagelight/stagelight/analysis/fleet/history"
	"github.com/stagelight/stagelight/analysis/fleet/store"
	"github.com/stagelight/stagelight/analysis/units"
)

// sizePartitions proposes a number only where the latest run's largest shuffle had just as many tasks as the setting
// says. Otherwise the program or AQE chose them, and the setting would have no effect.
func (t *tuner) sizePartitions(h *history.History) error {
	const ideal, tiny = 128 * units.MiB, 4 * units.MiB
	row, key := t.latest.row, "spark.sql.shuffle.partitions"
	now, adaptive := units.OrZero(row.ShufflePartitions), t.app.Setting(nil, "spark.sql.adaptive.enabled").True()
	const initialKey = "spark.sql.adaptive.coalescePartitions.initialPartitionNum"
	if initial := int64(t.app.Setting(nil, initialKey).Number()); adaptive && initial > 0 && t.app.Setting(nil, "spark.sql.adaptive.coalescePartitions.enabled").True() {
		key, now = initialKey, initial
	}
	largest, _ := highest(append(slices.Clip(t.basis), t.latest), func(a *store.Application) *int64 { return a.LargestShuffleBytes })
	if now == 0 || largest == 0 {
		return nil
	}
	decides := false
	for day := range history.ByDay([]*history.Run{t.latest.Run}) {
		err := h.Source.Stages(day, func(s *store.Stage) {
			decides = decides || s.RunID == row.RunID && s.ShuffleReadBytes == units.OrZero(row.LargestShuffleBytes) && s.Tasks-s.FailedTasks == now
		}, "run_id", "shuffle_read_bytes", "tasks", "failed_tasks")
		if err != nil {
			return err
		}
	}
	cores := t.Proposed.Executors * t.Proposed.ExecutorCores
	wanted := (max(largest/ideal, 1) + cores - 1) / cores * cores // whole waves
	if each := largest / now; decides && (each > 2*ideal || now < cores && each > tiny || each < tiny && now > 4*wanted && !adaptive) {
		t.set(key, strconv.FormatInt(wanted, 10), fmt.Sprintf("its largest shuffle of %s gives each of %s partitions %s", units.Bytes(largest), units.Count(now), units.Bytes(each)))
		t.note("The times leave out what the change of shuffle partitions saves.")
	}
	return nil
}
