/*
 * Keeps warehouse_catalog.deliveries: for each day, a FilePrint of each file that
 * it was loaded from.
 *
 * Content is the truth, and a stamp only spares reading it.  So a file that was
 * touched, renamed, gzipped or restored to another machine is still the file that
 * was loaded.  The print of one that was cleared away stays, as long as its rows do.
 *
 * Prints would let another role test guesses at a file, so they are sealed.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "utils/fmgroids.h"

#include "catalog/access.h"
#include "file/delivery.h"
#include "file/lines.h"
#include "slice/sealed.h"

enum
{
	COLUMN_TARGET,
	COLUMN_DAY,
	COLUMN_CONTENTS
};

typedef struct LoadedFile
{
	FilePrint print; /* first, for compare_names() */
	bool has_name;	 /* a file of its name is there now */
	bool is_found;	 /* so is one with its content */
} LoadedFile;

typedef struct LoadedDay
{
	char *settings;
	int count;
	LoadedFile *files; /* in order of name */
} LoadedDay;

/* Those that decide what rows a file gives. */
static char *
settings_of(const FileFeed *feed)
{
	return psprintf("%s %s", pg_encoding_to_char(feed->encoding),
					feed->date_order ? feed->date_order : "");
}

static int
compare_names(const void *a, const void *b)
{
	uint64 one = ((const FilePrint *) a)->name, other = ((const FilePrint *) b)->name;

	return (one > other) - (one < other);
}

static bool
scan_day(CatalogScan *scan, Oid target, DateADT day, bool for_write)
{
	ScanKeyData keys[2];

	ScanKeyInit(&keys[0], COLUMN_TARGET + 1, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(target));
	ScanKeyInit(&keys[1], COLUMN_DAY + 1, BTEqualStrategyNumber, F_DATE_EQ, DateADTGetDatum(day));
	catalog_scan_begin(scan, "deliveries", NULL, keys, lengthof(keys), for_write);
	return catalog_scan_next(scan, ForwardScanDirection);
}

/* The bytes are the settings, a zero, and five big-endian words for each file. */
static LoadedDay
decode(const bytea *sealed)
{
	StringInfoData bytes = {.data = VARDATA_ANY(sealed) + sizeof(Seal),
							.len = (int) (VARSIZE_ANY_EXHDR(sealed) - sizeof(Seal))};
	int length = (int) strnlen(bytes.data, bytes.len);
	LoadedDay loaded = {.settings = pnstrdup(bytes.data, length)};

	pq_getmsgbytes(&bytes, length + 1);
	loaded.count = (bytes.len - bytes.cursor) / (int) (5 * sizeof(uint64));
	loaded.files = palloc0(sizeof(LoadedFile) * loaded.count);
	for (int i = 0; i < loaded.count; i++)
	{
		FilePrint *print = &loaded.files[i].print;

		print->name = pq_getmsgint64(&bytes);
		print->stamp = pq_getmsgint64(&bytes);
		print->size = pq_getmsgint64(&bytes);
		print->content.low = pq_getmsgint64(&bytes);
		print->content.high = pq_getmsgint64(&bytes);
	}
	qsort(loaded.files, loaded.count, sizeof(LoadedFile), compare_names);
	return loaded;
}

static LoadedDay
loaded_find(const FileFeed *feed, DateADT day)
{
	LoadedDay loaded = {0};
	CatalogScan scan;

	if (scan_day(&scan, feed->target, day, false))
		loaded = decode(DatumGetByteaPP(scan.row.values[COLUMN_CONTENTS]));
	catalog_scan_end(&scan);
	return loaded;
}

static void
encode_print(StringInfo bytes, const FilePrint *print)
{
	pq_sendint64(bytes, print->name);
	pq_sendint64(bytes, print->stamp);
	pq_sendint64(bytes, print->size);
	pq_sendint64(bytes, print->content.low);
	pq_sendint64(bytes, print->content.high);
}

