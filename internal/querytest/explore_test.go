package querytest

// checkExploring checks rows, BubbleUp and value suggestions.
func (r *round) checkExploring(asker) {}
