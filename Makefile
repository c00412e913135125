# Every target sets up .venv first, unless BIN names the bin/ of an environment that is ready.
# Examples: make reproduce SCALE=paper, make test PYTHON=python3.12, make results SKIP=speed
PYTHON ?= python3
SCALE ?= quick
BIN := .venv/bin
ONLY :=
SKIP :=
OVERRIDES :=

ifeq ($(BIN),.venv/bin)
READY := .venv/.installed
EXTRAS := .venv/.extras
else
# That environment may have kkl from another checkout.
export PYTHONPATH := $(CURDIR)
endif

.PHONY: reproduce results test lint install

reproduce: $(READY)
	$(BIN)/kkl reproduce scale=$(SCALE)

results: $(EXTRAS)
	$(BIN)/kkl reproduce --all scale=paper out=results replace=true \
		'experiments=$(if $(ONLY),[$(ONLY)],null)' 'skip=[$(SKIP)]' $(OVERRIDES)

test: $(READY)
	$(BIN)/pytest -q -n auto

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(READY)

.venv/.installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

.venv/.extras: .venv/.installed requirements-results.txt
	$(BIN)/pip install --quiet --constraint requirements.txt -r requirements-results.txt
	touch $@
