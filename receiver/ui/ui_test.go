package ui_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/receiver/ui"
)

func request(method, target string) *httptest.ResponseRecorder {
	guarded := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	reply := httptest.NewRecorder()
	ui.Before(guarded).ServeHTTP(reply, httptest.NewRequest(method, target, nil))
	return reply
}

func TestThePageAndAllThatItNamesAreServedByRelativeURLs(t *testing.T) {
	page := request(http.MethodGet, "/")
	require.Equal(t, http.StatusOK, page.Code)
	assert.Equal(t, "no-cache", page.Header().Get("Cache-Control"))
	assert.Contains(t, page.Header().Get("Content-Security-Policy"), "default-src 'none'")
	assert.NotContains(t, page.Header().Get("Content-Security-Policy"), "unsafe")

	var types []string
	for _, named := range regexp.MustCompile(`(?:src|href)="(.*?)"`).FindAllStringSubmatch(page.Body.String(), -1) {
		require.Regexp(t, `^\./assets/`, named[1])
		file := request(http.MethodGet, named[1][1:])
		assert.Equal(t, http.StatusOK, file.Code, named[1])
		types = append(types, file.Header().Get("Content-Type"))
	}
	assert.ElementsMatch(t, []string{"image/svg+xml", "text/javascript; charset=utf-8", "text/css; charset=utf-8"}, types)
}

func TestAllElseGoesToTheGuardedRoutes(t *testing.T) {
	for _, target := range []string{"/1/datasets", "/assets", "/assets/", "/assets/none.js", "/assets/../index.html", "/dist/index.html"} {
		assert.Equal(t, http.StatusUnauthorized, request(http.MethodGet, target).Code, target)
	}
	assert.Equal(t, http.StatusUnauthorized, request(http.MethodPost, "/").Code)
}
