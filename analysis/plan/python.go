package plan

import (
	"slices"
	"strconv"
	"strings"
)

// Python is an operator that hands rows to functions in a Python worker.
type Python struct {
	Functions Exprs // calls, with their arguments
	Keys      Exprs // of the groups, for applyInPandas and the like
	Output    Exprs
	// EvalType is PySpark's number for the kind of function, as in 100 for a plain UDF and 200 for a scalar pandas one.
	// It is 0 if the plan does not say.
	EvalType int
}

// PerRow reports whether the functions are called once for each row, even if the rows travel through Arrow.
func (p *Python) PerRow() bool { return p.EvalType == plainUDF || p.EvalType == arrowUDF }

const plainUDF, arrowUDF = 100, 101

// ParsePython reads an operator that runs Python functions.
func ParsePython(name, text string) *Python {
	p, args := &Python{}, arguments(text)
	found := lists(args)
	switch {
	case strings.Contains(name, "EvalPython") && !strings.Contains(name, "UDTF"):
		p.Functions, p.Output = ParseList(at(found, 0)), ParseList(at(found, 1))
		if p.EvalType, _ = strconv.Atoi(at(args, 2)); strings.Contains(name, "BatchEval") {
			p.EvalType = plainUDF
		}
	case strings.Contains(name, "Window"):
		w := ParseWindow(name, text)
		p.Functions, p.Keys = w.Functions, w.PartitionBy
	case strings.Contains(name, "Aggregate"):
		if len(found) > 2 {
			p.Keys = ParseList(found[0])
		}
		p.Functions, p.Output = ParseList(at(found, len(found)-2)), ParseList(at(found, len(found)-1))
	default:
		for _, arg := range args {
			switch list := strings.HasPrefix(arg, "["); {
			case !list && p.Functions == nil && strings.Contains(arg, "("):
				p.Functions = Exprs{parse(arg, 0)}
			case list && p.Functions == nil && p.Keys == nil:
				p.Keys = ParseList(listed(arg))
			case list && p.Functions != nil && p.Output == nil:
				p.Output = ParseList(listed(arg))
			}
		}
	}
	return p
}

// Wrapped reports whether the functions are pandas-on-Spark's own, which it puts around the user's. They are told by
// the name that it gives a column's function, or by the index columns that it adds to a frame.
func (p *Python) Wrapped() bool {
	return slices.ContainsFunc(p.Functions, func(f *Expr) bool { return f.Bare().Name == "pudf" }) ||
		slices.ContainsFunc(slices.Concat(p.Keys, p.Functions, p.Output).Columns(), func(column *Expr) bool {
			return strings.HasPrefix(column.Name, "__index_level_") || strings.HasPrefix(column.Name, "__groupkey_")
		})
}

// Names lists the names of the user's functions, each once.
func (p *Python) Names() []string {
	if p.Wrapped() {
		return nil
	}
	var names []string
	seen := map[string]bool{}
	for _, f := range p.Functions {
		// A call without columns among its arguments reads like a column, and one that was cut short is opaque.
		name, _, _ := strings.Cut(f.Bare().Name, "(")
		if omitted(name) == 0 && !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	return names
}
