# Each target sets up .venv by itself.
PYTHON ?= python3
VENV ?= .venv
OUT ?= out/demo
BIN := $(VENV)/bin

# Under a sourced ROS the tests use its rclpy, and keep the NumPy that it was built with.
ifdef ROS_DISTRO
TEST_PACKAGES := -e '.[dev]' 'numpy<2'
else
TEST_PACKAGES := -e '.[dev,ros-wheels]'
endif

.PHONY: demo test test-slow test-gpu lint

# `make demo INPUT=drive.mp4` takes an image, a folder, a video or a bag.
# Read from the environment as typed, a path may hold spaces, quotes and dollar signs.
demo: export DEMO_INPUT := $(value INPUT)
demo: export DEMO_OUT := $(value OUT)
demo: $(VENV)/.cpu
	@$(BIN)/python -m roadsight.demo "$$DEMO_OUT" "$$DEMO_INPUT"

test: $(VENV)/.dev
	$(BIN)/python -m pytest -m 'not slow and not gpu'

test-slow: $(VENV)/.dev
	$(BIN)/python -m pytest -m 'slow and not gpu'

test-gpu: $(VENV)/.dev
	$(BIN)/python -m pytest -m gpu

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 10) and sys.exit("roadsight needs Python 3.10 or newer. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.cpu: setup.py | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -e '.[cpu]'
	@touch $@

$(VENV)/.dev: setup.py | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check $(TEST_PACKAGES)
	@touch $@
