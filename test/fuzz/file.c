/* Reads each input as the start of a file, as a date, and as a path followed by a name. */
#include "postgres.h"

#include "file/date_text.h"
#include "file/dialect.h"
#include "file/pattern.h"

#include "fuzz.h"

static bool
is_column(void *sample, const char *heading, int length)
{
	assert(length > 0 && heading >= ((Cursor *) sample)->next &&
		   heading + length <= ((Cursor *) sample)->end);
	return heading[0] == 'i';
}

/* COPY is handed what is within a field's quotes, and would go wrong on a quote that stands alone.
 */
static void
read_fields(Cursor text, char delimiter)
{
	do
	{
		Field field = field_scan(&text, delimiter, false);

		assert(field.text.next <= field.text.end && field.text.end <= text.next &&
			   text.next <= text.end);
		for (const char *at = field.text.next; at < field.text.end; at++)
		{
			if (field.kind == FIELD_BARE)
				assert(*at != delimiter && *at != '\n');
			else if (*at == '"')
			{
				at++;
				assert(at < field.text.end && *at == '"');
			}
		}
	} while (skip_char(&text, delimiter) || skip_char(&text, '\n'));
}

static void
read_as_file(Cursor text, HeadingTest test)
{
	Dialect dialect = dialect_detect(text, test, &text);
	int lines = 1;

	for (const char *at = text.next; at < text.end; at++)
		lines += *at == '\n';
	assert(dialect.header_line <= Min(lines, SAMPLE_LINES));
	if (dialect.header_line > 0)
		read_fields(text, dialect.delimiter);
}

/* A day that is found in a name must find the name again. */
static void
read_as_path(char *text)
{
	char *name = strchr(text, '\n');
	DateADT day = UNDATED;
	const char *part;

	if (name == NULL)
		return;
	*name++ = '\0';
	if (pattern_fault(text) != NULL)
		return;
	part = strrchr(text, '/') + 1;
	if (!pattern_match(part, name, &day))
		return;
	assert((day != UNDATED) == pattern_has_day(part));
	assert(pattern_match(part, name, &day));
}

int
LLVMFuzzerTestOneInput(const uint8 *data, size_t size)
{
	Cursor bytes = {(const char *) data, (const char *) data + size};
	char *text = strndup(bytes.next, size);

	read_as_file(bytes, NULL);
	read_as_file(bytes, is_column);
	assert(date_clarity(text) != DATE_NEEDS_ORDER || strpbrk(text, "0123456789") != NULL);
	assert(!time_names_zone(text) || strchr(text, ':') != NULL);
	read_as_path(text);
	free(text);
	return 0;
}
