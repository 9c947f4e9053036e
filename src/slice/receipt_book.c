/*
 * Keeps warehouse_catalog.receipts.
 *
 * The receipts of a reader and a slicing are stored in numbered parts: a header,
 * then a few days in each.  Saving encodes them all again and writes the parts
 * that differ.  Most receipts have seen the same edits as the header and do not
 * repeat them, so a night changes only the header and the last part.
 *
 * After its Seal, a part is dumped, so it is big-endian 64-bit words whose layout
 * must stay readable.  Its owner can also insert any bytes, so reading checks them.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_enum.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "port/pg_bswap.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "catalog/access.h"
#include "compat.h"
#include "slice/receipt_book.h"
#include "slice/row_hash.h"
#include "slice/sealed.h"
#include "slice/survey_order.h"
#include "table/day_tally.h"
#include "table/relation.h"

#define RECEIPTS_FORMAT 1
#define RECEIPTS_PER_PART 16

enum
{
	COLUMN_TARGET,
	COLUMN_INPUT,
	COLUMN_DAY_COLUMN,
	COLUMN_END_COLUMN,
	COLUMN_PART,
	COLUMN_CONTENTS
};

/* A part that is being read or written.  The same functions do both, so its layout is stated once.
 */
typedef struct ReceiptPart
{
	StringInfo bytes;
	bool reading;
	const Receipts *receipts;
} ReceiptPart;

static void
require_readable(const ReceiptPart *part, bool readable)
{
	if (!readable)
		ereport(
			ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("the receipts of \"%s\" are not readable", get_rel_name(part->receipts->reader)),
			errhint("They are damaged, or come from a later release of warehouse."));
}

/* Writes the word and returns it, or returns the one read. */
static inline uint64
pass_word(ReceiptPart *part, uint64 word)
{
	StringInfo bytes = part->bytes;
	uint64 stored = pg_hton64(word);

	if (!part->reading)
	{
		if (bytes->len + sizeof(stored) >= bytes->maxlen)
			enlargeStringInfo(bytes, sizeof(stored));
		memcpy(bytes->data + bytes->len, &stored, sizeof(stored));
		bytes->len += sizeof(stored);
		return word;
	}
	require_readable(part, bytes->cursor + sizeof(stored) <= bytes->len);
	memcpy(&stored, bytes->data + bytes->cursor, sizeof(stored));
	bytes->cursor += sizeof(stored);
	return pg_ntoh64(stored);
}

static inline void
pass_halves(ReceiptPart *part, int32 *high, int32 *low)
{
	uint64 word = pass_word(part, (uint64) (uint32) *high << 32 | (uint32) *low);

	*high = (int32) (word >> 32);
	*low = (int32) word;
}

/* All but its day, and its newest_xid, which only a new survey needs. */
static void
pass_slice(ReceiptPart *part, Slice *slice)
{
	slice->rows = (int64) pass_word(part, slice->rows);
	slice->fingerprint.low = pass_word(part, slice->fingerprint.low);
	slice->fingerprint.high = pass_word(part, slice->fingerprint.high);
	slice->earliest = (int64) pass_word(part, slice->earliest);
	pass_halves(part, &slice->home.first, &slice->home.last);
	slice->origin = pass_word(part, slice->origin);
	slice->horizon = pass_word(part, slice->horizon);
}

static void
pass_edits_seen(ReceiptPart *part, EditsSeen *seen)
{
	for (int i = 0; i < lengthof(seen->numbers); i++)
		seen->numbers[i] = (int64) pass_word(part, seen->numbers[i]);
}

static void
pass_receipt(ReceiptPart *part, Receipt *receipt)
{
	bool is_behind = memcmp(&receipt->seen, &part->receipts->seen, sizeof(EditsSeen)) != 0;
	int32 state = receipt->flags << 3 | is_behind << 2 | (int) receipt->verdict;

	pass_halves(part, &receipt->read.day, &state);
	receipt->left.day = receipt->read.day;
	receipt->verdict = state & 3;
	receipt->flags = state >> 3;
	pass_slice(part, &receipt->read);
	if (receipt_is_gone(receipt))
		pass_slice(part, &receipt->left);
	if (state & 1 << 2)
		pass_edits_seen(part, &receipt->seen);
	else
		receipt->seen = part->receipts->seen;
}

