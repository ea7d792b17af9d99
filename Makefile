PYTHON ?= python3
BIN := .venv/bin

DATA ?=
TABLES ?= $(wildcard experiments/*.toml)
JOBS ?= 1

.PHONY: demo tables gpu reference test pytest lint browser debian-chromium

demo: .venv/.installed
	@$(BIN)/python examples/demo.py

# Runs or resumes every table. Without DATA, it only writes them from the stored results.
tables: .venv/.installed
	$(BIN)/manyways experiment $(TABLES) $(if $(DATA),--data "$(DATA)" --jobs $(JOBS),--report) $(ARGS)

# Holds CUDA to the CPU's results, then times it against the peers.
gpu: .venv/.installed
	$(BIN)/python -c 'import torch; torch.zeros(1, device="cuda")'
	$(BIN)/pytest --numprocesses 4 tests/test_cuda.py
	$(BIN)/python benchmarks/gpu.py "$(DATA)"

reference: .venv/.installed
	$(BIN)/python -m tests.surface.reference

test:
	@$(MAKE) --no-print-directory --jobs 2 lint pytest

pytest: browser
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The pages' tests use an installed Chromium or Chrome, or else Debian's, or else Playwright's.
browser: .venv/.installed debian-chromium
	@$(BIN)/python -m tests.browser \
		|| $(BIN)/playwright install --no-shell chromium \
		|| echo "Could not get Chromium, so the browser tests cannot run." >&2

# Only root installs it. This needs no .venv, so it runs beside pip.
debian-chromium:
	-@command -v chromium || command -v google-chrome || [ "$$(id -u)" != 0 ] || { apt-get update -qq \
		&& DEBIAN_FRONTEND=noninteractive \
		apt-get install -qq --no-install-recommends chromium fonts-dejavu-core; }

# pip would spend most of its time compiling, on one core. Some packages hold files that cannot be,
# and a run imports at most a few of the hundreds of families in transformers.
.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt \
		--editable ".[cluster,serve,dev]"
	@$(BIN)/python -m compileall -qq -j 0 -x '/tests?/|/transformers/models/(?!auto|bert/|t5/)\w+/' \
		.venv/lib src || true
	touch $@
