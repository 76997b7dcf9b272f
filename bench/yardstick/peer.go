package main

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	duckdb = "duckdb"
	tuned  = "clickhouse-tuned"
	otel   = "clickhouse-otel"
)

//go:embed peers/package.json peers/peer.js
var peerFiles embed.FS

// installPeers gives the folder of the cache that has peer.js and the packages that it needs.
func installPeers(cache string) string {
	folder, files := filepath.Join(cache, "peers"), must(fs.Sub(peerFiles, "peers"))
	marker, versions := filepath.Join(folder, "installed.json"), must(fs.ReadFile(files, "package.json"))
	ensure(os.MkdirAll(folder, 0o755))
	for _, file := range must(fs.ReadDir(files, ".")) {
		ensure(os.WriteFile(filepath.Join(folder, file.Name()), must(fs.ReadFile(files, file.Name())), 0o644))
	}
	if installed, _ := os.ReadFile(marker); bytes.Equal(installed, versions) {
		return folder
	}
	log.Printf("installing DuckDB and ClickHouse into %s", folder)
	npm := exec.Command("npm", "install", "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier")
	npm.Dir, npm.Stdout, npm.Stderr = folder, os.Stderr, os.Stderr
	if err := npm.Run(); err != nil {
		fail("installing the peers, which needs Node.js 20 or later and npm: %w", err)
	}
	ensure(os.WriteFile(marker, versions, 0o644))
	return folder
}

// peer is a database in a long-lived process that runs peer.js.
type peer struct {
	summary
	data *dataset
	cmd  *exec.Cmd
	in   io.WriteCloser
	out  *json.Decoder
}

// startPeer opens the peer's database, and loads it first if the cache does not have it.
func startPeer(name, installation string, d *dataset) *peer {
	folder := d.path(name)
	var loaded summary
	if !readJSON(folder+".json", &loaded) {
		// In a process of its own, so that the first run finds the peer as later runs do.
		loader := openPeer(summary{Name: name}, installation, emptyFolder(folder), d)
		loaded = loader.load(folder)
		writeJSON(folder+".json", loaded)
	}
	return openPeer(loaded, installation, folder, d)
}

func openPeer(s summary, installation, folder string, d *dataset) *peer {
	p := &peer{summary: s, data: d}
	p.cmd = exec.Command("node", "peer.js", p.Name, pick(p.Name == duckdb, filepath.Join(folder, "store.duckdb"), folder))
	p.cmd.Dir, p.cmd.Stderr = installation, os.Stderr
	p.cmd.Env = append(os.Environ(), "TZ=UTC", "AWS_EC2_METADATA_DISABLED=true")
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	p.in, p.out = must(p.cmd.StdinPipe()), json.NewDecoder(must(p.cmd.StdoutPipe()))
	ensure(p.cmd.Start())
	if p.Name != duckdb { // no result caches, no profiler, and any compiling happens in the warm-up
		p.rows(`SET max_threads = 2, max_insert_threads = 2, use_query_cache = 0, use_query_condition_cache = 0,
			local_filesystem_read_method = 'pread', log_queries = 0, query_profiler_real_time_period_ns = 0, query_profiler_cpu_time_period_ns = 0,
			min_count_to_compile_expression = 0, min_count_to_compile_aggregate_expression = 0, min_count_to_compile_sort_description = 0,
			output_format_json_quote_64bit_integers = 0, precise_float_parsing = 1, max_query_size = 10000000`)
	}
	return p
}

// load fills the database and stops the peer.
func (p *peer) load(folder string) summary {
	defer p.stop()
	statements := schema(p.Name, p.data)
	log.Printf("loading %s", p.Name)
	for _, sql := range statements {
		_, ms, err := p.run(sql)
		ensure(err)
		*pick(strings.HasPrefix(sql, "OPTIMIZE") || sql == "CHECKPOINT", &p.CompactSeconds, &p.LoadSeconds) += ms / 1000
	}
	if p.Bytes = diskBytes(folder); p.Name != duckdb {
		p.Bytes = int64(p.rows("SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = 'default'")[0][0].(float64))
	}
	p.Version = p.rows("SELECT version()")[0][0].(string)
	return p.summary
}

func (p *peer) stop() {
	if err := errors.Join(p.in.Close(), p.cmd.Wait()); err != nil {
		log.Printf("stopping %s: %v", p.Name, err)
	}
}

func (p *peer) run(sql string) (rows [][]any, ms float64, err error) {
	var reply struct {
		Rows  [][]any
		Ms    float64
		Error string
	}
	if err = errors.Join(json.NewEncoder(p.in).Encode(sql), p.out.Decode(&reply)); err != nil || reply.Error != "" {
		return nil, 0, fmt.Errorf("%s: %s\n%.2000s", p.Name, pick(err != nil, fmt.Sprint(err), reply.Error), sql)
	}
	return reply.Rows, reply.Ms, nil
}

func (p *peer) rows(sql string) [][]any {
	rows, _, err := p.run(sql)
	ensure(err)
	return rows
}
