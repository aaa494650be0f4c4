package equivalence

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis/fix"
)

// A problem is what a program is built around, so that a rule proposes an edit. All else in it is left to chance.
type problem struct {
	rule      string
	languages []language
	write     func(*program)
}

var (
	anyLanguage = []language{python, python, python, scala, scala, sqlScript, sqlScript, sqlInPython, sqlInScala}
	inCode      = []language{python, python, scala}
	inSQL       = []language{sqlScript, sqlScript, sqlInPython, sqlInScala}
)

var problems = []problem{
	{"missed-broadcast", inCode, shuffledJoin},
	{"recompute", inCode, repeatedFrame},
	{"needless-shuffle", inCode, undoneShuffle},
	{"small-files", inCode, smallFiles},
	{"wasted-scan", anyLanguage, unprunedScan},
	{"missed-broadcast", inSQL, shuffledJoin},
	{"recompute", inSQL, repeatedFrame},
	{"needless-shuffle", inSQL, undoneShuffle},
	{"small-files", inSQL, smallFiles},
	{"schema-inference", inCode, inferredSchema},
	{"tiny-tasks", anyLanguage, manyPartitions},
	{"large-broadcast", inCode, hintedJoin},
	{"cache-overflow", inCode, cacheInMemory},
	{"tiny-tasks", inCode, manyConnections},
	{"cache-unused", inCode, unusedCache},
	{"low-parallelism", anyLanguage, onePartition},
	{"recompute", inCode, repeatedInBlock},
	{"recompute", anyLanguage, repeatedWithTrap},
	{"recompute", []language{python}, writtenAndRepeated},
}

// scales suit the logs to what each rule weighs: a cache pays for slow rows, and a shuffle costs for many.
var scales = map[string]scale{
	"recompute": {5000, 300}, "missed-broadcast": {500_000, 10}, "needless-shuffle": {500_000, 10}, "small-files": {1, 1}, "schema-inference": {1, 1},
}

// generate makes the program of a seed. Its data and output go under a folder.
func generate(seed int, folder string) (*program, problem) {
	r, problem := rand.New(rand.NewPCG(uint64(seed), 21)), problems[(seed-1)%len(problems)]
	p := &program{Rand: r, folder: folder, language: pick(r, problem.languages...), key: pick(r, keyNames...), functions: pick(r, "F.", "F.", "sf.", ""), scale: cmp.Or(scales[problem.rule], scale{20_000, 10})}
	p.set("spark.sql.adaptive.enabled", chance(r, 35))
	problem.write(p)
	return p, problem
}

func (p *program) set(key string, value any) {
	p.settings = append(p.settings, [2]string{key, fmt.Sprint(value)})
}

const usualRows = 60

// orders reads that table from some files, which are now and then empty.
func (p *program) orders(files int) string {
	rows := usualRows
	if chance(p.Rand, 4) {
		rows = 0
		p.has(step{name: "no orders"})
	}
	t := orders(p.Rand, p.key, rows, files)
	t.Format = pick(p.Rand, "parquet", "parquet", "csv", "json")
	return p.read("orders", t, t.Format != "parquet" || chance(p.Rand, 85))
}

// join reads stores, and returns a join with it.
func (p *program) join(side string, types ...string) step {
	empty, duplicates := chance(p.Rand, 8), chance(p.Rand, 50)
	p.read("stores", stores(p.Rand, p.key, empty, duplicates), true)
	if p.has(step{copies: duplicates}); empty {
		p.has(step{name: "no stores"})
	}
	return joinWith(side, pick(p.Rand, types...), pick(p.Rand, "", "", "active", "id >= lo AND id <= hi + 20", "(paid OR region IS NULL)"))
}

var (
	broadcastTypes = []string{"inner", "inner", "left", "left", "left", "left_semi", "left_anti"}
	joinTypes      = append([]string{"right", "full"}, broadcastTypes...)
)

// shuffling picks a step that needs a shuffle.
func (p *program) shuffling() step {
	if chance(p.Rand, 25) {
		return p.join("stores", joinTypes...)
	}
	return p.any(pick(p.Rand, shufflingSteps, shufflingSteps, orderedSteps))
}

