package eventlog

import (
	"io"
	"strings"
	"testing"
)

func TestLongLinesComeWholeUpToTheLimit(t *testing.T) {
	split := func(text string) (string, error) {
		var joined strings.Builder
		var k *chunker
		k = newChunker(new(room), func(c *chunk) error {
			if joined.Write(c.text); !c.last && c.text[len(c.text)-1] != '\n' {
				t.Error("a chunk ends inside a line")
			}
			k.release(c)
			return nil
		})
		err := k.split(t.Context(), "log", &lineGuard{source: strings.NewReader(text), free: 3 * chunkBytes / 2, limit: 12 * chunkBytes})
		return joined.String(), err
	}
	var text string
	for _, chunks := range []int{2, 1, 7, 0, 3, 10} {
		text += strings.Repeat("0123456789abcdef", chunks*chunkBytes/16+5) + "\n"
	}
	for _, text := range []string{text, strings.TrimSpace(text)} {
		if got, err := split(text); err != nil || got != text {
			t.Errorf("got %d bytes of %d, and %v", len(got), len(text), err)
		}
	}
	if _, err := split(text + strings.Repeat("x", 13*chunkBytes)); err == nil || !strings.Contains(err.Error(), "longer than the limit of 3 MiB") {
		t.Errorf("a line past the limit gives %v", err)
	}
}

func TestALineLikeAnEarlierOneIsNotMeasuredAgain(t *testing.T) {
	line := strings.Repeat("x", 8*chunkBytes) + "\n"
	source := strings.NewReader(strings.Repeat(line, 2) + strings.Repeat("x", 40*chunkBytes))
	guard := &lineGuard{source: source, free: chunkBytes, limit: 30 * chunkBytes}
	read := int64(len(line) + 4*chunkBytes)
	if _, err := io.CopyN(io.Discard, guard, read); err != nil || source.Size()-int64(source.Len()) != read {
		t.Errorf("%d bytes were taken from the source for %d, with %v", source.Size()-int64(source.Len()), read, err)
	}
	if n, err := io.Copy(io.Discard, guard); err == nil || n > 16*chunkBytes {
		t.Errorf("a line past the limit gives %d bytes and %v", n, err)
	}
}
