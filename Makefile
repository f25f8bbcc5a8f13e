PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
FOLDERS := cli common engine leaderboard nas package reports submissions tasks
SOURCES := $(shell find $(FOLDERS) -name '*.py')
# mypy can't see through the default kind of editable install. The strict kind links each file by itself,
# so it is redone whenever a folder's contents change.
INSTALL := $(BIN)/python -m pip install --quiet --config-settings editable_mode=strict --editable
LISTINGS := pyproject.toml $(sort $(dir $(SOURCES))) reports/templates tasks/builtin

.PHONY: demo test lint

demo: $(VENV)/installed
	$(BIN)/netgolf demo

test: $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p netgolf | tee $(VENV)/mypy.log
	@grep -q "^Success: no issues found in $(words $(SOURCES)) source files" $(VENV)/mypy.log \
		|| { echo "mypy must pass on all $(words $(SOURCES)) source files"; exit 1; }
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "netgolf needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: $(LISTINGS) | $(BIN)/pip
	$(INSTALL) .
	touch $@

$(VENV)/installed-dev: $(LISTINGS) | $(BIN)/pip
	$(INSTALL) '.[dev]'
	touch $@ $(VENV)/installed
