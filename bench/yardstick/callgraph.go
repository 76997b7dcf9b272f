package main

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

var spanKinds = map[string]ptrace.SpanKind{
	"server": ptrace.SpanKindServer, "client": ptrace.SpanKindClient, "internal": ptrace.SpanKindInternal,
	"producer": ptrace.SpanKindProducer, "consumer": ptrace.SpanKindConsumer,
}

// column describes an attribute's column.
type column struct {
	Type                   string
	Resource, Many, Unique bool // Many: too many strings for a dictionary
}

// callGraph is a workload with its repeats written out, and its attributes and calls resolved.
type callGraph struct {
	*workload
	roots   []*node
	columns map[string]column
	// annotated data has rows that are not spans, and sampled data has rows that stand for several.
	annotated, sampled bool

	hops map[hop]*node
}

// host is a service with its resource's attributes.
type host struct {
	service
	nameHash uint64
	resource []attribute
	nodes    []*node
}

// node is an operation of one service.
type node struct {
	operation
	host                *host
	attributes          []attribute
	edges               []edge
	events, links, logs []note
}

// note is an annotation with its attributes.
type note struct {
	annotation
	attributes []attribute
}

type edge struct {
	call
	targets []*node
}

type hop struct {
	from *host
	to   *node
}

func newCallGraph(w *workload) *callGraph {
	g := &callGraph{workload: w, columns: map[string]column{}, hops: map[hop]*node{}}
	var nodes []*node
	for _, s := range w.Services {
		for i := range max(s.Repeat, 1) {
			nodes = append(nodes, g.host(*s, i).nodes...)
		}
	}
	slices.SortFunc(nodes, func(a, b *node) int { return cmp.Compare(a.fullName(), b.fullName()) })
	anywhere := map[string][]*node{}
	for _, from := range nodes {
		if from.Weight > 0 {
			g.roots = append(g.roots, from)
		}
		for _, c := range from.Calls {
			targets := matching(from.host.nodes, c.To, func(n *node) string { return n.Name })
			if len(targets) == 0 && anywhere[c.To] == nil {
				anywhere[c.To] = matching(nodes, c.To, (*node).fullName)
			}
			if targets = pick(len(targets) > 0, targets, anywhere[c.To]); len(targets) == 0 {
				fail("%s calls %q, which is no operation", from.fullName(), c.To)
			}
			from.edges = append(from.edges, edge{c, each(targets, func(to *node) *node { return g.reach(from.host, to) })})
		}
	}
	if len(g.roots) == 0 {
		fail("no operation has a weight, so no trace starts")
	}
	if g.annotated {
		maps.Copy(g.columns, annotationColumns)
	}
	return g
}

func (n *node) fullName() string { return n.host.Name + ":" + n.Name }

func matching(nodes []*node, pattern string, name func(*node) string) []*node {
	matches := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return !matches(name(n)) })
}

func (g *callGraph) host(s service, number int) *host {
	s.Name = numbered(s.Name, number)
	h := &host{service: s, nameHash: hash(s.Name)}
	h.resource = g.declare(true, g.attributes(&s, nil, append([]string{"resource"}, s.Resource...)...))
	for _, definition := range s.Operations {
		for i := range max(definition.Repeat, 1) {
			op := definition
			op.Name, op.Weight = numbered(strings.ReplaceAll(op.Name, "{service}", s.Name), i), op.Weight/float64(i+1)
			h.nodes = append(h.nodes, g.node(h, op))
		}
	}
	return h
}

func (g *callGraph) node(h *host, op operation) *node {
	op.Kind = cmp.Or(op.Kind, "server")
	if spanKinds[op.Kind] == 0 {
		fail("%s: unknown kind %q", op.Name, op.Kind)
	}
	g.sampled = g.sampled || len(op.SampleRates) > 0
	vars := map[string]string{"operation": op.Name}
	maps.Copy(vars, op.Vars)
	resolve := func(groups []string) []attribute { return g.declare(false, g.attributes(&h.service, vars, groups...)) }
	annotate := func(a annotation) note {
		g.annotated = true
		return note{a, resolve(a.Attributes)}
	}
	return &node{
		operation: op, host: h, attributes: resolve(slices.Concat([]string{"span"}, h.Attributes, op.Attributes)),
		events: each(op.Events, annotate), links: each(op.Links, annotate), logs: each(op.Logs, annotate),
	}
}

// reach gives what a service calls to get to an operation: the operation, or a client or producer span before it.
func (g *callGraph) reach(from *host, to *node) *node {
	if to.host == from {
		return to
	}
	key := hop{from, to}
	if g.hops[key] == nil {
		kind := pick(to.Kind == "consumer", "producer", "client")
		vars := map[string]string{"peer": to.host.Name}
		maps.Copy(vars, to.Vars)
		g.hops[key] = g.node(from, operation{Name: to.Name, Kind: kind, Ms: 0.4, Vars: vars, Attributes: []string{kind}})
		g.hops[key].edges = []edge{{targets: []*node{to}}}
	}
	return g.hops[key]
}

// declare notes the attributes' columns.
func (g *callGraph) declare(resource bool, attributes []attribute) []attribute {
	for _, a := range attributes {
		c, seen := g.columns[a.Key]
		if _, taken := spanColumns[a.Key]; taken || seen && (c.Type != a.Type || c.Resource != resource) {
			fail("%s is defined in two ways", a.Key)
		}
		a.validate()
		varies := !resource && strings.Contains(fmt.Sprint(a.Values), "{")
		unique := a.Dist == "unique" && (varies || !resource && a.Type == "int")
		g.columns[a.Key] = column{
			Type: a.Type, Resource: resource, Unique: c.Unique || unique,
			Many: c.Many || varies && (unique || a.Cardinality > 10000),
		}
	}
	return attributes
}
