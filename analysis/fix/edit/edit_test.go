package edit

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/logtest"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/plan"
	"github.com/stagelight/stagelight/analysis/source"
	"github.com/stagelight/stagelight/analysis/source/syntax"
)

func orders() *logtest.Op {
	return logtest.Table("parquet", "orders", "id:bigint,store:string,amount:bigint")
}

func stores() *logtest.Op { return logtest.Table("parquet", "stores", "store:string,region:string") }

func ordersWithStores() *logtest.Op {
	return orders().SortMergeJoin(stores(), "Inner", "store", "store")
}

func totals() *logtest.Op { return orders().GroupBy("store", "sum(amount#)") }

// A scene is the plans of a run, each with its action, and the fix that is asked for.
type scene struct {
	queries []query
	fix     func(*model.Application) fix.Fix
}

type query struct {
	action string
	plan   func() *logtest.Op
}

func first(app *model.Application, query int, kind model.OperatorKind) *model.Operator {
	for op := range app.Queries[query].Plan.Subtree() {
		if op.Is(kind) {
			return op
		}
	}
	return nil
}

func on(plan func() *logtest.Op, kind model.OperatorKind, action func(*model.Operator) fix.Action) scene {
	return scene{[]query{{"collect", plan}}, func(app *model.Application) fix.Fix { return fix.Keeps("Do it.").By(action(first(app, 0, kind))) }}
}

func saving(s scene) scene {
	s.queries = []query{{"save", s.queries[0].plan}}
	return s
}

func setting(key, current, value string) scene {
	return scene{[]query{{"collect", totals}}, func(*model.Application) fix.Fix {
		return fix.Keeps("Set it.").With([]fix.Setting{{Key: key, Current: current, Value: value, Launch: !model.ChangesAtRunTime(key)}})
	}}
}

var (
	broadcastStores = on(ordersWithStores, model.ShuffleJoin, func(op *model.Operator) fix.Action { return fix.BroadcastSide{Join: op, Side: 1} })
	persistTotals   = scene{[]query{{"collect", totals}, {"count", totals}}, func(app *model.Application) fix.Fix {
		return fix.Keeps("Persist.").By(fix.Persist{Rows: []*model.Operator{first(app, 0, model.Aggregate), first(app, 1, model.Aggregate)}})
	}}
	repartitioned   = func() *logtest.Op { return orders().Repartition(4, "id") }
	dropRepartition = on(repartitioned, model.Shuffle, func(op *model.Operator) fix.Action {
		return fix.Remove{Call: model.Subject{Methods: []string{"repartition"}, Operator: op}}
	})
	partitions = setting("spark.sql.shuffle.partitions", "200", "16")
)

// editor makes a program's folder and its editor. An action's line is in the log if the text calls it by name.
func editor(t *testing.T, name, text string, queries []query) (*Editor, string) {
	t.Helper()
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	p := logtest.New("spark.sql.ansi.enabled", "true")
	for _, q := range queries {
		site := "NativeMethodAccessorImpl.java:0"
		if at := strings.LastIndex(text, "."+q.action); at >= 0 && !strings.HasSuffix(name, ".ipynb") {
			site = fmt.Sprint(name, ":", strings.Count(text[:at], "\n")+1)
		}
		p.SQL(q.action+" at "+site, q.plan())
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = root.Close() })
	app := p.Load(t)
	index, err := source.Open(root, app)
	if err != nil {
		t.Fatal(err)
	}
	return New(app, index), folder
}

