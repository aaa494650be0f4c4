package plan

import (
	"fmt"
	"strings"
	"testing"
)

// Each case is an operator's text as Spark or a connector prints it, and its facts in a line.
type textCase struct{ text, want string }

func check(t *testing.T, cases []textCase, facts func(name, text string) string) {
	t.Helper()
	for _, c := range cases {
		if got := facts(nameOf(c.text), c.text); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.text, got, c.want)
		}
	}
}

func nameOf(text string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(text, "Execute "), " ")
	return name
}

func line(values ...any) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = fmt.Sprint(value)
	}
	return strings.Join(texts, "|")
}

var scans = []textCase{
	{"FileScan parquet spark_catalog.shop.orders[id#0L,day#2] Batched: true, DataFilters: [(id#0L < 5)], Format: Parquet, Location: " +
		"InMemoryFileIndex(2 paths)[s3a://lake/orders/day=1, s3a://lake/orders/day=2], PartitionFilters: [(day#2 > 0)], PushedFilters: [LessThan(id,5)], ReadSchema: struct<id:bigint>",
		"parquet|s3://lake/orders|shop.orders|[day]|day > 0|[LessThan(id,5)]|id bigint"},
	{"FileScan parquet [a#1] Batched: true, DataFilters: [], Format: Parquet, Location: PreparedDeltaFileIndex(1 paths)[dbfs:/mnt/clicks], " +
		"PartitionFilters: [], PushedFilters: [], ReadSchema: struct<a:map<string,decimal(7,2)>,b c:int>",
		"delta|dbfs:/mnt/clicks|clicks|[]||[]|a map<string,decimal(7,2)>, `b c` int"},
	{"FileScan parquet [a#1] Batched: true, Format: Parquet, Location: HoodieFileIndex(1 paths)[file:/t/trips/2026/01/02], ReadSchema: struct<a:int>",
		"hudi|/t/trips|trips|[]||[]|a int"},
	{"BatchScan csv file:/in/a[x#1] CSVScan DataFilters: [], Format: csv, Location: InMemoryFileIndex(1 paths)[file:/taxi/input/*.csv], " +
		"PartitionFilters: [], PushedFilters: [], ReadSchema: struct<x:string> RuntimeFilters: []", "csv|/taxi/input|taxi/input|[]||[]|x string"},
	{"Scan hive default.logs [msg#1], HiveTableRelation [`default`.`logs`, org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe, " +
		"Data Cols: [msg#1], Partition Cols: [dt#2]], [(dt#2 = x)]", "hive|default.logs|logs|[dt]|dt = 'x'|[]|"},
	{"HiveTableScan [msg#1], CatalogRelation `web`.`logs`, org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe, [msg#1], [dt#2], [(dt#2 = x)]",
		"hive|web.logs|web.logs|[dt]|dt = 'x'|[]|"},
	{"Scan JDBCRelation(public.users) [numPartitions=1] [id#0,name#1] PushedFilters: [*IsNotNull(id)], ReadSchema: struct<id:int,name:string>",
		"jdbc|public.users|public.users|[]||[IsNotNull(id)]|id int, name string"},
	{"Scan JDBCRelation((select id from users where a in (1)) SPARK_GEN_SUBQ_0) [numPartitions=4] [id#0] PushedFilters: [], ReadSchema: struct<id:int>",
		"jdbc|users|users|[]||[]|id int"},
	{"BatchScan lake.db.t[k#1] lake.db.t (branch=null) [filters=k IS NOT NULL, k > 1, groupedBy=] RuntimeFilters: []",
		"iceberg|lake.db.t|lake.db.t|[]||[k IS NOT NULL k > 1]|"},
	{"BatchScan[k#1] lake.db.t [filters=]", "iceberg|lake.db.t|lake.db.t|[]||[]|"},
	{"MicroBatchScan[key#7] class org.apache.spark.sql.kafka010.KafkaSourceProvider$KafkaScan", "kafka|kafka|kafka|[]||[]|"},
	{"CometScan [native_iceberg_compat] parquet [a#1] Batched: true, Location: InMemoryFileIndex(1 paths)[file:/t/a], ReadSchema: struct<a:int>",
		"parquet|/t/a|a|[]||[]|a int"},
	{"Scan com.example.LedgerRelation@1f3a5b7 books.ledger[a#1] PushedFilters: [], ReadSchema: struct<a:int>", "|books.ledger|books.ledger|[]||[]|a int"},
}