func shuffledJoin(p *program) {
	rows := p.orders(2)
	if chance(p.Rand, 50) {
		rows = p.frame("cleaned", rows, p.any(plainSteps))
	}
	p.end(rows, append([]step{p.join("stores", broadcastTypes...)}, p.some(2)...)...)
}

func hintedJoin(p *program) {
	rows, join := p.orders(2), p.join(pick(p.Rand, "F.broadcast(stores)", `stores.hint("broadcast")`, `F.broadcast(stores.where("lo >= 0"))`), broadcastTypes...)
	p.end(rows, slices.Concat(p.some(1), []step{join}, p.some(2))...)
}

func repeatedFrame(p *program) {
	rows := p.orders(2)
	rows = p.frame("shared", rows, slices.Concat(p.some(1), []step{p.shuffling()}, p.some(1))...)
	p.end(rows)
	p.end(rows, p.some(1)...)
}

// writtenAndRepeated parses rows for a write, and again for another action. They are too many for a cache.
func writtenAndRepeated(p *program) {
	t := orders(p.Rand, p.key, usualRows, 2)
	t.Format, p.scale = pick(p.Rand, "csv", "json"), scale{500_000, 6000}
	rows := p.frame("shared", p.read("orders", t, true), p.any(rowSteps))
	write := writeTo("kept", "")
	write.python = strings.Replace(write.python, "append", "overwrite", 1)
	p.finish(rows, write)
	p.end(rows, p.some(1)...)
	p.end(rows, p.some(1)...)
}

// repeatedInBlock computes rows twice in each round of a loop, in each batch of a stream, or as an RDD.
func repeatedInBlock(p *program) {
	switch p.IntN(4) {
	case 0:
		p.has(step{name: "foreachBatch"})
		t := orders(p.Rand, p.key, usualRows, 2)
		t.Format, t.Path = "json", p.folder+"/data/orders"
		p.tables = append(p.tables, t)
		p.block("def handle(batch, number)", "def handle(batch: DataFrame, number: Long): Unit =", func() {
			p.finish("batch", writeTo("first", ""))
			p.finish("batch", writeTo("second", ""), p.shufflingWithoutJoin())
		})
		start := `spark.readStream.schema("` + t.ddl() + `").json("` + t.Path + `").where("id > 3").writeStream.option("checkpointLocation", "$out/checkpoint")`
		p.either(start+".foreachBatch(handle).trigger(availableNow=True).start().awaitTermination()",
			start+".foreachBatch(handle _).trigger(org.apache.spark.sql.streaming.Trigger.AvailableNow()).start().awaitTermination()")
	case 1:
		pairs(p, "")
	default:
		p.has(step{name: "a loop"})
		rows, steps := p.orders(1), []step{{python: `.where(F.col("id") >= least)`}, p.shuffling()}
		p.block("for least in [0, 20]", "for (least <- Seq(0, 20))", func() {
			shared := p.frame("shared", rows, steps...)
			p.finish(shared, allRows)
			p.end(shared)
		})
	}
}

func (p *program) shufflingWithoutJoin() step { return p.any(shufflingSteps, orderedSteps) }

// pairs uses an RDD twice. call, if given, caches it.
func pairs(p *program, call string) {
	p.has(step{name: "an RDD"})
	t := orders(p.Rand, p.key, usualRows, 2)
	t.Format, t.Path = "csv", p.folder+"/data/orders"
	p.tables = append(p.tables, t)
	lines := `pairs = spark.sparkContext.textFile("` + t.Path + `")`
	p.either(lines+`.map(lambda line: line.split(";")).map(lambda cells: (cells[1], len(cells[3])))`+call, "val "+lines+`.map(_.split(";")).map(cells => (cells(1), cells(3).length))`+call)
	p.either(`print(sorted(pairs.reduceByKey(lambda x, y: x + y).collect()))`, `println(pairs.reduceByKey(_ + _).collect().sorted.toList)`)
	p.either(`print(pairs.filter(lambda pair: pair[1] > 1).collect())`, `println(pairs.filter(_._2 > 1).collect().toList)`)
}

