package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/spanieldb/spaniel/cli/client"
)

const (
	serverVariable = "SPANIEL_SERVER"
	otlpVariable   = "SPANIEL_OTLP"
	tokenVariable  = "SPANIEL_TOKEN"
	defaultServer  = "http://localhost:" + client.QueryPort
)

// serverFlag is the address of the query port.
type serverFlag struct{ address string }

func (f *serverFlag) bind(command *cobra.Command) {
	command.Flags().StringVar(&f.address, "server", "",
		"the query port's `URL` (default: $"+serverVariable+", or "+defaultServer+"); $"+tokenVariable+" has its bearer token")
}

func (f *serverFlag) connect() (*client.Client, error) {
	return connect("--server", cmp.Or(f.address, os.Getenv(serverVariable), defaultServer))
}

func connect(flag, address string) (*client.Client, error) {
	c, err := client.New(address, os.Getenv(tokenVariable))
	if err != nil {
		return nil, usagef("%s: %w", flag, err)
	}
	return c, nil
}
