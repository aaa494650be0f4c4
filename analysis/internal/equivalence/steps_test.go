package equivalence

import (
	"slices"
	"strconv"
	"strings"
)

// A step turns rows with the columns of orders into others with those columns.
//
// Its text is a template: $in is its input, KEY the key's name as a string, $key that name in SQL, and $cols all columns.
// In SQL, «amount=…» lists all columns with one replaced.
type step struct {
	name string
	// python has one call on each line. It is translated to Scala unless scala is given, or is none.
	python, scala, sql string
	// breaks matches the conditions of a fix that are false in a program with this step.
	breaks string
	// byID says that they are false only where ids repeat, and copies that this step may repeat ids.
	byID, copies bool
}

const none = "-"

// anyLayout matches the conditions that every step breaks whose result depends on the order or partitions of its input.
const anyLayout = `relies on the order|the partitions or the order|`

var plainSteps = slices.Concat(rowSteps, copyingSteps)

var rowSteps = []step{
	{name: "a string like a number", python: `.where(F.col("code") != "7")`, scala: `.where(F.col("code") =!= "7")`, sql: `SELECT * FROM $in t WHERE code <> '7'`},
	{name: "a string like null", python: `.filter("NOT ($key <=> 'null')")`, sql: `SELECT $cols FROM $in t WHERE NOT ($key <=> 'null')`},
	{name: "a date", python: `.where(F.col("day").isNull() | (F.col("day") >= "2026-01-02"))`, sql: `SELECT * FROM $in t WHERE day IS NULL OR day >= DATE'2026-01-02'`},
	{name: "a hash", python: `.where("pmod(hash(id), 5) > 0")`, sql: `SELECT * FROM $in t WHERE pmod(hash(id), 5) > 0`},
	{name: "nulls filled", breaks: "NOT NULL", python: `.withColumn("amount", F.coalesce(F.col("amount"), F.lit(0)))`, sql: `SELECT «amount=coalesce(amount, 0)» FROM $in t`},
	{name: "a decimal product", python: `.withColumn("amount", F.expr("round(amount * 1.19, 2)"))`, sql: `SELECT «amount=round(amount * 1.19, 2)» FROM $in t`},
	{name: "a joined text", breaks: "NOT NULL", python: `.withColumn("code", F.concat_ws(", ", F.col("code"), F.col(KEY)))`, sql: `SELECT «code=concat_ws(', ', code, $key)» FROM $in t`},
	{name: "a random id's length", python: `.withColumn("amount", F.expr("amount + length(uuid())"))`, sql: `SELECT «amount=amount + length(uuid())» FROM $in t`},
	{name: "a clock", python: `.where(F.col("day") < F.date_add(F.current_date(), 36500))`, sql: `SELECT * FROM $in t WHERE day < date_add(current_date(), 36500)`},
	{name: "a UDF", python: `.withColumn("code", F.udf(lambda n: "Z" + str(n))("amount"))`,
		scala: `.withColumn("code", F.udf((s: String) => "Z" + s).apply(F.col("code")))`},
}

var copyingSteps = []step{
	{name: "a filter on an exploded element", copies: true,
		python: ".withColumn(\"code\", F.explode(F.array(F.col(\"code\"), F.lit(\"spam\"), F.lit(\"9\"))))\n.where(\"code <> 'spam'\")",
		sql:    `SELECT «code=tag» FROM $in t LATERAL VIEW explode(array(code, 'spam', '9')) tags AS tag WHERE tag <> 'spam'`},
	{name: "a union", copies: true, python: `.unionByName($in.where("paid"))`, sql: `SELECT * FROM $in t UNION ALL SELECT * FROM $in u WHERE paid`},
}

// grouped is an aggregate with some value for the column code.
func grouped(name, code, breaks string) step {
	return step{name: name, breaks: breaks,
		python: ".groupBy(KEY, \"paid\")\n" + `.agg(F.min("id").alias("id"), F.expr("sum(amount) FILTER (WHERE day > '2026-01-01')").alias("amount"), ` +
			`F.expr("` + code + `").alias("code"), F.max("day").alias("day"))` + "\n" + `.select("id", KEY, "amount", "code", "day", "paid")`,
		sql: `SELECT min(id) AS id, $key, sum(amount) FILTER (WHERE day > '2026-01-01') AS amount, ` + code + ` AS code, max(day) AS day, paid FROM $in t GROUP BY $key, paid`}
}

// computed replaces the column amount by an expression of SQL.
func computed(name, amount, breaks string) step {
	return step{name: name, breaks: breaks, python: `.withColumn("amount", F.expr("` + amount + `"))`, sql: `SELECT «amount=` + amount + `» FROM $in t`}
}

// wide repeats an expression 26 times, with a number for each #.
func wide(expression string) (all []string) {
	for i := range 26 {
		all = append(all, strings.ReplaceAll(expression, "#", strconv.Itoa(i)))
	}
	return all
}

