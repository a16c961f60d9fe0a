PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PEERS := $(VENV)/benchmarks
MEASURE := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(PEERS)/ours/bin/python benchmarks

.PHONY: demo test lint benchmark

demo: $(VENV)/.installed
	$(BIN)/automl optimize --study digits

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -n 2 --dist loadfile

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Every comparison of docs/performance.md, one at a time. It takes about seven hours on two cores.
benchmark: $(PEERS)/.installed
	@test -d "$(DATA)" || { echo "Name the folder of public data: make benchmark DATA=PATH"; exit 2; }
	$(PEERS)/ours/bin/python -m pip install --quiet --constraint constraints.txt ".[benchmarks]"
	$(MEASURE)/tables.py "$(DATA)" --autogluon $(PEERS)/autogluon/bin/python
	$(MEASURE)/wide.py
	$(MEASURE)/contents.py "$(DATA)" --peers $(PEERS)/contents/bin/python
	$(MEASURE)/splits.py
	$(MEASURE)/race.py "$(DATA)" --plot docs/race.png
	$(MEASURE)/search.py "$(DATA)" overhead
	$(MEASURE)/gains.py "$(DATA)" time learning
	$(MEASURE)/ablations.py "$(DATA)"
	$(MEASURE)/grids.py "$(DATA)" wine
	$(MEASURE)/speed.py "$(DATA)"
	$(MEASURE)/acting.py "$(DATA)" intervals reasons alarms
	$(MEASURE)/serving.py "$(DATA)" speed light load schema

$(PEERS)/.installed: benchmarks/peers/autogluon.txt benchmarks/peers/contents.txt
	$(PYTHON) -m venv $(PEERS)/ours $(PEERS)/autogluon $(PEERS)/contents
	$(PEERS)/autogluon/bin/python -m pip install --quiet --requirement benchmarks/peers/autogluon.txt
	$(PEERS)/contents/bin/python -m pip install --quiet --requirement benchmarks/peers/contents.txt
	touch $@

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@ $(VENV)/.installed