func TestScans(t *testing.T) {
	check(t, scans, func(name, text string) string {
		s := ParseScan(name, text, Metadata{})
		return line(s.Format, s.Table.ID(), s.Table.Short(), s.PartitionColumns, s.PartitionFilters, s.PushedFilters, s.DDL())
	})
}

func TestScanPrefersTheWholeMetadata(t *testing.T) {
	const text = "FileScan json [a#1,b#2] Format: JSON, Location: InMemoryFileIndex(1 paths)[file:/data/ev..., ReadSchema: struct<a:int,b:str..."
	if s := ParseScan("Scan json", text, Metadata{}); !s.SchemaCut || !s.Table.Cut() || s.PartitionColumns != nil {
		t.Errorf("from the text alone: %+v", s)
	}
	s := ParseScan("Scan json", text, Metadata{Location: "InMemoryFileIndex(1 paths)[file:/data/events]", ReadSchema: "struct<a:int,b:string>"})
	if s.SchemaCut || s.Table.Short() != "events" || s.DDL() != "a int, b string" {
		t.Errorf("with metadata: %+v", s)
	}
}

var joins = []textCase{
	{"SortMergeJoin(skew=true) [a#1, b#2], [c#3, d#4], LeftOuter, (x#5 < y#6)", "sort-merge|LeftOuter|a, b|c, d|x < y|-1|true"},
	{"BroadcastHashJoin [cast(a#1 as bigint)], [c#3L], ExistenceJoin(exists#9), BuildRight, false", "broadcast hash|ExistenceJoin|CAST(a AS bigint)|c||1|false"},
	{"BroadcastNestedLoopJoin BuildLeft, Inner, ((a#1 = c#3) OR (b#2 = c#3))", "nested loop|Inner|||a = c OR b = c|0|false"},
	{"CartesianProduct", "Cartesian|Inner||||-1|false"},
	{"GpuShuffledHashJoin [a#1], [c#3], Inner, GpuBuildRight, false, [loreId=12]", "shuffled hash|Inner|a|c||1|false"},
}

func TestJoins(t *testing.T) {
	check(t, joins, func(name, text string) string {
		j := ParseJoin(name, text)
		return line(j.Strategy, j.Type, j.LeftKeys, j.RightKeys, j.Condition, j.Build, j.SkewHandled)
	})
}

var exchanges = []textCase{
	{"Exchange hashpartitioning(a#1, (b#2 % 7), 200), ENSURE_REQUIREMENTS, [plan_id=3]", "hash|a, b % 7|200|false"},
	{"Exchange hashpartitioning(a#1, 8), REPARTITION_BY_COL, [id=#3]", "hash|a|8|true"},
	{"Exchange rangepartitioning(a#1 DESC NULLS LAST, 16), true, [id=#3]", "range|a DESC|16|false"},
	{"Exchange RoundRobinPartitioning(40)", "round-robin||40|true"},
	{"Exchange SinglePartition, REQUIRED_BY_STATEFUL_OPERATOR, [plan_id=3]", "single||1|false"},
	{"GpuColumnarExchange gpuhashpartitioning(a#1, 200, Murmur3Mode), ENSURE_REQUIREMENTS", "hash|a|200|false"},
}

func TestExchanges(t *testing.T) {
	check(t, exchanges, func(_, text string) string {
		x := ParseExchange(text)
		return line(x.Partitioning, x.Keys, x.Partitions, x.Asked())
	})
}

