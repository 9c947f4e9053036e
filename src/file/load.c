/*
 * Loads a delivery in three steps: read each file's header, adding columns; pass
 * every row to one overwrite; list the files again.
 *
 * No system says portably whether a file is still being written.  So a delivery
 * counts only if it has been left alone for a moment before it is read, and is
 * still the same afterwards.  A writer that pauses for longer is found out by the
 * next comparison, as a redelivery.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "day/day.h"
#include "file/csv.h"
#include "file/header.h"
#include "file/headings.h"
#include "file/json_lines.h"
#include "file/load.h"
#include "partition/overwrite.h"

#define QUIET_TIME (2 * USECS_PER_SEC)

typedef struct Load
{
	const FileFeed *feed;
	const Delivery *delivery;
	FileHeader *headers;
	TupleDesc columns;
	MemoryContext memory; /* the overwrite's */
	Overwrite *overwrite;
	RowFiller *filler;
	FilePlace place;
	int64 rows;
} Load;

static bool
is_as_listed(const FileFeed *feed, const Delivery *delivery)
{
	List *now = delivery_list(feed, delivery->day)->files;
	ListCell *before, *after;

	forboth (before, delivery->files, after, now)
	{
		const FilePrint *one = &((DeliveredFile *) lfirst(before))->print;
		const FilePrint *other = &((DeliveredFile *) lfirst(after))->print;

		if (one->name != other->name || one->stamp != other->stamp)
			return false;
	}
	return list_length(now) == list_length(delivery->files);
}

/* Waits, if a file has only just been written, to see whether more comes. */
bool
delivery_is_settled(const FileFeed *feed, const Delivery *delivery)
{
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz until = now;
	long left;
	ListCell *cell;

	foreach (cell, delivery->files)
		until = Max(until, Min(((DeliveredFile *) lfirst(cell))->written_at, now) + QUIET_TIME);
	while ((left = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), until)) > 0)
	{
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, left,
						 PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
	return until == now || is_as_listed(feed, delivery);
}

/* What the overwrite refuses may be an earlier row, so it is laid at no line. */
static void
put_row(Load *load, const DeliveredFile *file)
{
	TupleTableSlot *row = filler_finish(load->filler, file);

	MemoryContextSwitchTo(load->memory);
	load->place.line = 0;
	overwrite_put(load->overwrite, row);
}

/* The number of fields up to the last that is not blank. */
static int
filled_width(char **fields, int count)
{
	while (count > 0 && is_blank(fields[count - 1]))
		count--;
	return count;
}

static void
load_delimited(Load *load, const DeliveredFile *file, LineReader *lines, Dialect dialect)
{
	MemoryContext memory = CurrentMemoryContext;
	CsvReader *reader = csv_begin(lines, &load->place, dialect);
	char **fields = NULL;
	int count = csv_next(reader, &fields);
	int width = filled_width(fields, count);
	int *columns = header_columns(load->columns, fields, width);

	while ((count = csv_next(reader, &fields)) > 0)
	{
		int filled = filled_width(fields, count);

		if (filled == 0)
			continue;
		if (count < width || filled > width)
			ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
					errmsg_plural("the row has %d field, but the header has %d",
								  "the row has %d fields, but the header has %d", count, count,
								  width));
		MemoryContextSwitchTo(filler_clear(load->filler));
		for (int i = 0; i < width; i++)
		{
			if (columns[i] != NO_COLUMN)
				filler_set_text(load->filler, columns[i], fields[i]);
			else if (!is_blank(fields[i]))
				ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
						errmsg("field %d has a value, but no name in the header", i + 1));
		}
		put_row(load, file);
		MemoryContextSwitchTo(memory);
	}
	csv_end(reader);
}

static void
load_json_lines(Load *load, const DeliveredFile *file, LineReader *lines)
{
	JsonMapping *mapping = json_mapping(load->columns);
	Line line;

	while (lines_next(lines, &line))
	{
		if (is_blank(line.text))
			continue;
		MemoryContextSwitchTo(filler_clear(load->filler));
		json_line_fill(mapping, line.text, load->filler);
		put_row(load, file);
	}
}

static void
load_files(void *state)
{
	Load *load = state;
	MemoryContext memory =
		AllocSetContextCreate(load->memory, "warehouse file", ALLOCSET_DEFAULT_SIZES);
	ListCell *cell;

	foreach (cell, load->delivery->files)
	{
		DeliveredFile *file = lfirst(cell);
		const FileHeader *header = &load->headers[foreach_current_index(cell)];
		LineReader *lines;

		MemoryContextSwitchTo(memory);
		load->place.path = file->path;
		lines = lines_open(&load->place, load->feed->encoding);
		if (header->format == FORMAT_DELIMITED)
			load_delimited(load, file, lines, header->dialect);
		else
			load_json_lines(load, file, lines);
		file->print.content = lines_fingerprint(lines);
		MemoryContextSwitchTo(load->memory);
		MemoryContextReset(memory);
	}
	MemoryContextDelete(memory);
}

static void
end_overwrite(void *state)
{
	Load *load = state;

	load->rows = overwrite_end(load->overwrite);
}

/*
 * Sets the fingerprints of the files' contents.  Returns false if the files
 * changed meanwhile, and the caller must then roll back.
 */
bool
delivery_load(FileFeed *feed, Delivery *delivery, bool allow_empty, int64 *rows)
{
	Load load = {.feed = feed, .delivery = delivery, .memory = CurrentMemoryContext};
	DateADT day = delivery->day != UNDATED ? delivery->day : day_today(session_timezone);
	ListCell *cell;

	LockRelationOid(feed->target, ShareUpdateExclusiveLock);
	load.headers = palloc(sizeof(FileHeader) * list_length(delivery->files));
	foreach (cell, delivery->files)
		load.headers[foreach_current_index(cell)] = header_adopt(feed, lfirst(cell));
	feed_note_columns(feed, true);

	load.columns = feed_columns(feed);
	load.overwrite =
		overwrite_begin(feed->target, feed->day_column, load.columns, &day, allow_empty);
	load.filler = filler_begin(feed, day, &load.place);
	with_place_in_errors(&load.place, load_files, &load);
	filler_end(load.filler);

	/* A key that comes twice shows only now, and may be the fault of any of the files. */
	load.place = (FilePlace){list_length(delivery->files) == 1 ? load.place.path : NULL};
	with_place_in_errors(&load.place, end_overwrite, &load);
	*rows = load.rows;
	return is_as_listed(feed, delivery);
}
