PREFIX ?= /usr/local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

# minicore_disabled leaves out the native library of Snowflake's driver.
TAGS := minicore_disabled
BUILD := go build -tags $(TAGS) -ldflags "-s -w -X main.version=$(VERSION)"
WITH_TRINO := go run -tags $(TAGS) ./runner/warehouse/warehousetest/withtrino go test -tags $(TAGS) -timeout 0
RELEASE = quern-$(VERSION)-$(shell go env GOOS)-$(shell go env GOARCH)
SHA256 = $(shell command -v sha256sum || echo shasum -a 256)

.PHONY: build test test-trino lint eslint codemirror vet install demo bench dist clean

build:
	$(BUILD) -o bin/quern ./cmd/quern

# go test hides what a passing package prints, so the engines are listed first.
test:
	@go test -tags $(TAGS) -count=1 -v -run '^TestEngines$$' ./runner/warehouse/warehousetest | grep -E -v '^(=== RUN|--- PASS|PASS|ok)'
	go test -tags $(TAGS) -timeout 30m -skip '^TestTrino' $(TESTFLAGS) ./...
	$(WITH_TRINO) -run '^TestTrino' $(TESTFLAGS) ./runner ./runner/warehouse ./cmd/quern

# Trino is too slow for make test to run more than a sample.
test-trino: export QUERN_TEST_ENGINES = trino
test-trino: export QUERN_TEST_LONG = 1
test-trino:
	$(WITH_TRINO) ./runner/warehouse
	$(WITH_TRINO) -run 'TestTrino|TestTPCH|TestCasts|TestQuotients|TestNarrowNumbers' -skip TestTrinoCluster ./runner
	$(WITH_TRINO) -run TestCases ./cmd/quern
	go test -tags $(TAGS) -timeout 0 -run TestTrinoCluster ./runner

lint:
	golangci-lint run

# Only these two need Node. The bundle that the second makes is committed.
eslint: web/console/node_modules
	cd web/console && npx eslint --max-warnings 0

codemirror: web/console/node_modules
	cd web/console && node bundle.js

web/console/node_modules: web/console/package-lock.json
	cd web/console && npm ci --ignore-scripts
	touch $@

vet:
	go vet -tags $(TAGS) ./...

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/quern "$(DESTDIR)$(PREFIX)/bin/quern"

demo: build
	rm -rf bin/demo
	bin/quern init bin/demo
	bin/quern -C bin/demo run
	bin/quern -C bin/demo sql shop.order_lines
	bin/quern -C bin/demo preview shop.order_lines

# BENCH narrows the benchmarks, as in Refresh/postgres/tpch. SCALE is TPC-H's.
BENCH ?= .
SCALE ?= 0.2
ROUNDS ?= 3
bench: build
	QUERN_TEST_ENGINES=$${QUERN_TEST_ENGINES:-duckdb,postgres,mysql} go test -tags $(TAGS) ./cmd/quern/bench \
		-run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 0 -scale $(SCALE) -rounds $(ROUNDS)

# The example must run on its own DuckDB file, whatever warehouse the environment names.
unexport QUERN_WAREHOUSE QUERN_ENV

# DuckDB is linked through cgo, so each system builds its own archive.
dist: build
	mkdir -p dist/$(RELEASE)
	cp -R bin/quern $(wildcard README.md CHANGELOG.md LICENSE docs) dist/$(RELEASE)/
	tar -C dist -czf dist/$(RELEASE).tar.gz $(RELEASE)
	rm -rf dist/$(RELEASE)
	cd dist && $(SHA256) *.tar.gz > SHA256SUMS

clean:
	rm -rf bin dist
