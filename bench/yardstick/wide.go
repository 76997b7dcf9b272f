package main

import (
	"log"
	"slices"
	"strings"
)

type wideCase struct {
	name string
	run  func(*survey)
}

var wideCases = []wideCase{
	{"sealed", (*survey).idle}, {"head", (*survey).head}, {"busy", (*survey).busy}, {"segments", (*survey).smallSegments},
	{"restart", (*survey).restart}, {"features", (*survey).features},
	{"ingest-http", (*survey).ingestHTTP}, {"ingest-grpc", (*survey).ingestGRPC}, {"ingest-json", (*survey).ingestJSON},
	{"ingest-logs", (*survey).ingestLogs}, {"ingest-events", (*survey).ingestEvents}, {"ingest-single", (*survey).ingestSingle},
	// These start the stack, which then runs until the end.
	{"s3", (*survey).fromS3}, {"lambda", (*survey).throughLambda}, {"ingest-kafka", (*survey).ingestKafka},
	{"scale", (*survey).scale},
}

func wideCaseNames() []string { return each(wideCases, func(c wideCase) string { return c.name }) }

// isNamed reports whether a word of -wide picks the case.
func (c wideCase) isNamed(word string) bool {
	return word == "all" || word == c.name || strings.HasPrefix(c.name, word+"-")
}

// survey runs wide cases. What several of them need is made once, when the first asks for it.
type survey struct {
	*options
	data      *dataset
	questions []*question
	report    *wideReport
	current   string // the case

	sealed     *sealed
	references []*trial // of the questions, on the sealed and idle data
	plain      *intake
	servers    *stack
}

func goWide(o *options, d *dataset, questions []*question) *wideReport {
	for _, word := range o.wide {
		if !slices.ContainsFunc(wideCases, func(c wideCase) bool { return c.isNamed(word) }) {
			fail("no case %q among %v", word, wideCaseNames())
		}
	}
	v := &survey{options: o, data: d, questions: questions, report: &wideReport{Workload: d.Name, Spans: d.spans}}
	defer v.close()
	for _, c := range wideCases {
		if slices.ContainsFunc(o.wide, c.isNamed) {
			log.Print(c.name)
			v.current = c.name
			if err := attempt(func() { c.run(v) }); err != nil {
				v.add(figure{Name: "the case", Wrong: err.Error()})
			}
		}
	}
	return v.report
}

func (v *survey) close() {
	if v.servers != nil {
		v.servers.stop()
	}
	if v.sealed != nil {
		v.sealed.release()
	}
}

func (v *survey) add(f figure) {
	f.Case = v.current
	v.report.Figures = append(v.report.Figures, f)
}

// onSealed gives Spaniel running on the sealed data.
func (v *survey) onSealed() (s *spaniel) {
	if v.sealed == nil {
		v.sealed, s = v.seal("spaniel", v.data, v.data.otlp, nil)
		return s
	}
	s = v.start("local", v.sealed.folder, nil)
	s.awaitRows(v.sealed.Rows)
	return s
}

// reference gives the times and answers that other states are held against. Nothing else may be running.
func (v *survey) reference() []*trial {
	if v.references == nil {
		s := v.onSealed()
		defer s.stop()
		v.references = v.timeFirst(s, v.questions, 1, v.data.end)
	}
	return v.references
}