func byID(s step) step {
	s.byID = true
	return s
}

// shufflingSteps give the same rows from any layout, as long as ids are unique.
var shufflingSteps = slices.Concat(windowSteps, []step{
	grouped("an aggregate with FILTER", "max(code)", ""),
	grouped("distinct counts with FILTER", "string(count(DISTINCT code) FILTER (WHERE amount > 2) + count(DISTINCT day))", ""),
	grouped("a sorted list", "concat_ws('|', sort_array(collect_list(code)))", ""),
	byID(grouped("the last by id", "max_by(code, id)", anyLayout+`max_by\(\)`)),
	byID(computed("a row number by id", "row_number() OVER (PARTITION BY $key ORDER BY id)", anyLayout+`row_number\(\)`)),
	{name: "one row for each id", byID: true, breaks: anyLayout + `dropDuplicates\(\)`, python: `.dropDuplicates(["id"])`},
	{name: "distinct rows", python: `.distinct()`, sql: `SELECT DISTINCT $cols FROM $in t`},
})

var windowSteps = []step{
	computed("a total for each key", "sum(amount) OVER (PARTITION BY $key)", ""),
	computed("a running total by day", "sum(amount) OVER (PARTITION BY $key ORDER BY day)", ""),
	{name: "a rank", python: `.withColumn("amount", F.rank().over(Window.partitionBy(KEY).orderBy("day")))`, sql: `SELECT «amount=rank() OVER (PARTITION BY $key ORDER BY day)» FROM $in t`},
}

// layoutSteps give other rows when their input has another order or other partitions.
var layoutSteps = slices.Concat(orderedSteps, positionalSteps, limitingSteps)

// orderedSteps shuffle, and depend on the order in which rows arrive.
var orderedSteps = []step{
	{name: "one row for each key", breaks: anyLayout + `dropDuplicates\(\)`, python: `.dropDuplicates([KEY])`},
	grouped("first", "first(code)", anyLayout+`first\(\)`),
	grouped("first_value", "first_value(code)", anyLayout+`first(_value)?\(\)`),
	grouped("last", "last(code, true)", anyLayout+`last\(\)`),
	grouped("any_value", "any_value(code)", anyLayout+`(first|any_value)\(\)`),
	grouped("a list", "concat_ws('|', collect_list(code))", anyLayout+`collect_list\(\)`),
	grouped("listagg", "listagg(code, '|')", anyLayout+`listagg\(\)`),
	grouped("max_by with ties", "max_by(code, day)", anyLayout+`max_by\(\)`),
	{name: "a list beside a sorted one", breaks: anyLayout + `collect_list\(\)`, python: ".groupBy(KEY, \"paid\")\n" +
		`.agg(F.min("id").alias("id"), F.size(F.collect_list("amount")).alias("amount"), F.expr("concat_ws('|', collect_list(code))").alias("code"), F.max("day").alias("day"))`},
	{name: "a row number with ties", breaks: anyLayout + `row_number\(\)`, python: `.withColumn("amount", F.row_number().over(Window.partitionBy(KEY).orderBy("paid")))`,
		sql: `SELECT «amount=row_number() OVER (PARTITION BY $key ORDER BY paid)» FROM $in t`},
	computed("lag with ties", "lag(amount) OVER (PARTITION BY paid ORDER BY day)", anyLayout+`lag\(\)`),
	computed("a frame of rows", "sum(amount) OVER (PARTITION BY paid ORDER BY day ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)", anyLayout+`order of the window`),
	computed("a frame of rows beside a rank", "rank() OVER (PARTITION BY paid ORDER BY day) + sum(amount) OVER (PARTITION BY paid ORDER BY day ROWS UNBOUNDED PRECEDING)", anyLayout+`order of the window`),
	computed("a frame of rows beside cume_dist", "floor(100 * cume_dist() OVER (PARTITION BY paid ORDER BY day)) + sum(amount) OVER (PARTITION BY paid ORDER BY day ROWS 1 PRECEDING)", anyLayout+`order of the window`),
	computed("the first of a window", "first(amount) OVER (PARTITION BY paid)", anyLayout+`first\(\)`),
}

var positionalSteps = []step{
	computed("a seeded rand", "floor(rand(7) * 100)", anyLayout+`rand\(\)`),
	{name: "generated ids", breaks: anyLayout + `monotonically_increasing_id\(\)`, python: `.withColumn("amount", F.monotonically_increasing_id())`,
		sql: `SELECT «amount=monotonically_increasing_id()» FROM $in t`},
	computed("the partition's id", "spark_partition_id()", anyLayout+`spark_partition_id\(\)`),
	// A plan shows 25 expressions of an operator.
	{name: "a rand in a wide row", breaks: anyLayout + `rand\(\)`, python: `.selectExpr("*", "` + strings.Join(wide("id + # AS c#"), `", "`) + `", "rand(7) AS chance")` + "\n" +
		`.selectExpr("id", "$key", "floor(chance * 100) + ` + strings.Join(wide("c#"), " + ") + ` + floor(chance) AS amount", "code", "day", "paid")`},
	{name: "a UDF that counts", breaks: anyLayout + `carries a value|same value each time`, scala: none,
		python: `.withColumn("amount", F.udf(lambda n, counter=iter(range(999)): next(counter), "long")("id"))`},
	{name: "a sample", breaks: anyLayout + `a sample`, python: `.sample(0.7, 3)`, sql: `SELECT * FROM $in TABLESAMPLE (70 PERCENT) REPEATABLE (3) t`},
}

