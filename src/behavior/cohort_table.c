/* How many users of each cohort were active in each later period. */
#include "postgres.h"

#include "common/hashfn.h"
#include "common/int.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"

#include "behavior/cohort_table.h"

/* As many as are sure to fit in an array. */
#define MAX_CELLS 10000000

#define KNOWN_BLOCKS 64
#define NO_COHORT PG_INT64_MAX

typedef struct Cohort
{
	int32 period;
	int width; /* of "users", which grows to the latest period that anyone was active in */
	int64 *users;
	char status;
} Cohort;

#define SH_PREFIX cohorts
#define SH_ELEMENT_TYPE Cohort
#define SH_KEY_TYPE int32
#define SH_KEY period
#define SH_HASH_KEY(table, key) murmurhash32(key)
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* How the periods divide a block of days. */
typedef struct BlockPeriods
{
	int32 first;  /* the block's first day */
	int32 period; /* of that day */
	uint32 ends;  /* the days that end a period or the block */
} BlockPeriods;

struct CohortTable
{
	CohortRule rule;
	MemoryContext context;
	cohorts_hash *cohorts;
	int64 ncounters;

	/* For events, which may repeat a period: the user at hand, and the last one in each period. */
	int64 cohort;
	uint64 user;
	uint64 *last_user;

	BlockPeriods known_blocks[KNOWN_BLOCKS];
};

/* The first month of the date type starts before its first day, and is cut short. */
int32
period_first_day(PeriodUnit unit, int32 period)
{
	if (unit == PERIOD_DAY)
		return period;
	return unit == PERIOD_WEEK ? period * DAYS_IN_WEEK + A_MONDAY
							   : (int32) Max(first_day_of_month(period), MIN_DATE);
}

CohortTable *
cohort_table_create(const CohortRule *rule, MemoryContext context)
{
	CohortTable *table = MemoryContextAlloc(context, sizeof(CohortTable));

	*table = (CohortTable){.rule = *rule,
						   .context = context,
						   .cohorts = cohorts_create(context, 4, NULL),
						   .cohort = NO_COHORT};
	return table;
}

static void
check_size(int64 cells, int64 limit)
{
	if (cells > limit)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the cohort table would have more than %d cells", MAX_CELLS),
				errhint("Ask for fewer periods, or for longer ones."));
}

static pg_noinline Cohort *
widen_cohort(CohortTable *table, int32 period, int width)
{
	bool found;
	Cohort *cohort = cohorts_insert(table->cohorts, period, &found);
	int old_width = found ? cohort->width : 0;

	width = Max(width, Min(2 * old_width, table->rule.periods + 2));
	table->ncounters += width - old_width;
	check_size(table->ncounters, (int64) 2 * MAX_CELLS);
	cohort->users = found ? repalloc(cohort->users, width * sizeof(int64))
						  : MemoryContextAlloc(table->context, width * sizeof(int64));
	cohort->width = width;
	memset(cohort->users + old_width, 0, (width - old_width) * sizeof(int64));
	return cohort;
}

/* The cohort's counters through "latest".  One past the last period takes all later activity. */
static inline int64 *
counters(CohortTable *table, int32 period, int64 latest)
{
	Cohort *cohort = cohorts_lookup(table->cohorts, period);
	int width = (int) Min(latest - period, table->rule.periods + 1) + 1;

	if (unlikely(cohort == NULL || cohort->width < width))
		cohort = widen_cohort(table, period, width);
	return cohort->users;
}

void
cohort_table_add_cell(CohortTable *table, int32 cohort, int period, int64 users)
{
	if (period > table->rule.periods || users == 0)
		return;

	int64 *counter = counters(table, cohort, (int64) cohort + period) + period;

	if (pg_add_s64_overflow(*counter, users, counter))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("the users of a cohort are too many for a bigint"));
}

/* Counts a user by events whose times are periods.  They come as TallyMethods describes. */
void
cohort_table_add_events(CohortTable *table, const Event *events, size_t count, bool last)
{
	const int64 beyond = table->rule.periods + 1;
	const uint64 user = table->user + 1;
	int64 cohort = table->cohort;
	int64 latest = PG_INT64_MIN;

	if (unlikely(table->last_user == NULL))
		table->last_user = MemoryContextAllocZero(table->context, (beyond + 1) * sizeof(uint64));
	for (size_t i = 0; i < count; i++)
	{
		cohort = Min(cohort, events[i].at);
		latest = Max(latest, events[i].at);
	}

	int64 *users = counters(table, (int32) cohort, latest);
	uint64 *last_user = table->last_user;

	for (size_t i = 0; i < count; i++)
	{
		int64 period = Min(events[i].at - cohort, beyond);

		users[period] += last_user[period] != user;
		last_user[period] = user;
	}
	table->cohort = last ? NO_COHORT : cohort;
	table->user += last;
}

