// Package terminal makes text safe to print, and lays it out in columns of cells.
package terminal

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// acts reports whether a character does something to a terminal, or to the order of the text around it.
func acts(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// escape replaces the characters that act, and invalid bytes, by what spell gives for them.
func escape(text string, spell func(character string) string) string {
	var safe strings.Builder
	copied := 0
	for at, r := range text {
		if !acts(r) && r != utf8.RuneError {
			continue
		}
		if _, size := utf8.DecodeRuneInString(text[at:]); r != utf8.RuneError || size == 1 {
			safe.WriteString(text[copied:at])
			safe.WriteString(spell(text[at : at+size]))
			copied = at + size
		}
	}
	if copied == 0 {
		return text
	}
	return safe.String() + text[copied:]
}

func asInGo(character string) string { return strings.Trim(strconv.QuoteToASCII(character), `"`) }

// Safe gives text as one line that only shows characters. Others are spelt out, as in `\x1b` and `\n`.
func Safe(text string) string { return escape(text, asInGo) }

// SafeLines is Safe for text that may keep its line feeds and tabs.
func SafeLines(text string) string { return escapeLines(text, asInGo) }

// SafeJSON is Safe for JSON text without carriage returns between its tokens. The value stays the same.
func SafeJSON(text string) string {
	return escapeLines(text, func(character string) string { return fmt.Sprintf(`\u%04x`, []rune(character)[0]) })
}

func escapeLines(text string, spell func(character string) string) string {
	return escape(text, func(character string) string {
		if character == "\n" || character == "\t" {
			return character
		}
		return spell(character)
	})
}

// Width is the number of cells that safe text takes.
func Width(text string) int {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return uniseg.StringWidth(text)
		}
	}
	return len(text)
}

// Cut shortens safe text to at most width cells, and ends it with an ellipsis if it did.
func Cut(text string, width int) string {
	if Width(text) <= width {
		return text
	} else if width < 1 {
		return ""
	}
	rest, state := text, -1
	for room := width - 1; ; {
		_, after, cells, next := uniseg.FirstGraphemeClusterInString(rest, state)
		if room -= cells; room < 0 {
			return text[:len(text)-len(rest)] + "…"
		}
		rest, state = after, next
	}
}

// Padding is the spaces that bring safe text to a width.
func Padding(text string, width int) string { return strings.Repeat(" ", max(0, width-Width(text))) }

// Field gives KEY=VALUE, with quotes around a value whose end would not show. It is not yet safe.
func Field(key, value string) string {
	if value == "" || strings.ContainsAny(value, ` "=`) {
		value = strconv.Quote(value)
	}
	return key + "=" + value
}
