package honeycomb_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanieldb/spaniel/backend/saved"
	"github.com/spanieldb/spaniel/internal/querytest"
)

func (c client) history() []fields { return decode[[]fields](c, "GET /1/history", "", http.StatusOK) }

func TestTheHistoryHasEachQueryOnceWithFixedTimes(t *testing.T) {
	c := start(t)
	assert.JSONEq(t, "[]", c.text("GET /1/history", "", http.StatusOK))
	const large = `{"time_range":60,"filters":[{"column":"n","op":">","value":9007199254740993}]}`
	first := c.call("POST /1/history/SHOP", large, http.StatusOK)
	assert.Equal(t, "shop", first["dataset"])
	assert.Subset(t, first["query"], fields{"start_time": querytest.Epoch - 59.0, "end_time": querytest.Epoch + 1.0})
	assert.NotContains(t, first["query"], "time_range")
	second := c.call("POST /1/history/__all__", `{}`, http.StatusOK)
	assert.Equal(t, []fields{second, first}, c.history())

	c.Restart()
	c.call("POST /1/history/shop", large, http.StatusOK)
	assert.Equal(t, []fields{first, second}, c.history())
	assert.Contains(t, c.text("GET /1/history", "", http.StatusOK), "9007199254740993")

	removal := "DELETE /1/history/entries/" + first["id"].(string)
	c.text(removal, "", http.StatusNoContent)
	c.refused(removal, "", http.StatusNotFound, "the history has no query")
	c.refused("POST /1/history/shop", `{"breakdowns":1}`, http.StatusUnprocessableEntity, "breakdowns")
	c.refused("POST /1/history/nobody", `{}`, http.StatusNotFound, "nobody")
	assert.Equal(t, []fields{second}, c.history())
}

func TestTheHistoryDropsItsOldestQueries(t *testing.T) {
	c := start(t)
	spec := func(n, bytes int) string {
		return fmt.Sprintf(`{"limit":%d,"filters":[{"column":"name","op":"=","value":"%s"}]}`, n, strings.Repeat("<", bytes))
	}
	for n := 1; n <= saved.MaxHistoryEntries+1; n++ {
		c.call("POST /1/history/shop", spec(n, 1), http.StatusOK)
	}
	history := c.history()
	require.Len(t, history, saved.MaxHistoryEntries)
	assert.Subset(t, history[len(history)-1]["query"], fields{"limit": 2.0})

	c.refused("POST /1/history/shop", spec(1, saved.MaxEntryBytes), http.StatusUnprocessableEntity, "the history takes up to")
	for n := 1; n <= 20; n++ {
		c.call("POST /1/history/shop", spec(n, saved.MaxEntryBytes-200), http.StatusOK)
	}
	assert.Equal(t, saved.MaxHistoryBytes/saved.MaxEntryBytes, len(c.history()))
}

func TestAQueryWithMarkupIsInTheHistoryOnce(t *testing.T) {
	c := start(t)
	const spec = `{"filters": [ {"column":"name", "op":"<", "value":"a&b\u2028"} ]}`
	c.call("POST /1/history/shop", spec, http.StatusOK)
	entry := c.call("POST /1/history/shop", spec, http.StatusOK)
	assert.Equal(t, []fields{entry}, c.history())
}
