package doc

import (
	"cmp"
	"fmt"
	"html"
	"regexp"
	"strings"
	"unicode"
)

// maxPageRows keeps a table to what a browser sorts at once, and a page to what can be mailed.
const maxPageRows = 5000

// HTML is a Printer of a Page, or of a part of one.
type HTML struct {
	out    strings.Builder
	title  string
	inList bool
	// anchors counts the headings that have had each anchor. It is nil in a part, whose page has its own.
	anchors  map[string]int
	contents []string // a link to each heading
	opening  int      // the length of what stands before the first
}

// NewHTML returns an empty document.
func NewHTML() *HTML { return &HTML{anchors: map[string]int{}} }

// NewHTMLPart returns an empty part of a page.
func NewHTMLPart() *HTML { return &HTML{} }

// Markup returns the document so far, to be placed in a Page.
func (h *HTML) Markup() Markup {
	h.endList()
	return Markup(h.out.String())
}

// Page returns the document so far as a whole page. A long one lists its headings.
func (h *HTML) Page() Page {
	const leastListed = 4
	body := h.Markup()
	if len(h.contents) >= leastListed {
		body = body[:h.opening] + Markup(`<nav aria-label="Sections">`+strings.Join(h.contents, "")+"</nav>\n") + body[h.opening:]
	}
	return Page{Title: cmp.Or(h.title, "stagelight"), Body: "<main>\n" + body + "</main>"}
}

// Bytes returns the file of that page.
func (h *HTML) Bytes() []byte { return h.Page().Bytes() }

// headingName is a heading without the figures that follow it in brackets.
func headingName(heading string) string {
	name, _, _ := strings.Cut(heading, " (")
	return name
}

