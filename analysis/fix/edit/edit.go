// Package edit makes fixes in the user's own text, and writes them as a patch.
//
// An edit adds to what the program says, or takes one call out of it; it never prints an expression from a plan. Where
// the place is not certain there is no edit. Nothing here writes a file.
package edit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/source"
	"github.com/stagelight/stagelight/analysis/source/syntax"
	"github.com/stagelight/stagelight/analysis/source/trace"
)

// The reasons for which several kinds of edit are not made. Each is a clause.
var (
	errNoPlace         = errors.New("no one place in the program stands out")
	errShared          = errors.New("other DataFrames or actions go through its line too")
	errUnsupportedCode = errors.New("the code there has a form that is not edited")
	errSecret          = errors.New("the patch would have to show a line with a secret or a control character")
)

// An Editor makes the edits for one run. It is not safe for concurrent use.
type Editor struct {
	app    *model.Application
	index  *source.Index
	safety *fix.SafetyChecker

	users   map[*trace.Step][]*trace.Step     // the steps that take a step as an input
	written map[syntax.Position][]*trace.Step // the evaluations of each call
	hidden  map[fileLine]bool
	made    []proposal
}

// New returns the editor of a run's program.
func New(app *model.Application, index *source.Index) *Editor {
	e := &Editor{app: app, index: index, users: map[*trace.Step][]*trace.Step{}, written: map[syntax.Position][]*trace.Step{}, hidden: map[fileLine]bool{}}
	for _, s := range index.Program.Steps {
		for _, input := range s.Inputs() {
			// A choice lists its first frame twice.
			if s.Method != trace.Either || !slices.Contains(e.users[input], s) {
				e.users[input] = append(e.users[input], s)
			}
		}
		e.written[s.At] = append(e.written[s.At], s)
	}
	e.safety = fix.NewSafetyChecker(app, e.calls())
	return e
}

// A change is all that one fix does to the program.
type change struct {
	splices []splice
	// claims name what it decides, such as a setting. Two changes with one claim must be the same.
	claims []string
	// conditions must hold for it to keep the result, besides those of its fix.
	conditions []string
}

// add puts some splices of one kind into the change.
func (c *change) add(kind string, splices ...splice) {
	for _, s := range splices {
		s.kind = kind
		c.splices = append(c.splices, s)
	}
}

// A proposal is a fix with its change, or with the reason why it has none.
type proposal struct {
	owner  string
	fix    fix.Fix
	change change
	err    error
}

// Attach gives the fixes of a finding or a failure their edits, and the conditions that only the program's text shows.
// Owners are to come in the order of their importance.
func (e *Editor) Attach(owner string, fixes []fix.Fix) {
	e.safety.Complete(fixes)
	for i, f := range fixes {
		if f.Action == nil && len(f.Settings) == 0 {
			continue
		}
		c, err := e.changeFor(f)
		if err == nil {
			for _, condition := range c.conditions {
				f = f.OnlyIf(condition)
			}
			f.Edits, f.Code = describe(c.splices)
			fixes[i] = f
		}
		e.made = append(e.made, proposal{owner, f, c, err})
	}
}

func (e *Editor) changeFor(f fix.Fix) (c change, err error) {
	if e.index.Program.Cut {
		return c, errors.New("the program is too large to follow to its end")
	}
	switch a := f.Action.(type) {
	case fix.Persist:
		err = e.persist(&c, a)
	case fix.ReadBack:
		err = e.readBack(&c, a)
	case fix.BroadcastSide:
		err = e.broadcast(&c, a)
	case fix.Unbroadcast:
		err = e.unbroadcast(&c, a)
	case fix.Repartition:
		err = e.repartition(&c, a)
	case fix.SetPartitions:
		err = e.setPartitions(&c, a)
	case fix.Remove:
		err = e.remove(&c, a)
	case fix.SetStorageLevel:
		err = e.setStorageLevel(&c, a)
	case fix.AddFilter:
		err = e.addFilter(&c, a)
	case fix.ReadOption:
		err = e.readOption(&c, a)
	case fix.ReadSchema:
		err = e.readSchema(&c, a)
	}
	for _, s := range f.Settings {
		if err == nil {
			err = e.set(&c, s)
		}
	}
	if err != nil {
		return c, err
	}
	files := e.index.Files()
	if len(c.splices) == 0 || slices.ContainsFunc(c.splices, func(s splice) bool { return !slices.Contains(files, s.file) }) {
		return c, errNoPlace
	}
	_, err = e.diff(c.splices)
	return c, err
}

