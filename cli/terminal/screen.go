package terminal

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Is reports whether a stream is a terminal.
func Is(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Screen is what an output can show.
type Screen struct {
	// Width is in cells, and 0 if there is no bound.
	Width int
	// Escapes is whether it takes escape sequences, and Color whether colours are wanted too.
	Escapes, Color bool
}

// ScreenOf describes an output. A file or a pipe has no width and no colour.
func ScreenOf(out io.Writer) (s Screen) {
	if !Is(out) {
		return s
	}
	s.Width, _, _ = term.GetSize(int(out.(*os.File).Fd())) // an unknown width is no bound
	s.Escapes = os.Getenv("TERM") != "dumb"
	s.Color = s.Escapes && os.Getenv("NO_COLOR") == ""
	return s
}

// Style is the parameter of an SGR escape sequence.
type Style string

// The styles.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Dim     Style = "2"
	Red     Style = "31"
	Green   Style = "32"
	Yellow  Style = "33"
	Blue    Style = "34"
	Magenta Style = "35"
	Cyan    Style = "36"
)

// Paint gives safe text a style, if the screen has colours.
func (s Screen) Paint(style Style, text string) string {
	if !s.Color || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}
