# Every target sets up .venv first; only Python 3.11+, git and make are needed.
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PY := $(BIN)/python
INSTALLED := .venv/.installed

.PHONY: demo test lint test-hosts bench real-model

demo: $(INSTALLED)
	$(PY) -m passdown demo

test: lint
	$(PY) -m pytest -n auto

lint: $(INSTALLED)
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	$(BIN)/lint-imports

test-hosts: $(INSTALLED)
	$(PY) tests/hosts/run.py

bench: $(INSTALLED)
	$(PY) -m benchmarks

real-model: $(INSTALLED)
	$(PY) experiments/real_model/run.py $(ARGS)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(PY) || $(PYTHON) -m venv .venv
	$(PY) -m pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[agent,cluster,mcp,dev]"
	touch $@
