/*
 * How many users of each cohort were active in each later period.
 *
 * Each cohort has an array with a count for each period since its own.  Activity after the last
 * period that was asked for goes to one spare count, so that no loop needs a branch to skip it.
 *
 * In mode "unbounded" a user counts only once, in the period of their last return.  The result
 * then adds each count to those before it.
 */
#include "postgres.h"

#include "catalog/pg_type_d.h"
#include "common/hashfn.h"
#include "common/int.h"
#include "libpq/pqformat.h"

#include "behavior/cells.h"
#include "behavior/cohort_counter.h"

/* As many as are sure to fit in an array. */
#define MAX_CELLS 10000000

#define KNOWN_BLOCKS 64
#define NO_COHORT PG_INT64_MAX
#define NO_RETURN PG_INT64_MIN

#define START_BITS (PG_UINT64_MAX / 3 * NOT_A_START)
#define RETURN_BITS (PG_UINT64_MAX / 3 * NOT_A_RETURN)
#define PERIODS_PER_BYTE 4

/*
 * The returns in one word of periods, summed over up to 255 users, so that one addition counts
 * eight periods.  Byte i of lane k is for period i * PERIODS_PER_BYTE + k.
 */
typedef struct ByteSums
{
	uint64 lanes[PERIODS_PER_BYTE];
} ByteSums;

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

typedef struct CohortCounter
{
	UserCounter base;
	CohortRule rule;
	MemoryContext context;
	cohorts_hash *cohorts;
	int64 ncounts;

	/* For events, which may repeat a period: the user at hand, and the last one in each period. */
	int64 cohort;
	int64 last_return;
	uint64 user;
	uint64 *last_user;

	BlockPeriods known_blocks[KNOWN_BLOCKS];
} CohortCounter;

/* The first month of the date type starts before its first day, and is cut short. */
int32
cohort_first_day(CohortUnit unit, int32 cohort)
{
	if (unit == COHORT_BY_DAY)
		return cohort;
	return unit == COHORT_BY_WEEK ? cohort * DAYS_IN_WEEK + A_MONDAY
								  : (int32) Max(first_day_of_month(cohort), MIN_DATE);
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
widen_cohort(CohortCounter *counter, int32 period, int width)
{
	bool found;
	Cohort *cohort = cohorts_insert(counter->cohorts, period, &found);
	int old_width = found ? cohort->width : 0;

	width = Max(width, Min(2 * old_width, counter->rule.periods + 2));
	counter->ncounts += width - old_width;
	check_size(counter->ncounts, (int64) 2 * MAX_CELLS);
	cohort->users = found ? repalloc(cohort->users, width * sizeof(int64))
						  : MemoryContextAlloc(counter->context, width * sizeof(int64));
	cohort->width = width;
	memset(cohort->users + old_width, 0, (width - old_width) * sizeof(int64));
	return cohort;
}

/* The cohort's counts through "latest".  One past the last period takes all later activity. */
static inline int64 *
cohort_counts(CohortCounter *counter, int32 period, int64 latest)
{
	Cohort *cohort = cohorts_lookup(counter->cohorts, period);
	int width = (int) Min(latest - period, counter->rule.periods + 1) + 1;

	if (unlikely(cohort == NULL || cohort->width < width))
		cohort = widen_cohort(counter, period, width);
	return cohort->users;
}

void
cohort_counter_add_cell(UserCounter *base, int32 cohort, int period, int64 users)
{
	CohortCounter *counter = (CohortCounter *) base;

	if (period > counter->rule.periods || users == 0)
		return;

	int64 *sum = cohort_counts(counter, cohort, (int64) cohort + period) + period;

	if (pg_add_s64_overflow(*sum, users, sum))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("the users of a cohort are too many for a bigint"));
}

