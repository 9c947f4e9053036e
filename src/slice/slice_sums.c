/* Adds up slices in a hash table by day. */
#include "postgres.h"

#include "common/hashfn.h"

#include "slice/slice_sums.h"

typedef struct SliceEntry
{
	Slice slice;
	char status;
} SliceEntry;

#define SH_PREFIX by_day
#define SH_ELEMENT_TYPE SliceEntry
#define SH_KEY_TYPE DateADT
#define SH_KEY slice.day
#define SH_HASH_KEY(table, key) murmurhash32(key)
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

struct SliceSums
{
	by_day_hash *slices;
	Slice *recent; /* rows of one day tend to come together */
};

SliceSums *
slice_sums_create(void)
{
	SliceSums *sums = palloc0(sizeof(SliceSums));

	sums->slices = by_day_create(CurrentMemoryContext, 8, NULL);
	return sums;
}

void
slice_sums_add(SliceSums *sums, const Slice *part)
{
	Slice *sum = sums->recent;

	if (sum == NULL || sum->day != part->day)
	{
		bool found;

		sum = sums->recent = &by_day_insert(sums->slices, part->day, &found)->slice;
		if (!found)
		{
			*sum = *part;
			return;
		}
	}
	sum->rows += part->rows;
	fingerprint_add(&sum->fingerprint, part->fingerprint);
	sum->earliest = Min(sum->earliest, part->earliest);
	sum->home.first = Min(sum->home.first, part->home.first);
	sum->home.last = Max(sum->home.last, part->home.last);
	sum->newest_xid = Max(sum->newest_xid, part->newest_xid);
}

int
slice_sums_count(const SliceSums *sums)
{
	return (int) sums->slices->members;
}

/* The days that both have. */
int
slice_sums_count_shared(const SliceSums *sums, const SliceSums *others)
{
	by_day_iterator entries;
	SliceEntry *entry;
	int count = 0;

	by_day_start_iterate(sums->slices, &entries);
	while ((entry = by_day_iterate(sums->slices, &entries)) != NULL)
		count += by_day_lookup(others->slices, entry->slice.day) != NULL;
	return count;
}

int
slice_sums_pack(SliceSums *sums, StringInfo packed)
{
	int start = packed->len;
	by_day_iterator entries;
	SliceEntry *entry;

	by_day_start_iterate(sums->slices, &entries);
	while ((entry = by_day_iterate(sums->slices, &entries)) != NULL)
		appendBinaryStringInfoNT(packed, (char *) &entry->slice, PACKED_SLICE_SIZE);
	by_day_reset(sums->slices);
	sums->recent = NULL;
	return packed->len - start;
}

void
slice_sums_add_packed(SliceSums *sums, const char *packed, int size)
{
	for (int offset = 0; offset < size; offset += PACKED_SLICE_SIZE)
	{
		Slice part = slice_unpack(packed + offset);

		slice_sums_add(sums, &part);
	}
}

static int
compare_days(const ListCell *a, const ListCell *b)
{
	DateADT first = ((Slice *) lfirst(a))->day, second = ((Slice *) lfirst(b))->day;

	return (first > second) - (first < second);
}

List *
slice_sums_take(SliceSums *sums, DayRange days)
{
	List *slices = NIL;
	by_day_iterator entries;
	SliceEntry *entry;

	by_day_start_iterate(sums->slices, &entries);
	while ((entry = by_day_iterate(sums->slices, &entries)) != NULL)
	{
		if (entry->slice.day >= days.first && entry->slice.day <= days.last)
			slices = lappend(slices, &entry->slice);
	}
	list_sort(slices, compare_days);
	return slices;
}
