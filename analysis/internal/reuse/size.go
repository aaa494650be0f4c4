package reuse

import (
	"slices"

	"github.com/stagelight/stagelight/analysis/internal/cost"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/plan"
)

// Size is about how large a dataset would be if it were kept.
type Size struct {
	Rows, Bytes int64 // 0 if unknown
	// Columns is how many of a DataFrame's columns its runs use.
	Columns int
	// FreeBytes is the storage memory that the executors had for it; 0 if unknown.
	FreeBytes int64
	Fits      bool

	readColumns int // by the average run
}

// frameSize estimates the size of a cached DataFrame that has the columns of all the runs.
func (s *search) frameSize(runs []*dataflow.Dataset) (z Size) {
	names, types := map[string]bool{}, map[string]string{}
	var rowBytes float64
	for _, run := range runs {
		rows, _ := run.Rows()
		columns := columnsOf(usedPart(run), 0)
		for _, column := range columns {
			names[column.Name] = true
		}
		z.Rows, z.Columns, z.readColumns = max(z.Rows, rows), max(z.Columns, columns.Count()), z.readColumns+columns.Count()
		shuffled := false
		for d := range run.Upstream() {
			if scan := d.Operator.Scan(); scan != nil {
				for _, field := range scan.Schema {
					types[field.Name] = field.Type
				}
			}
			// The last shuffle shows how wide the rows really are.
			if n, _ := d.Rows(); d.Kind == dataflow.Shuffle && !shuffled && n > 0 {
				rowBytes, shuffled = max(rowBytes, float64(d.Bytes())/float64(n)), true
			}
		}
	}
	z.Columns, z.readColumns = max(z.Columns, len(names)), z.readColumns/len(runs)
	typed := float64(cost.CachedNumberBytes * (z.Columns - len(names)))
	for name := range names {
		if kind := types[name]; kind == "" || kind == "string" || kind == "binary" || kind[len(kind)-1] == '>' {
			typed += cost.CachedStringBytes
		} else {
			typed += cost.CachedNumberBytes
		}
	}
	if rowBytes > 0 {
		typed /= 2
	}
	z.Bytes = int64(min(float64(z.Rows)*max(rowBytes, typed), 1<<62))
	if first := runs[0]; first.Operator.Scan() != nil && readsWhole(first.Operator.Scan()) {
		// A parser applies a filter itself, so its rows may be few of the file's.
		if scan := first.Operator.Scan(); z.Bytes == 0 || scan.Format == "text" || len(scan.PushedFilters) > 0 {
			z.Bytes = max(z.Bytes, first.Bytes()/2)
		}
	}
	return s.fitted(z, runs[0].Stage)
}

// usedPart is the projection that follows a dataset, which has only the columns that are needed of it, or else the dataset.
func usedPart(d *dataflow.Dataset) *dataflow.Dataset {
	if next := d.Consumer(); next != nil && planwalk.IsProject(next.Operator) && !planwalk.IsProject(d.Operator) {
		return next
	}
	return d
}

// columnsOf lists a dataset's columns, as far as the nearest operators show them.
func columnsOf(d *dataflow.Dataset, depth int) plan.Exprs {
	const deepest = 8
	if d == nil || d.Operator == nil || depth > deepest {
		return nil
	}
	switch op := d.Operator; {
	case op.Scan() != nil:
		return op.Scan().Output
	case planwalk.IsProject(op), op.Is(model.CacheScan, model.DriverScan):
		return op.Projection()
	case op.Aggregate() != nil:
		return slices.Concat(op.Aggregate().Keys, op.Aggregate().Functions)
	case op.Window() != nil:
		columns := slices.Clone(columnsOf(d.Input(0), depth+1))
		for _, f := range op.Window().Functions {
			columns = append(columns, &plan.Expr{Kind: plan.Column, Name: f.Name, ID: f.ID})
		}
		return columns
	case op.Generate() != nil:
		return slices.Concat(op.Generate().Kept, op.Generate().Output)
	case op.Python() != nil && op.Python().EvalType == 0:
		return op.Python().Output
	case d.Kind == dataflow.Join:
		return slices.Concat(columnsOf(d.Input(0), depth+1), columnsOf(d.Input(1), depth+1))
	}
	return columnsOf(d.Input(0), depth+1)
}

// fitted compares a size with the memory that the executors of a stage had for caches: the half of their pools that
// execution cannot take back.
func (s *search) fitted(z Size, at *model.Stage) Size {
	for _, e := range s.app.Executors {
		if e.Cores > 0 && e.Start <= at.End && e.End >= at.Start {
			z.FreeBytes += (e.PoolBytes - e.OffHeapBytes) / 2
		}
	}
	known := z.FreeBytes > 0
	for _, c := range s.app.Caches {
		if known && c.MemoryBytes > 0 && c.Stages[0].Start < at.Start && c.Stages[len(c.Stages)-1].End > at.Start {
			z.FreeBytes = max(z.FreeBytes-c.MemoryBytes, 1)
		}
	}
	z.Fits = !known || z.Bytes <= z.FreeBytes
	return z
}
