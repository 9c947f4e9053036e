/* Reads the "{element, ...}" in which trails and daysets are written. */
#include "postgres.h"

#include "common/int.h"

#include "behavior/list_text.h"

bool
parse_integer(Cursor *text, int64 *value)
{
	int sign = skip_char(text, '-') ? -1 : 1;

	if (!at_digit(text))
		return false;
	for (*value = 0; at_digit(text); text->next++)
		if (pg_mul_s64_overflow(*value, 10, value) ||
			pg_add_s64_overflow(*value, sign * (*text->next - '0'), value))
			return false;
	return true;
}

/* A bound on the elements of a list, each of which starts with a date. */
size_t
most_list_elements(Cursor text)
{
	return (text.end - text.next) / strlen("20000101,") + 1;
}

/* Reads all of "{element, ...}".  On a problem, the cursor is at the part that has it. */
const char *
parse_list(Cursor *text, ElementParser parser, void *arg)
{
	skip_spaces(text);
	if (!skip_char(text, '{'))
		return "The value must start with \"{\".";
	skip_spaces(text);
	if (!skip_char(text, '}'))
	{
		do
		{
			skip_spaces(text);

			Cursor element = *text;
			const char *problem = parser(&element, arg);

			if (problem != NULL)
				return problem;
			*text = element;
			skip_spaces(text);
		} while (skip_char(text, ','));
		if (!skip_char(text, '}'))
			return "Expected \",\" or \"}\".";
	}
	skip_spaces(text);
	return text->next == text->end ? NULL : "Nothing may follow \"}\".";
}
