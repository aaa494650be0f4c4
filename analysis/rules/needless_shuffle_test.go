package rules

import (
	"testing"

	"github.com/stagelight/stagelight/analysis/internal/logtest"
	"github.com/stagelight/stagelight/eventlog"
)

const needlessShuffle = "needless-shuffle"

func billionOrders(tasks []task) *logtest.Op {
	return logtest.Table("parquet", "orders", "id:bigint,store:int,note:string").Rows(1e9).Runs(tasks)
}

func TestNeedlessRepartition(t *testing.T) {
	spread := func(keys string) *logtest.Op {
		return billionOrders(busyTasks).Repartition(8, keys).Rows(1e9).Bytes(60 * gib)
	}
	totals := func(op *logtest.Op) *logtest.Op {
		return op.Then("HashAggregate(keys=[store#], functions=[partial_sum(id#)])").Rows(400).Runs(busyTasks).ShuffleBy("store").Rows(400).
			Then("HashAggregate(keys=[store#], functions=[sum(id#)])").Rows(50)
	}
	fires(t, needlessShuffle, planned(fromPython, totals(spread("")))).says("Remove the repartition", "1B rows of orders", "by store")
	users := logtest.Table("parquet", "users", "uid:bigint").Rows(1e8)
	fires(t, needlessShuffle, planned(fromScala, spread("store").ShuffleBy("id").Rows(1e9).Bytes(60*gib).Runs(busyTasks).SortMergeJoin(users, "Inner", "id", "uid"))).
		says("join of orders with users")
	fires(t, needlessShuffle, planned(fromSQL, spread("store").Then("HashAggregate(keys=[store#], functions=[partial_sum(id#)])").Rows(50).
		Then("HashAggregate(keys=[store#], functions=[sum(id#)])").Rows(50).Runs(busyTasks))).says("would combine them", "DISTRIBUTE BY")

	doesNotFire(t, needlessShuffle, "a repartition that shapes a write", planned(fromPython, spread("store").Save("by_store", "store").Runs(busyTasks)))
	doesNotFire(t, needlessShuffle, "a repartition for a Python function", planned(fromPython, totals(spread("").UDF("score(note#)"))))
	doesNotFire(t, needlessShuffle, "a repartition for a costly expression", planned(fromPython, totals(spread("").Select("store, regexp_replace(note#, a+, b, 1) AS id#"))))
	oneFile := billionOrders([]task{{MS: 8 * minute}}).Repartition(8, "").Rows(1e9).Bytes(gib)
	doesNotFire(t, needlessShuffle, "a repartition that spreads one task's rows", planned(fromPython, oneFile.Then("HashAggregate(keys=[id#], functions=[partial_count(1)])").
		Rows(9e8).Runs(logtest.Tasks(8, task{MS: 3 * minute})).ShuffleBy("id").Rows(9e8).Bytes(gib).Then("HashAggregate(keys=[id#], functions=[count(1)])")))
}

func TestADistinctThatRemovesNoRows(t *testing.T) {
	const step = "HashAggregate(keys=[id#, store#], functions=[])"
	distinct := func(input *logtest.Op, kept int64) *logtest.Op {
		return input.Then(step).Rows(1e9).Runs(busyTasks).ShuffleBy("id, store").Rows(1e9).Bytes(20 * gib).Then(step).Rows(kept).Runs(busyTasks)
	}
	half := func(name string) *logtest.Op { return logtest.Table("parquet", name, "id:bigint,store:int").Rows(5e8) }
	fires(t, needlessShuffle, planned(fromPython, distinct(billionOrders(nil), 1e9).Save("clean", ""))).says("finds none", "Remove the distinct", "never have duplicates")
	fires(t, needlessShuffle, planned(fromSQL, distinct(logtest.Operator("Union", half("sales"), half("refunds")), 1e9).Save("all", ""))).says("UNION ALL")
	recent := func(kept int64) *logtest.Program {
		return planned(fromPython, distinct(billionOrders(nil), 9e8).Where("(day# > 27)").Rows(kept).Save("recent", ""))
	}
	fires(t, needlessShuffle, recent(1e8)).says("keeps only 100M", "Move the filter")
	doesNotFire(t, needlessShuffle, "a filter that keeps most rows", recent(8e8))
	doesNotFire(t, needlessShuffle, "one row of many for each key", planned(fromPython, distinct(billionOrders(nil), 1e7).Where("(day# > 27)").Rows(1e6).Save("recent", "")))
	doesNotFire(t, needlessShuffle, "a shuffle that keeps a coalesce from the scan", planned(fromPython, distinct(billionOrders(nil), 1e9).Then("Coalesce 1").Save("clean", "")))
	doesNotFire(t, needlessShuffle, "one duplicate", planned(fromPython, distinct(billionOrders(nil), 1e9-1).Save("clean", "")))
	doesNotFire(t, needlessShuffle, "a check for duplicates", planned(fromPython, distinct(billionOrders(nil), 1e9).Count()))
}

