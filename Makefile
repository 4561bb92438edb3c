PYTHON ?= python3
BIN := .venv/bin
BENCH = $(BIN)/python benchmarks/$(1) $(if $(DATA),--data $(DATA))

.PHONY: demo test lint bench

demo: .venv/.nearkin
	$(BIN)/nearkin demo --save demo

test: .venv/.test
	$(BIN)/pytest

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

# DATA names the folder of the tables; see docs/benchmarks.md.
bench: .venv/.bench
	$(call BENCH,speed.py)
	$(call BENCH,wide.py)
	$(call BENCH,columns.py --peers)
	$(call BENCH,rare.py --leri --review --peers)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.nearkin: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.test .venv/.bench: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