// failing computes a column that raises an error for some rows, in one of the ways to write that.
var failing = []step{
	{python: `.withColumn("number", F.col("code").cast("int"))`, sql: `SELECT *, CAST(code AS INT) AS number FROM $in t`},
	{python: `.selectExpr("*", "int(code) AS number")`, sql: `SELECT *, int(code) number FROM $in t`},
	{python: `.withColumn("number", F.expr("CAST(code AS INT)"))`, sql: `SELECT code::int AS number, * FROM $in t`},
	{python: `.withColumns({"number": F.col("code").cast("int")})`, scala: `.withColumns(Map("number" -> F.col("code").cast("int")))`, sql: `SELECT *, to_date(code) AS number FROM $in t`},
	{python: `.withColumn("number", F.col("code") + 1)`, sql: `SELECT *, code + 1 AS number FROM $in t`},
	{python: `.withColumn("number", F.col("id") / F.col("amount"))`, sql: `SELECT *, id / amount AS number FROM $in t`},
	{python: `.withColumn("number", F.split(F.col("code"), ",")[1])`, scala: `.withColumn("number", F.split(F.col("code"), ",")(1))`, sql: `SELECT *, split(code, ',')[1] AS number FROM $in t`},
}

// repeatedWithTrap shares rows of which a cache would compute more than any query does, or other values.
func repeatedWithTrap(p *program) {
	rows, work := p.read("orders", orders(p.Rand, p.key, usualRows, 2), true), p.any(windowSteps)
	trap := p.any(failing)
	trap.name, trap.breaks = "a column that fails", `fails on`
	steps, last := []step{trap, keeping(work)}, chance(p.Rand, 60)
	if last { // a filter then reaches the column, since no window stands between them
		steps = []step{work, trap}
	}
	rows = p.frame("shared", rows, steps...)
	p.finish(rows, someColumns)
	if last && strings.Contains(p.code(trap), "int") && chance(p.Rand, 50) {
		p.finish(rows, sink{step: step{name: "the rows that do not fail", python: `.where("code RLIKE '^[0-9]+$'")`, sql: `SELECT * FROM $in t WHERE code RLIKE '^[0-9]+$'`}})
	} else {
		p.finish(rows, cube)
	}
}

// keeping is a window that passes on the column of failing.
func keeping(s step) step {
	s.sql = strings.Replace(s.sql, "SELECT ", "SELECT number, ", 1)
	return s
}

func unusedCache(p *program) {
	rows, cache := p.orders(2), pick(p.Rand, ".cache()", ".persist()")
	if chance(p.Rand, 20) {
		// Without the cache, Spark moves the cast below the join, to the rows that the join would drop.
		p.read("stores", stores(p.Rand, p.key, false, false), true)
		rows = p.frame("kept", rows, step{python: `.join(stores, [KEY], "left_semi")`}, step{python: cache})
		p.end(rows, step{name: "a cast that only a cache keeps from failing", breaks: "fails on", python: `.where(F.col("code").cast("int") > 0)`})
		return
	}
	if steps := append(p.some(2), p.any(rowSteps)); chance(p.Rand, 50) {
		rows = p.frame("kept", rows, append(steps, step{python: cache})...)
	} else {
		rows = p.frame("kept", rows, steps...)
		p.line(rows + cache)
	}
	p.end(rows, p.some(1)...)
}

func cacheInMemory(p *program) {
	if chance(p.Rand, 50) {
		pairs(p, pick(p.Rand, ".cache()", ".persist()"))
		return
	}
	level := step{python: ".persist(pyspark.StorageLevel.MEMORY_ONLY)", scala: ".persist(org.apache.spark.storage.StorageLevel.MEMORY_ONLY)"}
	if p.language == python {
		p.imports = append(p.imports, "import pyspark")
	}
	rows := p.frame("kept", p.orders(2), append(p.some(2), level)...)
	p.finish(rows, allRows)
	p.end(rows)
}

