export CGO_ENABLED := 0
# The seed of the property tests; 0 draws a new one.
export RAPID_SEED ?= 1

VERSION ?= $(shell git describe --tags --match 'v*' 2>/dev/null)
MODULE := github.com/retrace-mpi/retrace
BUILD := go build -trimpath -ldflags '-s -w $(if $(VERSION),-X $(MODULE)/internal/version.linked=$(VERSION:v%=%))'
FUZZTIME ?= 5m

.PHONY: build test race lint bench pgo fuzz dist clean

build:
	$(BUILD) -o retrace ./cmd/retrace

test:
	go test -timeout 30m ./...

# One MPI library is enough to show the races of the Go side.
race:
	CGO_ENABLED=1 go test -race -timeout 60m -skip 'TestRecord/(mpich|openmpi5)|TestLocalWork|TestBytesAreThose|TestHanOverlaps|TestInBrowsers' ./...

lint:
	go vet ./...
	golangci-lint run

# Needs smpirun, Open MPI, LAMMPS, a quiet machine, half an hour, 10 GB of memory and 2 GB of temporary space.
bench: build
	go run ./internal/testkit/bench ./retrace
	go test -timeout 30m ./...lay -run '^$$' -bench PendingRequests

# Go optimises the command for this profile. Make it again when hot code has changed.
# The pass through pprof keeps the temporary path out of it.
pgo:
	set -e; dir=$$(mktemp -d); trap 'rm -r $$dir' EXIT; \
	go test -c -trimpath -pgo=off -o $$dir/profile ./cmd/retrace; \
	$$dir/profile -test.run '^$$' -test.bench BenchmarkReplay -test.benchtime 4s -test.cpuprofile $$dir/cpu; \
	cd $$dir; go tool pprof -proto -symbolize none -output "$(CURDIR)/cmd/retrace/default.pgo" profile cpu

fuzz:
	@set -e; for package in $$(go list ./...); do \
		for target in $$(go test $$package -list '^Fuzz' | grep '^Fuzz'); do \
			go test $$package -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 50x; \
		done; \
	done

dist:
	rm -rf dist
	@set -e; for target in linux/amd64 linux/arm64 darwin/amd64 darwin/arm64; do \
		name=retrace-$${target%/*}-$${target#*/}; echo dist/$$name.tar.gz; \
		GOOS=$${target%/*} GOARCH=$${target#*/} $(BUILD) -o dist/$$name/retrace ./cmd/retrace; \
		cp -R README.md CHANGELOG.md docs testdata dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done

clean:
	rm -rf retrace dist