var others = []textCase{
	{"HashAggregate(keys=[a#1, b#2], functions=[partial_sum(x#3), partial_count(distinct y#4)])", "a, b|sum(x), count(DISTINCT y)|true"},
	{"SortAggregate(key=[a#1], functions=[finalmerge_max(merge max#9) AS max(x#3)#8])", "a|max(x)|false"},
	{"Window [rank(x#3) windowspecdefinition(a#1, x#3 ASC NULLS FIRST, specifiedwindowframe(RowFrame)) AS r#9], [a#1], [x#3 ASC NULLS FIRST]", "rank(x) AS r|a|x"},
	{"Window [row_number() windowspecdefinition(x#3 DESC NULLS LAST, specifiedwindowframe(RowFrame)) AS n#9], [x#3 DESC NULLS LAST]", "row_number() AS n||x DESC"},
	{"Sort [a#1 ASC NULLS FIRST], true, 0", "a|true"},
	{"Expand [[a#1, null, 1], [null, b#2, 2], ... 6 more fields], [a#3, b#4, gid#5]", "8|[a, NULL, 1 NULL, b, 2]|a, b, gid"},
	{"Expand [List(a#1, 0), List(null, 1)], [a#3, spark_grouping_id#5]", "2|[a, 0 NULL, 1]|a, spark_grouping_id"},
	{"Generate explode(tags#1), [id#2], true, [tag#3]", "explode(tags)|true|id|tag"},
	{"BatchEvalPython [<lambda>(a#1)#7, Score(a#1, b#2)#8], [pythonUDF0#9, pythonUDF1#10]", "[<lambda> Score]||true"},
	{"ArrowEvalPython [clean(a#1)#7], [pythonUDF0#9], 101", "[clean]||true"},
	{"ArrowEvalPython [clean(a#1)], [pythonUDF0#9], 200", "[clean]||false"},
	{"FlatMapCoGroupsInPandas [k#1], [k#2], merge(k#1, k#2)#9, [out#10]", "[merge]|k|false"},
}

func TestOtherOperators(t *testing.T) {
	check(t, others, func(name, text string) string {
		switch {
		case strings.Contains(name, "Aggregate"):
			a := ParseAggregate(text)
			return line(a.Keys, a.Functions, a.Partial)
		case name == "Window":
			w := ParseWindow(name, text)
			return line(w.Functions, w.PartitionBy, w.OrderBy)
		case name == "Sort":
			return line(ParseSort(text).Keys, ParseSort(text).Global)
		case name == "Expand":
			x := ParseExpand(text)
			return line(x.Copies, x.Projections, x.Output)
		case name == "Generate":
			g := ParseGenerate(text)
			return line(g.Generator, g.Outer, g.Kept, g.Output)
		}
		p := ParsePython(name, text)
		return line(p.Names(), p.Keys, p.PerRow())
	})
}

var writes = []textCase{
	{`Execute InsertIntoHadoopFsRelationCommand file:/out/delta_sales, false, [store#7L], CSV, [__partition_columns=["store"], path=/out/delta_sales], Overwrite, [id, store]`,
		"csv|/out/delta_sales|delta_sales|Overwrite|[store]"},
	{"Execute InsertIntoHadoopFsRelationCommand s3://lake/t, false, Parquet, [path=s3://lake/t], Append, `spark_catalog`.`shop`.`sales`, [id]", "parquet|s3://lake/t|shop.sales|Append|[]"},
	{"Execute InsertIntoHiveTable `db`.`t`, org.apache.hadoop.hive.ql.io.orc.OrcSerde, [year=Some(2026), day=None], true, false, [id, day]", "hive|db.t|db.t||[day]"},
	{`Execute SaveIntoDataSourceCommand org.apache.spark.sql.delta.sources.DeltaDataSource@3b1, Map(path -> /lake/clicks, __partition_columns -> ["a","b"]), Append`,
		"delta|/lake/clicks|clicks|Append|[a b]"},
	{"Execute SaveIntoDataSourceCommand org.apache.spark.sql.execution.datasources.jdbc.JdbcRelationProvider@1, [url=*********(redacted), dbtable=users], Append", "jdbc|users|users|Append|[]"},
	{"AppendData org.apache.spark.sql.execution.datasources.v2.DataSourceV2Strategy$$Lambda$1/2@3, IcebergWrite(table=lake.db.t, format=PARQUET)", "iceberg|lake.db.t|lake.db.t|Append|[]"},
	{"AtomicCreateTableAsSelect org.apache.iceberg.spark.SparkCatalog@4a023a26, db.t, Project [a#1], false", "|db.t|db.t||[]"},
	{"Execute InsertIntoHadoopFsRelationCommand file:/out/sales, false, [City, State#103, Order ##104L], Parquet, [path=/out/sales], Append, [id]",
		"parquet|/out/sales|sales|Append|[City, State Order #]"},
}

func TestWrites(t *testing.T) {
	check(t, writes, func(name, text string) string {
		w := ParseWrite(name, text)
		return line(w.Format, w.Table.ID(), w.Table.Short(), w.Mode, w.PartitionColumns)
	})
}

