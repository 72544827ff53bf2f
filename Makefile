PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint bench load pins

run: $(VENV)/.runtime
	@$(BIN)/mockserver serve $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest -n auto $(ARGS)

lint: $(VENV)/.dev node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks.compare $(ARGS)

load: $(VENV)/.dev
	$(BIN)/python -m benchmarks.load $(ARGS)

# Needs uv on PATH: the one in $(VENV) may have been installed from pins that no longer fit.
pins:
	uv pip compile -q --universal --python-version 3.11 --extra dev --no-header --no-annotate pyproject.toml -o constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e '.[dev]'
	@touch $@ $(VENV)/.runtime

node_modules/.installed: package.json package-lock.json
	npm ci --silent --ignore-scripts --no-audit --no-fund
	@touch $@