/* Counts the user at hand once in each period that they return in, and in period 0. */
static inline void
count_returns(CohortCounter *counter, const Event *events, size_t count, int64 *users)
{
	const int64 beyond = counter->rule.periods + 1;
	const int64 cohort = counter->cohort;
	const uint64 user = counter->user + 1;

	if (unlikely(counter->last_user == NULL))
		counter->last_user =
			MemoryContextAllocZero(counter->context, (beyond + 1) * sizeof(uint64));

	uint64 *last_user = counter->last_user;

	/* Whatever is no return lands in period 0, where the row that starts counts anyway. */
	for (size_t i = 0; i < count; i++)
	{
		int64 since = Max(events[i].at - cohort, 0) & -(int64) !(events[i].value & NOT_A_RETURN);
		int64 period = Min(since, beyond);

		users[period] += last_user[period] != user;
		last_user[period] = user;
	}
}

static void
count_events(UserCounter *base, Event *events, size_t count, bool last)
{
	CohortCounter *counter = (CohortCounter *) base;
	int64 cohort = counter->cohort;
	int64 latest = counter->last_return;

	for (size_t i = 0; i < count; i++)
	{
		int64 if_start = events[i].value & NOT_A_START ? NO_COHORT : events[i].at;
		int64 if_return = events[i].value & NOT_A_RETURN ? NO_RETURN : events[i].at;

		cohort = Min(cohort, if_start);
		latest = Max(latest, if_return);
	}
	counter->cohort = cohort;
	counter->last_return = latest;
	if (cohort != NO_COHORT)
	{
		latest = Max(latest, cohort);

		int64 *users = cohort_counts(counter, (int32) cohort, latest);

		if (counter->rule.unbounded)
			users[Min(latest - cohort, counter->rule.periods)] += last;
		else
			count_returns(counter, events, count, users);
	}
	if (last)
	{
		counter->cohort = NO_COHORT;
		counter->last_return = NO_RETURN;
		counter->user++;
	}
}

/* The first of a user's periods that has a start, or -1. */
static inline int
first_start(const uint64 *words, int nwords)
{
	for (int i = 0; i < nwords; i++)
		if ((words[i] & START_BITS) != 0)
			return i * PERIODS_PER_WORD + pg_rightmost_one_pos64(words[i] & START_BITS) / 2;
	return -1;
}

/* The last that has a return, or -1. */
static inline int
last_return(const uint64 *words, int nwords)
{
	for (int i = nwords; i-- > 0;)
		if ((words[i] & RETURN_BITS) != 0)
			return i * PERIODS_PER_WORD + pg_leftmost_one_pos64(words[i] & RETURN_BITS) / 2;
	return -1;
}

/* Moves the sums of the users who start in period "first + start" to their cohort. */
static pg_noinline void
empty_sums(CohortCounter *counter, int32 first, int start, ByteSums *sums, int nwords, int nusers)
{
	const int last = Min(nwords * PERIODS_PER_WORD - 1, start + counter->rule.periods);
	int64 *users = cohort_counts(counter, first + start, (int64) first + last);

	users[0] += nusers;
	for (int period = start + 1; period <= last; period++)
	{
		uint64 lanes = sums[period / PERIODS_PER_WORD].lanes[period % PERIODS_PER_BYTE];

		users[period - start] +=
			(uint8) (lanes >> period % PERIODS_PER_WORD / PERIODS_PER_BYTE * 8);
	}
	memset(sums, 0, nwords * sizeof(ByteSums));
}

static pg_attribute_always_inline void
add_returns(CohortCounter *counter, int32 first, const uint64 *words, int nwords, size_t nusers)
{
	const int nperiods = nwords * PERIODS_PER_WORD;
	ByteSums *all_sums = palloc0((size_t) nperiods * nwords * sizeof(ByteSums));
	uint8 *summed = palloc0(nperiods);

	for (; nusers > 0; nusers--, words += nwords)
	{
		int start = first_start(words, nwords);

		if (start < 0)
			continue;

		ByteSums *sums = all_sums + (size_t) start * nwords;

		for (int i = 0; i < nwords; i++)
#pragma GCC unroll 4
			for (int lane = 0; lane < PERIODS_PER_BYTE; lane++)
				sums[i].lanes[lane] +=
					words[i] / NOT_A_RETURN >> 2 * lane & PG_UINT64_MAX / PG_UINT8_MAX;
		if (unlikely(++summed[start] == PG_UINT8_MAX))
		{
			empty_sums(counter, first, start, sums, nwords, summed[start]);
			summed[start] = 0;
		}
	}
	for (int start = 0; start < nperiods; start++)
		if (summed[start] > 0)
			empty_sums(counter, first, start, all_sums + (size_t) start * nwords, nwords,
					   summed[start]);
	pfree(summed);
	pfree(all_sums);
}

