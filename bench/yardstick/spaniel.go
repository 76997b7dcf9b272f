package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const storageKey = "extensions::spaniel_storage::"

// settings override keys of a config file.
type settings map[string]any

// spaniel is a running collector.
type spaniel struct {
	*process
	client
	folder       string
	readySeconds float64
}

// offlineAWS makes the SDK find neither the user's credentials nor the metadata service.
var offlineAWS = []string{
	"AWS_EC2_METADATA_DISABLED=true", "AWS_REGION=us-east-1", "AWS_SESSION_TOKEN=", "AWS_PROFILE=", "AWS_DEFAULT_PROFILE=",
	"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
}

// start runs Spaniel with the config "local", "gateway" or "node" on free ports, and returns once it is ready.
func (o *options) start(config, folder string, overrides settings, env ...string) *spaniel {
	addresses := freeAddresses(3)
	s := &spaniel{client: client{grpc: addresses[0], otlp: addresses[1], api: addresses[2]}, folder: folder}
	all := settings{pick(config == "gateway", "extensions::health_check::endpoint", "receivers::spaniel_query::endpoint"): s.api}
	if config != "node" {
		all["receivers::otlp::protocols::grpc::endpoint"], all["receivers::otlp::protocols::http::endpoint"] = s.grpc, s.otlp
	}
	maps.Copy(all, overrides)
	cmd := exec.Command(o.binary, "--config", filepath.Join(o.configs, config+".yaml"), "--config", "yaml:"+string(must(json.Marshal(all))))
	cmd.Env = append(append(append(os.Environ(), offlineAWS...), env...), "SPANIEL_DATA_DIR="+folder)
	began := time.Now()
	s.process = startProcess(cmd, folder+".log")
	s.awaitOutput(2*time.Millisecond, "Everything is ready") // until then, what answers on its ports may be another program
	s.await(2*time.Millisecond, func() error {
		_, err := s.call(http.MethodGet, "/healthz", nil, nil)
		return err
	})
	s.readySeconds = time.Since(began).Seconds()
	return s
}

// discard stops Spaniel and removes its data.
func (s *spaniel) discard() {
	s.stop()
	ensure(os.RemoveAll(s.folder))
}

// awaitRows waits until queries count exactly so many rows.
func (s *spaniel) awaitRows(rows int) {
	s.await(20*time.Millisecond, func() error {
		n, _, err := s.count()
		if err == nil && n != rows {
			err = fmt.Errorf("COUNT is %d, but %d rows were sent", n, rows)
		}
		return err
	})
}

// load sends the requests and waits until all their rows count. It gives the seconds and the CPU seconds that this took.
func (s *spaniel) load(requests *spool) (seconds, cpuSeconds float64) {
	cpu, began := s.cpuSeconds(), time.Now()
	s.awaitRows(deliver(requests.parcels(), senders, s.send))
	return time.Since(began).Seconds(), s.cpuSeconds() - cpu
}
