package honeycomb

import "net/http"

// auth describes the default environment. Access is true for what this server has routes for.
func auth(*http.Request) (any, error) {
	return map[string]any{
		"id": "default", "type": "configuration",
		"team":        map[string]string{"name": "Spaniel", "slug": "spaniel"},
		"environment": map[string]string{"name": "default", "slug": "default"},
		"api_key_access": map[string]bool{
			"events": true, "queries": true, "columns": true, "createDatasets": true, "create_datasets": true,
			"markers": false, "triggers": false, "boards": false, "slos": false, "recipients": false, "privateBoards": false,
		},
	}, nil
}
