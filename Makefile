PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
IMAGES ?= sample_images
BUILD_INPUTS := pyproject.toml setup.py $(wildcard $(addprefix kquant/*/_kernels/*.,h pyx pxi))

.PHONY: demo test golden lint bench clean

demo: $(VENV)/.run
	$(BIN)/kquant quantize sample_images/china.jpg -k 16 -o out/china-k16.png --force \
		--preview out/china-preview.png

test: $(VENV)/.dev
	$(BIN)/python -m pytest -n auto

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
