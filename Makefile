PYTHON ?= python$(shell cat .python-version)
AUTOGLUON_PYTHON ?= python3.13
VENV ?= .venv
BIN := $(VENV)/bin
PEERS := $(VENV)/benchmarks
MEASURE := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(PEERS)/ours/bin/python benchmarks

PARTS := tables contents splits mnist search learning ablations speed acting serving ready-made scale resilience fuzz

.PHONY: demo test lint benchmark ours $(PARTS:%=benchmark-%)
.NOTPARALLEL:

demo: $(VENV)/.installed
	$(BIN)/automl optimize --study digits

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -n 2 --dist loadfile

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Every figure of docs/performance.md, which takes many hours. Each part can be run alone.
benchmark: $(PARTS:%=benchmark-%)

benchmark-tables: ours $(PEERS)/autogluon/.installed
	$(MEASURE)/tables.py "$(DATA)" --autogluon $(PEERS)/autogluon/bin/python
	$(MEASURE)/wide.py

benchmark-contents: ours $(PEERS)/contents/.installed
	$(MEASURE)/contents.py "$(DATA)" --peers $(PEERS)/contents/bin/python

benchmark-splits: ours
	$(MEASURE)/splits.py

benchmark-mnist: ours
	$(MEASURE)/race.py "$(DATA)" --plot docs/race.png
	$(MEASURE)/accuracy.py "$(DATA)" mnist_conv --seeds 0 1 2

benchmark-search: ours
	$(MEASURE)/gains.py "$(DATA)" time

benchmark-learning: ours
	$(MEASURE)/gains.py "$(DATA)" learning

benchmark-ablations: ours
	$(MEASURE)/ablations.py "$(DATA)"

benchmark-speed: ours
	$(MEASURE)/speed.py "$(DATA)"
	$(MEASURE)/grids.py "$(DATA)" wine
	$(MEASURE)/search.py "$(DATA)" tables wine mnist short

benchmark-acting: ours
	$(MEASURE)/acting.py "$(DATA)" intervals reasons alarms

benchmark-serving: ours
	$(MEASURE)/serving.py "$(DATA)" speed light load schema

benchmark-ready-made: ours
	$(MEASURE)/accuracy.py "$(DATA)" fashion_mnist hasy penguins wine
	$(MEASURE)/grids.py "$(DATA)" penguins mnist

benchmark-scale: ours
	$(MEASURE)/scale.py "$(DATA)" million long_study many_trials
	$(MEASURE)/workers.py
	$(MEASURE)/limits.py

benchmark-resilience: ours
	$(MEASURE)/resilience.py crowd outage partition idle
	$(MEASURE)/kills.py

benchmark-fuzz: ours
	for reader in numbers dates durations titles study_files manifests; do $(MEASURE)/fuzz.py $$reader || exit; done

# The present code, installed as users get it.
ours:
	@test -d "$(DATA)" || { echo "Name the folder of public data: make benchmark DATA=PATH"; exit 2; }
	$(PYTHON) -m venv $(PEERS)/ours
	$(PEERS)/ours/bin/python -m pip install --quiet --constraint constraints.txt ".[benchmarks]"

$(PEERS)/autogluon/.installed: override PYTHON = $(AUTOGLUON_PYTHON)

$(PEERS)/%/.installed: benchmarks/peers/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	touch $@

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@ $(VENV)/.installed
