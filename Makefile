# A Go that is older than go.mod asks for fetches that version, also on a machine
# that is set to keep to its own. `make GOTOOLCHAIN=local` forbids that.
export GOTOOLCHAIN = auto

# Before make 4.4, $(shell) does not get what is exported.
go_env = $(shell GOTOOLCHAIN=$(GOTOOLCHAIN) go env $(1))

.PHONY: fuzz soak kills undo build install test lint linter vulncheck demo gopls interop real-model zed bench cluster-test cluster-bench

# Without gRPC's debug pages, which need templates, the linker can drop the
# methods that nothing calls: a third of the program.
build:
	CGO_ENABLED=0 go build -tags grpcnotrace -o bin/belay ./cmd/belay

install:
	CGO_ENABLED=0 go install -tags grpcnotrace ./cmd/belay

# FULL=1 adds the race detector, which needs a C compiler, and runs each scenario under both
# versions of ACP. Without it the tests mostly wait, so more of them run at once than there are cores.
test:
ifeq ($(FULL),1)
	CGO_ENABLED=1 BELAY_TEST_FULL=1 go test -race -timeout 30m ./...
else
	CGO_ENABLED=0 go test -parallel 6 ./...
endif

# The linter is built into a cache outside the tree, unless GOLANGCI_LINT names one.
LINT_VERSION = 2.15.0
LINT_DIR = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/belay-ci/bin
GO_VERSION = $(firstword $(call go_env,GOVERSION))

lint: $(if $(GOLANGCI_LINT),,linter)
	$(or $(GOLANGCI_LINT),"$(LINT_DIR)/golangci-lint") run ./...

# It cannot read code for a newer Go than the one that built it, and
# `go install` with a version does not look at our go.mod.
linter:
	@"$(LINT_DIR)/golangci-lint" version 2>/dev/null | grep -qF 'version $(LINT_VERSION) built with $(GO_VERSION) ' || \
		CGO_ENABLED=0 GOTOOLCHAIN=$(GO_VERSION) GOBIN="$(LINT_DIR)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)

VULNCHECK_VERSION = v1.11.0
VULNCHECK_DIR = $(LINT_DIR)/govulncheck-$(VULNCHECK_VERSION)-$(GO_VERSION)
# Or file:// and the folder data/osv of golang.org/x/vulndb.
VULNDB ?= https://vuln.go.dev

# Like the linter, it must be built by the Go whose code it reads. That Go must also
# be first on PATH: an older one has it read the standard library as of that version.
vulncheck:
	@test -x "$(VULNCHECK_DIR)/govulncheck" || \
		CGO_ENABLED=0 GOTOOLCHAIN=$(GO_VERSION) GOBIN="$(VULNCHECK_DIR)" go install golang.org/x/vuln/cmd/govulncheck@$(VULNCHECK_VERSION)
	@CGO_ENABLED=0 PATH="$(call go_env,GOROOT)/bin:$$PATH" sh .ci/vulncheck.sh "$(VULNCHECK_DIR)/govulncheck" -db $(VULNDB)

# A goal, a turn that outlives its editor and a job that outlives belay, with no key and no network.
demo: build
	CGO_ENABLED=0 go build -o bin/primes ./examples/demo
	CGO_ENABLED=0 go build -o bin/demo-model ./examples/demo/model
	@sh examples/demo/demo.sh

GOPLS_VERSION = v0.24.0
GOPLS_DIR = $(LINT_DIR)/gopls-$(GOPLS_VERSION)-$(GO_VERSION)

# Like the linter, it must be built by the Go whose code it reads.
gopls:
	@test -x "$(GOPLS_DIR)/gopls" || \
		CGO_ENABLED=0 GOTOOLCHAIN=$(GO_VERSION) GOBIN="$(GOPLS_DIR)" go install golang.org/x/tools/gopls@$(GOPLS_VERSION)

# belay between other people's programs. Needs Node 22.13 and Python 3.11, or later ones.
interop: test/interop/node_modules test/interop/.venv gopls
	CGO_ENABLED=0 go test -count=1 -tags interop ./test/interop -gopls "$(GOPLS_DIR)/gopls"
	CGO_ENABLED=0 BELAY_TEST_FULL=1 go test -count=1 -parallel 6 ./test/e2e -run 'TestScenarios/ACP=2' -v2schema $(CURDIR)/test/interop/node_modules/@agentclientprotocol/sdk/schema/v2/schema.unstable.json

