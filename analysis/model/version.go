package model

import (
	"strconv"
	"strings"
)

// Since reports whether the application's Spark is of a version or later. One that is unknown counts as recent.
func (a *Application) Since(major, minor int) bool {
	first, rest, _ := strings.Cut(a.SparkVersion, ".")
	second := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
	if second == "" {
		return true
	}
	gotMajor, err := strconv.Atoi(first)
	if err != nil {
		return true
	}
	gotMinor, _ := strconv.Atoi(second)
	return gotMajor > major || gotMajor == major && gotMinor >= minor
}

// A Feature is something that only some Spark versions have.
type Feature struct{ major, minor int }

// The features that fixes depend on.
var (
	PandasUDFs        = Feature{2, 3}
	BlockLogging      = Feature{2, 3}
	OverheadSettings  = Feature{2, 3} // spark.executor.memoryOverhead under that name
	AdaptiveExecution = Feature{3, 0}
	MemoryLogging     = Feature{3, 0}
	ShuffleTracking   = Feature{3, 0}
	MaxBy             = Feature{3, 0}
	VectorToArray     = Feature{3, 0}
	ArrowPySparkKey   = Feature{3, 0}
	PandasAPI         = Feature{3, 2}
	PandasAPIMethod   = Feature{3, 3} // DataFrame.pandas_api
	IndexerColumns    = Feature{3, 0} // StringIndexer's inputCols
	FaultHandler      = Feature{3, 2}
	Observations      = Feature{3, 3}
	WithColumns       = Feature{3, 3}
	RebalanceHint     = Feature{3, 3} // with columns, on a DataFrame
)

// Has reports whether the application's Spark version has a feature.
func (a *Application) Has(f Feature) bool { return a.Since(f.major, f.minor) }
