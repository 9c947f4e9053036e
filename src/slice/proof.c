/*
 * Keeps warehouse_catalog.proofs.
 *
 * Proofs are read with the snapshot of the survey that uses them.  So one is
 * visible only if its writer committed before that snapshot was taken, and with
 * it every transaction whose rows it counted.
 *
 * They are a cache: never dumped, and in this machine's byte order.  They do not
 * go with their table as other catalog rows do, since DROP TABLE would then wait
 * for a reader's transaction.  Those of dropped tables, and those that nobody has
 * used for a while, are swept away instead.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relscan.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "catalog/access.h"
#include "compat.h"
#include "day/day.h"
#include "slice/proof.h"
#include "slice/sealed.h"

#define RENEW_AFTER_DAYS 10
#define SWEEP_AFTER_DAYS 45

/* Each keeps a lock until the transaction ends. */
#define MAX_SWEPT_SLICINGS 32

enum
{
	COLUMN_SLICING,
	COLUMN_HEAP,
	COLUMN_SECTION,
	COLUMN_STORED_ON,
	COLUMN_SUMMARY,
	COLUMN_DETAILS
};

/* The ranges follow, and then the totals. */
typedef struct SummaryHeader
{
	Seal seal;
	uint64 identity;
	int64 range_count;
} SummaryHeader;

static DateADT
today(void)
{
	return day_of_local_time(GetCurrentTimestamp());
}

static void
init_keys(ScanKeyData keys[3], const ProofKey *key)
{
	ScanKeyInit(&keys[0], COLUMN_SLICING + 1, BTEqualStrategyNumber, F_INT8EQ,
				UInt64GetDatum(key->slicing));
	ScanKeyInit(&keys[1], COLUMN_HEAP + 1, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(key->heap));
	ScanKeyInit(&keys[2], COLUMN_SECTION + 1, BTEqualStrategyNumber, F_INT4EQ,
				Int32GetDatum(key->section));
}

static Proof
proof_from_row(ProofLoader *loader, uint64 identity)
{
	CatalogScan *scan = &loader->scan;
	CatalogRow *row = &scan->row;
	SummaryHeader header = {0};
	bytea *summary;
	Size ranges_size;
	Proof proof;

	heap_deform_tuple(heap_copytuple(scan->tuple), RelationGetDescr(scan->table), row->values,
					  row->nulls);
	summary = DatumGetByteaPP(row->values[COLUMN_SUMMARY]);
	memcpy(&header, VARDATA_ANY(summary), Min(sizeof(header), VARSIZE_ANY_EXHDR(summary)));
	if (header.identity != identity)
		return (Proof){0};
	ranges_size = sizeof(ProvedRange) * header.range_count;
	proof = (Proof){
		.range_count = (int) header.range_count,
		.ranges = memcpy(palloc(ranges_size), VARDATA_ANY(summary) + sizeof(header), ranges_size),
		.totals = VARDATA_ANY(summary) + sizeof(header) + ranges_size,
		.totals_size = (int) (VARSIZE_ANY_EXHDR(summary) - sizeof(header) - ranges_size),
		.details = row->values[COLUMN_DETAILS],
		.is_old = DatumGetDateADT(row->values[COLUMN_STORED_ON]) < loader->today - RENEW_AFTER_DAYS,
	};
	return proof;
}

static bool
next_row_is(CatalogScan *scan, const ProofKey *key)
{
	return catalog_scan_next(scan, ForwardScanDirection) &&
		   DatumGetObjectId(scan->row.values[COLUMN_HEAP]) == key->heap &&
		   DatumGetInt32(scan->row.values[COLUMN_SECTION]) == key->section;
}

/*
 * Proofs are mostly asked for in the order of the index, so the scan runs on to later
 * ones.  The keys are the leading columns of both table and index, and need no translating.
 */
static bool
find_row(ProofLoader *loader, const ProofKey *key)
{
	ScanKeyData keys[3];

	if (loader->has_row && next_row_is(&loader->scan, key))
		return true;
	init_keys(keys, key);
	if (key->section == 0)
		ScanKeyInit(&keys[1], COLUMN_HEAP + 1, BTGreaterEqualStrategyNumber, F_OIDGE,
					ObjectIdGetDatum(key->heap));
	ScanKeyInit(&keys[2], COLUMN_SECTION + 1, BTGreaterEqualStrategyNumber, F_INT4GE,
				Int32GetDatum(key->section));
	if (loader->is_open)
		index_rescan(loader->scan.scan->iscan, keys, lengthof(keys), NULL, 0);
	else
	{
		catalog_scan_as_seen(&loader->scan, "proofs", NULL, keys, lengthof(keys));
		loader->today = today();
	}
	loader->is_open = true;
	return next_row_is(&loader->scan, key);
}

