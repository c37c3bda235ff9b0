# The goals that set up their own server.  CONTRIBUTING.md describes them.

ifneq ($(filter-out $(PROJECT_GOALS),$(MAKECMDGOALS)),)
$(error run "make $(filter-out $(PROJECT_GOALS),$(MAKECMDGOALS))" as a command of its own)
endif

export PG_CONFIG

.PHONY: $(PROJECT_GOALS)
.NOTPARALLEL:

demo:
	@scripts/install-packages server
	@scripts/sandbox scripts/run-demo

test:
	@scripts/install-packages server test
	@scripts/sandbox scripts/run-tests $(TESTS)

test-sanitize:
	@scripts/install-packages server test
	@STARLOAD_SANITIZE=1 scripts/sandbox scripts/run-tests $(TESTS)

bench:
	@scripts/install-packages server bench
	@STARLOAD_TOOLS=$$(scripts/conda-install duckdb-cli) STARLOAD_KEEP=$${STARLOAD_KEEP:-build/bench} \
		scripts/sandbox python3 -m bench $(BENCH) $(ROWS)
