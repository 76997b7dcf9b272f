// Package config has the shipped Collector configs.
package config

import _ "embed"

// Local is local.yaml, which `spaniel demo` runs.
//
//go:embed local.yaml
var Local string