test/interop/node_modules: test/interop/package-lock.json
	cd test/interop && npm ci --ignore-scripts --no-audit --no-fund
	touch $@

test/interop/.venv: test/interop/requirements.txt
	python3 -m venv $@
	$@/bin/pip install --quiet --only-binary :all: -r $<
	touch $@

# Job servers on a PostgreSQL of the tests' own. Needs Node 22.13 or later. SEED picks the faults.
CLUSTER = CGO_ENABLED=0 sh .ci/with-postgres.sh go test -count=1 -timeout 15m -tags cluster

cluster-test: test/interop/node_modules
	$(CLUSTER) ./internal/job/postgres
	$(CLUSTER) -parallel 4 ./test/cluster -seed $(SEED)

# Each benchmark has its own number of rounds.
cluster-bench:
	$(CLUSTER) -p 1 -run '^$$' -bench . -benchtime 1x ./internal/job/postgres ./test/cluster

# belay with a small real model on llama.cpp's server. Needs micromamba, and
# downloads the server and the model into REAL_MODEL once.
REAL_MODEL ?= $(HOME)/.cache/belay-real-model

real-model: $(REAL_MODEL)/model.gguf
	CGO_ENABLED=0 go test -count=1 -v -tags realmodel ./test/realmodel -cache $(REAL_MODEL) -patience 2m

$(REAL_MODEL)/model.gguf: | $(REAL_MODEL)/env/bin/llama-server
	$(REAL_MODEL)/env/bin/python test/realmodel/convert.py HuggingFaceTB/SmolLM2-135M-Instruct $@

$(REAL_MODEL)/env/bin/llama-server:
	micromamba create -y -q -p $(REAL_MODEL)/env -c conda-forge 'llama.cpp=*=cpu*' python pip
	$(REAL_MODEL)/env/bin/python -m pip install -q gguf huggingface_hub

# belay in the real Zed, on Linux, with no network but loopback. Needs micromamba,
# and downloads Zed into ZED_CACHE once; the test names the system's packages that
# it lacks. Screenshots and traces go to ZED_CACHE/out. ZED_TESTS picks tests.
ZED_CACHE ?= $(HOME)/.cache/belay-zed
ZED_TESTS ?= .
ZED = $(ZED_CACHE)/env/lib/zed/zed-editor

zed: $(ZED)
	go list -deps ./cmd/belay >/dev/null # fetches the modules while there is a network
	CGO_ENABLED=0 go test -count=1 -v -timeout 20m -tags zed -exec $(CURDIR)/test/zed/isolate.sh ./test/zed -run '$(ZED_TESTS)' -zed $(ZED) -out $(ZED_CACHE)/out

$(ZED):
	micromamba create -y -q -p $(ZED_CACHE)/env -c conda-forge zed=0.226.4

# Go fuzzes one target at a time. A failing input is kept in the package's testdata.
FUZZTIME ?= 5s

fuzz:
	@grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z]*' . | while IFS=': ' read -r file _ target; do \
		CGO_ENABLED=0 go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) "$${file%/*}" || exit; \
	done

bench:
	CGO_ENABLED=0 go test -run '^$$' -bench . -benchmem ./...

# Kills, crashes, failing writes and a deaf editor; then hosts and sandboxes on a disk
# that fills. On Linux; the disk is skipped without user namespaces. SEED picks the faults.
SEED ?= 1

soak:
	CGO_ENABLED=0 go test -count=1 -v -timeout 15m ./test/e2e -run 'TestSoak$$' -soak.sessions 50 -soak.tasks 1000 -soak.seed $(SEED)
	CGO_ENABLED=0 go test -count=1 -v -timeout 15m ./test/e2e -run TestSoakOnAFullDisk -soak.disks 40 -soak.seed $(SEED)

# Kills the editor, the host or both at 200 points of a turn, and a goal at 200 more, on Linux. SEED picks them.
kills:
	CGO_ENABLED=0 go test -count=1 -timeout 15m ./test/e2e -run TestKills -kills 200 -killseed $(SEED)

# Two sessions and a user work at random in each of 200 projects, on Linux. SEED picks the first.
undo:
	CGO_ENABLED=0 go test -count=1 -timeout 15m ./test/e2e -run TestNoWorkIsLost -undoruns 200 -undoseed $(SEED)
