/*
 * Keeps warehouse_catalog.zipper_keys, which tell whether a day still has all the rows
 * that a zipper read.
 *
 * A count cannot: others may have come in place of those that left.  Nor can the history,
 * which has no trace of a repeat.  So each day keeps a list of hashes, one for each row read.
 *
 * A large day goes without its list if that does not fit in memory, or is of little use.  It
 * is then whole only while its count and sum are the same: what cannot be proved counts as lost.
 *
 * The keys are dumped, so after their Seal they are big-endian: rows, sum, and the list.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "catalog/access.h"
#include "compat.h"
#include "slice/sealed.h"
#include "zipper/day_keys.h"
#include "zipper/zipper.h"

/* So that the union of two lists fits in one value. */
#define MAX_LISTED_ROWS ((int64) 32 * 1024 * 1024)

enum
{
	COLUMN_TARGET,
	COLUMN_DAY,
	COLUMN_CONTENTS
};

#define ST_SORT sort_hashes
#define ST_ELEMENT_TYPE uint64
#define ST_COMPARE(a, b) ((*(a) > *(b)) - (*(a) < *(b)))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

KeyCensus
census_begin(const ZipperDefinition *definition)
{
	/* Other snapshots are each merged alone, and never read again for another day's sake. */
	bool reads_days_again = !definition->snapshots || definition->instant ||
							!DATE_IS_NOEND(definition->first_start) || definition->overwrite != NIL;
	int64 room = Min((int64) memory_share(0.25) * 1024 / (int64) sizeof(uint64), MAX_LISTED_ROWS);

	return (KeyCensus){CurrentMemoryContext,
					   reads_days_again && definition->day_column != NULL ? room : 0};
}

DayKeys *
census_day(KeyCensus *census, DateADT day)
{
	MemoryContext previous = MemoryContextSwitchTo(census->memory);
	DayKeys *keys = day_tally_enter(&census->days, day, sizeof(DayKeys));

	if (keys->capacity == 0)
		keys->list = palloc(sizeof(uint64) * (keys->capacity = 16));
	MemoryContextSwitchTo(previous);
	return keys;
}

static void
drop_list(KeyCensus *census, DayKeys *keys)
{
	if (keys->list == NULL)
		return;
	census->room += Max(keys->rows - SMALL_DAY_ROWS, 0);
	pfree(keys->list);
	keys->list = NULL;
}

/* The oldest days give way, since late rows are least likely there. */
static void
make_room(KeyCensus *census)
{
	for (int i = 0; census->room < 0; i++)
	{
		DayKeys *keys = list_nth(census->days, i);

		if (keys->rows > SMALL_DAY_ROWS)
			drop_list(census, keys);
	}
}

void
census_add(KeyCensus *census, DateADT day, uint64 hash)
{
	DayKeys *keys = census->recent;

	if (keys == NULL || keys->day != day)
		keys = census->recent = census_day(census, day);
	keys->rows++;
	keys->sum += hash;
	if (keys->list == NULL)
		return;
	if (keys->rows > keys->capacity)
		keys->list = repalloc(keys->list, sizeof(uint64) * (keys->capacity *= 2));
	keys->list[keys->rows - 1] = hash;
	if (keys->rows > SMALL_DAY_ROWS && --census->room < 0)
		make_room(census);
}

void
wire_census(Wire *wire, KeyCensus *census)
{
	int length = list_length(census->days);

	wire_int(wire, &length);
	for (int i = 0; i < length; i++)
	{
		DayKeys part = wire->reading ? (DayKeys){0} : *(DayKeys *) list_nth(census->days, i);
		bool has_list = part.list != NULL;

		wire_day(wire, &part.day);
		wire_int64(wire, &part.rows);
		wire_int64(wire, (int64 *) &part.sum);
		wire_bool(wire, &has_list);
		for (int64 row = 0; has_list && row < part.rows; row++)
		{
			uint64 hash = part.list != NULL ? part.list[row] : 0;

			wire_int64(wire, (int64 *) &hash);
			if (wire->reading)
				census_add(census, part.day, hash);
		}
		if (wire->reading && !has_list)
		{
			DayKeys *whole = census_day(census, part.day);

			drop_list(census, whole);
			whole->rows += part.rows;
			whole->sum += part.sum;
		}
	}
}

static Datum
encode(const DayKeys *keys, Seal seal)
{
	StringInfoData bytes;

	pq_begintypsend(&bytes);
	pq_sendbytes(&bytes, (char *) &seal, sizeof(seal));
	pq_sendint64(&bytes, keys->rows);
	pq_sendint64(&bytes, keys->sum);
	for (int64 row = 0; keys->list != NULL && row < keys->rows; row++)
		pq_sendint64(&bytes, keys->list[row]);
	return PointerGetDatum(pq_endtypsend(&bytes));
}

