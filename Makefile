PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Tests mostly wait for the control plane, so more workers than cores pay off.
WORKERS ?= 6
ARGS ?=

.PHONY: demo rehearse test collected e2e conformance lint playground bench docs picture incidents

demo: $(VENV)/product
	@$(BIN)/kdoctor check --snapshot examples/incidents.json; test $$? -eq 1

rehearse: $(VENV)/rehearse
	@$(BIN)/kdoctor check --offline --rehearse --target-version 1.29 -f examples/rehearsal.yaml; test $$? -eq 1

test: $(VENV)/tools
	@$(MAKE) --no-print-directory --jobs 2 lint collected
	$(BIN)/pytest -n $(WORKERS) --dist worksteal $(ARGS)

# This compiles the tests, which each worker would otherwise do for itself.
collected: $(VENV)/tools
	@PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --collect-only >/dev/null || true

# The examples in real pods. It says what it needs before anything is installed.
e2e:
	@$(PYTHON) -m tests.e2e.target
	@$(MAKE) --silent $(VENV)/tools
	$(BIN)/pytest -ra tests/e2e $(ARGS)

# Argo CD listens on all addresses, so the controllers get a network of their own.
conformance: $(VENV)/tools
	@test -d "$$KDOCTOR_CONTROLLERS" || { echo "Set KDOCTOR_CONTROLLERS; see CONTRIBUTING.md."; exit 2; }
	$(BIN)/python -c "from tests.lab.tools import gitops_tools_dir as more, tools_dir as get; get(), get(helm='3'), get(helm='4'), more()"
	KDOCTOR_CONTROLLERS=$$(realpath "$$KDOCTOR_CONTROLLERS") unshare --map-root-user --net \
		sh -c 'ip link set lo up && exec "$$@"' sh \
		$(BIN)/pytest -n 2 -raP tests/conformance/with_controllers $(ARGS)

lint: $(VENV)/tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

playground: $(VENV)/tools
	@$(BIN)/python -m tests.lab.playground

bench: $(VENV)/tools
	@$(BIN)/python -m tests.bench $(ARGS)

docs: $(VENV)/tools
	$(BIN)/python -m tests.lab.generated_docs

picture: $(VENV)/tools
	$(BIN)/python -m tests.lab.picture

incidents: $(VENV)/tools
	$(BIN)/python -m examples.record_incidents

$(VENV)/product: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/rehearse: $(VENV)/product
	$(BIN)/pip install --quiet --editable '.[rehearse]'
	@touch $@

$(VENV)/tools: $(VENV)/product tests/constraints.txt
	$(BIN)/pip install --quiet --constraint tests/constraints.txt --editable '.[dev]'
	@touch $@
