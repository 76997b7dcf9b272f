//go:build !amd64

package encoding

func scaleSteps(steps []uint64, base, step, divisor float64) {
	scaleStepsGo(steps, base, step, divisor)
}

func rebase(codes []uint32, base uint32) uint32 { return rebaseGo(codes, base) }
