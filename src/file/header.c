/* Finds a file's format and header, and adds the columns that are new in it. */
#include "postgres.h"

#include "access/htup_details.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "file/csv.h"
#include "file/filler.h"
#include "file/header.h"
#include "file/headings.h"
#include "file/json_lines.h"
#include "table/alter.h"
#include "table/arguments.h"

/* The sample ends with the line that passes this. */
#define SAMPLE_BYTES (256 * 1024)

typedef struct Probe
{
	const FileFeed *feed;
	FilePlace place;
	TupleDesc columns;
	ColumnFinder *finder;
	bool has_columns; /* for the files to fill */
	FileHeader header;
	List *new_names;
} Probe;

/* Whether it would be NULL, unless a file gave it. */
static bool
needs_file(const FileFeed *feed, Form_pg_attribute column)
{
	const char *name = NameStr(column->attname);

	return !column->attisdropped && !column->atthasdef && !column->attidentity &&
		   !same_text(name, feed->day_column) && !same_text(name, FILE_NAME_COLUMN) &&
		   !same_text(name, FILE_LINE_COLUMN);
}

/* For each heading its column, or NO_COLUMN. */
int *
header_columns(TupleDesc columns, char **headings, int count)
{
	ColumnFinder *finder = column_finder(columns);
	int *found = palloc(sizeof(int) * count);

	for (int i = 0; i < count; i++)
		found[i] = is_blank(headings[i])
					   ? NO_COLUMN
					   : column_of_heading(finder, headings[i], (int) strlen(headings[i]));
	return found;
}

static bool
is_column(void *finder, const char *heading, int length)
{
	return column_of_heading(finder, heading, length) != NO_COLUMN;
}

/* Returns false if an earlier heading has taken the name. */
static bool
add_new_name(Probe *probe, const char *heading)
{
	char *name = name_for_heading(heading, (int) strlen(heading));

	if (names_contain(probe->new_names, name))
		return false;
	if (probe->columns->natts + list_length(probe->new_names) >= MaxHeapAttributeNumber)
		ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
				errmsg("a table can have at most %d columns", MaxHeapAttributeNumber));
	if (*name != '\0')
		probe->new_names = lappend(probe->new_names, name);
	return true;
}

static void
match_headings(Probe *probe, char **headings, int count)
{
	int *found = header_columns(probe->columns, headings, count);
	bool *is_given = palloc0(probe->columns->natts);
	List *absent = NIL;

	for (int i = 0; i < count; i++)
	{
		if (is_blank(headings[i]))
			continue;
		if (found[i] == NO_COLUMN ? !add_new_name(probe, headings[i]) : is_given[found[i]])
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("the header names column \"%s\" twice", headings[i]));
		if (found[i] != NO_COLUMN)
			is_given[found[i]] = true;
	}
	for (int i = 0; i < probe->columns->natts; i++)
	{
		if (!is_given[i] && needs_file(probe->feed, TupleDescAttr(probe->columns, i)))
			absent = lappend(absent, NameStr(TupleDescAttr(probe->columns, i)->attname));
	}
	if (absent != NIL)
		ereport(WARNING, errmsg("file \"%s\" has no column for %s, so its rows get NULL there",
								probe->place.path, names_to_sql(absent, "")));
}

static void
probe_delimited(Probe *probe, Cursor sample)
{
	Dialect dialect = dialect_detect(sample, probe->has_columns ? is_column : NULL, probe->finder);
	CsvReader *reader;
	char **headings;
	int count;

	probe->place.line = 0;
	if (dialect.header_line == 0)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT), errmsg("it has no header"),
				errdetail("None of its first %d lines names a column of \"%s\".", SAMPLE_LINES,
						  get_rel_name(probe->feed->target)),
				errhint("Separate the names with commas, semicolons, tabs or \"|\"."));
	probe->header = (FileHeader){FORMAT_DELIMITED, dialect};
	reader = csv_begin(lines_open(&probe->place, probe->feed->encoding), &probe->place, dialect);
	count = csv_next(reader, &headings);
	match_headings(probe, headings, count);
	csv_end(reader);
}

/* Keys come and go, so they add columns only to a table that has none. */
static void
probe_json(Probe *probe, const char *line)
{
	ListCell *cell;

	probe->header.format = FORMAT_JSON_LINES;
	if (probe->has_columns)
		return;
	foreach (cell, json_line_keys(line))
	{
		if (!is_column(probe->finder, lfirst(cell), (int) strlen(lfirst(cell))))
			add_new_name(probe, lfirst(cell));
	}
	add_new_name(probe, DOCUMENT_COLUMN);
}

static bool
looks_like_json(const char *line)
{
	Cursor text = {line, line + strlen(line)};

	skip_spaces(&text);
	if (!skip_char(&text, '['))
		return skip_char(&text, '{');
	skip_spaces(&text);
	return text.next == text.end || skip_char(&text, '{');
}

static void
probe_file(void *state)
{
	Probe *probe = state;
	LineReader *lines = lines_open(&probe->place, probe->feed->encoding);
	StringInfoData sample;
	bool has_text = false;
	Line line;

	initStringInfo(&sample);
	while (!(has_text && (probe->place.line >= SAMPLE_LINES || sample.len > SAMPLE_BYTES)) &&
		   lines_next(lines, &line))
	{
		if (!has_text && looks_like_json(line.text))
		{
			probe_json(probe, line.text);
			return;
		}
		has_text |= !is_blank(line.text);
		if (probe->place.line <= SAMPLE_LINES)
			appendStringInfo(&sample, "%s\n", has_text ? line.text : "");
	}
	if (has_text)
		probe_delimited(probe, (Cursor){sample.data, sample.data + sample.len});
}

static void
add_columns(const Probe *probe)
{
	List *changes = NIL;
	ListCell *cell;

	foreach (cell, probe->new_names)
	{
		const char *name = lfirst(cell);
		bool is_document =
			probe->header.format == FORMAT_JSON_LINES && same_text(name, DOCUMENT_COLUMN);

		if (probe->has_columns)
			ereport(NOTICE, errmsg("adding column \"%s\" to \"%s\"", name,
								   get_rel_name(probe->feed->target)));
		changes = lappend(changes, psprintf("ADD COLUMN %s pg_catalog.%s", quote_identifier(name),
											is_document ? "jsonb" : "text"));
	}
	table_alter(probe->feed->target, changes);
}

/* Afterwards each of the file's headings has a column.  The table must not be open. */
FileHeader
header_adopt(const FileFeed *feed, const DeliveredFile *file)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "warehouse header", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(memory);
	Probe probe = {.feed = feed, .place.path = file->path, .columns = feed_columns(feed)};

	probe.finder = column_finder(probe.columns);
	for (int i = 0; i < probe.columns->natts; i++)
		probe.has_columns |= needs_file(feed, TupleDescAttr(probe.columns, i));
	with_place_in_errors(&probe.place, probe_file, &probe);
	add_columns(&probe);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(memory);
	return probe.header;
}
