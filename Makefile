# `make run` and `make test` need Python 3.11 or later and a C++ compiler, and install the rest.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# NVIDIA's library wheels for the CUDA that the driver runs: cuda12, cuda13, or none.
CUDA_EXTRA ?= $(shell $(PYTHON) tools/cuda_extra.py)
comma := ,
EXTRAS = dev$(if $(CUDA_EXTRA),$(comma)$(CUDA_EXTRA))

# The workers share the cores, so BLAS gets one thread in each.
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto
COMPILED := $(wildcard gpuarray/*/*.pyx gpuarray/*/*.pxd gpuarray/*/*.h)

# The vendors' headers, compilers and libraries for tests/vendor, shared between checkouts.
export GPUARRAY_TOOLKITS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/gpuarray-toolkits
PINNED_TOOLKITS := cuda12 cuda13 hiprtc6
DEBIAN_TOOLKITS := rocm-trixie rocm-sid rocm-experimental
FETCH = $(BIN)/python tools/toolkits.py '$(GPUARRAY_TOOLKITS)'

.PHONY: run test test-all test-thorough test-asan test-gpu toolkits check-rocm check-installs lint clean

run: $(VENV)/installed
	$(BIN)/python -m gpuarray bench --quick

# Skips the checks against the vendors' software, which take as long again as any suite here.
test: $(VENV)/installed
	GPUARRAY_TOOLKITS= $(PYTEST) tests/unit tests/vendor tests/conformance --device cpu
	$(PYTEST) tests/emulator tests/conformance --device emulator -m 'not lengthy'
	$(PYTEST) tests/conformance --device emulator-wave64
	$(PYTEST) tests/conformance --device emulator-wave32

# The same, then what it leaves out, and the conformance suite on a backend with only memory and GEMM.
test-all: test toolkits
	$(PYTEST) tests/emulator --device emulator -m lengthy
	$(PYTEST) tests/conformance --device partial
	GPUARRAY_REQUIRE_TOOLKITS='$(PINNED_TOOLKITS)' $(PYTEST) tests/vendor --device cpu

# The conformance tests that `test` runs only on cpu, on an emulated GPU of each vendor.
test-thorough: $(VENV)/installed
	$(PYTEST) tests/conformance --device emulator --thorough -m composed
	$(PYTEST) tests/conformance --device emulator-wave64 --thorough -m composed

# The suites on extensions built with AddressSanitizer, in a copy of the tree under build/asan.
test-asan: $(VENV)/installed
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 GPUARRAY_TOOLKITS= $(BIN)/python tools/sanitize.py \
		'-n auto tests/unit tests/conformance --device cpu' \
		'-n auto tests/emulator tests/conformance --device emulator' \
		'-n auto tests/conformance --device emulator-wave64'

# NVIDIA's wheels and conda-forge's hipRTC, about 1 GB. Needs micromamba.
toolkits: $(VENV)/installed
	$(FETCH) $(PINNED_TOOLKITS)

# The HIP backend against Debian's ROCm, about 9 GB. Needs Debian and binutils, and no GPU.
check-rocm: $(VENV)/installed
	$(FETCH) $(DEBIAN_TOOLKITS)
	GPUARRAY_REQUIRE_TOOLKITS='$(DEBIAN_TOOLKITS)' $(PYTEST) tests/vendor --device cpu

# The last commit, installed from an sdist, a wheel and a git URL. ccache makes it quicker.
PYTHONS ?= python3.11 python3.12 python3.13
check-installs:
	$(PYTHON) tools/check_installs.py $(PYTHONS)

# The conformance suite and the benchmark on a real GPU. For AMD's: make test-gpu DEVICE=hip
DEVICE ?= cuda
test-gpu: $(VENV)/installed
	$(PYTEST) tests/conformance --device $(DEVICE)
	GPUARRAY_DEVICE=$(DEVICE) $(BIN)/python -m gpuarray bench

# cython-lint looks for pycodestyle on the PATH.
lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/cython-lint $(filter-out %.h,$(COMPILED))
	$(BIN)/mypy

$(VENV)/installed: pyproject.toml setup.py $(COMPILED)
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[$(EXTRAS)]'
	touch $@

clean:
	rm -rf $(VENV) build dist gpuarray.egg-info gpuarray/*/*.so
