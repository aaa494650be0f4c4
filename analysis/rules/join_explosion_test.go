package rules

import (
	"testing"

	"github.com/stagelight/stagelight/analysis/internal/logtest"
)

func TestJoinExplosion(t *testing.T) {
	const rule = "join-explosion"
	joined := func(rows int64) *logtest.Op {
		prices := logtest.Table("parquet", "prices", "product:bigint,price:double").Rows(1e6)
		return logtest.Table("parquet", "orders", "id:bigint,item:bigint,shop:int").Rows(1e9-1e6).BroadcastJoin(prices, "Inner", "item", "product").Rows(rows).Runs(busyTasks)
	}
	shops := logtest.Table("parquet", "shops", "shop_id:int").Rows(10)
	fires(t, rule, planned(fromPython, joined(2e11))).shows("output_ratio", 200).saves(58*second).says("on item", "there are fewer rows").
		says("make prices unique").hasNoCode()
	fires(t, rule, planned(fromScala, joined(5e9).Then("HashAggregate(keys=[id#], functions=[partial_first(price#, false)])").Rows(1e9))).
		says("dropping the duplicates of id keeps only 1B").says("make prices unique").hasNoCode()
	fires(t, rule, planned(fromPython, joined(5e9).BroadcastJoin(shops, "Inner", "shop", "shop_id").Rows(1e7))).shows("kept_rows", 1e7).says("the join with shops on shop").
		says("rows of orders that have a match in shops").hasNoCode()
	fires(t, rule, planned(fromPython, joined(5e9).Window("row_number()", "id", "price").Where("(_we0# = 1)").Rows(1e9))).says("best row before the join")

	doesNotFire(t, rule, "a few matches for each row", planned(fromPython, joined(5e9)))
	doesNotFire(t, rule, "a few matches that are summed", planned(fromPython, joined(5e9).Then("HashAggregate(keys=[shop#], functions=[partial_sum(price#)])").Rows(80)))
	doesNotFire(t, rule, "a join that only a later one narrows", planned(fromPython, joined(1e9).BroadcastJoin(shops, "Inner", "shop", "shop_id").Rows(1e7)))
}

func TestRowsThatAreComputedAgainAreNoExplosion(t *testing.T) {
	// One stage samples the join's rows for a sort, and the next computes them again.
	program := func(rows int64) *logtest.Program {
		left, right := logtest.Shuffle("id", gib, logtest.Scan("parquet", "orders", 8, gib, 2e7)), logtest.Shuffle("id", gib, logtest.Scan("parquet", "prices", 8, gib, 2e7))
		join := logtest.Join("Inner", "id", rows, left, right)
		sorting := logtest.NewOp("Exchange rangepartitioning(price#3 ASC NULLS FIRST, 200), ENSURE_REQUIREMENTS", metrics{"shuffle bytes written": gib}, join)
		return logtest.New().Query("save at job.py:9", stage{Plan: left, Tasks: busyTasks}, stage{Plan: right, Tasks: busyTasks}, stage{Plan: join, Tasks: busyTasks},
			stage{Plan: sorting, Tasks: busyTasks}, stage{Plan: logtest.NewOp("Sort [price#3 ASC NULLS FIRST], true, 0", nil, sorting), Tasks: busyTasks})
	}
	fires(t, "join-explosion", program(48e7)).shows("output_ratio", 12)
	doesNotFire(t, "join-explosion", "six matches for each row, in two passes", program(24e7))
}

func TestARunningTotalByASelfJoin(t *testing.T) {
	totals := func(other string) *logtest.Program {
		days := func(name string) *logtest.Op {
			return logtest.Table("parquet", name, "account:bigint,day:int").Rows(1e7)
		}
		join := logtest.Operator("BroadcastHashJoin [account#1], [account#3], Inner, BuildRight, (day#4 <= day#2), false", days("days"), days(other).Broadcast())
		return planned(fromSQL, join.Rows(4e9).Runs(busyTasks).GroupBy("account, day", "count(1)").Rows(1e7))
	}
	fires(t, "join-explosion", totals("days")).says("PARTITION BY account ORDER BY day").omits("dropDuplicates")
	fires(t, "join-explosion", totals("rates")).omits("PARTITION BY")
}

func TestJoinExplosionOfAnRDD(t *testing.T) {
	const rule = "join-explosion"
	fires(t, rule, scalaJoin("join", 100*mib, 100*mib, 8*gib, "map", "groupByKey")).says("join at Job.scala:7", "outputs at least")
	doesNotFire(t, rule, "rows that a flatMap may have made", scalaJoin("join", 100*mib, 100*mib, 8*gib, "flatMap", "groupByKey"))
	doesNotFire(t, rule, "about one row for each", scalaJoin("join", 4*gib, 4*gib, 8*gib, "map", "groupByKey"))
}

func TestPairsThatOnlyFeedAnIn(t *testing.T) {
	const rule = "join-explosion"
	in := func(kind, columns string) *logtest.Program {
		prices := logtest.Table("parquet", "prices", "product:bigint,price:double").Rows(1e6)
		pairs := logtest.Table("parquet", "orders", "id:bigint,item:bigint").Rows(1e9).BroadcastJoin(prices, "Inner", "item", "product").Rows(5e9).Runs(busyTasks).Select(columns)
		return planned(fromPython, logtest.Table("parquet", "claims", "claimed:bigint").Rows(1e6).SortMergeJoin(pairs, kind, "claimed", "id").Rows(1e5))
	}
	for _, kind := range []string{"LeftSemi", "LeftAnti"} {
		fires(t, rule, in(kind, "id")).says("an IN or EXISTS", "each row of orders once if it has a match in prices", "only its id")
	}
	fires(t, rule, in("LeftSemi", "id, price")).says("aggregate or filter each side first")
	fires(t, rule, in("Inner", "id")).says("the join with claims")
}

func TestADistinctOfOneSideOnlyAsksForAMatch(t *testing.T) {
	only(t, "join-explosion", analyze(logtest.Recorded(t, "join_explosion_distinct.fault"))).shows("kept_rows", 1_000_529).says("left semi join", "only its part, plant").omits("as many as its inputs")
}
