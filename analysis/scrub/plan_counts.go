package scrub

import (
	"bytes"
	"strings"

	"github.com/stagelight/stagelight/analysis/internal/lazy"
)

// A plan puts no quotes around a literal, which may hold "offset=12" or any other words of Spark's. So a number stays
// only right after the name of an operator that counts something, or where it is too short to be an account's.
var (
	// countAtHead matches a line up to such an operator's number.
	countAtHead = lazy.Regexp(`^[ :+|-]*(?:\*(?:\(\d+\))? )?(?:[A-Za-z]*(?:Limit(?: \d+,)?|Coalesce|QueryStage|Sample(?: [\d.]+,)?) |` +
		`[A-Za-z]*(?:TakeOrdered[A-Za-z]*|TopK|TopN)\((?:limit=\d+, )?(?:limit|offset)=|(?:[A-Za-z ]+ )?(?:Input|Output|[kK]eys|Functions|Results|Attributes) \[)$`)
	// countPlace matches the end of the text before a count of partitions, or of the rows in a JDBC batch.
	countPlace = lazy.Regexp(`(?:\[numPartitions=|, splits=|[(\[ ]batchsize(?:=| -> )|PartitionCount: )$`)
	// indexPlace matches the end of the text before the number of a column or of a code-generated stage.
	indexPlace  = lazy.Regexp(`(?:\*\(|input\[)$`)
	plainNumber = lazy.Regexp(`^(?:\d{1,10}|[01]\.\d{1,18})$`)
)

// isCount reports whether a number is a count of partitions or rows, or the number of an operator or column.
func (p *planCopy) isCount(number, rest string) bool {
	const longestHead, mostPartitions, mostIndex, mostPrecision = 512, 6, 4, 2
	if !plainNumber().MatchString(number) {
		return false
	}
	call, last := "", strings.HasPrefix(rest, ")")
	if n := len(p.calls); n > 0 {
		call = p.calls[n-1]
	}
	switch {
	case call == "decimal", call == "decimaltype":
		return len(number) <= mostPrecision
	case strings.HasSuffix(call, "count"), p.follows("], row_number(), "): // count(1), and the limit on the rows of a window's group
		return number == "1"
	case len(number) == len("101") && p.follows("], ") && (rest == "" || rest[0] == '\n'): // how a Python function is called
		return bytes.Contains(p.out[p.line:], []byte("Python"))
	case len(number) <= mostPartitions && (last && strings.HasSuffix(call, "partitioning") || countPlace().Match(p.behind())),
		len(number) <= mostIndex && (last && p.head && p.follows("(") || indexPlace().Match(p.behind())):
		return true
	}
	return len(p.out)-p.line < longestHead && countAtHead().Match(p.out[p.line:])
}
