/*
 * Has COPY's parser split rows into fields.
 *
 * It is handed one row at a time, because left to itself it would drop the quotes
 * from a bare 'say "hi"', join two lines that each hold an inch mark, take a line
 * "\." for the end of the file, and read a line of any length.  Such fields are
 * quoted on the way.  A line with no quote goes straight through.
 */
#include "postgres.h"

#include "access/table.h"
#include "commands/copy.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"

#include "catalog/access.h"
#include "file/csv.h"

struct CsvReader
{
	LineReader *lines;
	FilePlace *place;
	Dialect dialect;
	Relation any_table; /* COPY wants one, though it gets no rows */
	CopyFromState copy;
	StringInfoData row; /* its cursor is how much COPY has taken */
};

/* COPY's callback takes no state. */
static StringInfo row_for_copy;

static int
give_to_copy(void *buffer, int least, int most)
{
	int count = Min(most, row_for_copy->len - row_for_copy->cursor);

	memcpy(buffer, row_for_copy->data + row_for_copy->cursor, count);
	row_for_copy->cursor += count;
	return count;
}

static DefElem *
copy_option(char *name, const char *value)
{
	return makeDefElem(name, (Node *) makeString(pstrdup(value)), -1);
}

CsvReader *
csv_begin(LineReader *lines, FilePlace *place, Dialect dialect)
{
	CsvReader *reader = palloc(sizeof(CsvReader));
	Line title;

	*reader =
		(CsvReader){lines, place, dialect, table_open(catalog_relid("files"), AccessShareLock)};
	initStringInfo(&reader->row);
	reader->copy =
		BeginCopyFrom(NULL, reader->any_table, NULL, NULL, false, give_to_copy, NIL,
					  list_make3(copy_option("format", "csv"),
								 copy_option("delimiter", (char[]){dialect.delimiter, '\0'}),
								 copy_option("encoding", GetDatabaseEncodingName())));
	for (int line = 1; line < dialect.header_line; line++)
		lines_next(lines, &title);
	return reader;
}

static void
append_bare(CsvReader *reader, Cursor text)
{
	StringInfo row = &reader->row;
	int length;

	while (reader->dialect.is_padded && skip_char(&text, ' '))
		;
	length = (int) (text.end - text.next);
	if (length == 0 || (*text.next != '\\' && memchr(text.next, '"', length) == NULL))
	{
		appendBinaryStringInfo(row, text.next, length);
		return;
	}
	appendStringInfoChar(row, '"');
	for (; text.next < text.end; text.next++)
	{
		if (*text.next == '"')
			appendStringInfoChar(row, '"');
		appendStringInfoChar(row, *text.next);
	}
	appendStringInfoChar(row, '"');
}

/* Reads on until the quotes close.  "line" and "rest" are then those of the field's last line. */
static void
append_quoted(CsvReader *reader, Field field, Line *line, Cursor *rest)
{
	StringInfo row = &reader->row;
	int64 first_line = reader->place->line;

	appendStringInfoChar(row, '"');
	for (;;)
	{
		bool has_more;

		appendBinaryStringInfo(row, field.text.next, (int) (field.text.end - field.text.next));
		require_line_fits(row->len);
		if (field.kind != FIELD_OPEN)
			break;
		appendStringInfoString(row, line->ending);
		has_more = lines_next(reader->lines, line);
		reader->place->line = first_line;
		if (!has_more)
			ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
					errmsg("a quote is never closed"));
		*rest = (Cursor){line->text, line->text + line->length};
		field = field_scan(rest, reader->dialect.delimiter, true);
	}
	if (field.kind == FIELD_MALFORMED)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("a quoted value goes on after its closing quote"),
				errhint("A quote within quotes must be doubled."));
	appendStringInfoChar(row, '"');
}

static void
append_fields(CsvReader *reader, Line line)
{
	char delimiter = reader->dialect.delimiter;
	Cursor rest = {line.text, line.text + line.length};

	for (;;)
	{
		Field field = field_scan(&rest, delimiter, false);

		if (field.kind == FIELD_BARE)
			append_bare(reader, field.text);
		else if (field.kind != FIELD_QUOTED || field.text.next < field.text.end ||
				 !reader->dialect.quotes_all)
			append_quoted(reader, field, &line, &rest);
		if (!skip_char(&rest, delimiter))
			return;
		appendStringInfoChar(&reader->row, delimiter);
	}
}

int
csv_next(CsvReader *reader, char ***fields)
{
	Line line;
	int count = 0;

	if (!lines_next(reader->lines, &line))
		return 0;
	resetStringInfo(&reader->row);
	if (reader->dialect.is_padded || line.text[0] == '\\' || memchr(line.text, '"', line.length))
		append_fields(reader, line);
	else
		appendBinaryStringInfo(&reader->row, line.text, line.length);
	appendStringInfoCharMacro(&reader->row, '\n');

	row_for_copy = &reader->row;
	if (!NextCopyFromRawFields(reader->copy, fields, &count))
		elog(ERROR, "COPY found no row in a line");
	Assert(reader->row.cursor == reader->row.len);
	return count;
}

void
csv_end(CsvReader *reader)
{
	EndCopyFrom(reader->copy);
	table_close(reader->any_table, AccessShareLock);
}
