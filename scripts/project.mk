# The goals that set up their own server.  CONTRIBUTING.md describes them.

ifneq ($(filter-out $(PROJECT_GOALS),$(MAKECMDGOALS)),)
$(error run "make $(filter-out $(PROJECT_GOALS),$(MAKECMDGOALS))" as a command of its own)
endif

export PG_CONFIG

DISTVERSION := $(shell sed -n 's/^  "version": "\(.*\)",$$/\1/p' META.json)
DISTNAME = $(EXTENSION)-$(DISTVERSION)

.PHONY: $(PROJECT_GOALS)
.NOTPARALLEL:

demo:
	@scripts/install-packages server
	@scripts/sandbox scripts/run-demo

# Without git history, the test that upgrades from the previous release skips.
STARLOAD_PREVIOUS ?= $(shell git rev-parse --quiet --verify '$(PREVIOUS_COMMIT)^{commit}' 2>/dev/null)

test:
	@scripts/install-packages server test
	@STARLOAD_PREVIOUS=$(STARLOAD_PREVIOUS) scripts/sandbox scripts/run-tests $(TESTS)

test-sanitize:
	@scripts/install-packages server test
	@STARLOAD_SANITIZE=1 scripts/sandbox scripts/run-tests $(TESTS)

bench-matrix:
	@python3 -m bench.matrix $(PASSES)

bench:
	@scripts/install-packages server bench
	@STARLOAD_TOOLS=$$(scripts/conda-install duckdb-cli) STARLOAD_KEEP=$${STARLOAD_KEEP:-build/bench} \
		scripts/sandbox python3 -m bench $(BENCH) $(ROWS)

test-cassert:
	@scripts/install-packages server test cassert
	@bindir=$$(scripts/cassert-install) && \
		PG_CONFIG=$$bindir/pg_config STARLOAD_KEEP=build/output/cassert scripts/sandbox scripts/run-tests $(TESTS)

lint:
	@scripts/install-packages server lint
	@scripts/lint $(CHECKS)

# Packages hold what is committed, not what is in the working tree.
dist:
	@mkdir -p build
	git archive --format=zip --prefix=$(DISTNAME)/ --output=build/$(DISTNAME).zip HEAD

deb:
	@scripts/install-packages server package
	rm -rf build/deb && mkdir -p build/deb
	git archive --prefix=$(DISTNAME)/ HEAD | tar -x -C build/deb
	cd build/deb/$(DISTNAME) && unset MAKEFLAGS PG_CONFIG && \
		pg_buildext updatecontrol && dpkg-buildpackage --build=binary --no-sign > ../build.log
	@ls build/deb/*.deb

test-packages: dist deb
	@scripts/install-packages test
	@scripts/check-packages build/$(DISTNAME).zip build/deb
