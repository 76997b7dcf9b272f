export CGO_ENABLED := 0

LINT_VERSION := v2.15.0
GOLANGCI_LINT := .tools/$(LINT_VERSION)/golangci-lint

.PHONY: build demo test lint generate check-generated clean

build:
	go build -o bin/spaniel ./cmd/spaniel

# DEMO_FLAGS=-help lists the demo's options.
demo: build
	go build -o bin/demo ./cmd/demo
	bin/demo $(DEMO_FLAGS)

test:
	AWS_EC2_METADATA_DISABLED=true go test ./...

lint: $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) run ./...

$(GOLANGCI_LINT):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

# Rewrites cmd/spaniel from builder-config.yaml, the components' code from their metadata.yaml, and the AVX2 kernels.
generate:
	go tool builder --config builder-config.yaml --skip-compilation --skip-get-modules
	go generate ./...

check-generated:
	.ci/check-generated

clean:
	rm -rf bin .tools
