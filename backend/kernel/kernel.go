// Package kernel has the innermost loops of reading and scanning. Each gives what it can to an AVX2 kernel,
// in eights, and does the rest in plain Go, which is all of it on other processors.
package kernel

//go:generate go run ./internal/kernelgen -out avx2_amd64.s -stubs avx2_amd64.go -pkg kernel

// vectorized gives how many of n values go to a kernel.
func vectorized(n int) int {
	if hasAVX2 {
		return n &^ 7
	}
	return 0
}
