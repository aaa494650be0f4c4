package plan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// A Write fills a table.
type Write struct {
	Table            Table  // empty if the plan does not name it
	Format           string // as for a Scan; noop discards the rows
	Mode             string // Append, Overwrite, ErrorIfExists or Ignore; may be empty
	PartitionColumns []string
	Columns          []string
}

// PlainColumnar reports whether the write makes Parquet or ORC files, in no partitions.
func (w *Write) PlainColumnar() bool {
	return (w.Format == "parquet" || w.Format == "orc") && len(w.PartitionColumns) == 0
}

var (
	modePattern   = regexp.MustCompile(`^(Append|Overwrite|ErrorIfExists|Ignore)$`)
	formatPattern = regexp.MustCompile(`^(?:Gpu)?(Parquet|ORC|CSV|JSON|Text|Avro|XML)$|\.(\w+?)FileFormat@`)
	optionPattern = regexp.MustCompile(`[(\[ ](?:dbtable|table|hoodie\.table\.name|topic)(?: -> |=)([^,)\]\s]+)`)
	pathPattern   = regexp.MustCompile(`[(\[ ]path(?: -> |=)([^,)\]]+)|(?:OutputSpec\(|DeltaTableV2\([^,]*,)([^,]+)`)
	byPattern     = regexp.MustCompile(`__partition_columns(?: -> |=)\[([^\]]*)\]`)
	dynamicOne    = regexp.MustCompile(`(\w+)(?: -> |=)None\b`)
	// attributePattern captures a name in a list of plain columns. Its id ends it, since it may hold a comma.
	attributePattern = regexp.MustCompile(`(.+?)#\d+L?(?:, |$)`)
	// identityPattern captures a column that a new table is partitioned by.
	identityPattern = regexp.MustCompile(`\bidentity\((\w+)\)`)
	providerPattern = regexp.MustCompile(`TableSpec\(Map\([^)]*\),Some\((delta|iceberg|hudi)\)`)
	identPattern    = regexp.MustCompile(`Catalog\w*@\w+, ([\w.\x60/:-]+)`)
)

// ParseWrite reads a command or operator that writes.
func ParseWrite(name, text string) *Write {
	args := arguments(text)
	w := &Write{Table: Table{Name: catalogName(text), Path: captured(pathPattern, text)}}
	for _, arg := range args {
		w.Mode = cmp.Or(w.Mode, captured(modePattern, arg))
		w.Format = cmp.Or(w.Format, strings.ToLower(captured(formatPattern, arg)))
	}
	found := lists(args)
	_, commandFormat := OwnCommand(name)
	switch last := at(found, len(found)-1); {
	case commandFormat == "delta":
		w.Table, w.Format, w.Mode = deltaTarget(text), commandFormat, ""
	case strings.Contains(name, "HadoopFsRelation"):
		w.Table.Path, w.Columns = at(args, 0), split(last, ", ")
		if i := slices.IndexFunc(found, func(list string) bool { return strings.Contains(list, "#") }); i >= 0 && i < len(found)-1 {
			for _, match := range attributePattern.FindAllStringSubmatch(found[i], -1) {
				w.PartitionColumns = append(w.PartitionColumns, match[1])
			}
		}
	case strings.Contains(name, "Hive"):
		w.Format, w.Columns = "hive", split(last, ", ")
		for _, match := range dynamicOne.FindAllStringSubmatch(text, -1) {
			w.PartitionColumns = append(w.PartitionColumns, match[1])
		}
	case strings.Contains(name, "AsSelect"):
		if ident := captured(identPattern, text); ident != "" {
			w.Table = Named(ident)
		}
		w.Format = cmp.Or(captured(providerPattern, text), w.Format)
		for _, match := range identityPattern.FindAllStringSubmatch(text, -1) {
			w.PartitionColumns = append(w.PartitionColumns, match[1])
		}
	default:
		w.Table.Name = cmp.Or(w.Table.Name, tableName(captured(optionPattern, text)))
		w.Format = cmp.Or(formatOf(classesOf(name, args)), w.Format)
	}
	if by := captured(byPattern, text); w.PartitionColumns == nil && by != "" {
		w.PartitionColumns = strings.Split(strings.ReplaceAll(by, `"`, ""), ",")
	}
	if strings.Contains(name, "Overwrite") {
		w.Mode = "Overwrite"
	} else if strings.Contains(name, "AppendData") {
		w.Mode = "Append"
	}
	return w
}

// classesOf joins what names the sink, and leaves out the options, since a path may hold any word.
func classesOf(name string, args []string) string {
	classes := strings.TrimSuffix(name, "WriteDelta") // Spark's name for changes to rows, in any format
	for _, arg := range args {
		if _, writer, found := strings.Cut(arg, "writer: "); found {
			arg = writer
		}
		class, _, _ := strings.Cut(arg, "(")
		if !strings.HasPrefix(class, "[") {
			classes += " " + class
		}
	}
	return classes
}
