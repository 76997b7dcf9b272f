package main

import (
	"math"
	"slices"
)

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func each[T, U any](in []T, f func(T) U) (out []U) {
	for _, v := range in {
		out = append(out, f(v))
	}
	return out
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func geometricMean(values []float64) float64 {
	mean := 1.0
	for _, v := range values {
		mean *= math.Pow(v, 1/float64(len(values)))
	}
	return mean
}