func TestAWindowThatDoesTheJobOfAGroupBy(t *testing.T) {
	totals := func(function, orderBy string, groups int64) *logtest.Program {
		window := billionOrders(nil).Window(function, "store", orderBy).Runs(busyTasks)
		window.Children[0].Children[0].Rows(1e9).Bytes(20 * gib)
		return planned(fromPython, window.Then("HashAggregate(keys=[store#, _we0#], functions=[])").Rows(groups).Save("totals", ""))
	}
	fires(t, needlessShuffle, totals("sum(id#)", "", 500)).says("sum(id)", "Group by store")
	doesNotFire(t, needlessShuffle, "a running total", totals("sum(id#)", "id", 500))
	doesNotFire(t, needlessShuffle, "a function that a groupBy cannot combine", totals("collect_list(id#, 0, 0)", "", 500))
	doesNotFire(t, needlessShuffle, "about as many groups as rows", totals("sum(id#)", "", 4e8))
}

func TestAFilterAfterAWindow(t *testing.T) {
	const previous, running, recent = "-1, -1", "unboundedpreceding$(), currentrow$()", "(day# >= 2026-03-11)"
	filtered := func(frame, condition string, kept int64) *logtest.Program {
		sorted := billionOrders(nil).Window("", "store", "id").Children[0]
		sorted.Children[0].Rows(1e9).Bytes(20 * gib)
		window := sorted.Then("Window [sum(id#) windowspecdefinition(specifiedwindowframe(RowFrame, " + frame + ")) AS _we0#], [store#], [id# ASC NULLS FIRST]")
		return planned(fromPython, window.Runs(busyTasks).Where(condition).Rows(kept).Save("recent", ""))
	}
	fires(t, needlessShuffle, filtered(previous, "("+recent+" AND isnotnull(_we0#))", 1e8)).says("A window by store", "The filter on day right", "keeps only 100M", "margin")
	doesNotFire(t, needlessShuffle, "a filter that keeps most rows", filtered(previous, recent, 8e8))
	doesNotFire(t, needlessShuffle, "a filter on the window's result too", filtered(previous, "("+recent+" AND (_we0# = 1))", 1e6))
	doesNotFire(t, needlessShuffle, "a running total, which needs the earlier days", filtered(running, recent, 1e8))
	doesNotFire(t, needlessShuffle, "rows that are picked from among their neighbours", filtered(previous, "(note# = alarm)", 1e8))
}

func TestAWindowThatKeepsOneRowOfEachGroup(t *testing.T) {
	latest := func(schema, condition string, groups int64) *logtest.Program {
		window := logtest.Table("parquet", "orders", schema).Rows(1e9).Window("row_number()", "store", "id").Runs(busyTasks)
		window.Children[0].Children[0].Rows(1e9).Bytes(20 * gib)
		return planned(fromPython, window.Where(condition).Rows(groups).Save("first", ""))
	}
	fires(t, needlessShuffle, latest("id:bigint,store:string,price:double", "(_we0# = 1)", 500)).says("each of the 500 groups", "min_by(<the column>, id)")
	doesNotFire(t, needlessShuffle, "a string, for which the aggregate would sort too", latest("id:bigint,store:int,note:string", "(_we0# = 1)", 500))
	doesNotFire(t, needlessShuffle, "the first three", latest("id:bigint,store:int", "(_we0# <= 3)", 1500))
	doesNotFire(t, needlessShuffle, "few rows in a group", latest("id:bigint,store:int", "(_we0# = 1)", 4e8))
}

func TestNeedlessSort(t *testing.T) {
	sorted := func() *logtest.Op {
		return billionOrders(busyTasks).Then("Exchange rangepartitioning(note# ASC NULLS FIRST, 8), ENSURE_REQUIREMENTS").Rows(1e9).Bytes(60 * gib).
			Then("Sort [note# ASC NULLS FIRST], true, 0").Runs(busyTasks)
	}
	fires(t, needlessShuffle, planned(fromPython, sorted().Window("rank(id#)", "store", "id"))).says("Remove the sort", "window over orders by store").hasNoCode()
	for _, function := range []string{"first_value(id#, false)", "any_value(id#, false)", "array_agg(id#, 0, 0)", "max_by(id#, store#)", "own_udaf(id#)"} {
		doesNotFire(t, needlessShuffle, "a sort before "+function, planned(fromPython, sorted().GroupBy("store", function).Rows(50)))
	}
	fires(t, needlessShuffle, planned(fromPython, sorted().GroupBy("store", "sum(id#)", "count(distinct note#)").Rows(50))).says("Remove the sort")
	doesNotFire(t, needlessShuffle, "a sorted result", planned(fromPython, sorted().Save("sorted", "")))
	doesNotFire(t, needlessShuffle, "an order that first() may count on", planned(fromPython, sorted().GroupBy("store", "first(id#, false)")))
	doesNotFire(t, needlessShuffle, "a sort before one file is written", planned(fromPython, sorted().Repartition(1, "").Save("sorted", "")))
}

