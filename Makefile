# `make demo` and `make test` set up all that they need in .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Python compiles each module that it uses. Compiling all the others would take a third of the install's time.
INSTALL := $(BIN)/python -m pip install --no-compile --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint docs install everything

demo: install
	$(BIN)/gtfsbench feed summary
	$(BIN)/gtfsbench run --mode ps --set gtfs-everyday --limit 10 --show --out "$$(mktemp -d)"

test: $(VENV)/.dev
	$(BIN)/python -m pytest --numprocesses auto --dist loadfile $(if $(ALL),,-m 'not slow') $(PYTEST_ARGS)

lint: $(VENV)/.dev $(VENV)/.mcp $(VENV)/.inspect
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python docs/write_commands.py

install: $(VENV)/.base
everything: $(VENV)/.dev $(VENV)/.mcp $(VENV)/.inspect $(VENV)/.torch

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing gtfsbench..."
	@$(INSTALL) --quiet --editable .
	@touch $@

$(VENV)/.dev $(VENV)/.mcp $(VENV)/.inspect $(VENV)/.torch: $(VENV)/.%: $(VENV)/.base
	@echo "Installing the extra '$*'..."
	@$(INSTALL) --quiet --editable '.[$*]'
	@touch $@
