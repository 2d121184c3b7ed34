PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint reports reference bench install

demo: install
	$(BIN)/symverify demo

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reports: install
	$(BIN)/python reports/regenerate.py

reference: install
	$(BIN)/python docs/reference.py

bench: install
	$(BIN)/python benchmarks/run.py

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev,recipes]"
	touch $@