/* Empty unless the column is an enum. */
static char *
enum_labels(Oid table, const char *column)
{
	Oid type = getBaseType(get_atttype(table, get_attnum(table, column)));
	CatCList *labels;
	uint64 sum = 0;

	if (!type_is_enum(type))
		return "";
	labels = SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(type));
	for (int i = 0; i < labels->n_members; i++)
	{
		char *label = NameStr(((Form_pg_enum) GETSTRUCT(&labels->members[i]->tuple))->enumlabel);

		sum += fingerprint_bytes(label, strlen(label)).low;
	}
	ReleaseSysCacheList(labels);
	return psprintf(" " UINT64_FORMAT, sum);
}

/* Stands for all that the fingerprints depend on, beyond the key and the rows. */
static uint64
columns_signature(const Slicing *slicing, Oid reader)
{
	uint64 signature = 0;
	ListCell *cell;

	foreach (cell, slicing_hashed_columns(slicing))
	{
		const char *column = lfirst(cell);

		if (slicing->is_tied_to_types)
			column = psprintf("%s %s", column,
							  format_type_be_qualified(
								  get_atttype(slicing->table, get_attnum(slicing->table, column))));

		/* Renaming an enum's value changes the reader's own rows, and is no edit. */
		if (slicing->table == reader)
			column = psprintf("%s%s", column, enum_labels(slicing->table, lfirst(cell)));
		signature += fingerprint_bytes(column, strlen(column)).low;
	}
	return signature;
}

/* Returns whether the receipts were taken with the columns that the slicing has now. */
static bool
pass_header(ReceiptPart *part, Receipts *receipts)
{
	uint64 signature = columns_signature(&receipts->slicing, receipts->reader);
	int32 format = RECEIPTS_FORMAT;
	uint64 past;

	pass_halves(part, &format, &receipts->since);
	require_readable(part, format == RECEIPTS_FORMAT);
	past = pass_word(part, receipts->past);
	require_readable(part, past <= PAST_FREEZE);
	receipts->past = (Past) past;
	pass_edits_seen(part, &receipts->seen);
	return pass_word(part, signature) == signature;
}

static void
decode_parts(Receipts *receipts)
{
	ReceiptPart part = {linitial(receipts->stored), true, receipts};
	int flags = pass_header(&part, receipts) ? 0 : RECEIPT_COUNTS_ONLY;
	int64 previous = PG_INT64_MIN;
	ListCell *cell;

	for_each_from (cell, receipts->stored, 1)
	{
		CHECK_FOR_INTERRUPTS();
		for (part.bytes = lfirst(cell); part.bytes->cursor < part.bytes->len;)
		{
			Receipt *receipt = palloc0(sizeof(Receipt));
			DateADT day;

			pass_receipt(&part, receipt);
			day = receipt->read.day;
			require_readable(&part, day > previous && (day == NO_DAY_SLICE ||
													   (day >= FIRST_DAY && day <= LAST_DAY + 1)));
			previous = day;
			receipt->flags |= flags;
			receipts->days = lappend(receipts->days, receipt);
		}
	}
}

static StringInfo
begin_part(const Receipts *receipts)
{
	StringInfo bytes = makeStringInfo();
	Oid input = receipts->slicing.table;
	Seal seal = {is_ingredient_purpose(receipts->slicing.purpose) ? input : receipts->reader,
				 input};

	appendBinaryStringInfo(bytes, (char *) &seal, sizeof(seal));
	return bytes;
}

/* A list of StringInfos. */
static List *
encode_parts(const Receipts *receipts)
{
	ReceiptPart part = {begin_part(receipts), false, receipts};
	List *parts = list_make1(part.bytes);
	Receipts header = *receipts;
	ListCell *cell;

	pass_header(&part, &header);
	foreach (cell, receipts->days)
	{
		if (foreach_current_index(cell) % RECEIPTS_PER_PART == 0)
			parts = lappend(parts, part.bytes = begin_part(receipts));
		pass_receipt(&part, lfirst(cell));
	}
	return parts;
}

static CatalogRow
key_row(const Receipts *receipts)
{
	const Slicing *slicing = &receipts->slicing;
	CatalogRow row = {.values[COLUMN_TARGET] = ObjectIdGetDatum(receipts->reader)};

	catalog_set_text(&row, COLUMN_INPUT, receipts->input);
	catalog_set_text(&row, COLUMN_DAY_COLUMN, slicing->day_column ? slicing->day_column : "");
	catalog_set_text(&row, COLUMN_END_COLUMN,
					 slicing->end_column ? slicing->end_column
					 : slicing->purpose	 ? slicing->purpose
										 : "");
	return row;
}

