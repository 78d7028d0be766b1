# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
# The version that the tests and figures were made with. `make TORCH=torch ...` takes the newest.
TORCH ?= torch==2.13.0

.PHONY: demo test lint benchmark

demo: .venv/.demo
	$(BIN)/python viewer_scripts/run_demo.py

test: .venv/.dev
	$(BIN)/python -m pytest

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/.dev
	$(BIN)/python benchmarks/speed_3dcnn.py
	$(BIN)/python benchmarks/speed_local.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.demo: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet "$(TORCH)" --editable ".[pymol]"
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet "$(TORCH)" --editable ".[pymol,decoys,dev]"
	touch $@
