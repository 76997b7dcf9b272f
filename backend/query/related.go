package query

// Relations is what a plan asks of other spans of a row's trace.
type Relations struct{}

// parseRelations runs once the rest of a specification has been read, before parseDerived.
func (p *Plan) parseRelations(node) {}

// resolve replaces each use of a relational field by uses of the columns that it reads.
func (Relations) resolve(uses []Use) []Use { return uses }
