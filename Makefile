# Every target sets up .venv first. Examples: make reproduce SCALE=paper, make test PYTHON=python3.12
PYTHON ?= python3
SCALE ?= quick
BIN := .venv/bin
READY := .venv/.installed

.PHONY: reproduce test lint install

reproduce: $(READY)
	$(BIN)/kkl reproduce scale=$(SCALE)

test: $(READY)
	$(BIN)/pytest -q -n auto

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(READY)

$(READY): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@