func TestNeedlessShuffleOfAnRDD(t *testing.T) {
	writing := logtest.Tasks(8, task{MS: minute, Input: gib, Rows: 1e8, Written: gib})
	reading := func(out int64) []task {
		return logtest.Tasks(8, task{MS: minute, Shuffled: gib, Rows: 1e8, Result: out})
	}
	source := stage{Tasks: writing, RDDs: []eventlog.RDDInfo{rdd(200, "/data/clicks", "textFile at Job.scala:3")}}
	jvm := func(action, call string, out int64) *logtest.Program {
		return logtest.New().Job(action, source, stage{Tasks: reading(out), RDDs: []eventlog.RDDInfo{rdd(201, "ShuffledRDD", call, 200)}})
	}
	fires(t, needlessShuffle, jvm("collect at Job.java:9", "groupByKey at Job.java:7", 9000)).says("Job.java:7").says(".reduceByKey(<a function")
	fires(t, needlessShuffle, jvm(fromScala, "groupByKey at Job.scala:7", 9000)).hasCode("scala", ".reduceByKey(<a function")
	saving := func(bytes int64) *logtest.Program {
		tasks := logtest.Tasks(8, task{MS: minute, Shuffled: gib, Rows: 1e8, Output: bytes})
		return logtest.New().Job("runJob at SparkHadoopWriter.scala:83", source, stage{Tasks: tasks, RDDs: []eventlog.RDDInfo{rdd(201, "ShuffledRDD", "groupByKey at Job.scala:7", 200)}})
	}
	fires(t, needlessShuffle, saving(9000)).says("Job.scala:7")
	doesNotFire(t, needlessShuffle, "a job that takes a few groups", saving(0))
	fires(t, needlessShuffle, jvm("take at Job.scala:9", "sortBy at Job.scala:7", 9000)).says("takeOrdered")
	doesNotFire(t, needlessShuffle, "a sorted result", jvm(fromScala, "sortBy at Job.scala:7", 9000))
	python := func(call string, out int64) *logtest.Program {
		return logtest.New().Job(fromPython,
			stage{Tasks: writing, RDDs: []eventlog.RDDInfo{{ID: 200, Name: "PythonRDD"}, {ID: 201, Name: "PairwiseRDD", CallSite: call, Parents: []int32{200}}}},
			stage{Tasks: reading(out), RDDs: []eventlog.RDDInfo{rdd(202, "ShuffledRDD", "partitionBy at NativeMethodAccessorImpl.java:0", 201)}})
	}
	fires(t, needlessShuffle, python("groupByKey at job.py:7", 9000)).says("job.py:7").hasCode("python", ".reduceByKey(<a function")
	doesNotFire(t, needlessShuffle, "Python's groups that are the result", python("groupByKey at job.py:7", 500*mib))
	doesNotFire(t, needlessShuffle, "a shuffle that Python combines", python("reduceByKey at job.py:7", 9000))
	spread := []eventlog.RDDInfo{rdd(201, "ShuffledRDD", "repartition at Job.scala:7", 200), rdd(202, "MapPartitionsRDD", "flatMap at Job.scala:8", 201)}
	doesNotFire(t, needlessShuffle, "a repartition for a function", logtest.New().Job(fromScala, source, stage{Tasks: reading(0), RDDs: spread}, stage{Tasks: reading(0)}))
	doesNotFire(t, needlessShuffle, "groups that are the result", jvm(fromScala, "groupByKey at Job.scala:7", 500*mib))
	doesNotFire(t, needlessShuffle, "groups that go to the user's code", jvm("foreach at Job.scala:9", "groupByKey at Job.scala:7", 0))
	doesNotFire(t, needlessShuffle, "a shuffle that combines", jvm(fromScala, "reduceByKey at Job.scala:7", 9000))
}

func TestASortBeforeAWriteRunsItsWindowTwice(t *testing.T) {
	only(t, "needless-shuffle", analyze(logtest.Recorded(t, "needless_shuffle_sorted_write.fault"))).says("first runs the window over flows by meter one more time", "sortWithinPartitions")
	if found := findingsOf(analyze(logtest.Recorded(t, "needless_shuffle_sorted_write.fixed")), "needless-shuffle"); len(found) > 0 {
		t.Errorf("without the sort: %s", found[0].Summary)
	}
}

func TestAJoinByRowNumbersIsALag(t *testing.T) {
	only(t, "needless-shuffle", analyze(logtest.Recorded(t, "needless_shuffle_neighbours.fault"))).shows("rows", 3_000_000).says("by their row_number()", "lag()", "drop the rows")
}

func TestTheLatestRowBesideItsGroupsCount(t *testing.T) {
	only(t, "needless-shuffle", analyze(logtest.Recorded(t, "needless_shuffle_top_row_totals.fault"))).shows("kept_rows", 50_000).says("max_by(", "Compute count(1) in the same aggregate")
}

func TestARepartitionThatOnlyMakesSmallFiles(t *testing.T) {
	only(t, "needless-shuffle", analyze(logtest.Recorded(t, "needless_shuffle_split_write.fault"))).says("200 files of 93 KiB", "about 2 files of 9 MiB")
}