/* Without "with_list", only the start of the value is fetched. */
static DayKeys
decode(const CatalogRow *row, bool with_list)
{
	Datum contents = row->values[COLUMN_CONTENTS];
	bytea *stored = with_list ? DatumGetByteaPP(contents)
							  : DatumGetByteaPSlice(contents, 0, sizeof(Seal) + 2 * sizeof(int64));
	StringInfoData bytes = {VARDATA_ANY(stored), (int) VARSIZE_ANY_EXHDR(stored),
							.cursor = sizeof(Seal)};
	DayKeys keys = {DatumGetDateADT(row->values[COLUMN_DAY])};

	keys.rows = pq_getmsgint64(&bytes);
	keys.sum = pq_getmsgint64(&bytes);
	if (keys.rows != (bytes.len - bytes.cursor) / (int64) sizeof(uint64))
		return keys;
	keys.list = palloc(sizeof(uint64) * keys.rows);
	for (int64 i = 0; i < keys.rows; i++)
		keys.list[i] = pq_getmsgint64(&bytes);
	return keys;
}

/* The keys that are there now, and after them those that were read and are missing. */
static DayKeys
unite(DayKeys *read, DayKeys *now, bool *left_rivals)
{
	DayKeys both = {now->day, now->rows, now->sum};
	int64 place = 0;

	/* With one row more than the sum covers, no later state of the day can match it. */
	if (read->list == NULL || now->list == NULL || read->rows > MAX_LISTED_ROWS)
		return (DayKeys){now->day, now->rows + 1, now->sum};
	sort_hashes(read->list, read->rows);
	sort_hashes(now->list, now->rows);
	both.list = memcpy(palloc(sizeof(uint64) * (read->rows + now->rows)), now->list,
					   sizeof(uint64) * now->rows);
	for (const uint64 *hash = read->list; hash < read->list + read->rows; hash++)
	{
		while (place < now->rows && now->list[place] < *hash)
			place++;
		if (place < now->rows && now->list[place] == *hash)
		{
			place++;
			continue;
		}
		*left_rivals |= place > 0 && now->list[place - 1] == *hash;
		both.list[both.rows++] = *hash;
		both.sum += *hash;
	}
	return both;
}

/* Returns whether the day has a row, which the scan is then on. */
static bool
find_day(CatalogScan *scan, Oid target, DateADT day)
{
	ScanKeyData keys[2];

	ScanKeyInit(&keys[0], COLUMN_TARGET + 1, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(target));
	ScanKeyInit(&keys[1], COLUMN_DAY + 1, BTEqualStrategyNumber, F_DATE_EQ, DateADTGetDatum(day));
	catalog_scan_begin(scan, "zipper_keys", NULL, keys, lengthof(keys), true);
	return catalog_scan_next(scan, ForwardScanDirection);
}

void
day_keys_store(Oid target, const DayKeys *now)
{
	CatalogRow row = {
		{ObjectIdGetDatum(target), DateADTGetDatum(now->day), encode(now, (Seal){target})}};
	CatalogScan scan;

	(find_day(&scan, target, now->day) ? catalog_scan_update : catalog_scan_insert)(&scan, &row);
	catalog_scan_end(&scan);
}

static bool
load(Oid target, DateADT day, bool with_list, DayKeys *keys)
{
	CatalogScan scan;
	bool found = find_day(&scan, target, day);

	if (found)
		*keys = decode(&scan.row, with_list);
	catalog_scan_end(&scan);
	return found;
}

/* A day with no stored keys was adopted, or merged by 0.1.0.  Its count is all there is to go by.
 */
MissingRows
day_keys_store_more(Oid target, DayKeys *now)
{
	DayKeys read, both = *now;
	bool left_rivals = false;

	if (load(target, now->day, true, &read) && (read.rows != now->rows || read.sum != now->sum))
		both = unite(&read, now, &left_rivals);
	day_keys_store(target, &both);
	return (MissingRows){both.rows - now->rows, left_rivals};
}

void
day_keys_forget_list(Oid target, DateADT day)
{
	DayKeys read;

	if (load(target, day, false, &read))
		day_keys_store(target, &read);
}

void
day_keys_delete(Oid target)
{
	CatalogScan scan;

	catalog_scan_target(&scan, "zipper_keys", target, true);
	while (catalog_scan_next(&scan, ForwardScanDirection))
		catalog_scan_delete(&scan);
	catalog_scan_end(&scan);
}
