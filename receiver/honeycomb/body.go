package honeycomb

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	json "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/receiver/api"
)

// ignored is a field of a reply that clients send back with their changes.
type ignored = jsontext.Value

// readOnly is the fields that most replies have and no request sets.
type readOnly struct {
	ID      ignored `json:"id"`
	Created ignored `json:"created_at"`
	Updated ignored `json:"updated_at"`
}

var kindNames = map[reflect.Kind]string{reflect.String: "a string", reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Struct: "an object"}

// readBody reads a JSON object, and refuses a field that a struct lacks.
func readBody(r *http.Request, into any) error {
	body, err := io.ReadAll(r.Body)
	if err == nil && jsontext.Value(body).Kind() != '{' {
		return query.ErrUnparseable
	} else if err == nil {
		err = json.Unmarshal(body, into, json.RejectUnknownMembers(true))
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		field := strings.Join(slices.Collect(wrong.JSONPointer.Tokens()), ".")
		if errors.Is(err, json.ErrUnknownName) {
			return invalid(field, "is not a known field")
		}
		return &query.FieldError{Field: field, Code: query.IncorrectType, Description: "must be " + kindNames[wrong.GoType.Kind()]}
	} else if err != nil {
		return fmt.Errorf("%w: %w", query.ErrUnparseable, err)
	}
	return nil
}

func invalid(field, format string, args ...any) error {
	return &query.FieldError{Field: field, Code: query.Invalid, Description: fmt.Sprintf(format, args...)}
}

func notBlank(field, text string) error {
	if strings.TrimSpace(text) == "" {
		return &query.FieldError{Field: field, Code: query.Missing, Description: "cannot be blank"}
	}
	return nil
}

func atMost(field, text string, characters int) error {
	if utf8.RuneCountInString(text) > characters {
		return invalid(field, "is longer than %d characters", characters)
	}
	return nil
}

func notFound(format string, args ...any) error {
	return api.NewProblem(http.StatusNotFound, fmt.Sprintf(format, args...))
}

func conflict(format string, args ...any) error {
	return api.NewProblem(http.StatusConflict, fmt.Sprintf(format, args...))
}

// replyWith makes a route of a function that gives what to reply. A nil reply is no body.
func replyWith(status int, serve func(*http.Request) (any, error)) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		reply, err := serve(r)
		switch {
		case err != nil:
			return err
		case reply == nil:
			w.WriteHeader(status)
		default:
			api.WriteJSON(w, status, reply)
		}
		return nil
	}
}
