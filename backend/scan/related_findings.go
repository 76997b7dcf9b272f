package scan

import (
	"cmp"
	"encoding/binary"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/encoding"
	"github.com/spanieldb/spaniel/backend/event"
)

// findingKey is the key of a join, in terms that hold in every source.
type findingKey struct{ prefix, trace, span string }

// finding is a source's earliest matching span for a key.
type finding struct {
	time   uint64
	values []foundValue // by column of the relation
}

type foundValue struct {
	kind event.Kind
	text string
}

// appendFindings appends a finding for each slot of a join with only.
func (j *joining) appendFindings(dst []byte, relation int, n *join) (_ []byte, err error) {
	add := func(slot, trace, span uint32) {
		var traceID, spanID string
		if traceID, err = n.traces.text(trace); err == nil && span != 0 {
			spanID, err = n.spans.text(span)
		}
		before := cap(dst)
		dst = encoding.AppendText(encoding.AppendText(encoding.AppendCount(dst, relation), traceID), spanID)
		dst = binary.AppendUvarint(dst, itemOr(n.times, int(slot), 0))
		for i, texts := range n.texts {
			code := n.values[i][slot]
			dst = encoding.AppendText(append(dst, byte(texts.Tags[code])), texts.Text(code))
		}
		if err == nil && cap(dst) > before {
			err = cmp.Or(j.hold(cap(dst)-before), j.ctx.Err())
		}
	}
	for key, slot := range n.extra {
		if add(slot, key[0], key[1]); err != nil {
			return nil, err
		}
	}
	for trace := n.only.first; n.spans == nil && trace <= n.only.last && err == nil; trace++ {
		if n.found[trace] != 0 {
			add(trace, trace, 0)
		}
	}
	return dst, err
}

func (rel *relating) readFindings(r *encoding.Reader, hold func(bytes int) error) error {
	const findingBytes, valueBytes = 192, 24
	rel.findings = map[findingKey][]finding{}
	for r.Len() > 0 {
		index := r.AtMost(len(rel.plan.Relations) - 1)
		if r.Err() != nil {
			break
		}
		relation := &rel.plan.Relations[index]
		if err := hold(findingBytes + valueBytes*len(relation.Columns)); err != nil {
			return err
		}
		key, f := findingKey{relation.Prefix, r.Text(), r.Text()}, finding{r.Uvarint(), make([]foundValue, len(relation.Columns))}
		for i := range f.values {
			f.values[i] = foundValue{event.Kind(r.Byte()), r.Text()}
		}
		rel.findings[key] = append(rel.findings[key], f)
	}
	rel.traces = newTraceSet(len(rel.findings))
	for key := range rel.findings {
		rel.traces.add(event.StringValue(key.trace).Hash())
	}
	return r.Err()
}

// adopt offers a join the findings for the keys that the source's rows have. shared is the traces that may have any.
func (j *joining) adopt(n *join, shared *codeSet) (err error) {
	values, before := make([]*rowBuffer, len(n.Columns)), n.bytes()
	for i := range values {
		values[i] = new(rowBuffer)
	}
	offer := func(trace, span uint32) {
		key, slot := findingKey{prefix: n.Prefix}, trace
		if key.trace, err = n.traces.text(trace); err == nil && span != 0 {
			key.span, err = n.spans.text(span)
		}
		for _, f := range j.findings[key] {
			if span != 0 {
				slot = n.claim(trace, span)
			}
			for i, v := range f.values {
				values[i][0] = n.texts[i].code(v.kind, v.text)
			}
			if len(values) > 0 {
				n.offer(slot, f.time, values, 0)
			}
			n.found[slot] = 1
		}
	}
	if n.spans == nil {
		for trace := shared.first; trace <= shared.last && err == nil; trace++ {
			if shared.passes[trace] != 0 {
				offer(trace, 0)
			}
		}
		return cmp.Or(err, j.hold(n.bytes()-before))
	}
	for index, block := range j.source.Blocks() {
		var rows, traces, spans []uint32
		rows, traces, spans, err = n.keyed(index, block.Rows, column.AllRows[:block.Rows], n.RowID, shared)
		for i := 0; i < len(rows) && err == nil; i++ {
			offer(traces[rows[i]], spans[rows[i]])
		}
		if err := cmp.Or(err, j.hold(n.bytes()-before), j.ctx.Err()); err != nil {
			return err
		}
		before = n.bytes()
	}
	return nil
}
