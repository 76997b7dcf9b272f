package receiver

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"go.opentelemetry.io/collector/config/confighttp"

	"github.com/spanieldb/spaniel/receiver/api"
)

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost")
}

// localOnly keeps web pages from using a port that has no authentication: through a name of theirs
// that they point at this machine, or by posting to it. Origins that cors lists in full may post.
func localOnly(next http.Handler, cors *confighttp.CORSConfig) (http.Handler, error) {
	crossOrigin := http.NewCrossOriginProtection()
	if cors != nil {
		for _, origin := range cors.AllowedOrigins {
			if strings.Contains(origin, "*") {
				return nil, fmt.Errorf("cors::allowed_origins has the pattern %q, so auth must be set", origin)
			} else if err := crossOrigin.AddTrustedOrigin(origin); err != nil {
				return nil, fmt.Errorf("cors::allowed_origins: %w", err)
			}
		}
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isLoopback((&url.URL{Host: r.Host}).Hostname()) {
			api.WriteStatus(w, r, fmt.Sprintf("Host %q is refused: without auth, only localhost and loopback addresses are served", r.Host), http.StatusForbidden)
		} else if err := crossOrigin.Check(r); err != nil {
			api.WriteStatus(w, r, "Origin is refused: "+err.Error(), http.StatusForbidden)
		} else {
			next.ServeHTTP(w, r)
		}
	}), nil
}