// Anchor is the place of a heading in a page: "By job (3 of 9)" is at "by-job".
func Anchor(heading string) string {
	words := strings.FieldsFunc(strings.ToLower(headingName(heading)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return cmp.Or(strings.Join(words, "-"), "section")
}

func inline(s string) string { return html.EscapeString(oneLine(s)) }

// A setting's name is too long for a phone's line, and reads best when it is broken after a dot.
var (
	setting       = regexp.MustCompile(`(?:^|[ (])spark(?:\.\w+){2,}(?:=[\w.-]*\w)?`)
	settingBreaks = strings.NewReplacer(".", ".<wbr>", "=", "<wbr>=")
)

// prose is inline with the settings set as code.
func prose(s string) string {
	return setting.ReplaceAllStringFunc(inline(s), func(match string) string {
		start := strings.Index(match, "spark")
		return match[:start] + "<code>" + settingBreaks.Replace(match[start:]) + "</code>"
	})
}

var toneClasses = map[Tone]string{Strong: "strong", Faint: "faint", Good: "good", Warn: "warn", Bad: "bad"}

// class is an attribute of the names that are not empty.
func class(names ...string) string {
	if joined := strings.Join(strings.Fields(strings.Join(names, " ")), " "); joined != "" {
		return ` class="` + joined + `"`
	}
	return ""
}

func (h *HTML) write(format string, args ...any) { fmt.Fprintf(&h.out, format, args...) }

func (h *HTML) block(format string, args ...any) {
	h.endList()
	h.write(format, args...)
}

func (h *HTML) endList() {
	if h.inList {
		h.write("</ul>\n")
	}
	h.inList = false
}

// Title implements Printer. The first names the page.
func (h *HTML) Title(subject string, facts ...string) {
	h.title = cmp.Or(h.title, subject)
	h.block(`<header><h1>%s</h1><p class="facts">`, inline(subject))
	for _, fact := range facts {
		if fact != "" {
			h.write("<span>%s</span> ", inline(fact))
		}
	}
	h.write("</p></header>\n")
}

// Heading implements Printer.
func (h *HTML) Heading(text string) {
	if h.anchors == nil {
		h.block("<h2>%s</h2>\n", inline(text))
		return
	}
	if h.endList(); len(h.contents) == 0 {
		h.opening = h.out.Len()
	}
	anchor := Anchor(text)
	if h.anchors[anchor]++; h.anchors[anchor] > 1 {
		anchor += fmt.Sprint("--", h.anchors[anchor])
	}
	h.contents = append(h.contents, Cell{Link: "#" + anchor}.linked(inline(headingName(text))))
	h.write(`<h2 id="%s">%s</h2>`+"\n", anchor, inline(text))
}

// Paragraph implements Printer. A lead-in with a link or a trend gets a column of its own.
func (h *HTML) Paragraph(lead Cell, text string) {
	if lead.Link != "" || len(lead.Trend) > 0 {
		h.block(`<div class="notice"><p class="strong">%s%s</p><p>%s</p></div>`+"\n", lead.linked(inline(lead.Text)), lead.sparkline(), prose(text))
		return
	}
	h.block("<p>")
	if lead.Text != "" {
		h.write("<strong%s>%s</strong> ", class(toneClasses[lead.Tone]), inline(lead.Text))
	}
	h.write("%s</p>\n", prose(text))
}

// Item implements Printer.
func (h *HTML) Item(marker, text string, more func()) {
	if !h.inList {
		h.write(`<ul class="items">`)
	}
	if marker == "-" {
		marker = "•"
	}
	h.write(`<li><span class="marker">%s</span><div><p>%s</p>`, inline(marker), prose(text))
	if h.inList = false; more != nil {
		more()
	}
	h.block("</div></li>\n")
	h.inList = true
}

// Table implements Printer.
func (h *HTML) Table(table Table) {
	kinds := make([]string, len(table.Columns))
	h.block(`<div class="table"><table><thead><tr>`)
	for i, c := range table.Columns {
		if c.Number {
			kinds[i] = "num"
		} else if c.Flex {
			kinds[i] = "flex"
		}
		h.write(`<th scope="col"%s>%s</th>`, class(kinds[i]), inline(c.Name))
	}
	h.write("</tr></thead><tbody>\n")
	for r, row := range table.Rows[:min(len(table.Rows), maxPageRows)] {
		if table.Names == nil {
			h.write("<tr>")
		} else {
			h.write(`<tr data-names="%s">`, inline(strings.Join(table.Names[r], ",")))
		}
		for i, cell := range row {
			attributes := class(kinds[i], toneClasses[cell.Tone])
			if cell.Rank != 0 {
				attributes += fmt.Sprintf(` data-rank="%d"`, cell.Rank)
			}
			content := cell.linked(cell.sparkline() + cell.gauge() + inline(cell.Text))
			h.write("<td%s>%s</td>", attributes, content)
		}
		h.write("</tr>\n")
	}
	h.write("</tbody></table></div>\n")
	if len(table.Rows) > maxPageRows {
		h.write(`<p class="faint">These are the first %d of %d rows. The other formats have them all.</p>`, maxPageRows, len(table.Rows))
	}
}

// Bars implements Printer.
func (h *HTML) Bars(bars []Bar) {
	h.block(`<table class="bars"><tbody>`)
	for _, bar := range bars {
		h.write(`<tr><th scope="row">%s</th>`, inline(strings.TrimSpace(bar.Label)))
		for _, value := range bar.Values {
			h.write(`<td class="num">%s</td>`, inline(strings.TrimSpace(value)))
		}
		h.write(`<td class="bar"><svg aria-hidden="true"><rect width="%.1f%%" height="100%%" rx="2"/></svg></td>`, 100*min(max(bar.Share, 0), 1))
		h.write("<td class=\"faint\">%s</td></tr>\n", inline(bar.Note))
	}
	h.write("</tbody></table>\n")
}

// Code implements Printer.
func (h *HTML) Code(language, text string) {
	h.block(`<div class="code" data-language="%s"><pre>`, inline(language))
	for line := range strings.Lines(Printable(text)) {
		var kind string
		switch {
		case language == "diff" && line[0] == '+':
			kind = "added"
		case language == "diff" && line[0] == '-':
			kind = "removed"
		case language == "" && line[0] == '>':
			kind = "marked"
		}
		h.write("<span%s>%s</span>", class(kind), html.EscapeString(line))
	}
	h.write("</pre></div>\n")
}
