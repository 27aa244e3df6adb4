PYTHON ?= python3
VENV ?= .venv
DATA ?= data
EXTRAS ?= dev  # more for the tests, such as multimodal,nlp
BIN := $(VENV)/bin
LAYERS := actors workers projections eventlog

.PHONY: demo test lint types bench clean

demo: $(VENV)/.has-core  ## a short story: observe, recall, unlearn, purge, replay
	$(BIN)/mnemolog demo $(ARGS)

test: $(VENV)/.has-dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy can't follow the package-dir mapping, so it gets a copy laid out as the package is installed.
types: $(VENV)/.has-dev
	@rm -rf build/types && mkdir -p build/types && cp -pR agents build/types/mnemolog && cp -pR $(LAYERS) build/types/mnemolog
	cd build/types && $(abspath $(BIN))/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache mnemolog

bench: $(VENV)/.has-bench  ## about an hour. DATA is a folder of conversations; see docs/benchmarks.md
	for name in recall confidence scan; do $(BIN)/python benchmarks/$$name.py $(DATA) || exit; done
	for name in observe unlearn cognition million crowd ingest; do $(BIN)/python benchmarks/$$name.py || exit; done

clean:
	rm -rf $(VENV) build dist *.egg-info .hypothesis .mypy_cache .pytest_cache .ruff_cache

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Mnemolog needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.has-dev $(VENV)/.has-bench: $(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet $(PIP_FLAGS) --editable '.[$*,cloud,haystack,langgraph,mcp,$(strip $(EXTRAS))]'
	@touch $@ $(VENV)/.has-core
