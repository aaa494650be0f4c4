package rules

import (
	"testing"

	"github.com/stagelight/stagelight/analysis/internal/logtest"
	"github.com/stagelight/stagelight/eventlog"
)

func TestCacheUnused(t *testing.T) {
	use := cached(eventlog.StorageLevel{Memory: true}, work(minute).Tasks)
	fires(t, "cache-unused", logtest.New().Job("count at job.py:3", use)).says("cache at job.py:2", "Remove the cache()")
	doesNotFire(t, "cache-unused", "a cache that is read again", logtest.New().Job("count at job.py:3", use).Job("count at job.py:4", use))
	running := logtest.New()
	running.Unfinished = true
	doesNotFire(t, "cache-unused", "a log that has not ended", running.Job("count at job.py:3", use))
}

func TestACacheThatOneStageReadsTwice(t *testing.T) {
	level := eventlog.StorageLevel{Memory: true}
	joined := stage{Tasks: work(minute).Tasks, RDDs: []eventlog.RDDInfo{
		{ID: 1, Name: "ShuffledRDD", Level: level, Partitions: 8}, {ID: 2, Name: "MapPartitionsRDD", Parents: []int32{1}},
		{ID: 3, Name: "CoGroupedRDD", Parents: []int32{1, 2}},
	}}
	doesNotFire(t, "cache-unused", "an RDD that is joined with its own totals", logtest.New().Job("count at Job.scala:3", joined))
}

func TestALibrarysOwnCache(t *testing.T) {
	index := cached(eventlog.StorageLevel{Memory: true}, work(minute).Tasks)
	index.RDDs[0].Name = "Temporary RDD cached in AttachDistributedSequenceExec(7)"
	doesNotFire(t, "cache-unused", "the cache behind pandas-on-Spark's default index", logtest.New().Job("count at job.py:3", index))
}

func TestACacheThatOnlyFeedsAnother(t *testing.T) {
	both := cached(eventlog.StorageLevel{Memory: true}, work(minute).Tasks)
	both.RDDs = append(both.RDDs, eventlog.RDDInfo{ID: 2, Level: both.RDDs[0].Level, Partitions: 8, CallSite: "cache at job.py:5", Parents: []int32{1}})
	fires(t, "cache-unused", logtest.New().Job("count at job.py:6", both).Job("count at job.py:7", both)).says("RDD 1,")
}

func TestACacheOfATableAsItIs(t *testing.T) {
	only(t, "cache-unused", analyze(logtest.Recorded(t, "cache_unused_table.fault"))).says("holds rows of the table", "Its 2 reads")
	for _, name := range []string{"cache_unused_table.fixed", "cache_overflow.fixed"} {
		if found := findingsOf(analyze(logtest.Recorded(t, name)), "cache-unused"); len(found) > 0 {
			t.Errorf("%s: %s", name, found[0].Summary)
		}
	}
}
