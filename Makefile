# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
# The version that the tests and figures were made with. `make TORCH=torch ...` takes the newest.
TORCH ?= torch==2.13.0
CHIMERAX := .venv/chimerax

.PHONY: demo test test-chimerax lint benchmark gpu

demo: .venv/.demo
	$(BIN)/python viewer_scripts/run_demo.py

test: .venv/.dev
	$(BIN)/python -m pytest

# UCSF's library needs Python 3.11 and numpy 1.26, so the core's tests are run on that numpy too.
test-chimerax: $(CHIMERAX)/.made
	$(CHIMERAX)/bin/python -c "import chimerax.atomic"
	$(CHIMERAX)/bin/python -m pytest tests/chimerax_bundle tests/test_api.py tests/test_classifying.py tests/report

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/.dev
	$(BIN)/python -m pip install --quiet molgrid || echo "molgrid has no wheel for this Python"
	$(BIN)/python benchmarks/speed.py

gpu: .venv/.dev
	$(BIN)/python -m pytest -k "cuda or mps"
	$(BIN)/python benchmarks/speed.py 3dcnn --device auto

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.demo: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet "$(TORCH)" --editable ".[pymol]"
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet "$(TORCH)" --editable ".[pymol,decoys,dev]"
	touch $@

# Its own packages come first, and .venv supplies the rest. The wheel's __init__.py imports every bundle, and
# goes, so that `chimerax` is a namespace package as it is in the application.
$(CHIMERAX)/.made: tests/chimerax_bundle/requirements.txt .venv/.dev
	$(BIN)/python -m venv --clear $(CHIMERAX)
	$(CHIMERAX)/bin/python -m pip install --quiet --requirement $<
	$(CHIMERAX)/bin/python -m pip install --quiet --no-deps ChimeraX==0.1.71
	rm $(CHIMERAX)/lib/python3.11/site-packages/chimerax/__init__.py
	$(BIN)/python -c "import site; print(f'import site; site.addsitedir({site.getsitepackages()[0]!r})')" \
		> $(CHIMERAX)/lib/python3.11/site-packages/zz_qacore.pth
	touch $@
