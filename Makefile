# `make help` lists the targets. docs/development.md explains them.

.DEFAULT_GOAL := help

GOTESTSUM := bin/gotestsum-v1.13.0/gotestsum
NODE_MODULES := testdata/node/node_modules/.package-lock.json
PKG ?= ./...

.PHONY: help build run test lint bench drill

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z%-]+:.*## / { printf "  %-24s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/hookline
	go build -o bin/hookline ./cmd/hookline

run: build ## Run Hookline with a MongoDB of its own; ARGS are flags of `hookline dev`
	exec bin/hookline dev $(ARGS)

test: $(GOTESTSUM) $(NODE_MODULES) ## Run the tests of PKG against one MongoDB; ARGS are flags of `go test`
	go run ./cmd/devtool test $(GOTESTSUM) --format-hide-empty-pkg -- -count=1 $(PKG) $(ARGS)

# The linter finds cached results by a file's content, yet they name the path where it was first read. Given those of
# another checkout, it misses the nolint comments. So each place has a cache of its own, also after a move or a copy.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache/$(firstword $(shell pwd -P | cksum))
lint: ## Run golangci-lint on the code and tests of PKG
	go run ./cmd/devtool lint $(ARGS) $(PKG)

bench: ## Measure throughput and latency; ARGS=--help lists the options
	go run ./cmd/bench $(ARGS)

drill: ## Inject faults and check that no event is lost; ARGS=--short for a quick run
	go run ./cmd/drill $(ARGS)

# gotestsum runs `go test`, then lists each failed and skipped test with its reason.
$(GOTESTSUM):
	GOBIN="$(CURDIR)/$(@D)" go install gotest.tools/gotestsum@$(patsubst bin/gotestsum-%,%,$(@D))

$(NODE_MODULES): $(wildcard testdata/node/package-lock.json)
	@if command -v npm >/dev/null; then cd testdata/node && npm ci --no-audit --no-fund; \
	else echo "npm is not installed: the tests that need Node.js will be skipped."; fi

-include terraform/Makefile.mk
