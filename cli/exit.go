package cli

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/spanieldb/spaniel/cli/client"
)

// The exit statuses.
const (
	exitFailed      = 1
	exitUsage       = 2 // the command line or the query is wrong
	exitIncomplete  = 3 // part of the job was done
	exitUnavailable = 4 // the server cannot be reached or cannot answer now, so trying again may help
)

type usageError struct{ error }

func usagef(format string, values ...any) error { return usageError{fmt.Errorf(format, values...)} }

type incompleteError struct{ error }

func exitStatus(err error) int {
	switch {
	case errors.As(err, new(usageError)):
		return exitUsage
	case errors.As(err, new(incompleteError)):
		return exitIncomplete
	case errors.As(err, new(*client.NoReply)):
		return exitUnavailable
	}
	switch client.StatusOf(err) {
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return exitUsage
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return exitUnavailable
	}
	return exitFailed
}