var needless = []step{
	{name: "a repartition", python: `.repartition(3)`, sql: `SELECT /*+ REPARTITION(3) */ * FROM $in t`},
	{name: "a repartition by a column", python: `.repartition(3, F.col("day"))`, sql: `SELECT /*+ REPARTITION(3, day) */ $cols FROM $in t`},
	{name: "a repartition by a column", python: `.repartition(F.col("code"))`, sql: `SELECT * FROM $in t DISTRIBUTE BY code`},
	{name: "a repartition by range", python: `.repartitionByRange(3, F.col("id"))`, sql: `SELECT * FROM $in t CLUSTER BY id`},
	{name: "a sort", python: `.orderBy(F.desc("id"))`, sql: `SELECT * FROM $in t ORDER BY id DESC`},
}

func undoneShuffle(p *program) {
	rows := p.orders(2)
	p.end(rows, slices.Concat(p.some(1), []step{p.any(needless), p.shuffling()}, p.some(1))...)
}

func writeTo(name, by string) sink {
	s := sink{statement: true, step: step{name: "a write", python: `$in.write.mode("append")`, sql: "CREATE TABLE " + name + " USING parquet"}}
	if by != "" {
		s.name, s.python, s.sql = "a partitioned write", s.python+".partitionBy("+by+")", s.sql+" PARTITIONED BY ("+map[string]string{"KEY": "$key", `"paid"`: "paid"}[by]+")"
	}
	s.python, s.sql = s.python+`.parquet("$out/`+name+`")`, s.sql+" LOCATION '$out/"+name+"' AS SELECT $cols FROM $in t"
	return s
}

func smallFiles(p *program) {
	rows, name, by := p.orders(3), "sales", pick(p.Rand, "", "KEY", `"paid"`)
	steps := []step{p.any(rowSteps, rowSteps, positionalSteps)}
	if by == "KEY" {
		steps = append(steps, step{python: `.where("$key IN ('7', 'a, b') OR $key IS NULL")`, sql: `SELECT * FROM $in t WHERE $key IN ('7', 'a, b') OR $key IS NULL`})
	} else if by == "" && !p.inSQL() && chance(p.Rand, 40) {
		name, steps = "sorted", append(steps, step{name: "a sorted write", breaks: "were sorted into", python: `.orderBy("id")`})
	}
	write := writeTo(name, by)
	if p.inSQL() && chance(p.Rand, 40) { // the hint goes into the SELECT that computes the column
		last := steps[len(steps)-1]
		p.has(last)
		steps, write.sql = steps[:len(steps)-1], strings.Replace(write.sql, "SELECT $cols FROM $in t", last.sql, 1)
	}
	p.finish(rows, write, steps...)
}

func manyPartitions(p *program) {
	rows := p.orders(1)
	if chance(p.Rand, 50) {
		p.settings = [][2]string{{"spark.sql.shuffle.partitions", "12"}}
		p.set("spark.sql.adaptive.enabled", false)
		p.end(rows, append([]step{p.shuffling()}, p.some(1)...)...)
		return
	}
	many := pick(p.Rand, step{python: ".repartition(12)", sql: "SELECT /*+ REPARTITION(12) */ * FROM $in t"},
		step{python: ".repartition(12, F.col(KEY))", sql: "SELECT /*+ REPARTITION(12, $key) */ * FROM $in t"})
	p.end(rows, append([]step{many}, p.some(2)...)...)
}

func manyConnections(p *program) {
	t := orders(p.Rand, p.key, usualRows, 1)
	t.Format = "jdbc"
	options := [][2]string{{"url", "jdbc:derby:memory:shop"}, {"dbtable", "orders"}, {"partitionColumn", "id"}, {"lowerBound", "5"}, {"upperBound", "50"}, {"numPartitions", "10"}}
	p.Shuffle(len(options), func(i, j int) { options[i], options[j] = options[j], options[i] })
	p.end(p.read("orders", t, false, options...), p.some(2)...)
}

