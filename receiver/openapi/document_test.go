package openapi_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/spanieldb/spaniel/internal/storagetest"
	"github.com/spanieldb/spaniel/receiver/api"
	"github.com/spanieldb/spaniel/receiver/events"
	"github.com/spanieldb/spaniel/receiver/honeycomb"
	"github.com/spanieldb/spaniel/receiver/jaeger"
	"github.com/spanieldb/spaniel/receiver/openapi"
)

// registered lists the receiver's routes. Its own routers are out of reach, so its source tells whether this one is like them.
func registered(t *testing.T, host storagetest.Host) (patterns []string) {
	files, err := filepath.Glob("../*.go")
	require.NoError(t, err)
	var sources []string
	adding := regexp.MustCompile(`\w+\.Register\b|routes\.(Add|Handle)\w*`)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		sources = append(sources, adding.FindAllString(string(text), -1)...)
	}
	require.ElementsMatch(t, []string{"honeycomb.Register", "jaeger.Register", "events.Register", "openapi.Register", "routes.HandleFunc"}, sources)

	router := api.NewRouter(zap.NewNop(), time.Minute)
	honeycomb.Register(router, host.Storage.Node())
	jaeger.Register(router, host.Storage.Node().Engine)
	events.Register(router, events.Intake{})
	openapi.Register(router)
	for _, pattern := range append(router.Patterns(), "GET /healthz") {
		patterns = append(patterns, strings.Replace(pattern, "/api/services/{path...}", "/api/services/{service}/operations", 1))
	}
	return patterns
}

func TestTheDocumentHasExactlyTheRoutes(t *testing.T) {
	host := storagetest.NewHost(t)
	assert.ElementsMatch(t, registered(t, host), slices.Collect(maps.Keys(start(t, host).operations())))
}

// documentedParameters lists all that an operation's URL may have.
func documentedParameters(operation openapi3.Operation) (names []string) {
	add := func(extension any) {
		list, _ := extension.([]any)
		for _, name := range list {
			names = append(names, name.(string))
		}
	}
	add(operation.Extensions["x-ignored-parameters"])
	for _, parameter := range operation.Parameters {
		if parameter.Value.In == openapi3.ParameterInQuery {
			names = append(names, parameter.Value.Name)
			add(parameter.Value.Extensions["x-aliases"])
		}
	}
	return names
}

func TestEachOperationNeedsCredentialsAndTakesTheParametersListed(t *testing.T) {
	c, taken := start(t, storagetest.NewHost(t)), regexp.MustCompile(`which takes \[(.*?)]`)
	for pattern, operation := range c.operations() {
		call, status := strings.NewReplacer("{", "", "}", "").Replace(pattern), http.StatusUnprocessableEntity
		c.expect(http.StatusUnauthorized, call, "", "Authorization", "Bearer wrong")
		if call == "GET /healthz" || operation.Responses.Status(http.StatusNotImplemented) != nil {
			continue // they look at no parameters
		} else if strings.Contains(call, " /api/") {
			status = http.StatusBadRequest
		}
		if match := taken.FindSubmatch(c.expect(status, call+"?unknown=1", "").body); assert.NotNil(t, match, call) {
			assert.ElementsMatch(t, strings.Fields(strings.ReplaceAll(string(match[1]), ",", "")), documentedParameters(operation), call)
		}
	}
	c.expect(http.StatusUnauthorized, "GET /openapi.json", "", "Authorization", "")
}

func TestEachObjectSaysWhetherItMayHaveOtherMembers(t *testing.T) {
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				walk(path, item)
			}
		case map[string]any:
			if value["type"] == "object" {
				assert.NotNil(t, value["additionalProperties"], path)
			}
			for key, member := range value {
				walk(path+"/"+key, member)
			}
		}
	}
	var document any
	require.NoError(t, json.Unmarshal(start(t, storagetest.NewHost(t)).send("GET /openapi.json", "").body, &document))
	walk("", document)
}

func TestAReplyWithAMemberMoreOrLessFails(t *testing.T) {
	const call = "POST /1/datasets"
	c := start(t, storagetest.NewHost(t))
	sound := c.call(http.StatusCreated, call, `{"name":"shop"}`)
	for member, changed := range map[string]string{"extra": `"extra":1,"slug":"shop",`, "slug": ""} {
		r := sound
		r.body = []byte(strings.Replace(string(r.body), `"slug":"shop",`, changed, 1))
		assert.ErrorContains(t, c.checkReply(c.input(call, ""), r), `property "`+member+`" is`)
	}
}
