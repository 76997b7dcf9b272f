package store

// Rows is the number of rows in the part.
func (p *Part) Rows() (rows int) {
	if p.file != nil {
		return p.file.Rows
	}
	for _, block := range p.head.Blocks() {
		rows += block.Rows
	}
	return rows
}
