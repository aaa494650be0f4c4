// Package units writes sizes, times and counts for people, the same way in findings and in reports.
package units

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Sizes in bytes.
const (
	KiB = 1 << (10 * (iota + 1))
	MiB
	GiB
)

// short writes a number with one decimal below 10, and none above.
func short(n float64) string {
	if math.Abs(n) < 9.95 {
		return strings.TrimSuffix(strconv.FormatFloat(n, 'f', 1, 64), ".0")
	}
	return strconv.FormatFloat(n, 'f', 0, 64)
}

// Bytes writes a size such as "2.4 GiB".
func Bytes(n int64) string {
	size := float64(n)
	for _, unit := range []string{"B", "KiB", "MiB", "GiB", "TiB"} {
		if math.Abs(size) < 1023.5 {
			return short(size) + " " + unit
		}
		size /= 1024
	}
	return short(size) + " PiB"
}

// Duration writes milliseconds as "340ms", "4.2s", "2m05s", "52m", "3h10m" or "4d02h".
func Duration(ms int64) string {
	const second, minute, hour = 1000, 60_000, 3_600_000
	rounded := func(unit int64) int64 { return (ms + unit/2) / unit }
	pair := func(n, perLarge int64, large, small string) string {
		if n%perLarge == 0 {
			return fmt.Sprintf("%d%s", n/perLarge, large)
		}
		return fmt.Sprintf("%d%s%02d%s", n/perLarge, large, n%perLarge, small)
	}
	switch {
	case ms < 0:
		return "-" + Duration(-max(ms, -math.MaxInt64))
	case ms == 0:
		return "0s"
	case ms < second:
		return fmt.Sprintf("%dms", ms)
	case rounded(second) < 60:
		return short(float64(ms)/second) + "s"
	case ms < 10*minute:
		return pair(rounded(second), 60, "m", "s")
	case rounded(minute) < 60:
		return fmt.Sprintf("%dm", rounded(minute))
	case ms < 48*hour:
		return pair(rounded(minute), 60, "h", "m")
	}
	return pair(ms/hour, 24, "d", "h")
}

// Count writes a count exactly below a million, as "48,000", and above that as "31M" or "2.5B".
func Count(n int64) string {
	switch size := math.Abs(float64(n)); {
	case size >= 999.5e9:
		return short(float64(n)/1e12) + "T"
	case size >= 999.5e6:
		return short(float64(n)/1e9) + "B"
	case size >= 1e6:
		return short(float64(n)/1e6) + "M"
	case size >= 1e3:
		return fmt.Sprintf("%d,%03d", n/1000, int(size)%1000)
	}
	return strconv.FormatInt(n, 10)
}

// Plural writes a count with its noun, as "1 task" or "4,000 tasks".
func Plural[N ~int | ~int32 | ~int64](n N, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "ch"):
		noun += "es"
	case strings.HasSuffix(noun, "ry"):
		noun = strings.TrimSuffix(noun, "y") + "ies"
	default:
		noun += "s"
	}
	return Count(int64(n)) + " " + noun
}

// Percent writes a share such as 0.73 as "73%", and one that rounds to nothing as "<1%".
func Percent(share float64) string {
	if share > 0 && share < 0.005 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// Times writes a ratio such as "4.5x".
func Times(ratio float64) string { return short(ratio) + "x" }

// CoreHours writes core time in core-hours, or in core-minutes or core-seconds where it is less than one.
func CoreHours(hours float64) string {
	value, unit := short(hours), "core-hour"
	switch size := math.Abs(hours); {
	case size < 1.0/60:
		value, unit = short(hours*3600), "core-second"
	case size < 1:
		value, unit = short(hours*60), "core-minute"
	case size >= 1000:
		value = Count(int64(hours + 0.5))
	}
	if value != "1" {
		unit += "s"
	}
	return value + " " + unit
}

// SizeSetting writes a size as the value of a Spark setting, rounded up to a figure that people would choose.
func SizeSetting(bytes int64) string {
	step := int64(GiB)
	switch {
	case bytes <= 64*MiB:
		step = 8 * MiB
	case bytes <= 512*MiB:
		step = 32 * MiB
	case bytes <= 2*GiB:
		step = 256 * MiB
	}
	rounded := max((bytes+step-1)/step, 1) * step
	if rounded%GiB == 0 {
		return fmt.Sprintf("%dg", rounded/GiB)
	}
	return fmt.Sprintf("%dm", rounded/MiB)
}

// Clip cuts text to its first line and at most a number of characters, with an ellipsis if it was longer.
func Clip(text string, most int) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if runes := []rune(line); len(runes) > most {
		return strings.TrimSpace(string(runes[:most-1])) + "…"
	}
	return strings.TrimSpace(line)
}

// OrZero reads a number that may be missing.
func OrZero[N int64 | float64](n *N) N {
	if n == nil {
		return 0
	}
	return *n
}

// Ratio divides, and gives 0 where there is nothing to divide by.
func Ratio[N ~int | ~int32 | ~int64 | ~float64](part, whole N) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}