static void
add_last_returns(CohortCounter *counter, int32 first, const uint64 *words, int nwords,
				 size_t nusers)
{
	for (; nusers > 0; nusers--, words += nwords)
	{
		int start = first_start(words, nwords);

		if (start < 0)
			continue;

		int last = Max(last_return(words, nwords), start);

		cohort_counts(counter, first + start,
					  (int64) first + last)[Min(last - start, counter->rule.periods)]++;
	}
}

/* Counts users by their words of periods, the lowest bits of which are for period "first". */
void
cohort_counter_add_periods(UserCounter *base, int32 first, const uint64 *words, int nwords,
						   size_t nusers)
{
	CohortCounter *counter = (CohortCounter *) base;

	if (counter->rule.unbounded)
		add_last_returns(counter, first, words, nwords, nusers);
	else if (nwords == 1)
		add_returns(counter, first, words, 1, nusers);
	else
		add_returns(counter, first, words, nwords, nusers);
}

static pg_noinline BlockPeriods
divide_block(CohortUnit unit, int32 first)
{
	BlockPeriods block = {first, cohort_of_day(unit, Max(first, MIN_DATE)), 1U << (BLOCK_DAYS - 1)};

	for (int32 period = block.period + 1, start;
		 (start = cohort_first_day(unit, period)) - first < BLOCK_DAYS; period++)
		block.ends |= 1U << (start - 1 - first);
	return block;
}

static inline BlockPeriods
block_periods(CohortCounter *counter, int32 first)
{
	BlockPeriods *known = &counter->known_blocks[(uint32) first / BLOCK_DAYS % KNOWN_BLOCKS];

	if (unlikely(known->first != first || known->ends == 0))
		*known = divide_block(counter->rule.unit, first);
	return *known;
}

