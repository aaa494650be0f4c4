package store

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/replay"
)

// A Run is the rows of one application attempt.
type Run struct {
	Application Application
	Findings    []Finding
	Stages      []Stage
	Executors   []Executor
	Queries     []Query
	Scans       []TableScan
	Writes      []TableWrite
	Profile     []ProfileEntry
	Tags        []Tag
	Datasets    []Dataset
	Statements  []Statement
	// These are made as they are asked for, since there may be millions. They are nil where they are not wanted.
	Tasks iter.Seq[Task]
	Jobs  iter.Seq[SparkJob]
}

// FormatVersion is the version of the store's format that these rows make. It goes up with any change to the
// files, even a new column: an older release would drop that column from each day that it rewrites.
const FormatVersion = 4

// The kinds of application. Only a batch does a fixed amount of work, so that its runs can be compared.
const (
	BatchKind       = "batch"
	StreamingKind   = "streaming"
	InteractiveKind = "interactive"
)

// Day is the day on which the run started, in UTC.
func (a *Application) Day() string { return DayOf(a.Start) }

// upgrade fills in what a row of format version 1 can tell of the columns that came later.
func (a *Application) upgrade() {
	a.FormatVersion, a.Queue = cmp.Or(a.FormatVersion, 1), cmp.Or(a.Queue, a.DecodedSettings()["spark.yarn.queue"])
}

// DecodedSettings decodes the column of settings, of which a null has none.
func (a *Application) DecodedSettings() model.Settings {
	var settings model.Settings
	_ = json.Unmarshal([]byte(a.Settings), &settings)
	return settings
}

// Succeeded reports whether the run did all its work. Some platforms log no end.
func (a *Application) Succeeded() bool {
	return !a.Running && a.FailureCause == "" && (a.Status == analysis.Succeeded || !model.Platform(a.Platform).LogsAnEnd())
}

// ScalePoints are the run's replays on clusters of other sizes, the smallest first; none if it has no replay to trust.
func (a *Application) ScalePoints() (points []replay.ScalePoint) {
	_ = json.Unmarshal([]byte(a.Scaling), &points) // a null has none
	return slices.DeleteFunc(points, func(p replay.ScalePoint) bool { return p.Cores <= 0 })
}

// A Filter is a condition of a scan on one column, without its values.
type Filter struct {
	// Column is the table's name for it.
	Column string `json:"column"`
	// Test is equal, range, or other if no layout can serve it.
	Test Test `json:"test"`
}

// A Test is what a Filter does with its column.
type Test string

// The tests.
const (
	EqualTest Test = "equal" // the bare column is one of some constants
	RangeTest Test = "range" // the bare column is below or above a constant, or starts with one
	OtherTest Test = "other"
)

// ListOf decodes a column that holds a JSON array, of which a null has no elements.
func ListOf[T any](column string) (list []T) {
	if column != "" {
		_ = json.Unmarshal([]byte(column), &list)
	}
	return list
}