func onePartition(p *program) {
	if chance(p.Rand, 50) {
		one := pick(p.Rand, step{python: ".coalesce(1)", sql: "SELECT /*+ COALESCE(1) */ * FROM $in t"}, step{python: ".repartition(1)", sql: "SELECT /*+ REPARTITION(1) */ * FROM $in t"})
		p.end(p.orders(2), slices.Concat(p.some(1), []step{one}, p.some(2))...)
		return
	}
	t := orders(p.Rand, p.key, usualRows, 1)
	t.Format, t.Files = "csv", map[string][]row{"part-0.csv.gz": t.Files["part-0"]}
	p.end(p.read("orders", t, true), p.some(2)...)
}

var timeFilters = []string{
	"seen >= '2026-01-02' AND seen < '2026-01-03'", "seen BETWEEN '2026-01-01 12:30:00' AND '2026-01-02 00:00:00'", "to_date(seen) = '2026-01-01'",
	"seen > '2026-01-03 12:30:00'", "seen <= '2025-12-31 00:00:00'", "year(seen) = 2025 AND paid", "date_format(seen, 'yyyy-MM') = '2026-02'",
	"year(seen) = 2026 AND month(seen) = 1 AND day(seen) = 3", "to_date(seen) = '2025-12-31' AND (paid OR amount > 3)",
	"to_date(seen) = '2026-01-02' AND paid OR to_date(seen) = '2026-01-02' AND code = '7'", "to_date(seen) = '2026-01-02' OR id = 7",
	"seen >= '2026-01-01' AND to_date(seen) <> '2026-01-02' AND paid", "to_date(seen + INTERVAL 1 DAY) = '2026-01-02'", "trunc(seen, 'month') > '2026-01-01'",
}

func unprunedScan(p *program) {
	p.set("spark.sql.parquet.filterPushdown", false) // or each tiny file is skipped by its statistics
	late := chance(p.Rand, 15)
	if late {
		p.has(step{name: "late rows", breaks: "stored in the partition"})
	}
	rows := p.read("orders", byDay(p.Rand, orders(p.Rand, p.key, usualRows, 1), pick(p.Rand, "dt", "ds", "date"), pick(p.Rand, "-", "-", ""), late), !p.inSQL())
	condition := pick(p.Rand, timeFilters...)
	filter := step{name: "a filter on a time", sql: "SELECT $cols FROM $in t WHERE " + condition,
		python: pick(p.Rand, `.where("`, `.filter("`) + condition + "\")\n" + `.select("id", KEY, "amount", "code", "day", "paid")`}
	p.end(rows, append([]step{filter}, p.some(1)...)...)
}

func inferredSchema(p *program) {
	t, options := orders(p.Rand, p.key, usualRows, 1), [][2]string{{"inferSchema", "true"}}
	if t.Format = pick(p.Rand, "csv", "json"); t.Format == "json" {
		options = pick(p.Rand, nil, [][2]string{{"prefersDecimal", "true"}}, [][2]string{{"primitivesAsString", "false"}})
	}
	rows := p.read("orders", t, false, options...)
	start := len(p.body)
	if chance(p.Rand, 50) {
		p.finish(rows, allRows, p.any(rowSteps))
	} else {
		p.end(rows, p.any(rowSteps, windowSteps))
	}
	rest := strings.Join(slices.Concat(p.helpers, p.body[start:]), "\n")
	p.broken = append(p.broken, func(f fix.Fix) bool {
		_, schema, given := strings.Cut(f.Code.After, ".schema(")
		schema, _, _ = strings.Cut(schema, `")`)
		return given && slices.ContainsFunc(t.Columns, func(c column) bool {
			named := regexp.MustCompile(`\W` + regexp.QuoteMeta(c.Name) + `\W`).MatchString
			listed := regexp.MustCompile(`(^"|, )` + "`?" + regexp.QuoteMeta(c.Name) + "`? ").MatchString(schema)
			return !listed && (strings.Contains(f.Caveat, "all of the file's columns") || strings.Contains(f.Caveat, "names no other column") && named(rest))
		})
	})
}
