# Every target sets up the venv first; only Python 3.11+, git and make are needed.
# For another Python: make unit PYTHON=python3.13 VENV=.cache/venv-3.13
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PY := $(BIN)/python
RUNNABLE := $(VENV)/.runnable
INSTALLED := $(VENV)/.installed

.PHONY: demo test unit lint test-hosts bench real-model reference freeze

demo: $(RUNNABLE)
	$(PY) -m passdown demo

test: lint unit

unit: $(INSTALLED)
	$(PY) -m pytest -n auto --dist worksteal $(ARGS)

lint: $(INSTALLED)
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	$(BIN)/lint-imports

test-hosts: $(INSTALLED)
	$(PY) tests/hosts/run.py $(ARGS)

bench: $(INSTALLED)
	$(PY) -m benchmarks $(ARGS)

real-model: $(INSTALLED)
	$(PY) experiments/real_model/run.py $(ARGS)

# The snapshot of the public surface, which refuses a removal, and the generated pages.
reference: $(INSTALLED)
	PYTHONPATH=tests $(PY) -m compat.surface
	$(PY) tools/command_reference.py
	$(PY) tools/plugin_files.py
	$(PY) -m passdown schema > docs/contract.schema.json

# Keep a sample of every file that this version writes.
freeze: $(INSTALLED)
	PYTHONPATH=tests $(PY) -m compat.frozen

# The demo needs none of the extras, which take far longer to install.
$(RUNNABLE): pyproject.toml constraints.txt
	test -x $(PY) || $(PYTHON) -m venv $(VENV)
	$(PY) -m pip install --quiet --disable-pip-version-check -c constraints.txt -e .
	touch $@

$(INSTALLED): $(RUNNABLE)
	$(PY) -m pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[agent,cluster,mcp,dev]"
	touch $@
