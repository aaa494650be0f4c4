package eventlog

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxListedLines is how many bad lines get a warning of their own.
const maxListedLines = 5

// A logCheck follows the chunks of a log, and notes its bad lines and whose log it is.
type logCheck struct {
	events      int
	good, other lineTally
	application *ApplicationStart
	settingsID  string // the application's id among its settings
	line        int    // lines before the current chunk, in its part
	bad         []badLine
	unlisted    int
	carried     []Warning // from the original of a scrubbed copy
	badTail     bool      // the last line seen is the last of bad
}

type badLine struct {
	part   string
	number int
	atEnd  bool
	reason string // if there is more to say than that it is not an event
}

func (l *logCheck) add(c *chunk) error {
	if c.first {
		l.line, l.badTail = 0, false
	}
	l.good.add(c.good)
	if l.other.add(lineTally{int64(c.lines) - c.good.lines, int64(c.size) - c.good.bytes}); l.other.exceedsLimit(l.good) {
		return errOtherLines
	}
	listed := c.badLines[:min(len(c.badLines), maxListedLines-len(l.bad))]
	for _, line := range listed {
		line.number += l.line
		l.bad = append(l.bad, line)
	}
	l.unlisted += c.bad - len(listed)
	if c.lines > 0 {
		l.badTail = c.badTail && l.unlisted == 0
	}
	if c.last && l.badTail {
		l.bad[len(l.bad)-1].atEnd = true
	}
	l.line += c.lines
	l.events += len(c.events)
	for _, event := range c.events {
		switch e := event.(type) {
		case *ApplicationStart:
			// Spark 1.0 has no ids.
			if first := l.application; first != nil && (first.ID != e.ID || first.Attempt != e.Attempt || e.ID == "" && first.Time != e.Time) {
				return twoApplications(first.label(), e.label())
			}
			l.application = e
		case *scrubbedWarning:
			if !slices.Contains(l.carried, e.warning()) {
				l.carried = append(l.carried, e.warning())
			}
		case *EnvironmentUpdate:
			// This tells them apart where one has lost its start.
			id := e.Spark["spark.app.id"]
			if id != "" && l.settingsID != "" && id != l.settingsID {
				return twoApplications(strconv.Quote(l.settingsID), strconv.Quote(id))
			}
			l.settingsID = cmp.Or(id, l.settingsID)
		}
	}
	return nil
}

func twoApplications(first, second string) error {
	return fmt.Errorf("contains the events of two applications, %s and %s: split it where the second one's "+
		"SparkListenerLogStart line is, or fetch each log on its own", first, second)
}

func (e *ApplicationStart) label() string {
	if e.Attempt != "" {
		return fmt.Sprintf("%q attempt %q", e.ID, e.Attempt)
	}
	return fmt.Sprintf("%q", cmp.Or(e.ID, e.Name))
}

// finish adds the bad lines to the warnings of the layout and codec.
func (l *logCheck) finish(warnings []Warning) []Warning {
	warnings = append(warnings, l.carried...)
	for _, line := range l.bad {
		explained := slices.ContainsFunc(warnings, func(w Warning) bool {
			return w.Kind == CutOff && strings.Contains(w.Message, line.part)
		})
		switch {
		case line.reason != "":
			warnings = append(warnings, warningf(BadLine, "line %d of %s %s, and was skipped", line.number, line.part, line.reason))
		case !line.atEnd:
			warnings = append(warnings, Warning{BadLine,
				fmt.Sprintf("line %d of %s is not a valid event and was skipped", line.number, line.part)})
		case !explained:
			warnings = append(warnings, Warning{CutOff,
				fmt.Sprintf("%s is cut off inside line %d; that event and any after it are lost", line.part, line.number)})
		}
	}
	if l.unlisted > 0 {
		warnings = append(warnings, Warning{BadLine, fmt.Sprintf("%d more lines are not valid events and were skipped", l.unlisted)})
	}
	return warnings
}
