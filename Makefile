EXTENSION = warehouse
MODULE_big = warehouse

top := $(dir $(firstword $(MAKEFILE_LIST)))
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(top)warehouse.control)

# In install order: a feature's SQL may use what the ones before it declare.
FEATURES = catalog day citus zipper partition topic behavior calendar analysis pipeline

OBJS = $(patsubst $(top)%.c,%.o,$(sort $(wildcard $(top)src/*.c $(top)src/*/*.c)))
DATA_built = $(EXTENSION)--$(EXTVERSION).sql
REGRESS = $(basename $(notdir $(sort $(wildcard $(top)sql/*.sql))))
REGRESS_OPTS = --load-extension=$(EXTENSION) --encoding=UTF8 --no-locale
EXTRA_CLEAN = $(OBJS:.o=.d) build

PG_CPPFLAGS = -I$(top)src -Isrc -idirafter $(top)packaging/include -MMD -MP
PG_CFLAGS = -Wextra -Wno-unused-parameter -Wno-missing-field-initializers \
	-Wno-sign-compare -Wno-declaration-after-statement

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

# Each feature's module.mk sets <feature>_SQL to its scripts, in order.
include $(wildcard $(top)src/*/module.mk)
-include $(OBJS:.o=.d)

$(DATA_built): $(foreach f,$(FEATURES),$(addprefix $(top)src/$(f)/,$($(f)_SQL)))
	cat $^ > $@

SCRIPTED = demo examples psql bench lint fuzz dist deb test test-citus
.PHONY: $(SCRIPTED)
$(SCRIPTED):
	@PG_CONFIG='$(PG_CONFIG)' $(top)scripts/$@.sh $(ONLY)

.PHONY: test-sanitizers test-valgrind
test-sanitizers test-valgrind: test-%:
	@PG_CONFIG='$(PG_CONFIG)' CHECKER=$* $(top)scripts/test.sh $(ONLY)
