package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/fix/quote"
	"github.com/stagelight/stagelight/analysis/internal/estimate"
	"github.com/stagelight/stagelight/analysis/internal/library"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/internal/tasktime"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/plan"
	"github.com/stagelight/stagelight/analysis/units"
)

var (
	wastedSkippingFiles = &analysis.Threshold{Name: "skipping_files", Default: 8, Meaning: "data skipping leaves a Delta or Iceberg scan this many files"}
	wastedSkippingKept  = &analysis.Threshold{Name: "skipping_kept", Default: 0.01, Meaning: "and its filter keeps at most this share of their rows"}
)

// unskippedColumn is the column by which a table would have to be clustered for the filter to skip files, or nil.
func (x *filteredScan) unskippedColumn(p *analysis.Pass) *plan.Expr {
	scan, read := x.scan.Scan(), x.scan.Scanned()
	if scan.Format != "delta" && scan.Format != "iceberg" || float64(read.Files) < p.Threshold(wastedSkippingFiles) || x.share > p.Threshold(wastedSkippingKept) ||
		read.Bytes < read.Files*units.MiB { // such files need compaction first
		return nil
	}
	// The log does not tell which of several columns drops the rows, nor what a condition that is not plain drops.
	var column *plan.Expr
	for _, condition := range x.conditions {
		value, _, _ := comparison(condition)
		if value == nil || value.Kind != plan.Column || column != nil && column.Name != value.Name {
			return nil
		}
		column = value
	}
	if column == nil || slices.Contains(scan.PartitionColumns, column.Name) {
		return nil
	}
	return column
}

func (x filteredScan) clusteringFixes() []fix.Fix {
	scan, column := x.scan.Scan(), quote.Identifier(x.conditions.Columns()[0].Name)
	text := fmt.Sprintf("If most queries of %s filter on %s, cluster the table by it. That rewrites the table, and undoes any other order.", describe.Source(x.scan), column)
	if scan.Format == "iceberg" {
		return []fix.Fix{fix.Keeps(text).Showing(fix.IcebergCall(scan.Table, "rewrite_data_files",
			"strategy => 'sort'", "sort_order => "+quote.SQL.String(column), "options => map('rewrite-all', 'true')"))}
	}
	return []fix.Fix{fix.Keeps(text + " A table with liquid clustering takes CLUSTER BY in place of ZORDER.").
		Showing(fix.SQLTemplate(fmt.Sprintf("OPTIMIZE %s ZORDER BY (%s)", fix.TableInSQL(scan.Table, scan.Format), column)))}
}

// A search is how a change of a table looked for its rows.
type search struct {
	*model.TableChange
	// For Delta: the scan that looked, and the one that read the files which it found.
	looked, found *model.Operator
	keys          *model.Stage // for Hudi: the stage that read the keys
}

// checkSearches finds the MERGEs and their like that search a whole table for a few of its files.
func checkSearches(p *analysis.Pass) {
	var hits []analysis.Hit[search]
	for _, c := range p.App.TableChanges() {
		x, phase, keep := search{TableChange: c}, library.FindFiles, 1.0
		switch c.Format {
		case "delta":
			keep = x.readPartitions(p)
		case "hudi":
			phase, keep = library.LookUpKeys, x.readIndex(p)
		}
		if keep > p.Threshold(wastedMaxKept) {
			continue
		}
		var saved estimate.TimeSaved
		for _, s := range c.Stages() {
			if library.PhaseOf(s) == phase && (x.looked == nil || slices.Contains(x.looked.Stages, s)) {
				saved.Remove(s, (1-keep)*tasktime.SteadyMS(s))
			}
		}
		if len(saved.Stages) > 0 {
			hits = append(hits, rulekit.SavingHit("search "+plan.WithoutNumbers(c.Table.ID()), saved, x))
		}
	}
	if rulekit.AboveShare(p, hits, wastedMinShare) {
		analysis.Gather(p, rulekit.NoGate, hits, func(group []analysis.Hit[search]) analysis.Draft {
			x := group[0].Facts
			d := analysis.Draft{Where: x.Name(), Site: x.Queries[0].CallSite, Subject: model.Subject{Query: x.Queries[0]}, Range: analysis.Range{Low: 0.4, High: 1.1}}
			if x.looked != nil {
				x.describePartitions(&d)
			} else {
				x.describeIndex(&d)
			}
			return rulekit.Repeated(d, len(group))
		})
	}
}

