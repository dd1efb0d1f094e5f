PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
IMAGES ?= sample_images
BUILD_INPUTS := pyproject.toml setup.py $(wildcard $(addprefix kquant/*/_kernels/*.,h pyx pxi))
FLOORS := $(VENV)/floors
FLOORS_INSTALL := $(BIN)/uv pip install --python $(FLOORS)
PRINT_BUILD_REQUIRES := import sys, tomllib; \
	print(*tomllib.load(sys.stdin.buffer)["build-system"]["requires"], sep="\n")
# Between them, these use every dependency and every extra.
FLOORS_TESTS := $(addprefix tests/,golden runtime cli/test_usage.py cli/text figures/test_plot.py \
	$(addprefix formats/,test_reading.py test_writing.py test_video.py palettes/test_css.py))

.PHONY: demo test floors golden lint bench clean

demo: $(VENV)/.run
	$(BIN)/kquant quantize sample_images/china.jpg -k 16 -o out/china-k16.png --force \
		--preview out/china-preview.png

test: $(VENV)/.dev
	$(BIN)/python -m pytest -n auto

# Builds and tests with the lowest versions that pyproject.toml allows. It builds from a copy,
# because a build in this folder would reuse the C files that the newest Cython made.
floors: $(VENV)/.dev
	rm -rf $(FLOORS)
	$(BIN)/uv venv --quiet --python $(BIN)/python $(FLOORS)
	mkdir $(FLOORS)/source
	cp -R kquant setup.py pyproject.toml README.md LICENSE $(FLOORS)/source
	rm -f $(FLOORS)/source/kquant/*/_kernels/kernels.c $(FLOORS)/source/kquant/*/_kernels/*.so
	$(BIN)/python -c '$(PRINT_BUILD_REQUIRES)' < pyproject.toml > $(FLOORS)/build.txt
	$(FLOORS_INSTALL) --quiet pytest pytest-xdist pypng
	$(FLOORS_INSTALL) --resolution lowest-direct -r $(FLOORS)/build.txt -r pyproject.toml \
		--extra plot --extra heic --extra video
	$(FLOORS_INSTALL) --quiet --no-deps --no-build-isolation $(abspath $(FLOORS))/source
	$(FLOORS)/bin/pytest -q -n auto -o pythonpath=tests $(FLOORS_TESTS)

golden: $(VENV)/.dev
	$(BIN)/python tests/golden/cases.py

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks quality $(IMAGES)

clean:
	rm -rf $(VENV) build dist out *.egg-info kquant/*/_kernels/*.c kquant/*/_kernels/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@ $(VENV)/.run
