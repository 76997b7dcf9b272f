package scan

import (
	"slices"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
	"github.com/spanieldb/spaniel/backend/query"
)

// reservedSource is a source in which query.IsRoot is computed, and stored columns also go by their escaped names.
type reservedSource struct{ column.Source }

func usesReserved(plan *query.Plan) bool {
	return slices.ContainsFunc(plan.StoredUses(), func(u query.Use) bool { return u.Column == query.IsRoot || query.Unescape(u.Column) != u.Column })
}

// rootColumns is two columns that a root has, and two that it lacks.
var rootColumns = []string{event.TraceID, event.Duration, event.ParentID, event.AnnotationType}

func (s reservedSource) MayHave(name, text string) (bool, error) {
	if name == query.IsRoot {
		return true, nil
	}
	return s.Source.MayHave(query.Unescape(name), text)
}

func (s reservedSource) Prefetch(names []string) error {
	var stored []string
	for _, name := range names {
		if name == query.IsRoot {
			stored = append(stored, rootColumns...)
		} else {
			stored = append(stored, query.Unescape(name))
		}
	}
	return s.Source.Prefetch(stored)
}

func (s reservedSource) Column(name string) (_ *column.Column, err error) {
	if name != query.IsRoot {
		return s.Source.Column(query.Unescape(name))
	}
	const no, yes = 1, 2
	var from [4]*column.Column
	for i, name := range rootColumns {
		if from[i], err = s.Source.Column(name); err != nil {
			return nil, err
		}
	}
	c, blocks := &column.Column{Dictionary: truths}, s.Blocks()
	for block := range blocks {
		roots := all
		for i, tested := range from {
			roots = min(roots, presence(tested.Summary(block)).negated(i > 1))
		}
		c.Parts = append(c.Parts, constantPart(block, no+uint64(bit(roots == all))))
		if roots == some {
			c.Parts[block].Form, c.Parts[block].Max = column.Codes, yes
		}
	}
	c.ReadPart = func(block int, v *column.Vector) error {
		vectors, giveBack := borrowVectors()
		defer giveBack()
		out := fill(v.MakeCodes(blocks[block].Rows), yes)
		for i, tested := range from {
			if presence(tested.Summary(block)) != some {
				continue
			} else if err := tested.Read(block, &vectors[0]); err != nil {
				return err
			}
			for row, code := range vectors[0].Codes {
				out[row] = min(out[row], no+bit((code == 0) == (i > 1)))
			}
		}
		return nil
	}
	return c, nil
}

// presence says how many of a block's rows have a value.
func presence(s column.Summary) outcome {
	switch {
	case s.Form == column.Absent:
		return none
	case s.Sparse:
		return some
	}
	return all
}
