MODULES = crash_at_rename

PG_CONFIG ?= pg_config
override with_llvm = no
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# A server built by a newer compiler may record a warning that this one lacks.
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))
