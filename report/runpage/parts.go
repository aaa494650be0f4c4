package runpage

import (
	"cmp"
	"slices"

	"github.com/stagelight/stagelight/analysis/units"
	"github.com/stagelight/stagelight/report/doc"
	"github.com/stagelight/stagelight/report/tableview"
	"github.com/stagelight/stagelight/report/view"
)

// markup prints a part of a page, in the words that the other formats use.
func markup(write func(view.Printer)) doc.Markup {
	part := doc.NewHTMLPart()
	write(view.Printer{Printer: part, Format: view.HTML})
	return part.Markup()
}

// embedded prints another view as a part of the page, which has already named the application and given its verdict.
func embedded(v view.View) doc.Markup {
	return markup(func(p view.Printer) {
		p.Printer = &withoutOpening{Printer: p.Printer}
		v.Print(p)
	})
}

// withoutOpening drops a document's title, and its paragraphs before the first heading.
type withoutOpening struct {
	doc.Printer
	begun bool
}

func (*withoutOpening) Title(string, ...string) {}

func (w *withoutOpening) Heading(text string) {
	w.begun = true
	w.Printer.Heading(text)
}

func (w *withoutOpening) Paragraph(lead doc.Cell, text string) {
	if w.begun {
		w.Printer.Paragraph(lead, text)
	}
}

// label makes text from a log fit for a line of a page.
func label(text string, most int) string { return doc.Printable(units.Clip(text, most)) }

// splitTop splits a list into the n items with the highest weight, and the rest. Both keep the list's order.
func splitTop[T any](list []T, n int, weight func(T) float64) (kept, rest []T) {
	if len(list) <= n {
		return list, nil
	}
	weights, order := view.Each(list, weight), make([]int, len(list))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(cmp.Compare(weights[j], weights[i]), i-j) })
	pick := func(indices []int) []T {
		slices.Sort(indices)
		return view.Each(indices, func(i int) T { return list[i] })
	}
	return pick(order[:n]), pick(order[n:])
}

// failedFirst is a weight that ranks failures first, and then by duration.
func failedFirst(ms int64, failed bool) float64 {
	if failed {
		return float64(ms) + 1e14
	}
	return float64(ms)
}

func linkTo(anchors tableview.Anchors, name string) link {
	return link{label(name, maxBarLabel), anchors.Address(name)}
}

// withAddresses drops the links that lead nowhere.
func withAddresses(links ...link) []link {
	return slices.DeleteFunc(links, func(l link) bool { return l.Address == "" })
}
