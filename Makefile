PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmarks

demo: .venv/installed
	$(BIN)/lspool pool sample_graphs/town.graphml --ratio 0.1 -o demo/town.graphml --assignment demo/assignment.csv
	$(BIN)/lspool export sample_graphs/town.graphml --assignment demo/assignment.csv -o demo/town.html

test: .venv/installed
	$(BIN)/pytest -n auto --maxprocesses 8

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# DATA is a folder with tu/ and splits/; see docs/benchmarks.md.
benchmarks: .venv/installed
	$(BIN)/pip install --quiet -c constraints.txt -e ".[benchmarks]"
	$(BIN)/python benchmarks/run_all.py $(DATA)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".[test,cluster]"
	$(BIN)/python -m compileall -q lspool_cli
	touch $@
