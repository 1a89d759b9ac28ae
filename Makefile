GOLANGCI_LINT_VERSION := 2.12.2

BIN ?= $(CURDIR)/bin
CONTROLLER_GEN ?= $(BIN)/controller-gen
GOLANGCI_LINT ?= $(BIN)/golangci-lint
GENERATED := api/v1/zz_generated.deepcopy.go charts/croft/files/crds docs/reference
# The packages in which goroutines share state.
CONCURRENT := ./internal/source/... ./internal/render/... ./test/delivery/... ./test/tenancy/...

.PHONY: build test race lint generate check-generated

build:
	go build -o $(BIN)/croft ./cmd/croft

test:
	go test -timeout 30m ./...

race:
	go test -race -timeout 30m $(CONCURRENT)

lint: $(GOLANGCI_LINT)
	go vet ./...
	$(GOLANGCI_LINT) run ./...

generate: $(CONTROLLER_GEN)
	$(CONTROLLER_GEN) object crd paths=./api/... output:crd:dir=charts/croft/files/crds
	go run ./hack/reference

check-generated:
	@mkdir -p $(BIN)
	@find $(GENERATED) -type f | sort | xargs cksum > $(BIN)/generated.sum
	$(MAKE) generate
	@find $(GENERATED) -type f | sort | xargs cksum | diff $(BIN)/generated.sum - || { echo "generated files were stale: commit what make generate has written"; exit 1; }
	go mod tidy -diff

$(BIN)/controller-gen: hack/tools/go.mod
	go build -C hack/tools -o $@ sigs.k8s.io/controller-tools/cmd/controller-gen

# conda-forge's build arrives in seconds. Building it takes minutes.
$(BIN)/golangci-lint:
	if command -v micromamba >/dev/null; then \
		micromamba create -y -q -p $(BIN)/lint -c conda-forge golangci-lint=$(GOLANGCI_LINT_VERSION) && ln -sf lint/bin/golangci-lint $@; \
	else \
		GOBIN=$(BIN) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION); \
	fi
