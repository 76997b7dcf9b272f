package engine

import (
	"reflect"
	"slices"

	"github.com/spanieldb/spaniel/backend/burst"
	"github.com/spanieldb/spaniel/backend/scan"
	"github.com/spanieldb/spaniel/backend/task"
)

// save keeps the total of a pass in which some input could not be read. The scan begins again without that input.
func (g *gathering[T]) save(v *view) {
	result := task.Result{RowsRead: g.report.RowsRead, Partial: g.total.AppendTo(nil)}
	v.allowance.Salvage.Store(&burst.Salvage{Question: g.question(g.job), Result: result, InFunction: g.inLambda, OnNode: g.onNode})
}

// takeSalvage gives what the last pass saved if that answers a question for some of the inputs, or else nil, and the inputs that it lacks.
func (v *view) takeSalvage(question task.Task, inputs []scan.Input) (*burst.Salvage, []scan.Input) {
	if v.allowance == nil {
		return nil, inputs
	}
	s := v.allowance.Salvage.Swap(nil)
	if s == nil || !reflect.DeepEqual(s.Question, question) {
		return nil, inputs
	}
	has := slices.Concat(s.InFunction, s.OnNode)
	if len(without(has, inputs)) > 0 {
		return nil, inputs
	}
	return s, without(inputs, has)
}

func (g *gathering[T]) restore(v *view, s *burst.Salvage) error {
	if s == nil {
		return nil
	}
	g.onNode = s.OnNode
	g.noteInLambda(v, s.InFunction)
	return g.addResult(s.Result)
}

func without(inputs, some []scan.Input) []scan.Input {
	unwanted := make(map[scan.Input]bool, len(some))
	for _, input := range some {
		unwanted[input] = true
	}
	return slices.DeleteFunc(slices.Clone(inputs), func(input scan.Input) bool { return unwanted[input] })
}
