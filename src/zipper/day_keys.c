/*
 * Keeps warehouse_catalog.zipper_samples, which tell whether a day still has all the rows
 * that a zipper read.
 *
 * A count cannot: others may have come in place of those that left.  Nor can the history,
 * which has no trace of a repeat.  So each day keeps a sample of the keys and moments read.
 * It misses no loss in a day of up to SAMPLE_SIZE rows.  A larger day passes as whole only
 * if it has every sampled key, and either more rows than before or the same sum of keys.
 *
 * A stored sample is dumped, so after its Seal it is big-endian: rows, sum, and the hashes.
 */
#include "postgres.h"

#include "lib/qunique.h"
#include "libpq/pqformat.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "catalog/access.h"
#include "compat.h"
#include "slice/sealed.h"
#include "zipper/sample.h"

enum
{
	COLUMN_TARGET,
	COLUMN_DAY,
	COLUMN_CONTENTS
};

static inline int
compare_hashes(const void *a, const void *b)
{
	return (*(const uint32 *) a > *(const uint32 *) b) -
		   (*(const uint32 *) a < *(const uint32 *) b);
}

#define ST_SORT sort_hashes
#define ST_ELEMENT_TYPE uint32
#define ST_COMPARE(a, b) compare_hashes(a, b)
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

KeySample *
sample_enter(List **samples, DateADT day)
{
	KeySample *sample = day_tally_enter(samples, day, sizeof(KeySample));

	if (sample->hashes == NULL)
		*sample = (KeySample){day, .reach = PG_UINT32_MAX, .capacity = 16,
							  .hashes = palloc(sizeof(uint32) * 16)};
	return sample;
}

/* Leaves the least hashes, in order. */
static void
trim(KeySample *sample)
{
	sort_hashes(sample->hashes, sample->count);
	sample->count = (int) qunique(sample->hashes, sample->count, sizeof(uint32), compare_hashes);
	sample->count = Min(sample->count, SAMPLE_SIZE);
	if (sample->count == SAMPLE_SIZE)
		sample->reach = sample->hashes[SAMPLE_SIZE - 1];
}

void
sample_keep(KeySample *sample, uint32 hash)
{
	if (sample->count == 2 * SAMPLE_SIZE)
		trim(sample);
	else if (sample->count == sample->capacity)
		sample->hashes = repalloc(sample->hashes, sizeof(uint32) * (sample->capacity *= 2));
	sample->hashes[sample->count++] = hash;
}

void
wire_samples(Wire *wire, List **samples)
{
	int length = list_length(*samples);

	wire_int(wire, &length);
	for (int i = 0; i < length; i++)
	{
		KeySample part = wire->reading ? (KeySample){0} : *(KeySample *) list_nth(*samples, i);
		KeySample *whole;

		wire_day(wire, &part.day);
		wire_int64(wire, &part.rows);
		wire_int64(wire, (int64 *) &part.sum);
		wire_int(wire, &part.count);
		whole = wire->reading ? sample_enter(samples, part.day) : NULL;
		for (int k = 0; k < part.count; k++)
		{
			int hash = whole != NULL ? 0 : (int) part.hashes[k];

			wire_int(wire, &hash);
			if (whole != NULL)
				sample_keep(whole, (uint32) hash);
		}
		if (whole != NULL)
		{
			whole->rows += part.rows;
			whole->sum += part.sum;
		}
	}
}

static Datum
encode(KeySample *sample, Seal seal)
{
	StringInfoData bytes;

	trim(sample);
	pq_begintypsend(&bytes);
	pq_sendbytes(&bytes, (char *) &seal, sizeof(seal));
	pq_sendint64(&bytes, sample->rows);
	pq_sendint64(&bytes, sample->sum);
	for (int i = 0; i < sample->count; i++)
		pq_sendint32(&bytes, sample->hashes[i]);
	return PointerGetDatum(pq_endtypsend(&bytes));
}

static KeySample *
decode(Datum contents, DateADT day)
{
	bytea *stored = DatumGetByteaPP(contents);
	StringInfoData bytes = {VARDATA_ANY(stored), (int) VARSIZE_ANY_EXHDR(stored),
							.cursor = sizeof(Seal)};
	KeySample *sample = sample_enter(&(List *){NIL}, day);

	sample->rows = pq_getmsgint64(&bytes);
	sample->sum = pq_getmsgint64(&bytes);
	while (bytes.cursor < bytes.len)
		sample_keep(sample, pq_getmsgint(&bytes, sizeof(uint32)));
	trim(sample);
	return sample;
}

/* Makes "read" the sample of both.  Its count and sum stay those of the day when it was whole. */
static int64
count_missing_and_unite(KeySample *read, KeySample *now)
{
	int64 missing = 0;

	trim(now);
	for (int i = 0; i < read->count && read->hashes[i] <= now->reach; i++)
		missing +=
			!bsearch(&read->hashes[i], now->hashes, now->count, sizeof(uint32), compare_hashes);
	if (missing == 0 && read->count == SAMPLE_SIZE && now->rows == read->rows)
		missing = now->sum != read->sum;
	for (int i = 0; i < now->count; i++)
		sample_keep(read, now->hashes[i]);
	if (missing == 0 && now->rows >= read->rows)
	{
		read->rows = now->rows;
		read->sum = now->sum;
	}
	return missing;
}

static int64
store(Oid target, KeySample *sample, bool adds)
{
	CatalogRow row = {{ObjectIdGetDatum(target), DateADTGetDatum(sample->day)}};
	ScanKeyData keys[2];
	CatalogScan scan;
	int64 missing = 0;
	bool exists;

	ScanKeyInit(&keys[0], COLUMN_TARGET + 1, BTEqualStrategyNumber, F_OIDEQ, row.values[0]);
	ScanKeyInit(&keys[1], COLUMN_DAY + 1, BTEqualStrategyNumber, F_DATE_EQ, row.values[1]);
	catalog_scan_begin(&scan, "zipper_samples", NULL, keys, lengthof(keys), true);
	exists = catalog_scan_next(&scan, ForwardScanDirection);
	if (exists && adds)
	{
		KeySample *read = decode(scan.row.values[COLUMN_CONTENTS], sample->day);

		missing = count_missing_and_unite(read, sample);
		sample = read;
	}
	row.values[COLUMN_CONTENTS] = encode(sample, (Seal){target});
	(exists ? catalog_scan_update : catalog_scan_insert)(&scan, &row);
	catalog_scan_end(&scan);
	return missing;
}

void
sample_store(Oid target, KeySample *now)
{
	store(target, now, false);
}

int64
sample_store_more(Oid target, KeySample *now)
{
	return store(target, now, true);
}

void
samples_delete(Oid target)
{
	CatalogScan scan;

	catalog_scan_target(&scan, "zipper_samples", target, true);
	while (catalog_scan_next(&scan, ForwardScanDirection))
		catalog_scan_delete(&scan);
	catalog_scan_end(&scan);
}
