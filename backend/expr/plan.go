package expr

import (
	"math"
	"slices"

	"github.com/spanieldb/spaniel/backend/column"
	"github.com/spanieldb/spaniel/backend/event"
)

// planner chooses the steps of one expression for the blocks of one source.
type planner struct {
	account
	block, rows int

	stored   map[string]*storedColumn
	literals map[*Expr]*step
	loaded   map[string]*step // for this block

	tables map[tableKey]*table
	made   int // tables
	key    []byte
	// allowance is how many entries the tables of each function may have in all, and entries how many they have.
	allowance int
	entries   map[*function]int
}

type storedColumn struct {
	*column.Column
	table *table
}

func newPlanner(s *Source) *planner {
	p := &planner{account: account{source: s}, stored: map[string]*storedColumn{}, literals: map[*Expr]*step{},
		loaded: map[string]*step{}, tables: map[tableKey]*table{}, entries: map[*function]int{}}
	for _, block := range s.Blocks() {
		if s.wants(block) {
			p.allowance += 2 * block.Rows
		}
	}
	return p
}

func (s *Source) wants(block column.Block) bool {
	return s.reading.Wanted == nil || s.reading.Wanted(block)
}

func (p *planner) planBlock(e *Expr, block int) *step {
	p.block, p.rows = block, p.source.Blocks()[block].Rows
	clear(p.loaded)
	return p.plan(e)
}

var null = constantStep(event.Value{})

func constantStep(v event.Value) *step { return &step{value: v.As(event.Builtin)} }

// stepBytes is about the memory of a step with its stream and its function.
const stepBytes = 320

func (p *planner) plan(e *Expr) *step {
	switch {
	case e.isLiteral():
		if p.literals[e] == nil {
			p.literals[e] = constantStep(e.literal)
		}
		return p.literals[e]
	case !p.spend(stepBytes + 8*len(e.args)):
		return null
	case e.column != "":
		if p.loaded[e.column] == nil {
			p.loaded[e.column] = p.load(e.column)
		}
		return p.loaded[e.column]
	case e.call == exists && e.args[0].column != "":
		return p.call(exists, p.presence(e.args[0].column))
	}
	args := make([]*step, len(e.args))
	for i, arg := range e.args {
		args[i] = p.plan(arg)
	}
	return p.call(e.call, args...)
}

// call gives the cheapest step that computes a function of some steps.
func (p *planner) call(f *function, args ...*step) *step {
	if p.err != nil {
		return null
	}
	if all(args, isConstant) {
		values := make([]event.Value, len(args))
		for i, arg := range args {
			values[i] = arg.value
		}
		v := f.apply(values)
		p.spend(len(v.Str))
		return constantStep(v)
	}
	if f.lower != nil {
		if s := f.lower(p, f, args); s != nil {
			return s
		}
	}
	if f.probes != nil {
		args = p.classifyProbed(f, args)
		if all(args, isConstant) {
			return p.call(f, args...)
		}
	}
	if s := p.tabulate(f, args); s != nil {
		return s
	}
	if f.kernel != nil {
		if s := f.kernel(p, args); s != nil {
			if s.kinds == ints|floats && s.typed == nil {
				s.typed = func() *step { return p.perCombination(f, args) }
			}
			return s
		}
	}
	if s := p.tabulate(f, p.enumerate(args)); s != nil {
		return s
	}
	return p.perCombination(f, args)
}

func (p *planner) open(name string) *storedColumn {
	if p.stored[name] == nil {
		c, err := p.source.Source.Column(name)
		p.check(err)
		p.stored[name] = &storedColumn{Column: c}
	}
	return p.stored[name]
}