// describe writes splices as the lines that they change.
func describe(splices []splice) (edits []fix.Edit, code *fix.Code) {
	code = &fix.Code{Language: string(languageOf(splices[0].file.CellAt(splices[0].Start).Language))}
	var before, after []string
	for _, inFile := range byFile(splices) {
		file := inFile[0].file
		replacements := make([]splice, len(inFile))
		for i, s := range inFile {
			s.text = strings.ReplaceAll(s.text, "\n", "\n"+file.CellAt(s.Start).Prefix)
			replacements[i] = s
		}
		for _, b := range blocksOf(file.Text, replacements, func(line string) string { return strings.Trim(line, "\r\n\uFEFF") }) {
			name, line := syntax.Position{File: file, Offset: file.LineSpan(min(b.first+1, file.Lines())).Start}.Shown()
			edits = append(edits, fix.Edit{Kind: b.kind, File: name, Line: line + max(b.first+1-file.Lines(), 0), Before: strings.Join(b.old, "\n"), After: strings.Join(b.new, "\n")})
			before, after = append(before, b.old...), append(after, b.new...)
		}
	}
	code.Before, code.After = strings.Join(before, "\n"), strings.Join(after, "\n")
	return edits, code
}

// A Patch is the edits that go together, of all findings.
type Patch struct {
	// Text is a unified diff, with paths from the program's folder. It is empty if there are no edits.
	Text    string    `json:"patch"`
	Applied []Applied `json:"applied"`
	LeftOut []LeftOut `json:"left_out"`
}

// Applied is a fix that a patch makes.
type Applied struct {
	Finding string `json:"finding"` // its id, or "failure"
	fix.Fix
}

// LeftOut is a finding for which a patch has no edit, although one of its fixes asks for one.
type LeftOut struct {
	Finding string `json:"finding"`
	Reason  string `json:"reason"`
	// Review says that it has an edit to review.
	Review bool `json:"review"`
}

// Only is the editor with the edits of one owner alone.
func (e *Editor) Only(owner string) *Editor {
	only := *e
	only.made = nil
	for _, m := range e.made {
		if m.owner == owner {
			only.made = append(only.made, m)
		}
	}
	return &only
}

// Patch takes one fix of each owner: the first safe one that has edits or else, if review is set, the first to review.
// Of two that overlap, that of the earlier owner stays, and a safe one comes before one to review.
func (e *Editor) Patch(review bool) Patch {
	p := Patch{Applied: []Applied{}, LeftOut: []LeftOut{}}
	var taken []change
	var splices []splice
	done, left := map[string]bool{}, map[string]LeftOut{}
	for _, safety := range []fix.Safety{fix.Safe, fix.Review} {
		for _, m := range e.made {
			if m.fix.Safety != safety || done[m.owner] {
				continue
			}
			all := merged(splices, m.change.splices)
			if m.err == nil && safety == fix.Review && !review {
				if !left[m.owner].Review {
					left[m.owner] = LeftOut{m.owner, "its edit keeps the result only if " + m.fix.Caveat, true}
				}
				continue
			}
			if m.err == nil && slices.ContainsFunc(taken, m.change.conflictsWith) {
				m.err = errors.New("its edit overlaps that of another finding")
			}
			text := ""
			if m.err == nil {
				text, m.err = e.diff(all)
			}
			if m.err == nil {
				taken, splices, done[m.owner], p.Text = append(taken, m.change), all, true, text
				p.Applied = append(p.Applied, Applied{m.owner, m.fix})
			} else if _, known := left[m.owner]; !known {
				left[m.owner] = LeftOut{Finding: m.owner, Reason: m.err.Error()}
			}
		}
	}
	for _, m := range e.made {
		if l, ok := left[m.owner]; ok && !done[m.owner] {
			p.LeftOut, done[m.owner] = append(p.LeftOut, l), true
		}
	}
	return p
}

// merged adds the splices that are not there yet: two findings may ask for one edit, or need one import.
func merged(splices, more []splice) []splice {
	all := slices.Clone(splices)
	for _, s := range more {
		if !slices.Contains(all, s) {
			all = append(all, s)
		}
	}
	return all
}

func (c change) conflictsWith(other change) bool {
	for _, s := range c.splices {
		if !slices.Contains(other.splices, s) && slices.ContainsFunc(other.splices, s.overlaps) {
			return true
		}
	}
	return slices.ContainsFunc(c.claims, func(claim string) bool {
		what, _, _ := strings.Cut(claim, "=")
		return !slices.Contains(other.claims, claim) && slices.ContainsFunc(other.claims, func(o string) bool { return strings.HasPrefix(o, what+"=") })
	})
}

// claim says that the change gives something a value.
func (c *change) claim(what, value any) { c.claims = append(c.claims, fmt.Sprint(what, "=", value)) }
