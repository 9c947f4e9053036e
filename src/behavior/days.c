/* Sets of days in memory. */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"

#include "compat.h"

#include "behavior/days.h"
#include "behavior/stored.h"

#define FIRST_CAPACITY 4

#define ST_SORT sort_blocks
#define ST_ELEMENT_TYPE DayBlock
#define ST_COMPARE(a, b) (((a)->first > (b)->first) - ((a)->first < (b)->first))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static DayBlock *
allocate_blocks(size_t count)
{
	return MemoryContextAllocHuge(CurrentMemoryContext, count * sizeof(DayBlock));
}

Days
days_from_bytes(const bytea *value, int sqlstate)
{
	size_t size = VARSIZE_ANY_EXHDR(value);
	Days days = {allocate_blocks(dayset_most_blocks(size))};
	const char *problem =
		dayset_decode((const uint8 *) VARDATA_ANY(value), size, days.blocks, &days.count);

	if (problem != NULL)
		refuse_bytes("dayset", problem, sqlstate);
	return days;
}

Days
days_from_datum(Datum datum)
{
	return days_from_bytes(DatumGetByteaPP(datum), ERRCODE_DATA_CORRUPTED);
}

Datum
days_to_datum(Days days)
{
	bytea *value = new_value("dayset", dayset_most_bytes(days.count));

	SET_VARSIZE(value, VARHDRSZ + dayset_encode(days.blocks, days.count, (uint8 *) VARDATA(value)));
	return PointerGetDatum(value);
}

/* Makes a set of blocks that are in any order and may repeat. */
void
days_normalize(Days *days)
{
	DayBlock *blocks = days->blocks;
	size_t kept = 0;

	sort_blocks(blocks, days->count);
	for (size_t i = 0; i < days->count; i++)
	{
		if (kept > 0 && blocks[kept - 1].first == blocks[i].first)
			blocks[kept - 1].bits |= blocks[i].bits;
		else
			blocks[kept++] = blocks[i];
	}
	days->count = kept;
}

Days
days_combine(Days a, Days b, DaysOperation operation)
{
	Days result = {allocate_blocks(a.count + b.count)};

	for (size_t i = 0, j = 0; i < a.count || j < b.count;)
	{
		int32 a_first = i < a.count ? a.blocks[i].first : PG_INT32_MAX;
		int32 b_first = j < b.count ? b.blocks[j].first : PG_INT32_MAX;
		uint32 a_bits = a_first <= b_first ? a.blocks[i++].bits : 0;
		uint32 b_bits = b_first <= a_first ? b.blocks[j++].bits : 0;
		uint32 bits = operation == DAYS_UNION		   ? a_bits | b_bits
					  : operation == DAYS_INTERSECTION ? a_bits & b_bits
													   : a_bits & ~b_bits;

		if (bits != 0)
			result.blocks[result.count++] = (DayBlock){Min(a_first, b_first), bits};
	}
	return result;
}

/* Counts the days from first to last, both included. */
int64
days_between(Days days, int64 first, int64 last)
{
	int64 count = 0;

	for (size_t i = 0; i < days.count && days.blocks[i].first <= last; i++)
		count +=
			pg_popcount32(bits_from(days.blocks[i], first) & ~bits_from(days.blocks[i], last + 1));
	return count;
}

int64
days_longest_run(Days days)
{
	int64 longest = 0;
	int64 start = PG_INT64_MIN, end = PG_INT64_MIN;

	for (size_t i = 0; i < days.count; i++)
	{
		DayBlock block = days.blocks[i];

		for (uint64 bits = block.bits; bits != 0;)
		{
			int low = pg_rightmost_one_pos64(bits);
			uint64 carried = bits + (UINT64CONST(1) << low); /* the carry lands just past the run */

			if (block.first + low != end)
				start = block.first + low;
			end = block.first + pg_rightmost_one_pos64(carried);
			longest = Max(longest, end - start);
			bits &= carried;
		}
	}
	return longest;
}

DayCollector *
day_collector_create(MemoryContext context)
{
	DayCollector *collector = MemoryContextAllocZero(context, sizeof(DayCollector));

	collector->capacity = FIRST_CAPACITY;
	collector->days.blocks = MemoryContextAlloc(context, FIRST_CAPACITY * sizeof(DayBlock));
	return collector;
}

/* Memory follows the distinct blocks, and no order of input makes this quadratic. */
void
day_collector_add(DayCollector *collector, DayBlock block)
{
	Days *days = &collector->days;
	DayBlock *found = days->blocks;

	for (size_t left = collector->sorted; left > 1; left -= left / 2)
		found += found[left / 2].first <= block.first ? left / 2 : 0;
	if (collector->sorted > 0 && found->first == block.first)
	{
		found->bits |= block.bits;
		return;
	}

	if (days->count == collector->capacity &&
		day_collector_finish(collector).count > collector->capacity / 2)
	{
		collector->capacity *= 2;
		days->blocks = repalloc_huge(days->blocks, collector->capacity * sizeof(DayBlock));
	}
	if (collector->sorted == days->count &&
		(days->count == 0 || days->blocks[days->count - 1].first < block.first))
		collector->sorted++;
	days->blocks[days->count++] = block;
}

/* The set so far.  More may be added afterwards. */
Days
day_collector_finish(DayCollector *collector)
{
	if (collector->sorted < collector->days.count)
		days_normalize(&collector->days);
	collector->sorted = collector->days.count;
	return collector->days;
}
