package doc

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
)

var (
	//go:embed assets/frame.html
	frame string
	//go:embed assets/page.css
	pageStyle string
	//go:embed assets/element.js
	elementScript string
	//go:embed assets/history.js
	historyScript string
	//go:embed assets/filter.js
	filterScript string
	//go:embed assets/tables.js
	tablesScript string
	//go:embed assets/copy.js
	copyScript string
)

// Markup is HTML in which all text is already escaped.
type Markup string

// Render writes it as it is.
func (m Markup) Render(w io.Writer) error {
	_, err := io.WriteString(w, string(m))
	return err
}

// A Page is one HTML file in the shared style. Its content security policy lets it load nothing, and lets no
// script or style apply but its own. That bars style attributes too.
type Page struct {
	Title string
	Body  Markup
	// Back, if it has a link, leads to the page that this one belongs to.
	Back Cell
	// Style and Script are added to the shared ones. They must hold nothing from a log.
	Style, Script string
}

// Bytes returns the file.
func (p Page) Bytes() []byte {
	// A browser hashes what it has parsed, in which every line ends in a line feed alone.
	style := strings.ReplaceAll(pageStyle+p.Style, "\r\n", "\n")
	script := strings.ReplaceAll(elementScript+historyScript+filterScript+tablesScript+copyScript+p.Script, "\r\n", "\n")
	policy := fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; img-src data:; base-uri 'none'; form-action 'none'; "+
		"require-trusted-types-for 'script'", hashSource(style), hashSource(script))
	if p.Back.Link != "" {
		p.Body = Markup(`<p class="up">`+p.Back.linked("← "+inline(p.Back.Text))+"</p>\n") + p.Body
	}
	return []byte(strings.NewReplacer("{{policy}}", policy, "{{title}}", inline(p.Title), "{{style}}", style,
		"{{body}}", string(p.Body), "{{script}}", script).Replace(frame))
}

func hashSource(content string) string {
	sum := sha256.Sum256([]byte(content))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
