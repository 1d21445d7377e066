package files

// properties makes records of objects, with a cell for every property seen so far.
type properties struct {
	asWritten, byKey map[string]int // positions; the second is by nameKey
	setBy            []int          // the last object to give each cell
	count            int
	record           record
}

func newProperties() *properties {
	return &properties{asWritten: map[string]int{}, byKey: map[string]int{}}
}

// begin starts the next object's record.
func (p *properties) begin(line int) {
	p.count++
	p.record.line = line
	clear(p.record.cells)
}

// position returns the cell of a property, whose name decode gives from the way that it is written.
func (p *properties) position(written []byte, decode func([]byte) string) (int, error) {
	position, known := p.asWritten[string(written)]
	if !known {
		name := cleanName(decode(written))
		if name == "" {
			return 0, errorAt(p.record.line, "a property has no name")
		}
		position, known = p.byKey[nameKey(name)]
		if !known {
			position = len(p.record.names)
			p.record.names, p.record.cells, p.setBy = append(p.record.names, name), append(p.record.cells, cell{}), append(p.setBy, 0)
			p.byKey[nameKey(name)] = position
		}
		p.asWritten[string(written)] = position
		if len(p.asWritten) > maxColumns {
			return 0, errorAt(p.record.line, "the objects have more than %d different properties", maxColumns)
		}
	}
	if p.setBy[position] == p.count {
		return 0, errorAt(p.record.line, "the object has the property %s twice, ignoring case", quote(p.record.names[position]))
	}
	p.setBy[position] = p.count
	return position, nil
}