/* Counts a user by a set of days that is not empty. */
void
cohort_counter_add_days(UserCounter *base, Days days)
{
	CohortCounter *counter = (CohortCounter *) base;
	const CohortUnit unit = counter->rule.unit;
	const int32 cohort = cohort_of_day(unit, days_first(days));
	const int32 latest = cohort_of_day(unit, days_last(days));
	const uint64 top = Min((int64) latest - cohort, counter->rule.periods + 1);
	int64 *users = cohort_counts(counter, cohort, latest);
	int64 counted = -1;

	for (size_t i = 0; i < days.count && counted < (int64) top; i++)
	{
		uint32 bits = days.blocks[i].bits;

		if (unit == COHORT_BY_DAY)
		{
			for (; bits != 0; bits &= bits - 1)
			{
				counted = (int64) days.blocks[i].first + pg_rightmost_one_pos32(bits) - cohort;
				users[Min(counted, top)]++;
			}
			continue;
		}

		/* An addition carries each active day to the end of its period, without a branch. */
		BlockPeriods block = block_periods(counter, days.blocks[i].first);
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

static bool
export_cohorts(UserCounter *base, int64 part, StringInfo out)
{
	CohortCounter *counter = (CohortCounter *) base;
	cohorts_iterator iterator;

	cohorts_start_iterate(counter->cohorts, &iterator);
	for (const Cohort *cohort; (cohort = cohorts_iterate(counter->cohorts, &iterator)) != NULL;)
	{
		pq_sendint32(out, cohort->period);
		pq_sendint32(out, cohort->width);
		for (int period = 0; period < cohort->width; period++)
			pq_sendint64(out, cohort->users[period]);
	}
	return false;
}

static void
import_cohorts(UserCounter *counter, int64 part, StringInfo in)
{
	while (in->cursor < in->len)
	{
		int32 cohort = (int32) pq_getmsgint(in, sizeof(int32));
		int width = (int) pq_getmsgint(in, sizeof(int32));

		for (int period = 0; period < width; period++)
			cohort_counter_add_cell(counter, cohort, period, pq_getmsgint64(in));
	}
}

UserCounter *
cohort_counter_create(const CohortRule *rule)
{
	CohortCounter *counter = palloc(sizeof(CohortCounter));

	*counter = (CohortCounter){.base = {count_events, export_cohorts, import_cohorts},
							   .rule = *rule,
							   .context = CurrentMemoryContext,
							   .cohorts = cohorts_create(CurrentMemoryContext, 4, NULL),
							   .cohort = NO_COHORT,
							   .last_return = NO_RETURN};
	return &counter->base;
}

TupleDesc
cohort_columns(Oid cell_type)
{
	static const Oid types[COHORT_COLUMNS] = {DATEOID, INT4OID, INT8OID, NUMERICOID, BOOLOID};

	return cell_columns(cell_type, types, COHORT_COLUMNS);
}

static int
compare_cohorts(const void *a, const void *b)
{
	int32 first = ((const Cohort *) a)->period, second = ((const Cohort *) b)->period;

	return (first > second) - (first < second);
}

/* The cells in order, zeros included.  No cohort may start after the last day. */
Datum
cohort_counter_result(const UserCounter *base, int32 last_day, Oid cell_type)
{
	const CohortCounter *counter = (const CohortCounter *) base;
	const CohortRule rule = counter->rule;
	const int64 last_period = cohort_of_day(rule.unit, last_day);
	const bool last_is_complete = cohort_first_day(rule.unit, last_period + 1) == last_day + 1;
	Cohort *sorted = palloc(counter->cohorts->members * sizeof(Cohort));
	cohorts_iterator iterator;
	int ncohorts = 0;
	int64 ncells = 0;

	cohorts_start_iterate(counter->cohorts, &iterator);
	for (const Cohort *cohort; (cohort = cohorts_iterate(counter->cohorts, &iterator)) != NULL;)
	{
		Assert(cohort->period <= last_period);
		sorted[ncohorts++] = *cohort;
		ncells += Min(last_period - cohort->period, rule.periods) + 1;
	}
	check_size(ncells, MAX_CELLS);
	qsort(sorted, ncohorts, sizeof(Cohort), compare_cohorts);

	CellList cells = cells_begin(cohort_columns(cell_type), ncells);

	for (const Cohort *cohort = sorted; cohort < sorted + ncohorts; cohort++)
	{
		int64 elapsed = last_period - cohort->period;
		int64 size = cohort->users[0];

		for (int period = 1; rule.unbounded && period < cohort->width; period++)
			size += cohort->users[period];

		int64 remaining = size;

		for (int period = 0; period <= Min(elapsed, rule.periods); period++)
		{
			int64 counted = period < cohort->width ? cohort->users[period] : 0;
			int64 users = rule.unbounded ? remaining : counted;
			bool nulls[COHORT_COLUMNS] = {0};
			Datum values[COHORT_COLUMNS] = {
				[COHORT_FIRST_DAY] = DateADTGetDatum(cohort_first_day(rule.unit, cohort->period)),
				[COHORT_PERIOD] = Int32GetDatum(period),
				[COHORT_USERS] = Int64GetDatum(users),
				[COHORT_RATE] = share_of(users, size, &nulls[COHORT_RATE]),
				[COHORT_COMPLETE] = BoolGetDatum(period < elapsed || last_is_complete)};

			cells_add(&cells, values, nulls);
			remaining -= rule.unbounded ? counted : 0;
		}
	}
	return cells_to_array(&cells);
}
