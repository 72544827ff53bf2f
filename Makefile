PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# With it set, each of the many processes that the tests start would compile the package and pytest's plugins anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-python test-node test-slow lint bench load pins

run: $(VENV)/.runtime
	@$(BIN)/mockserver serve $(ARGS)

test: test-python $(if $(shell command -v npm),test-node)

test-python: $(VENV)/.dev
	$(BIN)/pytest -n auto -m "not slow" --ignore tests/test_packaging.py $(ARGS)

test-node: $(VENV)/.dev node/node_modules/.installed
	PATH="$(abspath $(BIN)):$$PATH" npm --prefix node --silent test

# In turn, as a hunt uses every core by itself.
test-slow: $(VENV)/.dev node/node_modules/.installed
	$(BIN)/pytest tests/test_packaging.py
	$(BIN)/pytest -m slow $(ARGS)

lint: $(VENV)/.dev node_modules/.installed node/node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint
	npm --prefix node run --silent lint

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
node/node_modules/.installed: node/package.json node/package-lock.json
node_modules/.installed node/node_modules/.installed:
	cd $(@D:node_modules=). && npm ci --silent --ignore-scripts --no-audit --no-fund
	@touch $@
