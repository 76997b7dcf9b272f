//go:build !amd64

package kernel

var hasAVX2 = false

// Nothing calls these, since vectorized gives 0.
var (
	unpack32               func([]uint32, *byte, uint64, *byte)
	unpack64               func([]uint64, *byte, uint64, *byte)
	scaleSteps             func([]uint64, float64, float64, float64, float64)
	rebase                 func([]uint32, uint32) uint32
	keepCodes              func([]uint32, *uint32, *byte, *uint32, uint32, *uint32) int
	keepRange              func([]uint32, *uint32, *byte, *uint64, *uint32, uint64, uint64, uint64, uint32) int
	addScaled              func([]uint32, *uint32, uint32)
	classify               func([]float64, *uint32, float64)
	lookUp32, lookUp64     func([]uint32, *uint32, *uint32)
	findThree              func(*byte, int, int, int, uint32, uint32, uint32) int
	greatest               func([]uint32) uint32
	summarize2, summarize4 func([]uint32, *float64, *uint32, *float64)
	sum                    func([]float64) float64
	bounds                 func([]float64) (float64, float64)
)
