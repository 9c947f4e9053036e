/* "Order ID", "order_id" and "orderId" are one column: case and what parts words do not count. */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "mb/pg_wchar.h"
#include "parser/scansup.h"
#include "utils/formatting.h"

#include "file/headings.h"

#define UTF8_NO_BREAK_SPACE "\xC2\xA0"

/* Reading further would only be slow: a name holds a quarter of it. */
#define MAX_HEADING_BYTES (4 * NAMEDATALEN)

typedef struct ColumnKey
{
	char *key;
	const char *name;
	int column;
} ColumnKey;

struct ColumnFinder
{
	int count;
	ColumnKey keys[FLEXIBLE_ARRAY_MEMBER]; /* in order of key */
};

static int
space_length(const char *text)
{
	if (GetDatabaseEncoding() == PG_UTF8 && strncmp(text, UTF8_NO_BREAK_SPACE, 2) == 0)
		return 2;
	return scanner_isspace(*text);
}

/* In lower case, with one underscore between words.  It is empty for a blank heading. */
char *
name_for_heading(const char *heading, int length)
{
	char *name = str_tolower(heading, pg_mbcliplen(heading, length, MAX_HEADING_BYTES),
							 DEFAULT_COLLATION_OID);
	char *out = name;
	bool after_space = false;

	for (const char *in = name; *in != '\0';)
	{
		int space = space_length(in);

		if (space == 0 && after_space && out > name)
			*out++ = '_';
		if (space == 0)
			*out++ = *in++;
		in += space;
		after_space = space > 0;
	}
	name[pg_mbcliplen(name, (int) (out - name), NAMEDATALEN - 1)] = '\0';
	return name;
}

static char *
key_of(const char *heading, int length)
{
	char *key = name_for_heading(heading, length);
	char *out = key;

	for (const char *in = key; *in != '\0'; in++)
	{
		if (*in != '_' && *in != '-')
			*out++ = *in;
	}
	*out = '\0';
	return key;
}

static int
compare_keys(const void *a, const void *b)
{
	return strcmp(((const ColumnKey *) a)->key, ((const ColumnKey *) b)->key);
}

ColumnFinder *
column_finder(TupleDesc columns)
{
	ColumnFinder *finder = palloc0(sizeof(ColumnFinder) + sizeof(ColumnKey) * columns->natts);

	for (int i = 0; i < columns->natts; i++)
	{
		const char *name = NameStr(TupleDescAttr(columns, i)->attname);

		if (!TupleDescAttr(columns, i)->attisdropped)
			finder->keys[finder->count++] =
				(ColumnKey){key_of(name, (int) strlen(name)), pstrdup(name), i};
	}
	qsort(finder->keys, finder->count, sizeof(ColumnKey), compare_keys);
	return finder;
}

/* Among columns such as "id" and "_id", the one that is spelled most like the heading. */
static int
closest_column(const ColumnFinder *finder, const ColumnKey *found, const char *heading, int length)
{
	const ColumnKey *end = finder->keys + finder->count;
	char *name = name_for_heading(heading, length);
	int column;

	while (found > finder->keys && compare_keys(found - 1, found) == 0)
		found--;
	column = found->column;
	for (const ColumnKey *other = found; other < end && compare_keys(other, found) == 0; other++)
	{
		if (strlen(other->name) == length && memcmp(other->name, heading, length) == 0)
			return other->column;
		if (strcmp(other->name, name) == 0)
			column = other->column;
	}
	return column;
}

/* Counted from 0, or NO_COLUMN. */
int
column_of_heading(const ColumnFinder *finder, const char *heading, int length)
{
	ColumnKey wanted = {key_of(heading, length)};
	const ColumnKey *found =
		bsearch(&wanted, finder->keys, finder->count, sizeof(ColumnKey), compare_keys);

	pfree(wanted.key);
	return found != NULL ? closest_column(finder, found, heading, length) : NO_COLUMN;
}
