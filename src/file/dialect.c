/*
 * Finds the delimiter and the header by reading the first lines with each
 * delimiter in turn.
 *
 * If the table has columns, the header is the row that names most of them.
 * Otherwise it goes by shape: the delimiter is the one that gives most rows the
 * same width, and the header is the first row that fills over half of that, unless
 * a later row of names shows that to be part of the title.
 */
#include "postgres.h"

#include "file/dialect.h"

#define DELIMITERS ",;\t|"

typedef struct SampleRow
{
	int line;
	int width;
	int filled;
	int columns; /* of the table, that it names */
	bool has_number;
	bool is_padded;
	bool has_bare;
	bool follows_gap; /* the row before it is empty */
} SampleRow;

static void
skip_blanks(Cursor *text)
{
	while (skip_char(text, ' '))
		;
}

static bool
at_field_end(const Cursor *text, char delimiter)
{
	return text->next == text->end || *text->next == delimiter || *text->next == '\n';
}

static Field
scan_bare(Cursor *text, const char *start, char delimiter)
{
	text->next = start;
	while (!at_field_end(text, delimiter))
		text->next++;
	return (Field){FIELD_BARE, {start, text->next}};
}

/*
 * Leaves the cursor at the delimiter or line break that ends the field.  Programs
 * that write tabs often quote nothing, so there a malformed field is bare.
 */
Field
field_scan(Cursor *text, char delimiter, bool within_quotes)
{
	const char *start = text->next;
	Field field;

	if (!within_quotes)
	{
		skip_blanks(text);
		if (!skip_char(text, '"'))
			return scan_bare(text, start, delimiter);
	}
	field = (Field){FIELD_OPEN, *text};
	do
	{
		const char *quote = memchr(text->next, '"', text->end - text->next);

		text->next = quote != NULL ? quote + 1 : text->end;
		if (quote == NULL)
			return field;
	} while (skip_char(text, '"'));
	field.text.end = text->next - 1;
	skip_blanks(text);
	field.kind = at_field_end(text, delimiter) ? FIELD_QUOTED : FIELD_MALFORMED;
	if (field.kind == FIELD_MALFORMED && delimiter == '\t' && !within_quotes)
		return scan_bare(text, start, delimiter);
	return field;
}

/* Returns false if its quotes make no sense. */
static bool
read_row(Cursor *text, char delimiter, HeadingTest is_column, void *state, SampleRow *row)
{
	do
	{
		Field field;

		row->is_padded &= row->width == 0 || (text->next < text->end && *text->next == ' ');
		field = field_scan(text, delimiter, false);
		if (field.kind == FIELD_OPEN || field.kind == FIELD_MALFORMED)
			return false;
		row->width++;
		row->has_bare |= field.kind == FIELD_BARE;
		skip_spaces(&field.text);
		if (field.text.next == field.text.end)
			continue;
		row->filled++;
		row->has_number |= at_digit(&field.text);
		row->columns += is_column != NULL &&
						is_column(state, field.text.next, (int) (field.text.end - field.text.next));
	} while (skip_char(text, delimiter));
	skip_char(text, '\n');
	row->is_padded &= row->width > 1;
	return true;
}

/* Returns how many rows there are, not counting the empty ones. */
static int
read_rows(Cursor text, char delimiter, HeadingTest is_column, void *state, SampleRow *rows)
{
	bool follows_gap = false;
	int count = 0;

	for (int line = 1; line <= SAMPLE_LINES && text.next < text.end;)
	{
		const char *start = text.next;
		SampleRow row = {.line = line, .is_padded = true, .follows_gap = follows_gap};

		if (!read_row(&text, delimiter, is_column, state, &row))
		{
			const char *line_end = memchr(start, '\n', text.end - start);

			text.next = line_end != NULL ? line_end + 1 : text.end;
		}
		else if (row.filled > 0)
			rows[count++] = row;
		follows_gap = row.filled == 0;
		for (; start < text.next; start++)
			line += *start == '\n';
	}
	return count;
}

static const SampleRow *
header_by_names(const SampleRow *rows, int count, int *score)
{
	const SampleRow *header = NULL;

	for (int i = 0; i < count; i++)
	{
		if (rows[i].columns > *score)
			*score = (header = &rows[i])->columns;
	}
	return header;
}

/* The width of most rows, or the greater of two; "agreeing" is how many have it. */
static int
usual_width(const SampleRow *rows, int count, int *agreeing)
{
	int width = 0;

	*agreeing = 0;
	for (int i = 0; i < count; i++)
	{
		int same = 0;

		for (int j = 0; j < count; j++)
			same += rows[j].width == rows[i].width;
		if (same > *agreeing || (same == *agreeing && rows[i].width > width))
		{
			*agreeing = same;
			width = rows[i].width;
		}
	}
	return width;
}

static const SampleRow *
header_by_shape(const SampleRow *rows, int count, int *score)
{
	const SampleRow *header = NULL;
	int agreeing, fullest = 0;
	int width = usual_width(rows, count, &agreeing);

	/* Any delimiter that a file lacks gives it one column. */
	agreeing = width > 1 ? agreeing + 1 : 1;
	if (agreeing <= *score)
		return NULL;
	*score = agreeing;
	for (int i = 0; i < count; i++)
		fullest = Max(fullest, Min(rows[i].filled, width));
	for (const SampleRow *row = rows; row < rows + count; row++)
	{
		if (header == NULL
				? row->filled * 2 > fullest
				: !row->has_number && row->filled <= width &&
					  (row->filled > header->filled ||
					   (row->filled == header->filled && header->has_number && row->follows_gap)))
			header = row;
	}
	return header;
}

/* The sample's lines end with LF.  "is_column" is NULL if the table has no columns to go by. */
Dialect
dialect_detect(Cursor sample, HeadingTest is_column, void *state)
{
	Dialect dialect = {0};
	int score = 0;

	for (const char *delimiter = DELIMITERS; *delimiter != '\0'; delimiter++)
	{
		SampleRow rows[SAMPLE_LINES];
		int count = read_rows(sample, *delimiter, is_column, state, rows);
		const SampleRow *header =
			(is_column != NULL ? header_by_names : header_by_shape)(rows, count, &score);

		if (header != NULL)
			dialect = (Dialect){*delimiter, header->line, header->is_padded, !header->has_bare};
	}
	return dialect;
}
