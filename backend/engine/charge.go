package engine

// Charge counts memory that is made from the trace's rows against its budget, until Close.
func (t *Trace) Charge(bytes int) error { return t.budget.Charge(bytes) }