func gitApply(t *testing.T, folder, name, patch string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	cmd := exec.Command("git", "-c", "core.autocrlf=false", "apply", "--whitespace=nowarn")
	cmd.Dir, cmd.Stdin = folder, strings.NewReader(patch)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("git apply: %v: %s\n%s", err, output, patch)
	}
	text, err := os.ReadFile(filepath.Join(folder, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// sides reads a program in which «old→new» marks each change.
func sides(marked string) (before, after string) {
	for {
		same, rest, found := strings.Cut(marked, "«")
		if before, after = before+same, after+same; !found {
			return before, after
		}
		change, rest, _ := strings.Cut(rest, "»")
		old, added, _ := strings.Cut(change, "→")
		before, after, marked = before+old, after+added, rest
	}
}

const (
	reads = "orders = spark.read.parquet(\"/data/orders\")\nstores = spark.read.parquet(\"/data/stores\")\n"
	sums  = `spark.read.parquet("/data/orders").groupBy("store").sum("amount")`
	uses  = "totals.collect()\ntotals.count()\n"
)

func scala(body string) string {
	return "import org.apache.spark.sql.functions._\n\nobject Job {\n  def main(args: Array[String]): Unit = {\n" + body + "  }\n}\n"
}

// An example is a program, with «old→new» for each change that a scene's fix is to make in it.
type example struct {
	scene
	file, program string
	says          string // of the condition, or of the reason why there is no edit
}

func examples() map[string]example {
	write := saving(on(func() *logtest.Op { return orders().Save("sales", "store") }, model.Write, func(op *model.Operator) fix.Action {
		return fix.Repartition{At: op, Columns: []string{"Order #"}}
	}))
	filter := on(func() *logtest.Op { return orders().Where("(amount# > 1)") }, model.FileScan, func(op *model.Operator) fix.Action {
		return fix.AddFilter{Scan: op, Bounds: []fix.Bound{{Column: "day", Operator: ">=", Value: "2026-01-20"}}}
	})
	level := scene{[]query{{"collect", orders}}, func(app *model.Application) fix.Fix {
		return fix.Keeps("Spill.").By(fix.SetStorageLevel{Call: model.Subject{Methods: []string{"cache"}, Query: app.Queries[0]}, Level: "DISK_ONLY"})
	}}
	uncache := scene{level.queries, func(app *model.Application) fix.Fix {
		return fix.Keeps("Remove.").By(fix.Remove{Call: model.Subject{Methods: []string{"cache"}, Query: app.Queries[0]}})
	}}
	return map[string]example{
		"a broadcast under the file's name for functions": {broadcastStores, "job.py",
			"from pyspark.sql import functions as sf\n" + reads + "orders.join(«stores→sf.broadcast(stores)», \"store\").collect()\n", ""},
		"a broadcast without an import":                {broadcastStores, "job.py", reads + "orders.join(other=stores«→.hint(\"broadcast\")», on=\"store\").collect()", ""},
		"a broadcast of the side that holds the table": {broadcastStores, "job.py", reads + "stores«→.hint(\"broadcast\")».join(orders, \"store\").collect()\n", ""},
		"a broadcast for one caller of a helper": {broadcastStores, "job.py", reads + "def add(rows, other):\n    return rows.join(other, \"store\")\n" +
			"add(orders, spark.table(\"returns\")).count()\nadd(orders, stores«→.hint(\"broadcast\")»).collect()\n", ""},
		"a broadcast in Scala": {broadcastStores, "Job.scala",
			scala("    val orders = spark.table(\"orders\")\n    orders.join(«→broadcast(»spark.table(\"stores\")«→)», \"store\").collect()\n"), ""},
		"a hint with the alias": {broadcastStores, "job.py",
			"spark.sql(f'''select«→ /*+ BROADCAST(S) */» * from {db}.orders o join {db}.stores AS S on o.store = S.store''').collect()\n", ""},
		"a hint among listed tables": {broadcastStores, "job.sql", "SELECT«→ /*+ BROADCAST(stores) */» *\r\nFROM orders, stores\r\nWHERE orders.store = stores.store;\r\n", ""},
		"no broadcast for pandas": {broadcastStores, "job.py",
			"import pyspark.pandas as ps\nps.read_parquet(\"/data/orders\").join(ps.read_parquet(\"/data/stores\"), \"store\").to_spark().collect()\n", "form"},

		"a persist on its own line of a chain": {persistTotals, "job.py",
			"totals = (\r\n\tspark.read.parquet(\"/data/orders\")\r\n\t.groupBy(\"store\")\r\n\t.sum(\"amount\")«→\r\n\t.persist()»\r\n)\r\n" + uses, ""},
		"a persist after a backslash": {persistTotals, "job.py",
			"totals = spark.read.parquet(\"/data/orders\") \\\n  .groupBy(\"store\") \\\n  .sum(\"amount\")«→ \\\n  .persist()»\n" + uses, ""},
		"a persist of one result of a helper": {persistTotals, "job.py", "def add_up(table):\n    return spark.table(table).groupBy(\"store\").sum(\"amount\")\n" +
			"others = add_up(\"returns\")\ntotals = add_up(\"orders\")«→.persist()»\n" + uses, ""},
		"a persist after a loop": {persistTotals, "job.py", "totals = " + sums + "\nfor name in [\"a\", \"b\"]:\n    totals = totals.withColumn(name, lit(1))\n«→totals.persist()\n»" + uses, ""},
		"a persist of an infix call": {persistTotals, "Job.scala",
			scala("    val totals = «→(»" + sums + " as \"t\"«→).persist()»\n    totals.collect()\n    totals.count()\n"), ""},
		"a persist of a function of chance": {persistTotals, "job.py",
			"noise = udf(lambda: random.random())\ntotals = " + sums + ".where(noise() > 0)«→.persist()»\n" + uses, "the same value each time"},
		"a persist of a column that may fail": {persistTotals, "job.py", "totals = " + sums + ".withColumn(\"code\", udf(lambda s: int(s))(\"store\"))«→.persist()»\n" + uses, "computing code"},
		"a persist of rows that every use filters": {persistTotals, "job.py", "totals = " + sums + ".withColumn(\"store\", udf(lambda s: int(s))(\"store\"))«→.persist()»\n" +
			"totals.where(\"ok\").collect()\ntotals.where(\"fine\").count()\n", "filter out"},
		"a persist with two conditions": {persistTotals, "job.py", "noise = udf(lambda: random.random())\ntotals = " + sums +
			".where(noise() > 0).where(current_date() > \"2026\")«→.persist()»\n" + uses, "one value of current_date, and the program's own functions"},
		"a persist that reaches RDD code": {persistTotals, "job.py", "totals = " + sums + "«→.persist()»\n" + uses + "totals.rdd.zipWithIndex()\n", "after rdd"},
		"a cached view": {persistTotals, "job.py", "spark.sql(\"CREATE TEMP VIEW t AS SELECT store, sum(amount) FROM orders GROUP BY store\")\n" +
			"«→spark.catalog.cacheTable(\"t\")\n»spark.table(\"t\").collect()\nspark.table(\"t\").count()\n", ""},
		"a persist before a branch": {persistTotals, "job.py", "totals = " + sums + "«→.persist()»\nif strict:\n    totals = totals.dropna()\n" + uses, ""},
		"no persist of two frames":  {persistTotals, "job.py", sums + ".collect()\n" + sums + ".count()\n", "no DataFrame"},

		"a storage level with its import": {level, "job.py",
			"\"\"\"A job.\"\"\"\nimport os\n«→from pyspark import StorageLevel\n»\nspark.table(\"orders\")«.cache()→.persist(StorageLevel.DISK_ONLY)».collect()\n", ""},
		"a statement that only caches":        {uncache, "job.py", reads + "«orders = orders.cache()\n→»orders.collect()\n", ""},
		"the only statement of a block":       {uncache, "job.py", reads + "if big:\n    «orders.cache()→pass»\norders.collect()\n", ""},
		"a cache between a join and a cast":   {uncache, "job.py", reads + "orders.join(stores, \"store\")«.cache()→».where(col(\"store\").cast(\"int\") > 0).collect()\n", "the join drops"},
		"a cache between a join and a filter": {uncache, "job.py", reads + "orders.join(stores, \"store\")«.cache()→».where(col(\"amount\") > 0).collect()\n", ""},
		"a call in a chain":                   {dropRepartition, "job.py", "(spark.table(\"orders\")«\n  .repartition(4, \"id\")→»\n  .collect())\n", ""},
		"no removal for other callers": {dropRepartition, "job.py",
			"def spread(t):\n    return spark.table(t).repartition(4, \"id\")\nspread(\"returns\").count()\nspread(\"orders\").collect()\n", "other DataFrames"},
		"a number of partitions": {on(repartitioned, model.Shuffle, func(op *model.Operator) fix.Action { return fix.SetPartitions{At: op, Count: 16} }),
			"job.py", "spark.table(\"orders\").repartition(«4→16», \"id\").collect()\n", ""},
		"a repartition by an odd name": {write, "job.py", reads + "orders«→.repartition(\"`Order #`\")».write.partitionBy(\"Order #\").save(\"/data/sales\")\n", ""},
		"a schema beside the options": {on(orders, model.FileScan, func(op *model.Operator) fix.Action {
			return fix.ReadSchema{Scan: op, Columns: []plan.SchemaField{{Name: "City, State", Type: "string"}}}
		}), "job.py", "spark.read.option(\"sep\", \";\")«→.schema(\"`City, State` string\")».csv(\"/data/orders\").collect()\n", ""},
		"a filter beside the program's":  {filter, "job.py", "spark.table(\"orders\").filter(\"seen > '2026-01-20'\")«→.filter(\"day >= '2026-01-20'\")».collect()\n", ""},
		"a filter beside an OR":          {filter, "job.py", "spark.sql(\"SELECT * FROM orders WHERE «→(»seen > '2026-01-20' OR amount > 1«→) AND day >= '2026-01-20'»\").collect()\n", ""},
		"no filter for a day of the run": {filter, "job.py", "spark.table(\"orders\").filter(f\"seen > '{sys.argv[1]}'\").collect()\n", "next run"},

		"a setting that the program gives": {partitions, "job.py", "conf = {'spark.sql.shuffle.partitions': «200→16»}\n" + sums + ".collect()\n", ""},
		"a setting on the session": {partitions, "job.py",
			"def main():\n    session = SparkSession.builder.getOrCreate()  # shared\n«→    session.conf.set(\"spark.sql.shuffle.partitions\", \"16\")\n»    session.table(\"orders\").collect()\nmain()\n", ""},
		"a setting in a script":            {partitions, "job.sql", "-- totals\n«→SET spark.sql.shuffle.partitions=16;\n»SELECT store, sum(amount) FROM orders GROUP BY store;\n", ""},
		"no setting over a computed value": {partitions, "job.py", "spark.conf.set(\"spark.sql.shuffle.partitions\", cores * 2)\n" + sums + ".collect()\n", "computes"},
		"a static setting in the builder": {setting("spark.executor.memory", "1g", "2g"), "job.py",
			"spark = (SparkSession.builder\n    «→.config(\"spark.executor.memory\", \"2g\")\n    ».getOrCreate())\n" + sums + ".collect()\n", ""},
		"no setting for the driver's JVM": {setting("spark.driver.memory", "1g", "2g"), "job.py", "spark = SparkSession.builder.getOrCreate()\n" + sums + ".collect()\n", "spark-submit"},
		"a Databricks notebook": {broadcastStores, "job.py",
			"# Databricks notebook source\n# MAGIC %sql\n# MAGIC SELECT«→ /*+ BROADCAST(s) */» * FROM orders JOIN stores s USING (store)\n", ""},
		"a Jupyter notebook": {partitions, "job.ipynb", "{\"cells\": [{\n\"cell_type\": \"code\",\n\"source\": [\n" +
			"\"«→spark.conf.set(\\\"spark.sql.shuffle.partitions\\\", \\\"16\\\")\\n»spark.table('orders').groupBy('store').sum('amount').collect()\"\n]}]}\n", ""},

		"less context beside a secret": {persistTotals, "job.py", "password = \"hunter2\"\ntotals = " + sums + "«→.persist()»\ntotals.collect()\ntoken = \"hunter2\"\ntotals.count()\n", ""},
		"no edit on a line with a secret": {persistTotals, "job.py",
			"totals = spark.read.option(\"password\", \"hunter2\").parquet(\"/data/orders\").groupBy(\"store\").sum(\"amount\")\n" + uses, "secret"},
	}
}

func TestEditsAreMadeInTheProgramsOwnText(t *testing.T) {
	for name, c := range examples() {
		t.Run(name, func(t *testing.T) {
			before, want := sides(c.program)
			e, folder := editor(t, c.file, before, c.queries)
			fixes := []fix.Fix{c.fix(e.app)}
			e.Attach("finding", fixes)
			patch := e.Patch(true)
			if all, _ := json.Marshal(patch); strings.Contains(string(all), "hunter2") {
				t.Errorf("a secret is shown: %s", all)
			}
			if want == before {
				if patch.Text != "" || len(patch.LeftOut) != 1 || !strings.Contains(patch.LeftOut[0].Reason, c.says) {
					t.Fatalf("want no edit, because of %q: %+v", c.says, patch)
				}
				return
			}
			if patch.Text == "" {
				t.Fatalf("there is no edit: %+v", patch.LeftOut)
			}
			if got := gitApply(t, folder, c.file, patch.Text); got != want {
				t.Errorf("the program became\n%s\nwant\n%s", got, want)
			}
			if f := fixes[0]; (f.Safety == fix.Safe) != (c.says == "") || !strings.Contains(f.Caveat, c.says) || (e.Patch(false).Text == "") != (c.says != "") {
				t.Errorf("the fix is %s (%s), want the condition %q", f.Safety, f.Caveat, c.says)
			}
			for line := range strings.SplitSeq(fixes[0].Code.Before, "\n") {
				if !strings.Contains(before, line) {
					t.Errorf("before shows %q, which the program lacks", line)
				}
			}
		})
	}
}

func TestACacheNeedsReviewWhereItComputesAColumnThatMayFail(t *testing.T) {
	for calls, fails := range map[string]bool{
		`.selectExpr("*", "int(store) AS code")`:                                  true,
		`.selectExpr("*", "store::int code")`:                                     true,
		`.selectExpr("*", "split(store, ',')[1] AS code")`:                        true,
		`.withColumn("code", col("store") + 1)`:                                   true,
		`.withColumn("code", split(col("store"), ",")[1])`:                        true,
		`.withColumns({"code": col("store").cast("int")})`:                        true,
		`.withColumn("code", col("store").cast("int")).select("store", "code")`:   true,
		`.withColumn("code", col("store").cast("int")).drop("code")`:              false,
		`.withColumn("code", col("store").cast("int")).where("code IS NOT NULL")`: false,
		`.selectExpr("*", "concat(store, '/') AS code")`:                          false,
		`.withColumn("code", lit(int(argv[1]) + 1))`:                              false,
	} {
		e, _ := editor(t, "job.py", "totals = "+sums+calls+"\n"+uses, persistTotals.queries)
		fixes := []fix.Fix{persistTotals.fix(e.app)}
		if e.Attach("finding", fixes); len(fixes[0].Edits) == 0 || strings.Contains(fixes[0].Caveat, "computing code") != fails {
			t.Errorf("%s: the fix has %d edits and the condition %q", calls, len(fixes[0].Edits), fixes[0].Caveat)
		}
	}
}

func TestANewLayoutNeedsReviewBeforeAUDFThatCounts(t *testing.T) {
	numbered := func() *logtest.Op { return orders().Then("BatchEvalPython [number(id#)#9], [pythonUDF0#10]") }
	for body, want := range map[string]fix.Safety{"next(counter)": fix.Review, "n + 1": fix.Safe} {
		e, _ := editor(t, "job.py", "def number(n):\n    return "+body+"\nspark.table(\"orders\").select(udf(number)(\"id\")).collect()\n", []query{{"collect", numbered}})
		fixes := []fix.Fix{partitions.fix(e.app)}
		if e.Attach("finding", fixes); fixes[0].Safety != want {
			t.Errorf("%s: the fix is %+v, want %s", body, fixes[0], want)
		}
	}
}

func TestOfTwoEditsThatOverlapTheFirstStays(t *testing.T) {
	before, want := sides("«→spark.conf.set(\"spark.sql.shuffle.partitions\", \"16\")\n»spark.table(\"orders\")«.repartition(4, \"id\")→».collect()\n")
	e, folder := editor(t, "my job.py", before, dropRepartition.queries)
	for _, c := range []struct {
		owner string
		fix   fix.Fix
	}{
		{"remove", dropRepartition.fix(e.app)},
		{"recount", fix.Keeps("Recount.").By(fix.SetPartitions{At: first(e.app, 0, model.Shuffle), Count: 16})},
		{"set", partitions.fix(e.app)},
		{"set alike", partitions.fix(e.app)},
		{"set otherwise", setting("spark.sql.shuffle.partitions", "200", "32").fix(e.app)},
	} {
		e.Attach(c.owner, []fix.Fix{c.fix})
	}
	patch := e.Patch(false)
	if len(patch.Applied) != 3 || len(patch.LeftOut) != 2 || patch.LeftOut[0].Finding != "recount" || patch.LeftOut[1].Finding != "set otherwise" {
		t.Errorf("the patch is %+v", patch)
	}
	if got := gitApply(t, folder, "my job.py", patch.Text); got != want {
		t.Errorf("the program became\n%s\nwant\n%s", got, want)
	}
}

func TestRowsArePersistedAtOneLevel(t *testing.T) {
	before, want := sides("totals = " + sums + "«→.persist()»\n" + uses)
	e, folder := editor(t, "job.py", before, persistTotals.queries)
	onDisk := persistAll(e.app)
	onDisk.Level = "DISK_ONLY"
	e.Attach("first", []fix.Fix{persistTotals.fix(e.app)})
	e.Attach("second", []fix.Fix{fix.Keeps("Persist.").By(onDisk)})
	if got := gitApply(t, folder, "job.py", e.Patch(true).Text); got != want {
		t.Errorf("the program became\n%s\nwant\n%s", got, want)
	}
}

var mutations = flag.Int("mutations", 5, "how often to mutate each example's program")

func TestAMutatedProgramGetsNoEditThatBreaksIt(t *testing.T) {
	all, random := examples(), rand.New(rand.NewPCG(1, 2))
	pieces := regexp.MustCompile(`\w+|(?s:.)`)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		c := all[name]
		program, _ := sides(c.program)
		for range *mutations {
			tokens := pieces.FindAllString(program, -1)
			for range 1 + random.IntN(2) {
				i, j := random.IntN(len(tokens)), random.IntN(len(tokens))
				tokens[i] = []string{"", tokens[j], tokens[i] + tokens[j], "\n"}[random.IntN(4)]
			}
			mutated := strings.Join(tokens, "")
			e, folder := editor(t, c.file, mutated, c.queries)
			e.Attach("finding", []fix.Fix{c.fix(e.app)})
			if patch := e.Patch(true).Text; patch != "" && syntax.Parse(c.file, mutated).Err == nil {
				if err := syntax.Parse(c.file, gitApply(t, folder, c.file, patch)).Err; err != nil {
					t.Errorf("%s: %v after\n%s", name, err, patch)
				}
			}
		}
	}
}
