export CGO_ENABLED := 0

.PHONY: build demo test lint generate check-generated clean

build:
	go build -o bin/spaniel ./cmd/spaniel

# DEMO_FLAGS=-help lists the demo's options.
demo: build
	go run ./cmd/demo $(DEMO_FLAGS)

test:
	AWS_EC2_METADATA_DISABLED=true go test ./...

lint:
	golangci-lint run ./...

# Rewrites cmd/spaniel from builder-config.yaml, the components' code from their metadata.yaml, and the AVX2 kernels.
generate:
	go tool builder --config builder-config.yaml --skip-compilation --skip-get-modules
	go generate ./...

check-generated:
	.ci/check-generated

clean:
	rm -rf bin
