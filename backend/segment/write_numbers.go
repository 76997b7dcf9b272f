package segment

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
)

// maxListedNumbers is the most distinct numbers for which a column is stored as codes.
// Such columns, like a status code, are what people group by, and codes group fastest.
const maxListedNumbers = 256

// countIDs estimates a column's distinct integers if they are like the ids of users: each comes often, and they are
// far apart, so that their codes are narrower. Otherwise it gives 0.
func countIDs(parts []sortedPart) int {
	const sampled, leastRepeats, leastSavedBits = 64, 6, 3 // one number in so many, with all its repeats
	met, values, widths := map[uint64]bool{}, 0, 0
	for _, p := range parts {
		if p.Form != column.Numbers {
			continue
		} else if p.Tag.Kind() != event.Int {
			return 0
		}
		for row, value := range p.bits {
			if (value+1)*0x9e3779b97f4a7c15>>32 < 1<<32/sampled && (p.codes == nil || p.codes[row] != 0) {
				met[value] = true
				values, widths = values+1, widths+bits.Len64(value-p.Min)
			}
		}
	}
	distinct := sampled * len(met)
	if values < leastRepeats*len(met) || widths < values*(bits.Len(uint(distinct))+leastSavedBits) {
		return 0
	}
	return distinct
}

// listNumbers turns all parts of numbers into codes for new entries of texts, if they repeat and are few or are ids.
func (w *writer) listNumbers(parts []sortedPart, texts *column.Texts) {
	var listed []event.Value
	most := max(maxListedNumbers, 2*countIDs(parts))
	slots := make([]uint32, 2<<bits.Len(uint(most))) // open addressing: a place in listed, from 1
	mask := uint64(len(slots) - 1)
	converted, values := make([][]uint32, len(parts)), 0
	for i, p := range parts {
		if p.Form != column.Numbers {
			continue
		}
		converted[i] = w.codes.take(len(p.bits))
		for row, value := range p.bits {
			if p.codes != nil && p.codes[row] == 0 {
				converted[i][row] = 0
				continue
			}
			at := event.Mix(value) & mask
			for slots[at] != 0 && (listed[slots[at]-1].Bits != value || listed[slots[at]-1].Tag != p.Tag) {
				at = (at + 1) & mask
			}
			if slots[at] == 0 {
				if listed = append(listed, event.Value{Bits: value, Tag: p.Tag}); len(listed) > most {
					return
				}
				slots[at] = uint32(len(listed))
			}
			converted[i][row], values = slots[at], values+1
		}
	}
	if len(listed) == 0 || values < 4*len(listed) {
		return
	}
	// In order of size, numbers that drift through a block have codes that do.
	places := make([]uint32, len(listed))
	for i := range places {
		places[i] = uint32(i)
	}
	slices.SortFunc(places, func(a, b uint32) int { return cmp.Compare(listed[a].Float(), listed[b].Float()) })
	codeOf := make([]uint32, len(listed)+1)
	texts.Tags, texts.Ends, texts.Data = slices.Clip(texts.Tags), slices.Clip(texts.Ends), slices.Clip(texts.Data)
	for _, place := range places {
		texts.Data = append(texts.Data, listed[place].Text()...)
		texts.Tags, texts.Ends = append(texts.Tags, listed[place].Tag), append(texts.Ends, uint32(len(texts.Data)))
		codeOf[place+1] = uint32(texts.Len())
	}
	for i, codes := range converted {
		for row, place := range codes {
			codes[row] = codeOf[place]
		}
		if codes != nil {
			parts[i].Form, parts[i].Tag, parts[i].codes, parts[i].bits = column.Codes, 0, codes, nil
		}
	}
}