static void
scan_parts(CatalogScan *scan, const CatalogRow *key, bool for_write)
{
	ScanKeyData keys[COLUMN_PART];

	for (int i = 0; i < COLUMN_PART; i++)
		ScanKeyInit(&keys[i], (AttrNumber) (i + 1), BTEqualStrategyNumber,
					i == COLUMN_TARGET ? F_OIDEQ : F_TEXTEQ, key->values[i]);
	catalog_scan_begin(scan, "receipts", NULL, keys, lengthof(keys), for_write);
}

static StringInfo
stored_contents(const CatalogRow *row)
{
	bytea *contents = DatumGetByteaPP(row->values[COLUMN_CONTENTS]);
	StringInfo bytes = makeStringInfo();

	appendBinaryStringInfo(bytes, VARDATA_ANY(contents), VARSIZE_ANY_EXHDR(contents));
	bytes->cursor = sizeof(Seal);
	return bytes;
}

static List *
stored_parts(const CatalogRow *key)
{
	List *parts = NIL;
	CatalogScan scan;

	scan_parts(&scan, key, false);
	while (catalog_scan_next(&scan, ForwardScanDirection))
		parts = lappend(parts, stored_contents(&scan.row));
	catalog_scan_end(&scan);
	return parts;
}

static Oid
sealed_input(const StringInfoData *part)
{
	Seal seal;

	memcpy(&seal, part->data, sizeof(seal));
	return seal.input;
}

/* By another table of the same name.  A restore blanks the seal, and brings the settings too. */
static bool
input_was_replaced(const Receipts *receipts)
{
	Oid input = sealed_input(linitial(receipts->stored));

	return OidIsValid(input) && input != receipts->slicing.table &&
		   receipts->slicing.table != receipts->reader;
}

/* A view follows its table to a new name.  One that has taken the old name keeps the receipts. */
static void
find_under_former_name(Receipts *receipts)
{
	CatalogRow key = key_row(receipts);
	CatalogScan scan;

	catalog_scan_target(&scan, "receipts", receipts->reader, false);
	while (receipts->stored == NIL && catalog_scan_next(&scan, ForwardScanDirection))
	{
		char *name;

		if (DatumGetInt32(scan.row.values[COLUMN_PART]) != 0 ||
			sealed_input(stored_contents(&scan.row)) != receipts->slicing.table)
			continue;
		name = catalog_get_text(&scan.row, COLUMN_INPUT);
		if (*name == '\0' || OidIsValid(table_named(name)))
			continue;
		catalog_set_text(&key, COLUMN_INPUT, name);
		receipts->stored = stored_parts(&key);
		receipts->former_input = receipts->stored != NIL ? name : NULL;
	}
	catalog_scan_end(&scan);
}

static void
forget_former_name(Receipts *receipts)
{
	CatalogRow key = key_row(receipts);
	CatalogScan scan;

	catalog_set_text(&key, COLUMN_INPUT, receipts->former_input);
	scan_parts(&scan, &key, true);
	while (catalog_scan_next(&scan, ForwardScanDirection))
		catalog_scan_delete(&scan);
	catalog_scan_end(&scan);
	receipts->former_input = NULL;
	receipts->stored = NIL;
}

Receipts *
receipts_load(Oid reader, const Slicing *slicing)
{
	Receipts *receipts = palloc(sizeof(Receipts));
	SourceSettings settings;
	CatalogRow key;

	*receipts = (Receipts){
		.memory = CurrentMemoryContext,
		.reader = reader,
		.slicing = *slicing,
		.input = slicing->table == reader ? "" : relation_sql_name(slicing->table),
		.since = DATEVAL_NOEND,
	};
	key = key_row(receipts);
	receipts->stored = stored_parts(&key);
	if (!receipts_exist(receipts))
		find_under_former_name(receipts);
	if (receipts_exist(receipts))
		decode_parts(receipts);

	settings = slicing_settings(slicing, owner_of(reader));
	receipts->has_lost_past =
		settings.is_default && receipts->past != PAST_CAREFUL && input_was_replaced(receipts);
	if (!receipts->has_lost_past)
		receipts->past = settings.past;
	receipts->watch_days = settings.watch_days;
	return receipts;
}

Past
receipts_past(const Receipts *receipts)
{
	return receipts->past;
}

