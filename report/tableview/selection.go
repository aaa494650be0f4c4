package tableview

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
	"github.com/stagelight/stagelight/report/doc"
	"github.com/stagelight/stagelight/report/view"
)

// A Selection says which rows of a list to show. Its zero value gives a terminal the longest few, and anything else
// every row, by id.
type Selection struct {
	// Sort is one of the list's keys. Any but "id" puts the largest first.
	Sort string
	// Limit is how many rows to show, or All.
	Limit int
}

// All is the Limit that leaves nothing out.
const All = -1

const (
	byID, byDuration = "id", "duration"
	terminalRows     = 20
)

// An order is a figure that a list can be sorted by.
type order[T any] struct {
	key, phrase string
	of          func(T) int64
}

// A listing says how to show a list of jobs, stages or queries.
type listing[T comparable] struct {
	noun string
	// of gives the items that an application holds, and the number of those that are folded.
	of     func(*model.Application) (items []T, folded int)
	id     func(T) int64
	orders []order[T]
	failed func(T) bool
	took   func(T) int64
	// arrange, if it is set, puts the chosen items in their order for a table, with any others that they need.
	arrange func([]T) []T
}

func (l listing[T]) keys() []string {
	return append([]string{byID, byDuration}, view.Each(l.orders, func(o order[T]) string { return o.key })...)
}

// AtTerminal is what a terminal shows of the selection.
func (s Selection) AtTerminal() Selection {
	return Selection{Sort: cmp.Or(s.Sort, byDuration), Limit: cmp.Or(s.Limit, terminalRows)}
}

// rankings keep the items of a selection from being folded, and the longest of those that it leaves out.
func (l listing[T]) rankings(s Selection) []model.Ranking {
	by := func(count int, value func(T) int64) model.Ranking {
		return model.Ranking{Count: count, Largest: func(part *model.Application) int64 {
			largest := int64(math.MinInt64 + 1)
			items, _ := l.of(part)
			for _, item := range items {
				largest = max(largest, value(item))
			}
			return largest
		}}
	}
	longest := by(2*s.Limit+1, l.took) // each nested query may bring its root
	switch at := slices.IndexFunc(l.orders, func(o order[T]) bool { return o.key == s.Sort }); {
	case at >= 0:
		return []model.Ranking{longest, by(s.Limit, l.orders[at].of)}
	case s.Sort == byDuration:
		return []model.Ranking{longest}
	}
	return []model.Ranking{longest, by(s.Limit, func(item T) int64 { return -l.id(item) })}
}

// pick sorts and cuts a list, and says by what it was chosen.
func (l listing[T]) pick(list []T, s Selection) (picked []T, phrase string) {
	picked, phrase = slices.Clone(list), "with the lowest ids"
	for _, o := range append([]order[T]{{byDuration, "that took longest", l.took}}, l.orders...) {
		if o.key != s.Sort {
			continue
		}
		values := make(map[T]int64, len(list))
		for _, item := range list {
			values[item] = o.of(item)
		}
		slices.SortStableFunc(picked, func(x, y T) int { return cmp.Compare(values[y], values[x]) })
		phrase = o.phrase
	}
	if s.Limit > 0 {
		picked = picked[:min(len(picked), s.Limit)]
	}
	return picked, phrase
}

func show[T comparable, J any](l listing[T], app *model.Application, s Selection, describe func(T) J, table func([]T) doc.Table) view.View {
	list, folded := l.of(app)
	data := func() any {
		picked, _ := l.pick(list, s)
		return view.Each(picked, describe)
	}
	return view.View{Data: data, Print: func(p view.Printer) {
		s := s
		if p.Terminal {
			s = s.AtTerminal()
		}
		picked, phrase := l.pick(list, s)
		shown := picked
		if l.arrange != nil {
			shown = l.arrange(picked)
		}
		p.Table(table(shown))
		if len(shown) < len(list)+folded {
			p.Say("This shows the %s %s. %s", units.Plural(len(picked), l.noun), phrase, l.leftOut(list, shown, folded))
		}
	}}
}

func (l listing[T]) leftOut(list, shown []T, folded int) string {
	isShown := make(map[T]bool, len(shown))
	for _, item := range shown {
		isShown[item] = true
	}
	var longest, failed int64
	for _, item := range list {
		if isShown[item] {
			continue
		}
		if longest = max(longest, l.took(item)); l.failed(item) {
			failed++
		}
	}
	text := fmt.Sprintf("--limit 0 shows %s more, the longest of which took %s", units.Count(int64(len(list)+folded-len(shown))), units.Duration(longest))
	if failed > 0 {
		text += fmt.Sprintf("; %s of them failed", units.Count(failed))
	}
	return text + "."
}
