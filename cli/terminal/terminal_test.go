package terminal

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyWhatActsIsSpeltOut(t *testing.T) {
	const harmless = `né 漢 👩‍👩‍👧 \ " ` + "\uFFFD"
	assert.Equal(t, harmless, Safe(harmless))
	assert.Equal(t, `\x1b[1m\u009b\x9b\r\n\t\u202e\u2028\x7f.`, Safe("\x1b[1m\u009b\x9b\r\n\t\u202e\u2028\x7f."))
	assert.Equal(t, "a\\r\n\tb", SafeLines("a\r\n\tb"))
	assert.Equal(t, `"\u009b\u007f"`, SafeJSON("\"\u009b\x7f\""))
}

func TestATableAlignsWideCharactersAndCutsOnlyLongText(t *testing.T) {
	id := strings.Repeat("a", 32)
	var out strings.Builder
	require.NoError(t, WriteTable(&out, Screen{Width: 72}, []string{"id", "text", "n"}, [][]Cell{
		{{Text: id}, {Text: strings.Repeat("漢", 40)}, {Text: "100", Number: true}},
		{{Text: "漢"}, {Text: "e\u0301"}, {Text: "2", Number: true}},
	}))
	space := func(n int) string { return strings.Repeat(" ", n) }
	assert.Equal(t, "id"+space(32)+"text"+space(33)+"n\n"+id+"  "+strings.Repeat("漢", 16)+"…  100\n漢"+space(32)+"e\u0301"+space(36)+"2\n", out.String())
}

func TestTheBarStaysBelowMessagesAndOutOfPipes(t *testing.T) {
	for escapes, want := range map[bool]string{false: "bad\n", true: eraseLine + "██████░░░░░░░░░░░░░░░░░░  25%  1 span" + eraseLine + "bad\n"} {
		var out strings.Builder
		progress := NewProgress(&out, Screen{Escapes: escapes})
		progress.Update(1, 4, "1 span")
		progress.Say("bad")
		progress.Close()
		assert.Equal(t, want, out.String())
	}
}
