EXTENSION = cachemgr
MODULE_big = cachemgr
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*.c src/*/*.c)))
DATA = $(wildcard src/api/cachemgr--*.sql)
EXTRA_CLEAN = $(OBJS:.o=.d) results

# Calls inside the library bind directly and can be inlined. -fvisibility=hidden is no option:
# PGDLLEXPORT is empty on PostgreSQL 15, so it would hide the entry points too.
PG_CPPFLAGS = -Isrc
PG_CFLAGS = -std=gnu17 -Wno-declaration-after-statement -fno-semantic-interposition -fno-plt -MMD -MP
SHLIB_LINK = -Wl,-Bsymbolic -llz4
override with_llvm = no

REGRESS = $(basename $(notdir $(sort $(wildcard sql/*.sql))))
ISOLATION = $(basename $(notdir $(sort $(wildcard specs/*.spec))))
REGRESS_OPTS = --encoding=UTF8 --no-locale
ISOLATION_OPTS = --encoding=UTF8 --no-locale
TAP_TESTS = 1
NO_INSTALLCHECK = 1

PG_CONFIG ?= pg_config
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
ifeq ($(PGXS),)
all install installcheck:
	$(error PGXS not found: install postgresql-server-dev for your version, or set PG_CONFIG)
else
include $(PGXS)
-include $(OBJS:.o=.d)

# The kernels are plain loops for the compiler to vectorize. A fused multiply-add would change floats.
src/columnar/%.o src/vector/%.o: override CFLAGS += -O3 -ffp-contract=off
# gcc cannot know that a window has at least one row.
src/vector/%.o: override CFLAGS += -Wno-maybe-uninitialized

# Unlike PGXS's own rule, this gives every file a fresh database.
installcheck:
	for t in $(REGRESS); do $(pg_regress_installcheck) $(REGRESS_OPTS) $$t || exit; done
	for t in $(ISOLATION); do $(pg_isolation_regress_installcheck) $(ISOLATION_OPTS) $$t || exit; done
	$(prove_installcheck)
endif

# These need no PGXS to start: they install what is missing and build a private copy.
SUITES = $(patsubst t/%/run,test-%,$(wildcard t/*/run))
.PHONY: test $(SUITES) demo bench lint
test:
	@scripts/test $(TESTS)
$(SUITES): test-%:
	@t/$*/run $(PARTS)
demo:
	@scripts/demo
bench:
	@bench/run $(PARTS)
lint:
	@scripts/lint
