behavior_SQL = types.sql aggregate.sql funnel.sql trail.sql dayset.sql cohort.sql paths.sql index.sql upgrade.sql

# XXH3 takes nearly twice as long unless its loops are unrolled.
src/behavior/index_pages.o: override CFLAGS += $(CFLAGS_UNROLL_LOOPS)
