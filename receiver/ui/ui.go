// Package ui serves the web UI, whose source is in web/ and whose built files are in dist/.
package ui

import (
	"embed"
	"io/fs"
	"net/http"
	"path"

	"github.com/klauspost/compress/gzhttp"
)

//go:embed dist
var built embed.FS

// policy lets a page load only its own files and talk only to its own server. With Trusted Types on and no policy for
// them, the browser refuses to turn any string into markup or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Before serves the UI's files, which hold no data and so need no credentials, and leaves all other requests to next.
// Every URL in them is relative, so they work behind any path prefix.
func Before(next http.Handler) http.Handler {
	files := gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		if r.URL.Path == "/" {
			w.Header().Set("Cache-Control", "no-cache")
		} else {
			w.Header().Set("Cache-Control", "max-age=31536000, immutable") // the name has a hash of the content
		}
		http.ServeFileFS(w, r, built, fileOf(r))
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isFile(r) {
			files.ServeHTTP(w, r)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

func fileOf(r *http.Request) string {
	if r.URL.Path == "/" {
		return "dist/index.html"
	}
	return "dist" + r.URL.Path
}

func isFile(r *http.Request) bool {
	if r.Method != http.MethodGet && r.Method != http.MethodHead || r.URL.Path != "/" && path.Dir(r.URL.Path) != "/assets" {
		return false
	}
	info, err := fs.Stat(built, fileOf(r))
	return err == nil && !info.IsDir()
}
