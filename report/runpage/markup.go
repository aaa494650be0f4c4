package runpage

import (
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/stagelight/stagelight/report/doc"
)

// The page is built from nodes, which escape all text. html/template would make the linker keep every exported method
// of every library, which is a fifth of the binary.

func render(node g.Node) doc.Markup {
	var text strings.Builder
	_ = node.Render(&text) // a strings.Builder takes everything
	return doc.Markup(text.String())
}

// lines puts each node on a line of its own.
func lines(nodes ...g.Node) g.Node {
	return separated(slices.DeleteFunc(nodes, func(n g.Node) bool { return n == nil }), "\n")
}

func separated(nodes []g.Node, separator string) g.Node {
	var all g.Group
	for i, node := range nodes {
		all = append(all, g.If(i > 0, g.Text(separator)), node)
	}
	return all
}

func classed(element func(...g.Node) g.Node, class, text string) g.Node {
	return element(h.Class(class), g.Text(text))
}

// ifAny is classed, or nothing for an empty text.
func ifAny(element func(...g.Node) g.Node, class, text string) g.Node {
	return g.If(text != "", classed(element, class, text))
}

func paragraph(text string) g.Node { return h.P(g.Text(text)) }

func heading(text string) g.Node { return h.H2(g.Text(text)) }

func flagged(class, lead, text string) g.Node {
	return g.If(text != "", h.P(classed(h.Strong, class, lead), g.Text(" "+text)))
}

// summaryOf opens a fold, with a faint remark after its name.
func summaryOf(name, remark string, more ...g.Node) g.Node {
	return h.Summary(g.Text(name+" "), classed(h.Span, "faint", remark), g.Group(more))
}

var hidden, announced = g.Attr("hidden"), h.Aria("live", "polite")

// A link leads to a place in the page. Without an address it is plain text.
type link struct{ Text, Address string }

func (l link) node() g.Node {
	if l.Address == "" {
		return g.Text(l.Text)
	}
	return h.A(h.Href(l.Address), g.Text(l.Text))
}

func linkList(links []link) g.Node { return separated(g.Map(links, link.node), ", ") }

func toolbar(links []link) g.Node {
	return g.If(len(links) > 0, h.Div(h.Class("tools"), g.Map(links, link.node)))
}
