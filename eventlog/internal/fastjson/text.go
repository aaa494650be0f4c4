package fastjson

import (
	"encoding/json"
	"strings"
	"unicode/utf8"
)

// Repeated strings (hosts, call sites, metric names) are decoded once. The table is emptied when it
// reaches maxInternedBytes.
const (
	maxInternedLength = 4 << 10
	maxInternedBytes  = 256 << 10
)

// text decodes a quoted string.
func (d *Decoder) text(quoted []byte, into *string) bool {
	raw := quoted[1 : len(quoted)-1]
	short := len(raw) <= maxInternedLength
	if short {
		if s, ok := d.interned[string(raw)]; ok {
			*into = s
			return true
		}
	}
	source := string(raw)
	decoded, ok := unescape(source)
	if !ok {
		var unusual string
		if json.Unmarshal(quoted, &unusual) != nil {
			return false
		}
		decoded = unusual
	}
	if short {
		const entryBytes = 64
		if d.internedBytes += len(raw) + entryBytes; d.internedBytes > maxInternedBytes {
			clear(d.interned)
			d.internedBytes = 0
		}
		d.interned[source] = decoded
	}
	*into = decoded
	return true
}

// unescape decodes valid text with only the escapes of an RDD's scope and of a call stack, which every stage has.
func unescape(source string) (string, bool) {
	before, rest, escaped := strings.Cut(source, `\`)
	if valid := utf8.ValidString(source); !valid || !escaped {
		return source, valid
	}
	var decoded strings.Builder
	decoded.Grow(len(source))
	for ; escaped; before, rest, escaped = strings.Cut(rest[1:], `\`) {
		which := strings.IndexByte(`"\nt`, rest[0]) // a string cannot end in a lone backslash
		if which < 0 {
			return "", false
		}
		decoded.WriteString(before)
		decoded.WriteByte("\"\\\n\t"[which])
	}
	decoded.WriteString(before)
	return decoded.String(), true
}
