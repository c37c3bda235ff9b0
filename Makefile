EXTENSION = pg_starload
EXTVERSION = 0.2
PREVIOUS_VERSION = 0.1
PREVIOUS_COMMIT = 07db297

PG_CONFIG ?= pg_config

# These goals install what they need, PostgreSQL included, so they cannot rely
# on PGXS being there.  CONTRIBUTING.md describes them.
PROJECT_GOALS = demo test test-sanitize test-cassert test-packages bench bench-matrix lint dist deb

ifneq ($(filter $(PROJECT_GOALS),$(MAKECMDGOALS)),)
include scripts/project.mk
else

MODULE_big = $(EXTENSION)
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*/*.c)))

INSTALL_SCRIPT_FILE = sql/$(EXTENSION)--$(EXTVERSION).sql
UPDATE_SCRIPT_FILE = sql/$(EXTENSION)--$(PREVIOUS_VERSION)--$(EXTVERSION).sql
DATA = $(wildcard sql/released/*.sql)
DATA_built = $(INSTALL_SCRIPT_FILE) $(UPDATE_SCRIPT_FILE)

DECLARATIONS = $(sort $(wildcard sql/install/*.sql))
# The files with objects, other than functions, that the previous version has.
DECLARED_BEFORE = sql/install/00_schema.sql

PG_CPPFLAGS = -Isrc -I$(libpq_srcdir) -idirafter src/base/system
PG_CFLAGS = -Wextra -Wno-unused-parameter -Wno-sign-compare -Wno-missing-field-initializers
SHLIB_LINK_INTERNAL = $(libpq)
SHLIB_LINK = -lisal -llz4 -lsnappy -lz -lzstd

REGRESS := $(filter-out $(EXTENSION)--%,$(sort $(basename $(notdir $(wildcard sql/*.sql)))))
REGRESS_OPTS = --load-extension=$(EXTENSION) --encoding=UTF8 --no-locale
ISOLATION := $(sort $(basename $(notdir $(wildcard test/isolation/specs/*.spec))))
ISOLATION_OPTS = --load-extension=$(EXTENSION) --inputdir=test/isolation

EXTRA_CLEAN = .built-for build $(OBJS:.o=.d)

# Nothing here gains from being inlined by the JIT compiler.
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
ifeq ($(wildcard $(PGXS)),)
$(error PGXS not found: install PostgreSQL's development files, set PG_CONFIG, or run "make demo")
endif
include $(PGXS)

# Later versions have functions of their own for what compat.h asks of ICU.
ifeq ($(MAJORVERSION),15)
SHLIB_LINK += $(ICU_LIBS)
endif

# A server built by a newer compiler may record a warning that this one lacks.
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))

# Bind our plain function names to our own code, never to a namesake in the
# server or another library.  Hidden visibility, which 16 and later use, would
# also hide the SQL entry points from 15.
ifeq ($(PORTNAME),linux)
override CFLAGS += -fno-semantic-interposition
SHLIB_LINK += -Wl,-Bsymbolic
endif

# The compiler lists each object's headers in a file beside it.
$(OBJS): override CFLAGS += -MMD -MP
$(OBJS): .built-for
-include $(OBJS:.o=.d)

# Changes with PG_CONFIG, so that objects for two servers are never linked.
.built-for: FORCE
	@echo '$(VERSION) $(includedir_server)' | cmp -s - $@ || echo '$(VERSION) $(includedir_server)' > $@

$(INSTALL_SCRIPT_FILE): $(DECLARATIONS) sql/install
	cat $(filter %.sql,$^) > $@

# The update runs the same declarations, so each is written once.
$(UPDATE_SCRIPT_FILE): sql/update/before.sql $(filter-out $(DECLARED_BEFORE),$(DECLARATIONS)) sql/update/after.sql sql/install \
		$(EXTENSION).control
	sed -E 's/^CREATE (FUNCTION|PROCEDURE)/CREATE OR REPLACE \1/' $(filter %.sql,$^) > $@
	sed -n 's/^comment = \(.*\)/COMMENT ON EXTENSION $(EXTENSION) IS \1;/p' $(EXTENSION).control >> $@

.PHONY: FORCE
endif
