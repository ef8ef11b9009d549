PYTHON ?= python3
BIN := .venv/bin
REMOVE_KERNELS := rm -rf build lspool_cli/kernels/*.so lspool_cli/kernels/*.pyd

.PHONY: demo test lint wheel benchmarks kernels

demo: kernels
	$(BIN)/lspool pool sample_graphs/town.graphml --ratio 0.1 -o demo/town.graphml --assignment demo/assignment.csv
	$(BIN)/lspool export sample_graphs/town.graphml --assignment demo/assignment.csv -o demo/town.html

test: kernels
	$(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# auditwheel checks that the wheel needs no library of this machine's, and tags it with the oldest Linux that can run it.
wheel: .venv/installed
	$(BIN)/pip install --quiet -c constraints.txt auditwheel build patchelf
	rm -rf build/wheel dist/lspool-*.whl
	$(BIN)/pyproject-build --quiet --outdir build/wheel
	PATH="$(BIN):$$PATH" auditwheel repair --wheel-dir dist build/wheel/*.whl
	$(BIN)/pytest --quiet -m wheel tests/test_wheel.py

# DATA is a folder of datasets, and ONLY names some of the scripts; see benchmarks/README.md.
benchmarks: kernels
	$(BIN)/pip install --quiet -c constraints.txt -e ".[test,benchmarks]"
	$(BIN)/python benchmarks/run_all.py $(if $(DATA),--data "$(DATA)") $(ONLY)

# A compiled kernel hides its source file, so the kernels are built afresh whenever one changes.
kernels: .venv/installed
	@$(MAKE) --silent build/kernels
build/kernels: $(wildcard lspool_cli/kernels/*.py)
	$(REMOVE_KERNELS)
	$(BIN)/python setup.py --quiet build_ext --inplace
	mkdir -p build && touch $@

.venv/installed: setup.py pyproject.toml constraints.txt
	$(REMOVE_KERNELS)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".[test,cluster]"
	$(BIN)/python -m compileall -q lspool_cli
	mkdir -p build && touch $@ build/kernels
