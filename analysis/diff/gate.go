package diff

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/units"
)

// A Gate is the conditions under which a later run is refused. Any one of them does, but a share and a length of time
// make one condition.
type Gate struct {
	slowerShare, coreHoursShare, rowsShare *float64
	slowerMS                               *int64
	newFinding                             bool
}

// GateForms shows each form of a gate's condition.
func GateForms() []string { return []string{"20%", "5m", "core-hours=10%", "new-finding", "rows"} }

// ParseGate reads conditions in the forms of GateForms, and "rows=5%".
func ParseGate(conditions []string) (g Gate, err error) {
	if len(conditions) == 0 {
		conditions = []string{""}
	}
	for _, condition := range conditions {
		name, limit, _ := strings.Cut(strings.TrimSpace(condition), "=")
		took, notTime := time.ParseDuration(strings.TrimSpace(condition))
		switch {
		case name == "new-finding" && limit == "":
			g.newFinding = true
		case name == "rows" && limit == "":
			g.rowsShare = new(0.0)
		case name == "rows" && shareOf(limit) != nil:
			g.rowsShare = shareOf(limit)
		case name == "core-hours" && shareOf(limit) != nil:
			g.coreHoursShare = shareOf(limit)
		case shareOf(condition) != nil:
			g.slowerShare = shareOf(condition)
		case notTime == nil && took >= 0:
			g.slowerMS = new(took.Milliseconds())
		default:
			return Gate{}, fmt.Errorf("%q is not a valid limit: give a percentage such as 20%%, a duration such as 5m, core-hours=10%%, new-finding or rows", condition)
		}
	}
	return g, nil
}

// shareOf reads a percentage such as "20%". It is nil for any other text.
func shareOf(text string) *float64 {
	number, marked := strings.CutSuffix(strings.TrimSpace(text), "%")
	if percent, err := strconv.ParseFloat(number, 64); marked && err == nil && percent >= 0 && !math.IsInf(percent, 0) {
		return new(percent / 100)
	}
	return nil
}

// Judge sets a verdict's Breaches. A run that fails or stops early is often the shorter one, so it passes no gate
// unless the baseline ended no better.
func (g Gate) Judge(v *Verdict) error {
	v.Breaches = []string{}
	breach := func(format string, args ...any) { v.Breaches = append(v.Breaches, fmt.Sprintf(format, args...)) }
	switch {
	case v.Is == analysis.Failed && v.Was != analysis.Failed:
		breach("the later run failed")
		return nil
	case v.Is == analysis.Incomplete && v.Was == analysis.Succeeded:
		breach("the later run's log is incomplete, so its duration is unknown")
		return nil
	case g.rowsShare != nil && len(v.Outputs) == 0:
		return errors.New("rows cannot be compared, because neither side has a write whose rows Spark counted")
	}
	if d := v.Duration; (g.slowerShare != nil || g.slowerMS != nil) && d.rose(units.OrZero(g.slowerShare)) && d.After-d.Before > float64(units.OrZero(g.slowerMS)) {
		breach("the later run is %s (%s) slower", units.Duration(int64(d.After-d.Before)), units.Percent(d.Growth()))
	}
	if g.coreHoursShare != nil && v.CoreHours.rose(*g.coreHoursShare) {
		breach("it takes %s more core-hours", units.Percent(v.CoreHours.Growth()))
	}
	for _, o := range v.Outputs {
		if g.rowsShare != nil && (o.Rows.rose(*g.rowsShare) || o.Rows.fell(*g.rowsShare)) {
			breach("it writes %.0f rows to %s, not %.0f", o.Rows.After, o.Name, o.Rows.Before)
		}
	}
	for _, f := range v.NewFindings {
		if g.newFinding {
			breach("it has a new %s finding, %s", f.Severity, f.Rule)
		}
	}
	return nil
}
