package waterfall

import (
	"cmp"
	"fmt"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanieldb/spaniel/cli/terminal"
)

// node is a span in its tree.
type node struct {
	ptrace.Span
	resource pcommon.Resource
	// name and service are safe to print.
	name, service string
	parent        *node
	children      []*node
	// reached is set once a path from the top leads to it, and onPath while one is sought.
	reached, onPath bool
}

func (n *node) failed() bool {
	return n.Status().Code() == ptrace.StatusCodeError || textAt(n.Attributes(), "error") == "true" // as plain events and OpenTracing say it
}

func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, child := range n.children {
		child.walk(visit)
	}
}

// section is trees that are at the top for one reason. That of true roots has no note.
type section struct {
	note string
	tops []*node
}

// nodesOf gives the spans in order of their start.
func nodesOf(traces ptrace.Traces) (nodes []*node) {
	for _, resource := range traces.ResourceSpans().All() {
		service := cmp.Or(terminal.Safe(textAt(resource.Resource().Attributes(), "service.name")), "unknown_service")
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				nodes = append(nodes, &node{Span: span, resource: resource.Resource(), name: cmp.Or(terminal.Safe(span.Name()), "(no name)"), service: service})
			}
		}
	}
	slices.SortStableFunc(nodes, func(a, b *node) int {
		return cmp.Or(cmp.Compare(a.StartTimestamp(), b.StartTimestamp()), cmp.Compare(b.EndTimestamp(), a.EndTimestamp()), cmp.Compare(a.name, b.name))
	})
	return nodes
}

// arrange puts each node in exactly one tree: those of the roots, then those of orphans, then those that a cycle holds.
func arrange(nodes []*node) []*section {
	byID := make(map[pcommon.SpanID]*node, len(nodes))
	for _, n := range nodes {
		// Where both sides of a call share an id, as in Zipkin, the children are the server's.
		if twin := byID[n.SpanID()]; twin == nil || twin.Kind() != ptrace.SpanKindServer && n.Kind() == ptrace.SpanKindServer {
			byID[n.SpanID()] = n
		}
	}
	roots := new(section)
	sections, byMissing := []*section{roots}, map[pcommon.SpanID]*section{{}: roots}
	for _, n := range nodes {
		id := n.ParentSpanID()
		if parent := byID[id]; parent != nil && !id.IsEmpty() {
			n.parent, parent.children = parent, append(parent.children, n)
			continue
		}
		if byMissing[id] == nil {
			byMissing[id] = &section{note: fmt.Sprintf("missing parent %s", id)}
			sections = append(sections, byMissing[id])
		}
		byMissing[id].tops = append(byMissing[id].tops, n)
	}
	reach := func(n *node) { n.reached = true }
	for _, s := range sections {
		for _, top := range s.tops {
			top.walk(reach)
		}
	}
	for _, n := range nodes {
		if !n.reached {
			top := breakCycle(n)
			top.walk(reach)
			sections = append(sections, &section{fmt.Sprintf("cycle: parent %s is below", top.ParentSpanID()), []*node{top}})
		}
	}
	return sections
}

// breakCycle finds the cycle that a node is in or below, and takes one of its nodes from its parent.
func breakCycle(n *node) *node {
	for ; !n.onPath; n = n.parent {
		n.onPath = true
	}
	n.parent.children = slices.DeleteFunc(n.parent.children, func(child *node) bool { return child == n })
	return n
}
