package querytest

// relate gives some queries relational fields.
func (a asker) relate(*request) {}
