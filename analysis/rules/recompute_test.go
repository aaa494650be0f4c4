package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/internal/logtest"
	"github.com/stagelight/stagelight/eventlog"
)

func TestRecompute(t *testing.T) {
	twice := func(format string, secondRows int64) *logtest.Program {
		p := logtest.New()
		for i, rows := range []int64{1e6, secondRows} {
			p.Query(fmt.Sprintf("count at job.py:%d", i+1),
				stage{Plan: logtest.Scan(format, "events", 8, gib, rows), Tasks: logtest.Tasks(8, task{MS: minute, Input: rows / 1e6 * 100 * mib, Rows: rows})})
		}
		return p
	}
	fires(t, "recompute", twice("json", 1e6)).shows("runs", 2).saves(57 * second).says("<your DataFrame>.persist()")
	doesNotFire(t, "recompute", "the same plan on other data", twice("json", 2e6))
	doesNotFire(t, "recompute", "a plain scan of columnar files", twice("parquet", 1e6))
}

func ordersTable(format, schema string) *logtest.Op {
	return logtest.Table(format, "orders", schema).Files(8, 800*mib).Rows(8e6).Runs(work(minute).Tasks)
}

func TestACountThatOnlyFeedsALog(t *testing.T) {
	cleaned := func(schema string) *logtest.Op {
		return ordersTable("parquet", schema).Where("(price# > 5)").GroupBy("id")
	}
	program := func(counted *logtest.Op) *logtest.Program {
		return logtest.New().SQL("count at job.py:4", counted.Count()).SQL("save at job.py:5", cleaned("id:bigint,price:double,city:string").Save("totals", ""))
	}
	fires(t, "recompute", program(cleaned("id:bigint,price:double"))).is(analysis.Critical).
		says("orders deduplicated by id", "the write to totals", "after any orderBy").hasNoCode()
	doesNotFire(t, "recompute", "a count of other rows", program(ordersTable("parquet", "id:bigint,price:double").Where("(price# < 0)").GroupBy("id")))
}

func TestOneTableReadForEachAnswer(t *testing.T) {
	program := func(format string) *logtest.Program {
		p := logtest.New()
		for _, column := range []string{"id", "price", "city"} {
			p.SQL("count at job.py:4", ordersTable(format, column+":string").Where("isnull("+column+"#)").Rows(100).Count())
		}
		return p
	}
	fires(t, "recompute", program("csv")).saves(114 * second).says("in one pass").hasNoCode()
	doesNotFire(t, "recompute", "scans of different columns", program("parquet"))
}

func TestOneApproxQuantileForEachColumn(t *testing.T) {
	program := func(action, format string) *logtest.Program {
		p := logtest.New()
		for _, column := range []string{"id", "price", "weight"} {
			p.SQL(action+" at job.py:4", ordersTable(format, column+":double").Then("Generate posexplode(array("+column+"#)), false, [index#, value#]").
				GroupBy("index", "approx_percentile(value#, [0.5], 1000, 0, 0)").Rows(1))
		}
		return p
	}
	fires(t, "recompute", program("approxQuantile", "csv")).shows("runs", 3).says("Call approxQuantile once")
	doesNotFire(t, "recompute", "scans of different columns", program("approxQuantile", "parquet"))
}

func TestALoopOfCountsAndDistinctCounts(t *testing.T) {
	const distinct = "HashAggregate(keys=[id#], functions=[])"
	p := logtest.New()
	for _, column := range []string{"price", "city"} {
		broken := func() *logtest.Op {
			return ordersTable("csv", "id:bigint,"+column+":string").Where("isnull(" + column + "#)").Rows(100)
		}
		p.SQL("count at job.py:4", broken().Count()).SQL("count at job.py:5", broken().Then(distinct).Rows(90).ShuffleBy("id").Then(distinct).Rows(80).Count())
	}
	fires(t, "recompute", p).shows("runs", 4).says("in one pass")
}

