package e2e

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/internal/instance"
)

type route struct{ method, path, body string }

// guardedRoutes is every route but /healthz. Each gives 200 once serveOneSpan has run.
var guardedRoutes = []route{
	{http.MethodPost, instance.QueryPath("shop"), "{}"},
	{http.MethodPost, instance.FlushPath, ""},
	{http.MethodGet, "/1/datasets", ""},
	{http.MethodGet, "/1/datasets/shop", ""},
	{http.MethodGet, "/1/columns/shop", ""},
	{http.MethodGet, instance.TracePath("1"), ""},
}

func serveOneSpan(t *testing.T, settings instance.Settings) *server {
	s := serve(t, settings)
	traces, _ := oneSpan("shop", 1)
	s.send(traces)
	return s
}

// expectOn checks the status that a route gives to a request with some headers.
func (s *server) expectOn(r route, header http.Header, status int) {
	s.t.Helper()
	assert.Equal(s.t, status, s.request(r.method, s.QueryURL(r.path), header, r.body).Status, "%s %s with %v", r.method, r.path, header)
}

func TestWithoutAuthOnlyLocalCallersAreServed(t *testing.T) {
	s := serveOneSpan(t, nil)
	for _, r := range guardedRoutes {
		for host, status := range map[string]int{
			"localhost": http.StatusOK, "127.0.0.1": http.StatusOK, "[::1]": http.StatusOK,
			"other.example": http.StatusForbidden, "localhost.other.example": http.StatusForbidden, "127.0.0.1.other.example": http.StatusForbidden,
		} {
			s.expectOn(r, http.Header{"Host": {fmt.Sprintf("%s:%d", host, s.Ports.Query)}}, status)
		}
		if r.method == http.MethodPost {
			s.expectOn(r, http.Header{"Origin": {s.QueryURL("")}}, http.StatusOK)
			s.expectOn(r, http.Header{"Origin": {"https://other.example"}}, http.StatusForbidden)
			s.expectOn(r, http.Header{"Origin": {"null"}}, http.StatusForbidden)
			s.expectOn(r, http.Header{"Sec-Fetch-Site": {"cross-site"}}, http.StatusForbidden)
		}
	}
}

// withAuth guards the query port by an extension.
func withAuth(extension string, config map[string]any) instance.Settings {
	return instance.Settings{
		"extensions::" + extension:       config,
		"service::extensions":            []string{"spaniel_storage", extension},
		queryKey + "auth::authenticator": extension,
	}
}

var bearerAuth = withAuth("bearertokenauth", map[string]any{"token": "right"})

func TestWithAuthOnlyHealthAndTheUIsFilesAreOpen(t *testing.T) {
	check := func(scheme string, settings instance.Settings, encode func(secret string) string) {
		t.Run(scheme, func(t *testing.T) {
			s := serveOneSpan(t, settings)
			credentials := func(secret string) http.Header {
				return http.Header{"Authorization": {scheme + " " + encode(secret)}, "Host": {"spaniel.example"}}
			}
			for _, r := range guardedRoutes {
				s.expectOn(r, http.Header{}, http.StatusUnauthorized)
				s.expectOn(r, credentials("wrong"), http.StatusUnauthorized)
				s.expectOn(r, credentials("right"), http.StatusOK)
			}
			for _, path := range []string{"/1/history", "/assets/../1/datasets", "/healthz/", "/healthz/../1/datasets"} {
				requireProblem(t, s.call(http.MethodGet, path, ""), http.StatusUnauthorized)
			}
			assert.Contains(t, string(s.call(http.MethodGet, "/", "").Body), "<title>Spaniel</title>")
			assert.JSONEq(t, `{"status": "ok"}`, string(s.call(http.MethodGet, "/healthz", "").Body))
			assert.JSONEq(t, `{"status": "ok", "dependencies": {"storage": "ok"}}`, string(s.request(http.MethodGet, s.QueryURL("/healthz"), credentials("right"), "").Body))
		})
	}
	check("Bearer", bearerAuth, func(secret string) string { return secret })
	check("Basic", withAuth("basicauth", map[string]any{"htpasswd::inline": "reader:right"}),
		func(secret string) string { return base64.StdEncoding.EncodeToString([]byte("reader:" + secret)) })
}

func TestEndpointBeyondLoopbackNeedsAuth(t *testing.T) {
	for _, endpoint := range []string{"0.0.0.0:0", ":0", "[::]:0", "192.0.2.1:0", "spaniel.example:0"} {
		settings := instance.Settings{queryKey + "endpoint": endpoint}
		output, err := validate(t, settings)
		require.Error(t, err, endpoint)
		assert.Regexp(t, "spaniel_query: endpoint .* auth must be set", output)

		maps.Copy(settings, bearerAuth)
		output, err = validate(t, settings)
		assert.NoError(t, err, output)
	}
}
