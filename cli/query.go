package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/spanieldb/spaniel/cli/ask"
	"github.com/spanieldb/spaniel/cli/importer"
	"github.com/spanieldb/spaniel/cli/terminal"
)

type queryOptions struct {
	answerFlags
	ask.Flags
	question           ask.Question
	file               string
	csv, specification bool
}

func queryCommand() *cobra.Command {
	var o queryOptions
	command := &cobra.Command{
		Use:   "query [FILE]",
		Short: "Calculate over groups of rows, or list rows",
		Long: `Runs a query that flags describe, or a JSON specification from a file, or with - from standard input.
Beside a file, --where narrows its filters and the other flags replace its fields. By default it counts the rows of the last 2 hours.

Calculations: COUNT, SUM, AVG, MIN, MAX, P50, P99.9 or any percentile, COUNT_DISTINCT, HEATMAP, CONCURRENCY, RATE_SUM, RATE_AVG, RATE_MAX.
Operators: =, !=, <, <=, >, >=, in, exists, contains, starts-with, ends-with, matches, has; and not-in, does-not-exist, does-not-contain and so on.
Spans, their events and links, and logs are all rows. For spans alone, add --where 'trace.span_id exists'.`,
		Example: `  spaniel query -c 'P99(duration_ms),COUNT' -w 'span.kind = server' -g service.name,service.version --since 15m
  spaniel query -d checkout -c 'HEATMAP(duration_ms)' -g name --having 'COUNT > 10' -c COUNT -o name
  spaniel query -w 'error exists' --series --granularity 5m --csv
  spaniel query --rows -w 'duration_ms > 500' --columns name,duration_ms,trace.trace_id -o 'duration_ms desc' -n 5
  spaniel query -g service.name --print-spec > services.json
  spaniel query services.json --start 1h --end 5m`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			if len(arguments) > 0 {
				if o.file != "" {
					return usagef("there are two specifications, %s and %s", o.file, arguments[0])
				}
				o.file = arguments[0]
			}
			if err := o.prepare(command); err != nil {
				return usageError{err}
			}
			return o.run(command)
		},
	}
	o.bindQuery(command)
	return command
}

func (o *queryOptions) bindQuery(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVarP(&o.Calculations, "calc", "c", nil, "`calculations`, such as COUNT or P99(duration_ms)")
	flags.StringArrayVarP(&o.Where, "where", "w", nil, "a `condition`, such as 'duration_ms > 500', 'name in a,b' or 'error exists'; repeat it for more")
	flags.BoolVar(&o.Any, "any", false, "keep the rows that pass any --where, and not only those that pass all")
	flags.StringArrayVarP(&o.GroupBy, "group-by", "g", nil, "the `columns` to group by")
	flags.StringArrayVar(&o.Having, "having", nil, "a `condition` on a group, such as 'COUNT > 100'")
	flags.StringArrayVarP(&o.Order, "order", "o", nil, "calculations or `columns`, each ascending unless desc follows (default: the first calculation, or time, desc)")
	flags.IntVarP(&o.Limit, "limit", "n", 0, "the most groups or rows (default: 1000 groups, or 100 rows)")
	flags.StringArrayVar(&o.Define, "define", nil, "a derived column, as `NAME=EXPRESSION`")
	flags.StringVarP(&o.question.Dataset, "dataset", "d", "__all__", "the `name` of a dataset")
	flags.StringVar(&o.Since, "since", "", "the `length` of the time range, such as 15m or 7d (default: 2h)")
	flags.StringVar(&o.Start, "start", "", "the `time` at which it starts: RFC 3339, a local '2026-01-02 15:04', seconds since 1970, or 30m for so long ago")
	flags.StringVar(&o.End, "end", "", "the `time` before which it ends (default: now)")
	flags.BoolVar(&o.question.Series, "series", false, "give each group by bucket of time")
	flags.StringVar(&o.Granularity, "granularity", "", "the `length` of a bucket; it implies --series")
	flags.BoolVar(&o.question.Rows, "rows", false, "list raw rows")
	flags.StringArrayVar(&o.Columns, "columns", nil, "the `columns` of raw rows (default: all); it implies --rows")
	flags.StringVarP(&o.file, "file", "f", "", "the same as the argument `FILE`")
	flags.BoolVar(&o.specification, "print-spec", false, "print the specification, and do not run it")
	flags.BoolVar(&o.csv, "csv", false, "print CSV, in which no text can become a spreadsheet's formula")
	o.bind(command, "print the server's reply, or with --rows one row a line")
	command.MarkFlagsMutuallyExclusive("csv", "json")
}

func (o *queryOptions) prepare(command *cobra.Command) (err error) {
	q := &o.question
	q.Rows, q.Series = q.Rows || len(o.Columns) > 0, q.Series || o.Granularity != ""
	switch {
	case q.Rows && (q.Series || len(o.Calculations)+len(o.GroupBy)+len(o.Having) > 0):
		return errors.New("raw rows do not go with --calc, --group-by, --having, --series or --granularity")
	case command.Flags().Changed("limit") && o.Limit < 1:
		return errors.New("--limit must be at least 1")
	case o.Since != "" && o.Start != "" && o.End != "":
		return errors.New("give at most two of --since, --start and --end")
	case q.Dataset == "":
		return errors.New("--dataset is empty")
	}
	if q.AllowPartial = o.allowPartial; o.json {
		q.Format = ask.JSON
	} else if o.csv {
		q.Format = ask.CSV
	}
	if q.Screen, err = o.screen(command); err != nil {
		return err
	}
	if q.Specification, err = readSpecification(command, o.file); err != nil {
		return err
	}
	q.Rows = q.Rows || q.Specification["columns"] != nil
	return o.Apply(q.Specification, time.Now())
}

func readSpecification(command *cobra.Command, path string) (ask.Specification, error) {
	switch path {
	case "":
		return ask.Specification{}, nil
	case standardInput:
		return ask.Read("stdin", importer.Decoded(command.InOrStdin()))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("the argument must be a file with a specification: %w", err)
	}
	defer file.Close()
	return ask.Read(path, importer.Decoded(file))
}

func (o *queryOptions) run(command *cobra.Command) error {
	if o.specification {
		_, err := io.WriteString(command.OutOrStdout(), terminal.SafeJSON(string(o.question.JSON())))
		return err
	}
	server, err := o.connect()
	if err != nil {
		return err
	}
	outcome, err := o.question.Ask(command.Context(), server, command.OutOrStdout())
	if err != nil {
		return adviseOnMissing(err)
	}
	for _, warning := range outcome.Warnings {
		warn(command, "Warning: %s", warning)
	}
	noun, period := "group", fmt.Sprintf("from %s to %s", formatSecond(outcome.Start), formatSecond(outcome.End))
	if o.question.Rows {
		noun = "row"
	}
	if outcome.Count == 0 {
		warn(command, "Nothing matches %s. --since, --start and --end set the time range.", period)
	} else if terminal.Is(command.OutOrStdout()) {
		warn(command, "%s %s; %s read in %v.", terminal.Count(outcome.Count, noun), period, terminal.Count(outcome.RowsRead, "row"), cmp.Or(outcome.Elapsed.Round(time.Millisecond), outcome.Elapsed))
	}
	if outcome.Limited && o.Limit == 0 {
		warn(command, "These are the first %s. --limit gives more.", terminal.Count(outcome.Count, noun))
	}
	return reportMissing(command, outcome.Missing)
}
