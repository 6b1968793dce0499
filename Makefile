PYTHON ?= python3
VENV ?= .venv
VENV_FLAGS ?=
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip

# The default torch for Linux brings gigabytes of CUDA libraries, which only a GPU can use.
CPU_TORCH := torch==2.13.0+cpu

LLAMA_SERVER := $(VENV)/llama.cpp/bin/llama-server
NO_TOOLS := $(abspath $(VENV))/no-llama-tools.cmake

# Many tests start icdesk, which is slow without bytecode.
TEST_ENVIRONMENT := PYTHONDONTWRITEBYTECODE=

IS_NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))
WHICH_PYTHON := import os, sys; print(os.path.realpath(sys.base_prefix), sys.version_info[:2])

.PHONY: demo test always

demo: $(VENV)/.installed
	$(BIN)/icdesk demo

test: $(VENV)/.installed-dev $(LLAMA_SERVER)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PYTHONPATH=.mypy $(BIN)/lint-imports --no-cache
	$(TEST_ENVIRONMENT) $(BIN)/pytest -q -n 2 --dist loadfile

# An environment holds its own path and its Python's, so after a move it runs the old place's code.
$(VENV)/pyvenv.cfg: always
	@$(PYTHON) -c '$(IS_NEW_ENOUGH)' \
		|| { echo "icdesk needs Python 3.11 or later. Name one: make PYTHON=python3.12"; exit 1; }
	@if [ ! -f $@ ]; then $(PYTHON) -m venv $(VENV_FLAGS) $(VENV); \
	elif [ ! -f $(BIN)/activate ] || ! (. $(BIN)/activate && [ "$$VIRTUAL_ENV" -ef $(VENV) ]) \
		|| [ "$$($(BIN)/python -c '$(WHICH_PYTHON)' 2>&1)" != "$$($(PYTHON) -c '$(WHICH_PYTHON)')" ]; then \
		echo "$(VENV) was moved or made by another Python, so it is made again."; \
		$(PYTHON) -m venv $(VENV_FLAGS) --clear $(VENV); \
	fi

$(VENV)/.installed: pyproject.toml $(VENV)/pyvenv.cfg
	@[ "$$(uname)" != Linux ] || command -v nvidia-smi >/dev/null \
		|| $(PIP) show -q torch 2>/dev/null \
		|| { echo "Installing torch for the CPU."; $(PIP) install -q --no-deps '$(CPU_TORCH)' 2>/dev/null; } \
		|| { $(PIP) install -q uv && $(BIN)/uv pip install -p $(BIN)/python --no-deps --torch-backend cpu torch; } \
		|| echo "No CPU build of torch is in reach, so the default build follows."
	$(PIP) install -e .
	@touch $@

# llama.cpp builds in under half the time without its tools, which icdesk does not use.
$(VENV)/.installed-dev: $(VENV)/.installed
	@echo 'set(LLAMA_BUILD_COMMON OFF CACHE BOOL "" FORCE)' > '$(NO_TOOLS)'
	@echo "Installing the test tools. The first time, llama.cpp compiles for some minutes."
	CMAKE_ARGS="-DLLAVA_BUILD=OFF -DCMAKE_PROJECT_llama.cpp_INCLUDE=$(NO_TOOLS) $$CMAKE_ARGS" \
		$(PIP) install -q -e '.[dev,llm]'
	@touch $@

$(LLAMA_SERVER): $(VENV)/pyvenv.cfg
	@if command -v llama-server >/dev/null; then :; \
	elif command -v micromamba >/dev/null; then \
		echo "Installing llama-server."; \
		micromamba create -q -y -p '$(abspath $(VENV))/llama.cpp' -c conda-forge 'llama.cpp=*=cpu*' \
			&& touch $@; \
	else echo "Without llama-server or micromamba, the tests of a real server are skipped."; fi
