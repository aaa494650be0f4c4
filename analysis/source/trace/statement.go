package trace

import (
	"maps"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis/source/syntax"
)

// block traces statements. It returns the value of the last, and whether the block always leaves its function.
func (t *tracer) block(body []*syntax.Node, s *scope) (last *value, left bool) {
	for _, n := range body { // Scala's definitions may be used above their place
		if n.Kind == syntax.Function && n.Name != "" && n.Language() == syntax.Scala {
			t.defineFunction(n, s)
		} else if n.Kind == syntax.Class && n.Language() == syntax.Scala && s.vars[n.Name] == nil {
			t.defineClass(n, s)
		}
	}
	last = none
	for _, n := range body {
		if last, left = t.statement(n, s); left {
			break
		}
	}
	return last, left
}

func (t *tracer) statement(n *syntax.Node, s *scope) (result *value, left bool) {
	if t.nodes++; t.exhausted() || t.depth > maxDepth {
		return none, false
	}
	t.depth++
	defer func() { t.depth-- }()
	switch python := n.Language() == syntax.Python; n.Kind {
	case syntax.Assign:
		return t.assignment(n, s), false
	case syntax.If:
		return t.condition(n, s)
	case syntax.For:
		return t.forLoop(n, s), false
	case syntax.Match:
		return t.match(n, s), false
	case syntax.Block:
		return t.braces(n, s)
	case syntax.Return:
		if result = t.eval(n.X, s); t.returned != nil && n.Name != "raise" {
			*t.returned = append(*t.returned, result)
		}
		return result, n.Name != "yield"
	case syntax.Import:
		t.imports(n, s)
	case syntax.Include:
		if file := t.files.Notebook(n.File, n.Name); file != nil && t.modules[file] == nil {
			t.modules[file] = s
			t.block(file.Body, s)
		}
	case syntax.Script:
		t.script(n.Text, n, true)
	case syntax.Class:
		if python {
			t.defineClass(n, s)
		}
	case syntax.Function:
		if n.Name == "" {
			return &value{kind: functionValue, node: n, scope: s}, false
		} else if python {
			t.defineFunction(n, s)
		}
	default:
		return t.expression(n, s), false
	}
	return none, false
}

func (t *tracer) eval(n *syntax.Node, s *scope) *value {
	if n == nil {
		return none
	}
	v, _ := t.statement(n, s)
	return v
}

func (t *tracer) braces(n *syntax.Node, s *scope) (*value, bool) {
	if n.Language() == syntax.Scala {
		s = newScope(s)
		s.scala = true
	}
	t.block(n.Args, s)
	last, left := t.block(n.Body, s)
	if len(n.Else) > 0 {
		_, handlerLeft := t.branches(s, nil, n.Else)
		left = left && handlerLeft
	}
	return last, left
}

func (t *tracer) assignment(n *syntax.Node, s *scope) *value {
	v := t.evalOrFunction(n.X, s)
	if operator := strings.TrimSuffix(n.Name, "="); operator != "" && operator != ":" && operator != "as" {
		v = t.operate(n, operator, t.eval(n.Args[0], s), v)
	}
	for _, target := range n.Args {
		t.bind(target, v, s, n.Start < n.Args[0].Start)
		if v.frame() && (target.Kind == syntax.Name || target.Kind == syntax.Attribute) {
			t.Bindings = append(t.Bindings, Binding{target, n, t.stepOf(v, n), t.caller})
		}
	}
	return v
}

// bind gives a value to a variable, a member, an element or a tuple of them.
func (t *tracer) bind(target *syntax.Node, v *value, s *scope, declares bool) {
	switch target.Kind {
	case syntax.Name, syntax.Keyword:
		s.holder(target.Name, declares).vars[target.Name] = v
	case syntax.Paren, syntax.Star:
		t.bind(target.X, v, s, declares)
	case syntax.List, syntax.Call:
		for i, part := range target.Args {
			t.bind(part, v.each(func(v *value) *value {
				if v.kind == listValue && len(v.items) == len(target.Args) {
					return v.items[i]
				}
				return t.element(v, part)
			}), s, declares)
		}
	case syntax.Attribute:
		for _, object := range t.eval(target.X, s).options() {
			if object.fields != nil && t.optional {
				object.fields.vars[target.Name] = choice(object.fields.vars[target.Name], v)
			} else if object.fields != nil {
				object.fields.vars[target.Name] = v
			}
		}
	case syntax.Index:
		switch holder, key := t.eval(target.X, s), t.arguments(target.Args, s); {
		case holder.kind == dictValue && len(key.positional) == 1:
			t.put(holder, key.positional[0], v)
		case holder.frame(): // pandas-on-Spark's df["net"] = …
			column := &Step{Method: "withColumn", Node: target, Receiver: t.stepOf(holder, target), Frame: true, call: true}
			column.args = key.then(arguments{positional: []*value{v}})
			t.bind(target.X, t.add(column), s, false)
		}
	}
}

