package head

// twins assigns event.Twin. Rows come in families: a span with its events and links, or a whole
// segment, within which span id and twin already tell spans apart. The first family to use a span id
// keeps its twins, and a later one has them moved above all that came before.
type twins struct {
	firstFamily []uint32 // by the span id's code
	family      int64
	greatest    int64 // of the twins that came with the current family
}

func (t *twins) nextFamily() { t.family, t.greatest = t.family+t.greatest+1, 0 }

func (t *twins) of(code uint32, twin int64) int64 {
	if grow := int(code) + 1 - len(t.firstFamily); grow > 0 {
		t.firstFamily = append(t.firstFamily, make([]uint32, grow)...)
	}
	t.greatest = max(t.greatest, twin)
	if t.firstFamily[code] == 0 {
		t.firstFamily[code] = uint32(t.family) + 1
	}
	if t.firstFamily[code] == uint32(t.family)+1 {
		return twin
	}
	return t.family + twin
}
