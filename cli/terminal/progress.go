package terminal

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

const eraseLine = "\r\x1b[K"

// Progress keeps a bar on a terminal's last line, below the messages. Elsewhere it prints only those. It is safe for concurrent use.
type Progress struct {
	out    io.Writer
	screen Screen
	mu     sync.Mutex
	drawn  time.Time // zero if the bar is not on the screen
}

// NewProgress makes a bar that shows from the first Update.
func NewProgress(out io.Writer, screen Screen) *Progress { return &Progress{out: out, screen: screen} }

// Update shows that done of total is done, with a note. If total is 0, which is unknown, it shows the note alone.
func (p *Progress) Update(done, total int64, note string) {
	const cells, pause, usualWidth = 24, 100 * time.Millisecond, 80
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.screen.Escapes || time.Since(p.drawn) < pause {
		return
	}
	if total > 0 {
		done = min(done, total)
		full := int(done * cells / total)
		note = fmt.Sprintf("%s%s %3d%%  %s", strings.Repeat("█", full), strings.Repeat("░", cells-full), done*100/total, note)
	}
	fmt.Fprint(p.out, eraseLine+Cut(Safe(note), cmp.Or(p.screen.Width, usualWidth)-1))
	p.drawn = time.Now()
}

// Say prints a line that stays.
func (p *Progress) Say(message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	fmt.Fprintln(p.out, Safe(message))
}

// Close takes the bar off the screen.
func (p *Progress) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
}

func (p *Progress) erase() {
	if !p.drawn.IsZero() {
		fmt.Fprint(p.out, eraseLine)
		p.drawn = time.Time{}
	}
}
