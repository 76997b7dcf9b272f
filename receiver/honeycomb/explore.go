package honeycomb

import "github.com/spanieldb/spaniel/receiver/api"

// addExploring adds the routes for rows, BubbleUp and value suggestions.
func (h routes) addExploring(*api.Router) {}
