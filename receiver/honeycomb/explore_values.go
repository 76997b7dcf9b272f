package honeycomb

import (
	"net/http"

	"github.com/spanieldb/spaniel/backend/engine"
	"github.com/spanieldb/spaniel/backend/query"
	"github.com/spanieldb/spaniel/receiver/api"
)

type suggestion struct {
	Value shownValue `json:"value"`
	Count shownValue `json:"count"`
	Rows  int64      `json:"rows"`
}

func writeValues(w http.ResponseWriter, _ *http.Request, x exploration[*query.Plan, engine.Suggestions]) error {
	found := x.Found
	values := make([]suggestion, len(found.Chosen))
	for i, group := range found.Chosen {
		values[i] = suggestion{shownValue(found.Key(group, 0)), shownValue(found.Value(group, 0, 0)), found.Rows(group, 0)}
	}
	api.WriteJSON(w, http.StatusOK, struct {
		summary
		Cut    bool         `json:"cut"`
		Values []suggestion `json:"values"`
	}{x.summary(x.request), found.Cut, values})
	return nil
}