Proof
proof_load(ProofLoader *loader, const ProofKey *key)
{
	MemoryContext previous = MemoryContextSwitchTo(loader->memory);

	loader->has_row = find_row(loader, key);
	MemoryContextSwitchTo(previous);
	return loader->has_row ? proof_from_row(loader, key->identity) : (Proof){0};
}

void
proof_loader_end(ProofLoader *loader)
{
	if (loader->is_open)
		catalog_scan_end(&loader->scan);
}

char *
proof_details(const Proof *proof)
{
	bytea *details = DatumGetByteaPP(proof->details);

	return VARDATA_ANY(details) + sizeof(Seal);
}

void
proof_set_details(Proof *proof, const char *packed, int size)
{
	bytea *details = palloc0(VARHDRSZ + sizeof(Seal) + size);

	SET_VARSIZE(details, VARHDRSZ + sizeof(Seal) + size);
	memcpy(VARDATA(details) + sizeof(Seal), packed, size);
	proof->details = PointerGetDatum(details);
}

/* The right to write the slicing's rows, until the transaction ends. */
static bool
try_lock(uint64 slicing)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, MyDatabaseId, catalog_relid("proofs"), (uint32) slicing, 0);
	return LockAcquire(&tag, ExclusiveLock, false, true) != LOCKACQUIRE_NOT_AVAIL;
}

static bool
is_of_no_use(const CatalogRow *row)
{
	return DatumGetDateADT(row->values[COLUMN_STORED_ON]) < today() - SWEEP_AFTER_DAYS ||
		   !SearchSysCacheExists1(RELOID, row->values[COLUMN_HEAP]);
}

static void
sweep_slicing(uint64 slicing)
{
	ScanKeyData keys[3];
	CatalogScan scan;

	init_keys(keys, &(ProofKey){.slicing = slicing});
	catalog_scan_begin(&scan, "proofs", NULL, keys, 1, true);
	while (catalog_scan_next(&scan, ForwardScanDirection))
	{
		if (is_of_no_use(&scan.row))
			catalog_scan_delete(&scan);
	}
	catalog_scan_end(&scan);
}

/* It reads every row, so it runs at most once a day in a connection. */
static void
sweep(void)
{
	static DateADT swept_on = DATEVAL_NOBEGIN;
	uint64 slicings[MAX_SWEPT_SLICINGS];
	int count = 0;
	CatalogScan scan;

	if (swept_on == today())
		return;
	catalog_scan_begin(&scan, "proofs", NULL, NULL, 0, false);
	while (count < MAX_SWEPT_SLICINGS && catalog_scan_next(&scan, ForwardScanDirection))
	{
		uint64 slicing = DatumGetUInt64(scan.row.values[COLUMN_SLICING]);

		CHECK_FOR_INTERRUPTS();
		if ((count == 0 || slicings[count - 1] != slicing) && is_of_no_use(&scan.row))
			slicings[count++] = slicing;
	}
	catalog_scan_end(&scan);
	if (count < MAX_SWEPT_SLICINGS)
		swept_on = today();
	for (int i = 0; i < count; i++)
	{
		if (try_lock(slicings[i]))
			sweep_slicing(slicings[i]);
	}
}

static Datum
summary_of(const ProofKey *key, const Proof *proof)
{
	SummaryHeader header = {.identity = key->identity, .range_count = proof->range_count};
	StringInfoData summary;

	initStringInfo(&summary);
	appendBinaryStringInfo(&summary, (char *) &header, sizeof(header));
	appendBinaryStringInfo(&summary, (char *) proof->ranges,
						   (int) sizeof(ProvedRange) * proof->range_count);
	appendBinaryStringInfo(&summary, proof->totals, proof->totals_size);
	return PointerGetDatum(cstring_to_text_with_len(summary.data, summary.len));
}

void
proof_store(const ProofKey *key, const Proof *proof)
{
	CatalogRow row = {.values = {[COLUMN_SLICING] = UInt64GetDatum(key->slicing),
								 [COLUMN_HEAP] = ObjectIdGetDatum(key->heap),
								 [COLUMN_SECTION] = Int32GetDatum(key->section),
								 [COLUMN_STORED_ON] = DateADTGetDatum(today()),
								 [COLUMN_SUMMARY] = summary_of(key, proof),
								 [COLUMN_DETAILS] = proof->details}};
	ScanKeyData keys[3];
	CatalogScan scan;
	bool is_new;

	if (!try_lock(key->slicing))
		return;
	init_keys(keys, key);
	catalog_scan_begin(&scan, "proofs", NULL, keys, lengthof(keys), true);
	is_new = !catalog_scan_next(&scan, ForwardScanDirection);
	(is_new ? catalog_scan_insert : catalog_scan_update)(&scan, &row);
	catalog_scan_end(&scan);
	if (is_new || proof->is_old)
		sweep();
}
