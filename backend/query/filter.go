package query

// Limits of the filters of a specification, with those of its calculations.
const (
	// MaxFilterDepth is how many groups may be nested in each other.
	MaxFilterDepth = 8
	// MaxFilters counts conditions and groups, at every depth.
	MaxFilters = 500
)

var combinations = map[string]bool{"": false, "AND": false, "OR": true}

// filterParser counts the filters that it has read.
type filterParser struct{ filters int }

// group reads the fields filters and filter_combination of an object.
func (p *filterParser) group(object node, depth int) Filter {
	members := p.list(object.field("filters"), depth)
	return Filter{Group: members, Any: oneOf(object.field("filter_combination"), combinations) && len(members) > 0}
}

func (p *filterParser) list(list node, depth int) (members []Filter) {
	for _, n := range list.items(MaxListItems) {
		p.filters++
		switch nested := n.field("filters"); {
		case p.filters > MaxFilters:
			n.fail(Invalid, "is past the limit of %d filters and groups in all", MaxFilters)
			return nil
		case !nested.present() && !n.field("filter_combination").present():
			members = append(members, Filter{Condition: parseCondition(n)})
		case depth == MaxFilterDepth:
			n.fail(Invalid, "is past the limit of %d nested groups", MaxFilterDepth)
		default:
			group := p.group(n.only("filters", "filter_combination"), depth+1)
			if len(group.Group) == 0 {
				nested.fail(Missing, "must have a filter")
			}
			members = append(members, group)
		}
	}
	return members
}