// FuzzParse gives any text to every parser. None may fail, and what one returns can be printed.
func FuzzParse(f *testing.F) {
	for _, cases := range [][]textCase{scans, joins, exchanges, others, writes} {
		for _, c := range cases {
			f.Add(c.text)
			f.Add(c.text[:len(c.text)*2/3])
		}
	}
	f.Add("Filter " + strings.Repeat("(", 2000) + "a#1" + strings.Repeat(" + 1)", 400))
	f.Add("Filter (CASE WHEN a#1 IN (1,2) THEN if (b#2) c#3.x else -d#4 END AS e#5 = cast(1 as int))")
	f.Fuzz(func(t *testing.T, text string) {
		const longest = 4 << 10 // the model cuts a text there
		text = text[:min(len(text), longest)]
		if got, want := WithoutIDs(text), idPattern.ReplaceAllString(text, ""); got != want {
			t.Errorf("without its ids, it is %q and not %q", got, want)
		}
		name := nameOf(text)
		scan, python := ParseScan(name, text, Metadata{}), ParsePython(name, text)
		printed := line(*scan, scan.DDL(), scan.Table.ID(), scan.Table.Short(), *ParseJoin(name, text), *ParseExchange(text), *ParseAggregate(text),
			*ParseWindow(name, text), *ParseSort(text), *ParseExpand(text), *ParseGenerate(text), *python, python.Names(), *ParseWrite(name, text), ParseOutput(text))
		if strings.Contains(printed, "PANIC=") && !strings.Contains(text, "PANIC=") { // fmt recovers from a String method's panic
			t.Fatal(printed)
		}
		for _, e := range []*Expr{Parse(text), ParseFilter(text)} {
			if sql := e.String(); len(sql) > 20*len(text)+20 {
				t.Errorf("%d bytes print as %d", len(text), len(sql))
			}
			if same := e.Replace(func(column *Expr) *Expr { return column }); same.String() != e.String() {
				t.Errorf("a copy of %s prints as %s", e, same)
			}
		}
	})
}

func TestAWindowThatListsNoKeysHasThemInItsSpecification(t *testing.T) {
	const frame = "specifiedwindowframe(RowFrame, unboundedpreceding$(), currentrow$())"
	for keys, want := range map[string]string{"": "|", "at#2 ASC NULLS FIRST, ": "|at", "shop#1, day#3, at#2 DESC NULLS LAST, ": "shop, day|at DESC"} {
		w := ParseWindow("PhotonWindow", "PhotonWindow [row_number() windowspecdefinition("+keys+frame+") AS n#9]")
		if got := w.PartitionBy.String() + "|" + w.OrderBy.String(); got != want {
			t.Errorf("a window by %q has the keys %q, want %q", keys, got, want)
		}
	}
}

func TestCometsAggregatesAndWindows(t *testing.T) {
	for text, want := range map[string]string{
		"CometHashAggregate [k#1, d#2], [Partial], [k#1], [partial_sum(d#2)]": "k|sum(d)",
		"CometHashAggregate [k#1, d#2], Partial, [k#1], [partial_sum(d#2)]":   "k|sum(d)",
		"CometHashAggregate [sum#3], [Final], [sum(d#2)]":                     "|sum(d)",
		"CometHashAggregate [k#1, d#2], [k#1]":                                "k|",
	} {
		if a := ParseAggregate(text); a.Keys.String()+"|"+a.Functions.String() != want {
			t.Errorf("%s has the keys %s and the functions %s", text, a.Keys, a.Functions)
		}
	}
	for _, text := range []string{
		"CometWindowExec [k#1, d#2, r#3], [rank(d#2) windowspecdefinition(k#1, d#2 ASC NULLS FIRST) AS r#3], [k#1], [d#2 ASC NULLS FIRST]",
		"CometWindowGroupLimitExec [k#1, d#2], [k#1], [d#2 ASC NULLS FIRST], Rank, 100, Final",
	} {
		if w := ParseWindow(strings.Fields(text)[0], text); w.PartitionBy.String() != "k" || w.OrderBy.String() != "d" {
			t.Errorf("%s is by %s in the order of %s", text, w.PartitionBy, w.OrderBy)
		}
	}
}
