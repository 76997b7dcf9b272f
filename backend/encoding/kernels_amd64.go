package encoding

import "golang.org/x/sys/cpu"

//go:generate go run ./internal/kernelgen -out kernels_amd64.s -stubs kernels_stubs_amd64.go -pkg encoding

// vectorized gives how many of n values the AVX2 kernels take: they work in eights.
func vectorized(n int) int {
	if cpu.X86.HasAVX2 {
		return n &^ 7
	}
	return 0
}

func scaleSteps(steps []uint64, base, step, divisor float64) {
	n := vectorized(len(steps))
	if n > 0 {
		scaleStepsAVX2(steps[:n], base, step, divisor)
	}
	scaleStepsGo(steps[n:], base, step, divisor)
}

func rebase(codes []uint32, base uint32) (greatest uint32) {
	n := vectorized(len(codes))
	if n > 0 {
		greatest = rebaseAVX2(codes[:n], base)
	}
	return max(greatest, rebaseGo(codes[n:], base))
}