func (p *planner) load(name string) *step {
	if name == second {
		return p.loadSeconds()
	}
	c, block := p.open(name), p.block
	switch s := c.Summary(block); s.Form {
	case column.Absent:
		return null
	case column.Constant:
		v, err := c.Dictionary.Value(uint32(s.Min))
		p.check(err)
		return constantStep(v)
	case column.Codes:
		if c.table == nil {
			entries, err := c.Dictionary.Entries()
			if !p.check(err) || !p.spend(entries.Bytes()) {
				return null
			}
			c.table = p.newTable(&entries.Texts, nil)
		}
		read := func(r *run) []uint32 { return r.read(c.Column, block).Codes }
		return codedStep(c.table, &stream{uint32(s.Min), uint32(s.Max), s.Sparse, read})
	default:
		return loadNumbers(c.Column, block, s)
	}
}

func loadNumbers(c *column.Column, block int, s column.Summary) *step {
	low, lowFits := spanOf(event.Value{Bits: s.Min, Tag: s.Tag})
	high, highFits := spanOf(event.Value{Bits: s.Max, Tag: s.Tag})
	if !lowFits || !highFits {
		return &step{form: open, list: func(r *run) listing {
			v, values := r.read(c, block), r.newValues()
			for row := range values {
				values[row] = v.Number(uint32(row)).As(event.Builtin)
			}
			return listing{column.AllRows[:r.rows], values}
		}}
	}
	loaded := &step{form: numeric, span: low.with(high), sparse: s.Sparse}
	loaded.compute = func(r *run) []float64 {
		v := r.read(c, block)
		out := column.Floats(v.Bits)
		if loaded.kinds == ints {
			out = r.newFloats()
			for row, i := range column.Ints(v.Bits) {
				out[row] = float64(i)
			}
		} else if v.Sparse {
			out = append(r.newFloats()[:0], out...)
		}
		for row, present := range v.Codes {
			out[row] = [2]float64{math.NaN(), out[row]}[present&1]
		}
		return out
	}
	return loaded
}

func (p *planner) loadSeconds() *step {
	block, source := p.block, p.source
	bounds := source.Blocks()[block]
	return &step{form: numeric, span: span{float64(bounds.MinSecond), float64(bounds.MaxSecond), ints}, compute: func(r *run) []float64 {
		runs, err := source.Runs(block, column.EverySecond, &r.scratch)
		r.need(r.check(err))
		out := r.newFloats()
		for _, run := range runs {
			fill(out[run.From:run.To], float64(run.Bucket))
		}
		return out
	}}
}

// presence is null where a stored column is, and needs no dictionary, which may be large.
func (p *planner) presence(name string) *step {
	const listed = 16 // codes up to this need no change
	c, block := p.open(name), p.block
	s := c.Summary(block)
	if s.Form == column.Absent {
		return null
	} else if !s.Sparse {
		return constantStep(event.IntValue(1))
	}
	return codedStep(p.counting(1, listed), &stream{1, listed, true, func(r *run) []uint32 {
		codes := r.read(c.Column, block).Codes
		if s.Form == column.Numbers || s.Max <= listed {
			return codes
		}
		out := r.newCodes()
		for row, code := range codes {
			out[row] = bit(code != 0)
		}
		return out
	}})
}

// enumerate makes coded steps of those that are Ints within a short range.
func (p *planner) enumerate(args []*step) []*step {
	const grain, longest = 64, 1024 // blocks whose ranges are much alike share a table
	args = slices.Clone(args)
	for i, arg := range args {
		if arg.form != numeric || arg.kinds != ints || arg.high-arg.low >= longest {
			continue
		}
		first := math.Floor(arg.low/grain) * grain
		count := (int(arg.high-first)/grain + 1) * grain
		args[i] = codedStep(p.counting(int64(first), count), &stream{uint32(arg.low-first) + 1, uint32(arg.high-first) + 1, arg.sparse,
			func(r *run) []uint32 {
				values, out := r.floats(arg), r.newCodes()
				for row, f := range values {
					out[row] = uint32(int64(f-first)+1) & -bit(f >= first)
				}
				return out
			}})
	}
	return args
}

func bit(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}

func fill[T any](s []T, v T) []T {
	s[0] = v
	for n := 1; n < len(s); n *= 2 {
		copy(s[n:], s[:n])
	}
	return s
}
