package main

import (
	"errors"
	"slices"
)

// trial is the runs of one question in one state of Spaniel.
type trial struct {
	right *truth
	first float64
	runs  []float64
	// segments counts what the last run scanned, by tier.
	segments map[string]int
	wrong    error
}

// run asks once and checks the answer. It gives the milliseconds.
func (r *trial) run(c client, round int) float64 {
	if len(r.right.traceIDs) > 0 {
		round %= len(r.right.traceIDs)
	}
	a, err := c.ask(r.right.question, round)
	if err == nil {
		err = r.right.check(a, round, false)
	}
	if r.segments = a.segments; r.wrong == nil {
		r.wrong = err
	}
	return a.ms
}

// timeWarm times the runs that follow a warm-up, whose first it notes apart.
func (r *trial) timeWarm(c client, runs int) *trial {
	r.first = r.run(c, 0)
	for i, spent := 1, r.first; i < warmUps && spent < warmUpMs; i++ {
		spent += r.run(c, 0)
	}
	for round := 1; round <= runs && (round <= slowRuns || median(r.runs) < slowMs); round++ {
		r.runs = append(r.runs, r.run(c, round))
	}
	return r
}

// timeFirst times questions that have no known answer yet, over some days. Their first answers are the truth from then on.
func (v *survey) timeFirst(s *spaniel, questions []*question, days, end int64) []*trial {
	return each(questions, func(q *question) *trial {
		q = q.over(days, end, v.runs+1, s.sample)
		var answers []answer
		for round := range max(len(q.traceIDs), 1) {
			a, err := s.ask(q, round)
			if err == nil && a.isEmpty() {
				err = errors.New("the answer is empty")
			}
			if err != nil {
				return &trial{right: &truth{question: q}, runs: []float64{a.ms}, wrong: err}
			}
			answers = append(answers, a)
		}
		r := (&trial{right: truthOf(q, answers)}).timeWarm(s.client, v.runs)
		r.first = answers[0].ms
		return r
	})
}

func (a answer) isEmpty() bool {
	hasValue := func(r row) bool { return slices.ContainsFunc(r.low, func(v float64) bool { return v > 0 || v < 0 }) }
	return a.items == 0 && len(a.parts) == 0 && !slices.ContainsFunc(a.totals, hasValue)
}

// again gives a trial without runs for each reference.
func again(references []*trial) []*trial {
	return each(references, func(r *trial) *trial {
		if r.wrong != nil {
			fail("%s has no answer to compare with: %w", r.right.Name, r.wrong)
		}
		return &trial{right: r.right}
	})
}

// timeAgain times the references' questions in another state, where they must have the same answers.
func (v *survey) timeAgain(s *spaniel, references []*trial) []*trial {
	return each(again(references), func(r *trial) *trial { return r.timeWarm(s.client, v.runs) })
}
