PYTHON ?= python3
VENV ?= .venv
DATA ?= data
EXTRAS ?= dev  # more for the tests, such as multimodal,nlp
BIN := $(VENV)/bin
LAYERS := agents actors workers projections eventlog
UV := $(BIN)/uv --quiet
# The strict mode installs a tree of links under build/, laid out as the package, which editors and mypy can read.
INSTALL := $(BIN)/python -m pip install --quiet $(PIP_FLAGS) --config-settings editable_mode=strict --editable
# The tests compare mnemolog.compat.mem0 with it. With its dependencies it would hold protobuf back for all else.
MEM0 := mem0ai==2.2.1

.PHONY: clients demo serve test coverage lint types docs lock bench clean FORCE

demo: $(VENV)/.has-core  ## a short story: observe, recall, unlearn, purge, replay
	$(BIN)/mnemolog demo $(ARGS)

serve: $(VENV)/.has-server  ## the server, with sample data in build/sample
	$(BIN)/mnemolog serve build/sample --sample $(ARGS)

test: $(VENV)/.has-dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

coverage: $(VENV)/.has-dev  ## counts the tests' own processes, and not Ray's actors or compiled kernels
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(LAYERS:%=--cov=%) \
		--cov-report term:skip-covered --cov-report html:build/coverage $(ARGS)

lint: $(VENV)/.has-dev
	@$(UV) lock --check --offline --python $(BIN)/python \
		|| { echo 'uv.lock does not match pyproject.toml: run make lock' >&2; exit 1; }
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

types: $(VENV)/.has-dev
	$(BIN)/mypy --package mnemolog

docs: $(VENV)/.has-docs  ## the manual as a site, in build/site
	$(BIN)/mkdocs build

clients: $(VENV)/.has-dev  ## the clients' types and calls, after a change to the server's operations or results
	$(BIN)/python -P clients/generate.py

lock: $(BIN)/uv  ## after a change of dependencies. ARGS=--upgrade takes newer releases
	$(UV) lock --python $(BIN)/python $(ARGS)

bench: $(VENV)/.has-bench  ## about an hour. DATA is a folder of conversations; see docs/reference/benchmarks.md
	for name in recall scan; do $(BIN)/python benchmarks/$$name.py $(DATA) || exit; done
	for name in observe unlearn cognition million crowd server ingest; do $(BIN)/python benchmarks/$$name.py || exit; done

clean:
	rm -rf $(VENV) build dist *.egg-info .coverage .hypothesis .mypy_cache .pytest_cache .ruff_cache

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Mnemolog needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(BIN)/uv: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv==0.13.15

# Rewritten only when a source file is added or removed, which is when the links must be made again.
build/sources.txt: FORCE
	@mkdir -p build
	@find $(LAYERS) -name __pycache__ -prune -o -type f ! -name '.*' -print | sort > $@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

# torch is left out, so that a CPU build that is already installed stays.
$(VENV)/pins.txt: uv.lock | $(BIN)/uv
	$(UV) export --frozen --python $(BIN)/python --all-extras --prune torch --no-emit-project --no-hashes --output-file $@

$(VENV)/.has-core: pyproject.toml build/sources.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

$(VENV)/.has-server: pyproject.toml build/sources.txt | $(BIN)/python
	$(INSTALL) '.[server]'
	@touch $@ $(VENV)/.has-core

$(VENV)/.has-dev $(VENV)/.has-docs $(VENV)/.has-bench: $(VENV)/.has-%: pyproject.toml build/sources.txt $(VENV)/pins.txt
	$(INSTALL) '.[$*,cloud,documents,haystack,langgraph,llamaindex,mcp,openai-agents,server,traces,$(strip $(EXTRAS))]' --constraint $(VENV)/pins.txt
	$(if $(filter dev,$*),$(BIN)/python -m pip install --quiet $(PIP_FLAGS) --no-deps $(MEM0))
	@touch $@ $(VENV)/.has-core