func TestACacheThatCostsMoreThanItSaves(t *testing.T) {
	p := logtest.New()
	for _, target := range []string{"north", "south"} {
		p.SQL("save at job.py:4", logtest.Table("csv", "orders", "id:bigint").Files(8, 8*gib).Save(target, "id").Runs(logtest.Tasks(8, task{MS: 20 * second, Input: gib, Rows: 1e7})))
	}
	doesNotFire(t, "recompute", "two quick passes over a large file", p)
}

func TestAnRDDThatIsReadOnEachPass(t *testing.T) {
	p := logtest.New()
	for i := range int32(3) {
		p.Job("reduce at job.py:9", stage{Tasks: work(minute).Tasks, RDDs: []eventlog.RDDInfo{{ID: 0, Name: "s3a://lake/points"}, {ID: 1 + i, Name: "PythonRDD", Parents: []int32{0}}}})
	}
	fires(t, "recompute", p).saves(80*second).says("s3a://lake/points", "<your RDD>.", "may be far smaller")
}

func TestADataFrameThatALibraryReadsTwice(t *testing.T) {
	twice := func(ms int64) *logtest.Program {
		p := logtest.New()
		for id := range int32(2) {
			p.Job("fit at Job.scala:5", stage{Tasks: logtest.Tasks(8, task{MS: ms, Input: gib, Rows: 1e6}), RDDs: []eventlog.RDDInfo{{ID: id, Name: "FileScanRDD"}}})
		}
		return p
	}
	if f := fires(t, "recompute", twice(10*minute)).saves(359 * second).says("may be far smaller"); f.SavingRangeMS[0] > minute {
		t.Errorf("work that may not be shared is sure to save %d ms", f.SavingRangeMS[0])
	}
	doesNotFire(t, "recompute", "files that are quicker to read again than to cache", twice(30*second))
}

// latest is the newest version of each order, with some of its columns.
func latest(schema string) *logtest.Op {
	return ordersTable("parquet", schema).ShuffleBy("id").Rows(8e6).Bytes(200*mib).Window("row_number()", "id", "day").Runs(work(minute).Tasks).
		Where("(_we0# = 1)").Rows(4e6)
}

func TestOneFrameWithOtherColumnsAndFilters(t *testing.T) {
	stores := func() *logtest.Op { return logtest.Table("parquet", "stores", "sid:int").Files(1, mib).Rows(100) }
	p := logtest.New().
		SQL("count at job.py:4", latest("id:bigint,day:date,store:int").BroadcastJoin(stores(), "LeftOuter", "store", "sid").Rows(4e6).Count()).
		SQL("save at job.py:5", latest("id:bigint,day:date,store:int,price:double").BroadcastJoin(stores(), "LeftOuter", "store", "sid").Rows(4e6).Save("facts", "")).
		SQL("save at job.py:6", latest("id:bigint,day:date,store:int,price:double").Where("(price# < 0)").Rows(9).
			SortMergeJoin(stores(), "Inner", "store", "sid").Rows(9).Save("rejected", ""))
	fires(t, "recompute", p).shows("runs", 3).says("3 actions each computed the join of orders and stores", "persist()")
}

func TestAStepThatCallsOneFunctionSeveralTimesIsNoRepeat(t *testing.T) {
	doesNotFire(t, "recompute", "one pass", planned(fromPython, latest("id:bigint,store:int,note:string").
		Select("store, sha2(note#, 256) AS a#, concat(sha2(note#, 256), x) AS b#, upper(sha2(note#, 256)) AS c#").Runs(busyTasks).Save("hashed", "")))
}

func TestAViewThatOneQueryExpandsTwice(t *testing.T) {
	twice := func(left, right *logtest.Op) *logtest.Program {
		return logtest.New().SQL("collect at job.py:4", left.SortMergeJoin(right, "Inner", "id", "id"))
	}
	fires(t, "recompute", twice(latest("id:bigint,day:date"), latest("id:bigint,day:date,price:double"))).says("One query computed a window over orders 2 times", "CACHE TABLE")
	shuffled := latest("id:bigint,day:date").ShuffleBy("id")
	doesNotFire(t, "recompute", "a reused exchange", twice(shuffled, shuffled))
}