func (t *tracer) condition(n *syntax.Node, s *scope) (*value, bool) {
	// In a loop that is traced once, a variable may hold something else in the next round.
	switch test := t.eval(n.X, s); {
	case t.loop != 0 || test.kind != constantValue:
		return t.branches(s, n.Body, n.Else)
	case test.text.Value == "true":
		return t.block(n.Body, s)
	}
	return t.block(n.Else, s)
}

// branches traces blocks of which one runs, and leaves each variable with the choice of what they gave it.
func (t *tracer) branches(s *scope, bodies ...[]*syntax.Node) (*value, bool) {
	var scopes []*scope
	var before []map[string]*value
	for ; s != nil && (len(scopes) == 0 || scopes[len(scopes)-1].scala); s = s.outer {
		scopes, before = append(scopes, s), append(before, s.vars)
	}
	after := make([]map[string]*value, len(scopes))
	var results []*value
	optional := t.optional
	t.optional = true
	for _, body := range bodies {
		for i, s := range scopes {
			s.vars = maps.Clone(before[i])
			t.nodes += len(s.vars) / 16
		}
		result, left := t.block(body, scopes[0])
		if left {
			optional = true // so is all that follows
			continue
		}
		results = append(results, result)
		for i, s := range scopes {
			if after[i] == nil {
				after[i] = s.vars
			}
			for name, v := range s.vars {
				if other := after[i][name]; other != v {
					after[i][name] = choice(other, v)
				}
			}
		}
	}
	for i, s := range scopes {
		if s.vars = after[i]; s.vars == nil {
			s.vars = before[i]
		}
	}
	t.optional = optional
	return choice(results...), len(results) == 0
}

func (t *tracer) match(n *syntax.Node, s *scope) *value {
	if n.X == nil {
		return &value{kind: functionValue, node: n.Body[0], scope: s}
	}
	t.eval(n.X, s)
	bodies := [][]*syntax.Node{nil}
	for _, option := range n.Body {
		bodies = append(bodies, option.Body)
	}
	result, _ := t.branches(s, bodies...)
	return result
}

func (t *tracer) forLoop(n *syntax.Node, s *scope) *value {
	if len(n.Args) == 0 {
		t.repeatedly(func() {
			t.eval(n.X, s)
			t.block(n.Body, s)
		})
		return none
	}
	results := t.iterate(t.eval(n.X, s), n, func(element *value) *value {
		t.bind(n.Args[0], element, s, true)
		last, _ := t.block(n.Body, s)
		return last
	})
	switch inner := n.Body; {
	case len(inner) == 1 && inner[0].Kind == syntax.For:
		return flatten(results)
	case len(inner) == 1 && inner[0].Kind == syntax.If:
		results.open = true
	case len(inner) == 1 && inner[0].Kind == syntax.Binary && inner[0].Name == ":":
		return t.dictionary(results)
	}
	return results
}

// iterate traces a round for each element of a collection, or one that stands for all. It lists their results.
func (t *tracer) iterate(collection *value, n *syntax.Node, round func(element *value) *value) *value {
	results := list()
	elements := collection.items
	if collection.kind == dictValue {
		elements = collection.keys
	}
	run := func(elements []*value) {
		for _, element := range slices.Clone(elements) {
			results.items = append(results.items, round(element))
		}
	}
	switch listed := (collection.kind == listValue || collection.kind == dictValue) && len(elements) > 0; {
	case listed && !collection.open && len(elements) <= maxUnrolled:
		run(elements)
		return results
	case listed && len(elements) <= maxUnrolled:
		t.repeatedly(func() { run(elements) })
	default:
		t.repeatedly(func() { run([]*value{t.element(collection, n)}) })
	}
	results.open = true
	return results
}

// element stands for any element of a collection.
func (t *tracer) element(collection *value, n *syntax.Node) *value {
	return collection.each(func(v *value) *value {
		if (v.kind == listValue || v.kind == dictValue) && len(v.items) > 0 && len(v.items) <= maxChoices {
			return choice(v.items...)
		}
		// A part of a randomSplit has rows of the frame that was split.
		if v.kind == stepValue && v.step.Method == "randomSplit" && v.step.Receiver != nil {
			return &value{kind: stepValue, step: v.step.Receiver}
		}
		return t.unknown(n, v)
	})
}
