package edit

import (
	"errors"
	"slices"

	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/source/syntax"
	"github.com/stagelight/stagelight/analysis/source/trace"
)

// readBack gives the variable that a statement writes the rows of the written files, right after that statement.
func (e *Editor) readBack(c *change, a fix.ReadBack) error {
	write, err := e.own(e.index.Action(a.Write.Query))
	if err != nil {
		return err
	}
	call, writer := write.Node, write.Receiver
	for writer != nil && (writer.Method == "mode" || writer.Method == "option") {
		writer = writer.Receiver
	}
	if call.Language() != syntax.Python || !e.app.Since(3, 3) || write.Method != a.Write.Write().Format || outermostLoop(call) != nil ||
		writer == nil || writer.Method != "write" || writer.Node.X.Kind != syntax.Name || len(call.Args) == 0 || !isPlainPath(call.Args[0]) {
		return errUnsupportedCode
	}
	// Each later action must get its rows through that variable, after the write.
	frame, name := writer.Receiver, writer.Node.X.Name
	if function := call.Function(); function != nil && assignments(function, name) == 0 {
		return errUnsupportedCode // an assignment would hide the outer variable
	}
	through := func(s *trace.Step) bool {
		return s.Order > write.Order && s.Caller == write.Caller && slices.Contains(e.users[frame], s) && s.Node.Receiver() != nil && s.Node.Receiver().Source() == name
	}
	if slices.ContainsFunc(e.users[frame], func(s *trace.Step) bool { return s != writer && !s.Action && s.Order < write.Order }) {
		return errShared
	}
	if e.namesSources(frame) {
		return errors.New("the program names columns by an alias or by an earlier DataFrame, which the files do not keep")
	}
	runs := e.actionsOf(fix.Persist{Rows: a.Rows})
	for action := range runs {
		if !slices.ContainsFunc(action.Lineage(), through) {
			return errNotShared
		}
	}
	if len(runs) == 0 {
		return errNoPlace
	}
	c.conditions = append(c.conditions, e.repeatCondition(frame), e.layoutCondition(frame))
	s, err := linesAfter(call, name+" = "+name+".sparkSession.read."+write.Method+"("+call.Args[0].Source()+")")
	c.add("read-back", s)
	return err
}

// namesSources reports whether later steps may take a frame's columns by way of the frames that it is made of, as in users.zip or "u.zip".
func (e *Editor) namesSources(frame *trace.Step) bool {
	column := func(s *trace.Step) bool { return !s.Frame && !s.Action && s.Order > frame.Order }
	return slices.ContainsFunc(frame.Lineage(), func(source *trace.Step) bool {
		return source.Frame && (source.Method == "alias" || source != frame && slices.ContainsFunc(e.users[source], column))
	})
}

// isPlainPath reports whether an argument has the same value when it is written a second time.
func isPlainPath(n *syntax.Node) bool {
	for part := range n.All() {
		if part.Kind == syntax.Call || part.Kind == syntax.Keyword {
			return false
		}
	}
	return true
}