// readPartitions returns the share of the searched partitions in which a Delta command found rows, or 1.
func (x *search) readPartitions(p *analysis.Pass) float64 {
	x.looked = library.CountChanged(x.TableChange).Search
	for _, q := range x.Queries {
		if i := slices.IndexFunc(q.Operators, x.Reads); i >= 0 && x.looked != nil && q.ID > x.looked.Query.ID && x.found == nil {
			x.found = q.Operators[i]
		}
	}
	if x.found == nil || len(x.looked.Scan().PartitionColumns) == 0 || x.found.Scanned().Partitions == 0 || float64(x.looked.Scanned().Partitions) < p.Threshold(wastedPartitions) {
		return 1
	}
	return units.Ratio(x.found.Scanned().Partitions, x.looked.Scanned().Partitions)
}

func (x search) describePartitions(d *analysis.Draft) {
	looked, found, columns := x.looked.Scanned(), x.found.Scanned(), strings.Join(x.looked.Scan().PartitionColumns, ", ")
	d.Title = "No partition pruning: a change searches partitions that it leaves alone"
	d.Summary = fmt.Sprintf("The %s searches %s in %s, and finds its rows in %s of %s.", x.Name(),
		units.Plural(looked.Files, "file"), units.Plural(looked.Partitions, "partition"), units.Plural(found.Files, "file"), units.Plural(found.Partitions, "partition"))
	d.Evidence = analysis.Evidence{rulekit.Number("searched_files", looked.Files), rulekit.Number("touched_files", found.Files), rulekit.Number("partitions", looked.Partitions)}
	clause, condition := "WHERE condition.", "every row that it must change lies in those partitions"
	if x.Command == plan.Merge {
		clause, condition = "ON condition, with constants and not with a column of the source.", condition+": a row elsewhere would count as not matched"
	}
	d.Fixes = []fix.Fix{fix.KeepsIf(fmt.Sprintf("Add a partition filter on the table's %s to the %s", columns, clause), condition)}
}

// readIndex returns the share of the keys that Hudi's simple index read and an upsert needed, or 1.
func (x *search) readIndex(p *analysis.Pass) float64 {
	x.keys = library.KeyScan(x.TableChange)
	if x.keys == nil || float64(x.keys.NumTasks) < p.Threshold(wastedSkippingFiles) || library.Upserted(x.TableChange) == 0 {
		return 1
	}
	const bloomShare = 0.2 // the footers are still read, and the rows joined with what is found
	return max(bloomShare, units.Ratio(library.Upserted(x.TableChange), x.keys.Totals.ShuffleWrite.Records))
}

func (x search) describeIndex(d *analysis.Draft) {
	keys, rows, ms := x.keys.Totals.ShuffleWrite.Records, library.Upserted(x.TableChange), library.PhaseTimes(x.TableChange)[library.LookUpKeys]
	d.Title = "Hudi's index lookup reads the keys of every file"
	d.Summary = fmt.Sprintf("The %s takes %s to look up %s. Hudi's simple index reads and shuffles %s of the table for that.",
		x.Name(), units.Duration(ms), units.Plural(rows, "row"), units.Plural(keys, "key"))
	d.Evidence = analysis.Evidence{rulekit.Number("upserted_rows", rows), rulekit.Number("read_keys", keys), rulekit.Number("lookup_ms", ms)}
	index := "BLOOM"
	if strings.Contains(x.keys.Details, "HoodieGlobalSimpleIndex") {
		index = "GLOBAL_BLOOM" // keys stay unique over all partitions
	}
	d.Fixes = []fix.Fix{fix.KeepsIf(fmt.Sprintf("If the record keys grow with time, set the write option hoodie.index.type to %s, which skips files by their range of keys. "+
		"With random keys it can be slower.", index), "the table's files have Bloom filters, as they do by default")}
}