func TestADatasetThatWouldNotFitIsWrittenOnce(t *testing.T) {
	p := logtest.New()
	for _, target := range []string{"north", "south", "west"} {
		rows := logtest.Table("parquet", "orders", "note:string").Files(8, 80*gib).Rows(4e9).UDF("clean(note#)").Runs(work(300 * minute).Tasks)
		p.SQL("save at job.py:4", rows.Save(target, "").Files(8, gib))
	}
	fires(t, "recompute", p).says("Parquet once", "would likely not fit").hasNoCode()
}

func TestOneQueryForEachValue(t *testing.T) {
	program := func(format, comparison string, rows func(int) int64) *logtest.Program {
		p := logtest.New()
		for i, city := range []string{"Oslo", "Bergen", "Molde", "Narvik"} {
			p.SQL("collect at job.py:4", ordersTable(format, "city:string,day:date").Rows(rows(i)).Where("(city# "+comparison+" "+city+")").Rows(1000).GroupBy("day", "count(1)"))
		}
		return p
	}
	all := func(int) int64 { return 8e6 }
	fires(t, "recompute", program("parquet", "=", all)).shows("runs", 4).says("another value of city", "add city to each groupBy")
	doesNotFire(t, "recompute", "queries that each read their own part of the table", program("parquet", "=", func(i int) int64 { return 2e6 + int64(i) }))
	doesNotFire(t, "recompute", "ranges, which a groupBy does not replace", program("parquet", ">", all))
}

func TestOneJoinOfRDDsInThreeJobs(t *testing.T) {
	p := logtest.New()
	for range 3 {
		p.Job("count at Job.scala:9", stage{Tasks: work(minute).Tasks, RDDs: []eventlog.RDDInfo{
			{ID: 3, Name: "CoGroupedRDD", CallSite: "join at Job.scala:5", Parents: []int32{1, 2}},
			{ID: 4, Name: "MapPartitionsRDD", CallSite: "map at Job.scala:6", Parents: []int32{3}},
		}})
	}
	fires(t, "recompute", p).shows("runs", 3).says("map at Job.scala:6", "join at Job.scala:5")
}

func TestAShuffleThatIsReusedOutsideTheSharedDataset(t *testing.T) {
	program := func(alsoForReturns bool) *logtest.Program {
		p := logtest.New()
		for i, other := range []string{"returns", "refunds"} {
			newest := latest("id:bigint,day:date").ShuffleBy("id").Rows(4e6)
			with := func(table, key string) *logtest.Op {
				return logtest.Table("parquet", table, key+":bigint").Files(1, mib).Rows(1000).SortMergeJoin(newest, "LeftSemi", key, "id").Rows(100)
			}
			rows := with("sales", "sold")
			if alsoForReturns {
				rows = logtest.Operator("Union", rows, with(other, "returned"))
			}
			p.SQL(fmt.Sprint("save at job.py:", 4+i), rows.Save("of_"+other, ""))
		}
		return p
	}
	fires(t, "recompute", program(false)).says("computed the join of sales and orders")
	// With that join in a cache, each query would still compute the window for its other join.
	fires(t, "recompute", program(true)).says("computed a window over orders")
}

func TestAViewIsGivenItsTablesAndFilters(t *testing.T) {
	joined := func(schema string) *logtest.Op {
		rows := latest(schema)
		for _, table := range []string{"stores", "towns", "days"} {
			side := logtest.Table("parquet", table, table+"_id:int,"+table+"_kind:int").Files(1, mib).Rows(100).Where("(" + table + "_kind# = 1)").Rows(10)
			rows = rows.BroadcastJoin(side, "Inner", "store", table+"_id").Rows(1e6)
		}
		return rows
	}
	p := logtest.New().SQL("collect at job.py:4", joined("id:bigint,day:date,store:int").SortMergeJoin(joined("id:bigint,day:date,store:int,price:double"), "Inner", "id", "id"))
	fires(t, "recompute", p).says("It reads orders, stores, towns and days.", "stores_kind, towns_kind and days_kind inside it")
}