var limitingSteps = []step{
	{name: "a limit", breaks: anyLayout + `the limit`, python: `.limit(9)`, sql: `SELECT * FROM $in t LIMIT 9`},
	{name: "an offset", breaks: anyLayout + `the limit`, python: `.offset(3)`, sql: `SELECT * FROM $in t OFFSET 3`},
	{name: "the top rows with ties", breaks: anyLayout + `the limit`, python: ".orderBy(\"paid\")\n.limit(9)", sql: `SELECT * FROM $in t ORDER BY paid LIMIT 9`},
}

const withRegion = `.select(F.col("id"), F.col(KEY), F.col("amount"), F.coalesce(F.col("region"), F.col("code")).alias("code"), F.col("day"), F.col("paid"))`

// joinWith is a join with stores, written as side, of a type such as "left". It may have a second condition.
func joinWith(side, how, also string) step {
	s := step{name: how + " join", copies: how == "right" || how == "full"}
	keyword := map[string]string{"inner": "JOIN", "left": "LEFT JOIN", "right": "RIGHT JOIN", "full": "FULL JOIN", "left_semi": "LEFT SEMI JOIN", "left_anti": "LEFT ANTI JOIN"}[how]
	s.python = ".join(" + side + `, [KEY], "` + how + `")`
	columns, condition, rest := `o.id, o.$key, amount, coalesce(region, code) AS code, day, paid`, `o.$key = s.$key`, "\n"+withRegion
	if also != "" {
		s.name, condition = s.name+" with a condition", condition+" AND "+also
		s.python, rest = ".join("+side+`, ($in[KEY] == stores[KEY]) & F.expr("`+also+`"), "`+how+`")`, "\n.drop(stores[KEY])"+rest
	}
	if how == "left_semi" || how == "left_anti" {
		columns, rest = "o.*", ""
	}
	s.python, s.sql = s.python+rest, "SELECT "+columns+" FROM $in o "+keyword+" stores s ON "+condition
	return s
}

// A sink is an action. Its python is applied to the rows before they are collected, unless it has a statement of its own.
type sink struct {
	step
	statement bool
}

var (
	allRows     = sink{step: step{name: "all rows", sql: `SELECT * FROM $in t`}}
	someColumns = sink{step: step{name: "some columns", python: `.select("id", KEY, "amount")`, sql: `SELECT id, $key, amount FROM $in t`}}
	cube        = sink{step: step{name: "a cube with FILTER", python: `.cube(F.col(KEY), F.col("day")).agg(F.expr("sum(amount) FILTER (WHERE paid)").alias("total"), F.max("code"))`,
		sql: `SELECT $key, day, sum(amount) FILTER (WHERE paid) AS total, max(code) FROM $in t GROUP BY CUBE ($key, day)`}}
)

var plainSinks = []sink{
	allRows, someColumns, cube,
	{step: step{name: "all rows", sql: `SELECT $cols FROM $in t`}},
	{step: step{name: "some rows", python: `.where("paid")`, sql: `SELECT * FROM $in t WHERE paid`}},
	{step: step{name: "totals", python: `.groupBy("code").agg(F.sum("amount"), F.count("id"))`, sql: `SELECT code, sum(amount), count(id) FROM $in t GROUP BY code`}},
	{statement: true, step: step{name: "sorted rows", python: `print($label, $in.orderBy("id", KEY, "amount", "code", "day", "paid").collect())`,
		scala: `println($label + $in.orderBy("id", KEY, "amount", "code", "day", "paid").collect().toList)`, sql: `SELECT * FROM $in t ORDER BY $cols`}},
}

var layoutSinks = []sink{
	{statement: true, step: step{name: "take", breaks: anyLayout + "the limit", python: `print($label, $in.take(3))`, scala: `println($label + $in.take(3).toList)`}},
	{statement: true, step: step{name: "tail", breaks: anyLayout + `tail\(\)`, python: `print($label, $in.tail(3))`, scala: `println($label + $in.tail(3).toList)`}},
	{statement: true, step: step{name: "numbered rows", breaks: anyLayout + "RDD code", python: `print($label, $in.rdd.map(lambda row: row.id).zipWithIndex().collect())`,
		scala: `println($label + $in.rdd.map(_.getAs[Any]("id")).zipWithIndex().collect().toList)`}},
}
