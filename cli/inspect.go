package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/spanieldb/spaniel/cli/inspect"
	"github.com/spanieldb/spaniel/cli/terminal"
)

func inspectCommand() *cobra.Command {
	var flags screenFlags
	var asJSON bool
	command := &cobra.Command{
		Use:   "inspect PATH...",
		Short: "Verify stored segments, and list their columns, encodings and sizes",
		Long: `Reads segment files, or the segments of a data folder, and verifies every checksum in them. It names each damaged column,
with its file and offset. In a data folder it also verifies the manifests and all that they list, but not the log.
It needs no server, and changes nothing, so one may be running.`,
		Example: `  spaniel inspect ~/.local/share/spaniel
  spaniel inspect --json ~/.local/share/spaniel/partition-0/*.segment`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) error {
			screen, err := flags.screen(command)
			if err != nil {
				return err
			}
			report, err := inspect.Survey(command.Context(), paths)
			switch {
			case err != nil:
			case asJSON:
				err = report.WriteJSON(command.OutOrStdout())
			case len(report.Segments) > 0:
				err = report.WriteTables(command.OutOrStdout(), screen)
			}
			if err != nil {
				return err
			}
			return giveVerdict(command, report)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON, with sizes in bytes")
	flags.bind(command)
	return command
}

func giveVerdict(command *cobra.Command, report *inspect.Report) error {
	for _, bucket := range report.Elsewhere {
		warn(command, "A partition is in %s. Only its segments on this disk were inspected.", bucket)
	}
	for _, fault := range report.Damage {
		warn(command, "Damaged: %s", fault)
	}
	switch {
	case len(report.Damage) > 0:
		return fmt.Errorf("found %s", terminal.Count(len(report.Damage), "fault"))
	case len(report.Segments) == 0:
		warn(command, "There are no segments here. Rows stay in the log until they are sealed, which POST /1/admin/flush does at once.")
	default:
		warn(command, "Every checksum is right.")
	}
	return nil
}
