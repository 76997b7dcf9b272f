package scan

// MergeShifted is Merge for a Partial whose plan has another time range, with buckets of the same size.
// Its rows must all lie within p's range.
func (p *Partial) MergeShifted(other *Partial, budget Budget) error {
	from, to := other.plan.Grid, p.plan.Grid
	if from == to || to.Step == 0 {
		return p.Merge(other, budget)
	}
	shifted := newPartial(p.plan, other.groups, 1)
	if other.HasSeries() {
		shifted = newPartial(p.plan, other.groups, to.Buckets())
	}
	groups, buckets := other.cells.size/other.cells.buckets, shifted.cells.buckets
	m := meter{budget: budget, charged: other.Bytes()}
	if err := m.expect(shifted.cells.bytesToGrow(groups)); err != nil {
		return err
	}
	shifted.cells.grow(groups)
	var moves []move
	for cell, rows := range other.cells.rows.rows {
		if rows == 0 {
			continue
		}
		bucket := 0
		if buckets > 1 {
			bucket = int(to.Bucket(from.BucketStart(int64(cell % other.cells.buckets))))
		}
		moves = append(moves, move{to: uint32(cell/other.cells.buckets*buckets + bucket), from: uint32(cell)})
	}
	for i, a := range shifted.cells.all {
		a.merge(other.cells.all[i], moves)
	}
	if err := m.update(shifted.Bytes()); err != nil {
		return err
	}
	return p.Merge(shifted, budget)
}
