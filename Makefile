PYTHON ?= python3
BIN := .venv/bin

.PHONY: example test lint benchmarks

example: .venv/has-mintalign
	$(BIN)/mintalign align data/example.wav data/example.txt

test: .venv/has-test
	$(BIN)/python -m pytest -n auto

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/has-benchmarks
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-mintalign: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