bool
receipts_exist(const Receipts *receipts)
{
	return receipts->stored != NIL;
}

static bool
same_bytes(const StringInfoData *a, const StringInfoData *b)
{
	return a->len == b->len && memcmp(a->data, b->data, a->len) == 0;
}

static bool
same_parts(List *a, List *b)
{
	ListCell *first, *second;

	forboth (first, a, second, b)
	{
		if (!same_bytes(lfirst(first), lfirst(second)))
			return false;
	}
	return list_length(a) == list_length(b);
}

bool
receipts_have_news(const Receipts *receipts)
{
	ListCell *cell;

	foreach (cell, receipts->behind)
	{
		if (receipts_have_news(lfirst(cell)))
			return true;
	}
	return receipts->has_lost_past || receipts->former_input != NULL ||
		   !same_parts(encode_parts(receipts), receipts->stored);
}

bool
receipts_are_as_stored(const Receipts *receipts)
{
	return same_parts(receipts_load(receipts->reader, &receipts->slicing)->stored,
					  receipts->stored);
}

void
receipts_save(Receipts *receipts)
{
	MemoryContext previous = MemoryContextSwitchTo(receipts->memory);
	List *parts = encode_parts(receipts);
	CatalogRow row = key_row(receipts);
	CatalogScan scan;
	bool is_stored = true;
	ListCell *cell;

	MemoryContextSwitchTo(previous);
	foreach (cell, receipts->behind)
		receipts_save(lfirst(cell));
	if (receipts->has_lost_past)
		source_restore(receipts->slicing.table, owner_of(receipts->reader), receipts->past);
	receipts->has_lost_past = false;
	if (receipts->former_input != NULL)
		forget_former_name(receipts);
	if (same_parts(parts, receipts->stored))
		return;
	scan_parts(&scan, &row, true);
	foreach (cell, parts)
	{
		StringInfo bytes = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		is_stored = is_stored && catalog_scan_next(&scan, ForwardScanDirection);
		if (is_stored && same_bytes(bytes, stored_contents(&scan.row)))
			continue;
		row.values[COLUMN_PART] = Int32GetDatum(foreach_current_index(cell));
		row.values[COLUMN_CONTENTS] =
			PointerGetDatum(cstring_to_text_with_len(bytes->data, bytes->len));
		(is_stored ? catalog_scan_update : catalog_scan_insert)(&scan, &row);
	}
	while (is_stored && catalog_scan_next(&scan, ForwardScanDirection))
		catalog_scan_delete(&scan);
	catalog_scan_end(&scan);
	receipts->stored = parts;
}

/* The day's receipt, which is blank if it had none. */
static Receipt *
enter_receipt(Receipts *receipts, DateADT day)
{
	MemoryContext previous = MemoryContextSwitchTo(receipts->memory);
	Receipt *receipt = day_tally_enter(&receipts->days, day, sizeof(Receipt));

	MemoryContextSwitchTo(previous);
	return receipt;
}

/* A day that is taken with fewer rows is what its ingredients will be held to. */
static void
take_what_is_left(Receipts *ingredient, DateADT day)
{
	Receipt *receipt = day_tally_find(ingredient->days, day);

	if (receipt != NULL && receipt->verdict == SLICE_LOST && ingredient->keeps_its_days &&
		!(receipt->flags & RECEIPT_EXPIRED))
		receipts_take(ingredient, &(SliceChange){day, .now = receipt->left, .seen = receipt->seen});
}

void
receipts_take(Receipts *receipts, const SliceChange *change)
{
	Receipt *receipt = enter_receipt(receipts, change->day);
	ListCell *cell;

	foreach (cell, receipts->behind)
		take_what_is_left(lfirst(cell), change->day);
	*receipt = (Receipt){.read = change->now, .seen = change->seen};
	if (change->now.rows == 0)
		receipts->days = list_delete_ptr(receipts->days, receipt);
}