func TestACacheWhosePartitionsAQEWouldNotCoalesce(t *testing.T) {
	program := func(version string, tasks int) *logtest.Program {
		p := logtest.New()
		p.Version = version
		for _, target := range []string{"north", "south"} {
			totals := logtest.Table("parquet", "orders", "store:int,price:double").Files(2, 80*mib).Rows(8e6).Runs(logtest.Tasks(2, task{MS: 2 * second})).
				GroupBy("store", "sum(price#)").Rows(100)
			p.SQL("save at job.py:4", totals.Runs(logtest.Tasks(tasks, task{MS: 5})).Save(target, "").Files(1, mib))
		}
		return p
	}
	const key = "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning"
	fires(t, "recompute", program("4.1.2", 1)).proposes(key, "true")
	if f := fires(t, "recompute", program("4.1.2", 200)); len(f.Fixes[0].Settings) > 0 {
		t.Errorf("a shuffle that AQE did not coalesce is told %v", f.Fixes[0].Settings)
	}
	doesNotFire(t, "recompute", "a Spark on which those tasks cost more than the cache saves", program("3.5.5", 1))
}

func TestLikeAggregatesInOneQuery(t *testing.T) {
	only(t, "recompute", analyze(logtest.Recorded(t, "recompute_branches.fault"))).shows("runs", 4).says("aggregates visits by clinic 4 times", "FILTER")
	if found := findingsOf(analyze(logtest.Recorded(t, "recompute_branches.fixed")), "recompute"); len(found) > 0 {
		t.Errorf("with one aggregate: %s", found[0].Summary)
	}
}

func TestAnEarlierActionIsNoPartOfALoop(t *testing.T) {
	nulls := func(column string) *logtest.Op {
		return ordersTable("csv", column+":string").Where("isnull(" + column + "#)").Rows(100).Count()
	}
	p := logtest.New().SQL("count at job.py:2", nulls("note"))
	for i := range 10 {
		p.Job(fmt.Sprint("save at job.py:", 10+i), work(second))
	}
	for _, column := range []string{"id", "price", "city"} {
		p.SQL("count at job.py:40", nulls(column))
	}
	fires(t, "recompute", p).omits("starting with count at job.py:2")
}

func TestRowsThatWereJustWrittenAreReadBack(t *testing.T) {
	only(t, "recompute", analyze(logtest.Recorded(t, "recompute_written.fault"))).shows("runs", 4).says("writes these rows to clean_taps", "spark.read.parquet(")
	if found := findingsOf(analyze(logtest.Recorded(t, "recompute_written.fixed")), "recompute"); len(found) > 0 {
		t.Errorf("once they are read back: %s", found[0].Summary)
	}
}

func TestALookAtAFrameBeforeItsUse(t *testing.T) {
	for name, words := range map[string][]string{
		"show": {"show() took 15s", "the write to readers then computed again"}, "rdd_look": {"rdd.isEmpty()", "the write to often likely ran again"},
		"is_empty": {"isEmpty() took 12s", "empties the table"}, "pivot": {"pivot() was given no values", ".pivot("},
	} {
		only(t, "recompute", analyze(logtest.Recorded(t, "recompute_"+name+".fault"))).shows("runs", 2).says(words...)
	}
}

func TestInANotebookAShowIsWanted(t *testing.T) {
	app := logtest.Recorded(t, "recompute_show.fault")
	app.Interactive = true
	for _, f := range findingsOf(analyze(app), "recompute") {
		if strings.Contains(f.Summary, "show()") {
			t.Error(f.Summary)
		}
	}
}