static pg_noinline BlockPeriods
divide_block(PeriodUnit unit, int32 first)
{
	BlockPeriods block = {first, period_of_day(unit, Max(first, MIN_DATE)), 1U << (BLOCK_DAYS - 1)};

	for (int32 period = block.period + 1, start;
		 (start = period_first_day(unit, period)) - first < BLOCK_DAYS; period++)
		block.ends |= 1U << (start - 1 - first);
	return block;
}

static inline BlockPeriods
block_periods(CohortTable *table, int32 first)
{
	BlockPeriods *known = &table->known_blocks[(uint32) first / BLOCK_DAYS % KNOWN_BLOCKS];

	if (unlikely(known->first != first || known->ends == 0))
		*known = divide_block(table->rule.unit, first);
	return *known;
}

/* Counts a user by a set of days that is not empty. */
void
cohort_table_add_days(CohortTable *table, Days days)
{
	const PeriodUnit unit = table->rule.unit;
	const int32 cohort = period_of_day(unit, days_first(days));
	const int32 latest = period_of_day(unit, days_last(days));
	const uint64 top = Min((int64) latest - cohort, table->rule.periods + 1);
	int64 *users = counters(table, cohort, latest);
	int64 counted = -1;

	for (size_t i = 0; i < days.count && counted < (int64) top; i++)
	{
		uint32 bits = days.blocks[i].bits;

		if (unit == PERIOD_DAY)
		{
			for (; bits != 0; bits &= bits - 1)
			{
				counted = (int64) days.blocks[i].first + pg_rightmost_one_pos32(bits) - cohort;
				users[Min(counted, top)]++;
			}
			continue;
		}

		/* An addition carries each active day to the end of its period, without a branch. */
		BlockPeriods block = block_periods(table, days.blocks[i].first);
		uint32 active = ((bits & ~block.ends) + ~block.ends) | bits;
		int64 period = (int64) block.period - cohort;

		for (uint32 ends = block.ends; ends != 0; ends &= ends - 1, period++)
		{
			int64 is_new = ((active & ends & -ends) != 0) & (period != counted);

			users[Min((uint64) period, top)] += is_new;
			counted += (period - counted) & -is_new;
		}
	}
}

void
cohort_table_export(const CohortTable *table, StringInfo out)
{
	cohorts_iterator iterator;

	cohorts_start_iterate(table->cohorts, &iterator);
	for (const Cohort *cohort; (cohort = cohorts_iterate(table->cohorts, &iterator)) != NULL;)
	{
		pq_sendint32(out, cohort->period);
		pq_sendint32(out, cohort->width);
		for (int period = 0; period < cohort->width; period++)
			pq_sendint64(out, cohort->users[period]);
	}
}

/* Adds the table that makes up the rest of the message. */
void
cohort_table_import(CohortTable *table, StringInfo in)
{
	while (in->cursor < in->len)
	{
		int32 cohort = (int32) pq_getmsgint(in, sizeof(int32));
		int width = (int) pq_getmsgint(in, sizeof(int32));

		for (int period = 0; period < width; period++)
			cohort_table_add_cell(table, cohort, period, pq_getmsgint64(in));
	}
}

static int
compare_cohorts(const void *a, const void *b)
{
	int32 first = ((const Cohort *) a)->period, second = ((const Cohort *) b)->period;

	return (first > second) - (first < second);
}

/* The cells in order, zeros included.  No cohort may start after the last day. */
CohortCell *
cohort_table_cells(const CohortTable *table, int32 last_day, int *count)
{
	const CohortRule rule = table->rule;
	const int64 last_period = period_of_day(rule.unit, last_day);
	const bool last_is_complete = period_first_day(rule.unit, last_period + 1) == last_day + 1;
	Cohort *sorted = palloc(table->cohorts->members * sizeof(Cohort));
	cohorts_iterator iterator;
	int ncohorts = 0;
	int64 ncells = 0;

	cohorts_start_iterate(table->cohorts, &iterator);
	for (const Cohort *cohort; (cohort = cohorts_iterate(table->cohorts, &iterator)) != NULL;)
	{
		sorted[ncohorts++] = *cohort;
		ncells += Min(last_period - cohort->period, rule.periods) + 1;
	}
	check_size(ncells, MAX_CELLS);
	qsort(sorted, ncohorts, sizeof(Cohort), compare_cohorts);

	CohortCell *cells = palloc(ncells * sizeof(CohortCell));

	*count = 0;
	for (const Cohort *cohort = sorted; cohort < sorted + ncohorts; cohort++)
	{
		int64 elapsed = last_period - cohort->period;

		for (int period = 0; period <= Min(elapsed, rule.periods); period++)
			cells[(*count)++] =
				(CohortCell){.first_day = period_first_day(rule.unit, cohort->period),
							 .period = period,
							 .users = period < cohort->width ? cohort->users[period] : 0,
							 .cohort_users = cohort->users[0],
							 .complete = period < elapsed || last_is_complete};
		CHECK_FOR_INTERRUPTS();
	}
	return cells;
}