/* The files that are there, and those of "before" that were cleared away. */
static void
store(const FileFeed *feed, const Delivery *delivery, const LoadedDay *before, const char *settings)
{
	CatalogRow row = {.values = {ObjectIdGetDatum(feed->target), DateADTGetDatum(delivery->day)}};
	StringInfoData bytes;
	CatalogScan scan;
	ListCell *cell;

	pq_begintypsend(&bytes);
	appendBinaryStringInfo(&bytes, (char *) &(Seal){.reader = feed->target}, sizeof(Seal));
	appendBinaryStringInfo(&bytes, settings, (int) strlen(settings) + 1);
	foreach (cell, delivery->files)
		encode_print(&bytes, &((DeliveredFile *) lfirst(cell))->print);
	for (int i = 0; i < before->count; i++)
	{
		if (!before->files[i].is_found && !before->files[i].has_name)
			encode_print(&bytes, &before->files[i].print);
	}
	row.values[COLUMN_CONTENTS] = PointerGetDatum(pq_endtypsend(&bytes));
	if (scan_day(&scan, feed->target, delivery->day, true))
		catalog_scan_update(&scan, &row);
	else
		catalog_scan_insert(&scan, &row);
	catalog_scan_end(&scan);
}

static LoadedFile *
namesake_of(const LoadedDay *loaded, const DeliveredFile *file)
{
	return loaded->count == 0 ? NULL
							  : bsearch(&file->print, loaded->files, loaded->count,
										sizeof(LoadedFile), compare_names);
}

static bool
claim(LoadedFile *loaded, const DeliveredFile *file)
{
	if (loaded == NULL || loaded->is_found ||
		!fingerprints_equal(loaded->print.content, file->print.content))
		return false;
	return loaded->is_found = true;
}

/* Reads the file.  Returns whether it is one that was loaded, and that no other accounts for. */
static bool
match_by_content(LoadedDay *loaded, DeliveredFile *file)
{
	if (!file_fingerprint(file->path, &file->print.content))
		return false;
	if (claim(namesake_of(loaded, file), file))
		return true;
	for (int i = 0; i < loaded->count; i++)
	{
		if (!loaded->files[i].has_name && claim(&loaded->files[i], file))
			return true;
	}
	return false;
}

/* Returns the files that their stamps do not vouch for.  "differs" if one is surely not as loaded.
 */
static List *
match_by_stamp(LoadedDay *loaded, const Delivery *delivery, bool *differs)
{
	List *doubtful = NIL;
	int named = 0;
	ListCell *cell;

	*differs = false;
	foreach (cell, delivery->files)
	{
		DeliveredFile *file = lfirst(cell);
		LoadedFile *namesake = namesake_of(loaded, file);

		*differs |= namesake == NULL || namesake->print.size != file->print.size;
		if (namesake != NULL)
		{
			named++;
			namesake->has_name = true;
			namesake->is_found = namesake->print.stamp == file->print.stamp;
			file->print.content = namesake->print.content;
		}
		if (namesake == NULL || !namesake->is_found)
			doubtful = lappend(doubtful, file);
	}

	/* A file with a new name may be an old one, if any is missing. */
	*differs &= named == loaded->count;
	return doubtful;
}

static DeliveryChange
compare_with(const FileFeed *feed, Delivery *delivery, LoadedDay *loaded, bool reads_all)
{
	DeliveryChange change = {.was_loaded = loaded->count > 0};
	List *doubtful = match_by_stamp(loaded, delivery, &change.arrived);
	ListCell *cell;

	foreach (cell, change.arrived && !reads_all ? NIL : doubtful)
		change.arrived |= !match_by_content(loaded, lfirst(cell));
	for (int i = 0; i < loaded->count; i++)
		change.cleared |= !loaded->files[i].is_found && !loaded->files[i].has_name;
	change.touched = doubtful != NIL && !change.arrived;
	change.redefined = change.was_loaded && strcmp(loaded->settings, settings_of(feed)) != 0;
	return change;
}

DeliveryChange
delivery_compare(const FileFeed *feed, Delivery *delivery, bool remember)
{
	LoadedDay loaded = loaded_find(feed, delivery->day);
	DeliveryChange change = compare_with(feed, delivery, &loaded, false);

	if (change.touched && remember)
		store(feed, delivery, &loaded, loaded.settings);
	return change;
}

/* After delivery_load(). */
void
delivery_record(const FileFeed *feed, const Delivery *delivery)
{
	store(feed, delivery, &(LoadedDay){0}, settings_of(feed));
}

/* If the day has lost files, those that it has now count as loaded. */
void
delivery_accept(const FileFeed *feed, Delivery *delivery)
{
	LoadedDay loaded = loaded_find(feed, delivery->day);

	if (compare_with(feed, delivery, &loaded, true).cleared)
		store(feed, delivery, &loaded, settings_of(feed));
}
