package terminal

import "github.com/dustin/go-humanize"

// Count gives a number with its noun, as in "1 span" and "1,200 spans".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}