void
receipts_note(Receipts *receipts, const SliceChange *change)
{
	Receipt *receipt;

	if (change->verdict == SLICE_CHANGED && !change->is_partial)
	{
		receipts_take(receipts, change);
		return;
	}
	if (change->rows_now == 0 && day_tally_find(receipts->days, change->day) == NULL)
		return;
	receipt = enter_receipt(receipts, change->day);
	receipt->seen = change->seen;
	receipt->left = change->now;
	if (!change->is_news && change->verdict == change->judged && receipt_is_gone(receipt))
		return;
	receipt->verdict = change->verdict == SLICE_CHANGED ? SLICE_EXPIRED : change->verdict;
	receipt->flags &= RECEIPT_COUNTS_ONLY;
	if (change->expired)
		receipt->flags |= RECEIPT_EXPIRED;
	if (change->is_diminished)
		receipt->flags |= RECEIPT_DIMINISHED;
	if (change->is_lighter)
		receipt->flags |= RECEIPT_LIGHTER;
	if (change->is_summed)
		receipt->flags |= RECEIPT_SUMMED;
	if (change->got_rows)
		receipt->flags |= RECEIPT_GOT_ROWS;
	if (change->verdict != change->judged)
		receipt->flags |= RECEIPT_IMPOSED;
}

void
receipts_accept(Receipts *receipts, DateADT through)
{
	ListCell *cell;

	foreach (cell, receipts->days)
	{
		Receipt *receipt = lfirst(cell);

		if (receipt->read.day <= through && receipt->verdict == SLICE_LOST)
		{
			receipt->verdict = SLICE_EXPIRED;
			receipt->flags = (receipt->flags & ~RECEIPT_GOT_ROWS) | RECEIPT_ACCEPTED;
		}
	}
}

void
receipts_drop(Receipts *receipts, DayRange days)
{
	ListCell *cell;

	foreach (cell, receipts->days)
	{
		DateADT day = ((Receipt *) lfirst(cell))->read.day;

		if (day >= days.first && day <= days.last)
			receipts->days = foreach_delete_current(receipts->days, cell);
	}
	if (days.first <= receipts->since && days.last >= receipts->since)
		receipts->since = DATEVAL_NOEND;
}

List *
receipts_slices(const Receipts *receipts)
{
	List *slices = NIL;
	ListCell *cell;

	foreach (cell, receipts->days)
	{
		Receipt *receipt = lfirst(cell);

		if (receipt->read.rows > 0)
			slices = lappend(slices, memcpy(palloc(sizeof(Slice)), &receipt->read, sizeof(Slice)));
	}
	return slices;
}

DateADT
receipts_oldest_day(const Receipts *receipts)
{
	ListCell *cell;

	foreach (cell, receipts->days)
	{
		const Slice *read = &((Receipt *) lfirst(cell))->read;

		if (read->rows > 0 && read->day != NO_DAY_SLICE)
			return read->day;
	}
	return DATEVAL_NOEND;
}

static bool
is_of_ingredient(const CatalogRow *row)
{
	return is_ingredient_purpose(catalog_get_text(row, COLUMN_END_COLUMN));
}

List *
receipts_tables(Oid reader)
{
	List *tables = NIL;
	CatalogScan scan;

	catalog_scan_target(&scan, "receipts", reader, false);
	while (catalog_scan_next(&scan, ForwardScanDirection))
	{
		char *name;
		Oid table;

		if (DatumGetInt32(scan.row.values[COLUMN_PART]) != 0 || is_of_ingredient(&scan.row))
			continue;
		name = catalog_get_text(&scan.row, COLUMN_INPUT);
		table = *name ? table_named(name) : reader;
		if (OidIsValid(table))
			tables = list_append_unique_oid(tables, table);
	}
	catalog_scan_end(&scan);
	return tables;
}

static bool
is_part_of_any(const CatalogRow *row, List *keys)
{
	ListCell *cell;

	foreach (cell, keys)
	{
		int column = COLUMN_INPUT;

		while (column < COLUMN_PART &&
			   datum_image_eq(row->values[column], ((CatalogRow *) lfirst(cell))->values[column],
							  false, -1))
			column++;
		if (column == COLUMN_PART)
			return true;
	}
	return false;
}

void
receipts_keep_only(Oid reader, List *kept)
{
	List *keys = NIL;
	CatalogScan scan;
	ListCell *cell;

	foreach (cell, kept)
	{
		CatalogRow *key = palloc(sizeof(CatalogRow));

		*key = key_row(lfirst(cell));
		keys = lappend(keys, key);
	}
	catalog_scan_target(&scan, "receipts", reader, true);
	while (catalog_scan_next(&scan, ForwardScanDirection))
	{
		if (!is_part_of_any(&scan.row, keys) && (kept == NIL || !is_of_ingredient(&scan.row)))
			catalog_scan_delete(&scan);
	}
	catalog_scan_end(&scan);
}
