package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// manyClients is the most requests that any case has in flight.
const manyClients = 200

// httpClient uses no proxy and follows no redirect, so it only ever talks to the servers that the harness started.
var httpClient = &http.Client{
	Timeout:       15 * time.Minute,
	Transport:     &http.Transport{MaxIdleConnsPerHost: manyClients, DisableCompression: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// client has the addresses of one Spaniel.
type client struct{ grpc, otlp, api string }

// whilePushedBack tries again and again for as long as Spaniel asks for that, within patience.
func whilePushedBack(try func() (again bool, err error)) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		if again, err := try(); !again || time.Now().After(deadline) {
			return err
		}
	}
}

func (c client) send(p parcel) error {
	return whilePushedBack(func() (bool, error) {
		status, _, err := exchange(http.MethodPost, pick(p.path == eventsPath, c.api, c.otlp)+p.path, p.contentType, p.body)
		return status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable, err
	})
}

func exchange(method, target, contentType string, body []byte) (status int, reply []byte, err error) {
	request, err := http.NewRequest(method, "http://"+target, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header = http.Header{"Content-Type": {contentType}, "Cache-Control": {"no-cache"}}
	response, err := httpClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	if reply, err = io.ReadAll(response.Body); response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s: %s: %.400q", request.URL.Path, response.Status, reply)
	}
	return response.StatusCode, reply, err
}

// call times a request to the query port up to the reply's last byte, and then decodes the reply.
func (c client) call(method, path string, body []byte, reply any) (ms float64, err error) {
	began := time.Now()
	_, body, err = exchange(method, c.api+path, jsonType, body)
	if ms = time.Since(began).Seconds() * 1000; err == nil && reply != nil {
		err = json.Unmarshal(body, reply)
	}
	return ms, err
}

// flush gives the seconds that it took.
func (c client) flush() float64 {
	return must(c.call(http.MethodPost, "/1/admin/flush", nil, nil)) / 1000
}
