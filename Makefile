EXTENSION = warehouse
MODULE_big = warehouse

top := $(dir $(firstword $(MAKEFILE_LIST)))
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(top)warehouse.control)
PREVIOUS = 0.1.0

# A folder's C and SQL may use only the folders before it.  The features do not use each other.
BASE = day table catalog citus reading slice partition
FEATURES = $(filter-out $(BASE) pipeline,$(sort $(patsubst $(top)src/%/,%,$(dir $(wildcard $(top)src/*/*.c)))))
FOLDERS = $(BASE) $(FEATURES) pipeline

OBJS = $(patsubst $(top)%.c,%.o,$(sort $(wildcard $(top)src/*.c $(top)src/*/*.c)))
install_script = $(EXTENSION)--$(EXTVERSION).sql
upgrade_script = $(EXTENSION)--$(PREVIOUS)--$(EXTVERSION).sql
DATA_built = $(install_script) $(upgrade_script)
REGRESS = $(basename $(notdir $(sort $(wildcard $(top)sql/*.sql))))
REGRESS_OPTS = --load-extension=$(EXTENSION) --encoding=UTF8 --no-locale
EXTRA_CLEAN = $(OBJS:.o=.d) build

PG_CPPFLAGS = -I$(top)src -Isrc -idirafter $(top)packaging/include -MMD -MP
PG_CFLAGS = -Wextra -Wno-unused-parameter -Wno-missing-field-initializers \
	-Wno-sign-compare -Wno-declaration-after-statement

# PostgreSQL 15 shares all symbols among libraries, so pg_cron's or Citus's could stand in for ours.
symbolic = -Wl,-Bsymbolic
SHLIB_LINK += -lz $(if $(filter linux,$(PORTNAME)),$(symbolic))

# Nothing here gains from JIT inlining, so do not ask for clang.
override with_llvm = no

# The scripted targets install PGXS, so they must work without it.
PG_CONFIG ?= pg_config
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
ifneq ($(PGXS),)
include $(PGXS)
# A server built by a newer compiler hands down a flag that GCC 13 and older refuse.
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))
else
all install installcheck:
	$(error PGXS was not found with "$(PG_CONFIG)": install PostgreSQL's server development package, or set PG_CONFIG)
endif

# Each folder's module.mk sets <folder>_SQL to its scripts, in order.
modules = $(wildcard $(top)src/*/module.mk)
include $(modules)
-include $(OBJS:.o=.d)

# types.sql and tables.sql are for a new installation, and upgrade.sql, where a folder has one, takes
# their place in an upgrade.  Every other file serves both.
scripts = $(wildcard $(foreach f,$(FOLDERS),$(addprefix $(top)src/$(f)/,$($(f)_SQL))))

$(install_script): $(top)src/install.sql $(filter-out %/upgrade.sql,$(scripts)) $(modules)
	cat $(filter %.sql,$^) > $@

$(upgrade_script): $(top)src/upgrade.sql $(filter-out %/types.sql %/tables.sql,$(scripts)) $(modules)
	sed -E 's/CREATE (FUNCTION|PROCEDURE|AGGREGATE|VIEW|TRIGGER) /CREATE OR REPLACE \1 /' $(filter %.sql,$^) > $@

SCRIPTED = demo examples psql bench lint fuzz dist deb test test-citus
.PHONY: $(SCRIPTED)
$(SCRIPTED):
	@PG_CONFIG='$(PG_CONFIG)' $(top)scripts/$@.sh $(ONLY)

.PHONY: test-sanitizers test-valgrind
test-sanitizers test-valgrind: test-%:
	@PG_CONFIG='$(PG_CONFIG)' CHECKER=$* $(top)scripts/test.sh $(ONLY)
