/* A day is found in a name by writing each candidate into the pattern, and asking fnmatch(). */
#include "postgres.h"

#include <fnmatch.h>

#include "file/pattern.h"

/* 1970 through 2099.  More would find days inside the times and serial numbers of names. */
#define FIRST_NAMED_DAY ((DateADT) -10957)
#define LAST_NAMED_DAY ((DateADT) 36524)

typedef struct Placeholder
{
	const char *text;
	DayFormat format;
} Placeholder;

static const Placeholder *
placeholder_at(const char *brace)
{
	static const Placeholder placeholders[] = {{"{YYYY-MM-DD}", DAY_FORMAT_ISO},
											   {"{YYYYMMDD}", DAY_FORMAT_COMPACT}};

	for (int i = 0; i < lengthof(placeholders); i++)
	{
		if (strncmp(brace, placeholders[i].text, strlen(placeholders[i].text)) == 0)
			return &placeholders[i];
	}
	return NULL;
}

/* What is wrong with a whole path, or NULL.  The other functions take parts of one that passed. */
const char *
pattern_fault(const char *pattern)
{
	if (pattern[0] != '/')
		return "It must be absolute.";
	if (strlen(pattern) >= MAXPGPATH)
		return "It is too long.";
	if (pattern[strlen(pattern) - 1] == '/')
		return "It must name files, as *.csv does, and not a folder.";
	for (const char *brace = pattern; (brace = strchr(brace, '{')) != NULL; brace++)
	{
		if (placeholder_at(brace) == NULL)
			return "A day is written {YYYY-MM-DD} or {YYYYMMDD}.";
	}
	return NULL;
}

bool
pattern_has_day(const char *pattern)
{
	return strchr(pattern, '{') != NULL;
}

bool
pattern_is_literal(const char *pattern)
{
	return strpbrk(pattern, "{*?[") == NULL;
}

/* A day is shorter than its placeholder, so the result fits. */
void
pattern_fill(const char *pattern, DateADT day, char out[MAXPGPATH])
{
	while (*pattern != '\0')
	{
		const Placeholder *placeholder = day != UNDATED ? placeholder_at(pattern) : NULL;

		if (placeholder == NULL)
		{
			*out++ = *pattern++;
			continue;
		}
		out = print_day(out, day, placeholder->format);
		pattern += strlen(placeholder->text);
	}
	*out = '\0';
}

/* Uploads in progress commonly have hidden names, which only a dot in the pattern matches. */
static bool
matches_on(const char *pattern, DateADT day, const char *name)
{
	char filled[MAXPGPATH];

	pattern_fill(pattern, day, filled);
	return fnmatch(filled, name, FNM_PERIOD | FNM_NOESCAPE) == 0;
}

/* For one name of a path.  If "day" is UNDATED, it becomes the first in the name that fits. */
bool
pattern_match(const char *pattern, const char *name, DateADT *day)
{
	const Placeholder *placeholder;
	int length;

	if (*day != UNDATED || !pattern_has_day(pattern))
		return matches_on(pattern, *day, name);
	placeholder = placeholder_at(strchr(pattern, '{'));
	length = (int) (strlen(placeholder->text) - strlen("{}"));
	for (const char *at = name; strnlen(at, length) == length; at++)
	{
		ParsedDay parsed;

		if (day_parse(at, length, &parsed) && parsed.day >= FIRST_NAMED_DAY &&
			parsed.day <= LAST_NAMED_DAY && matches_on(pattern, parsed.day, name))
		{
			*day = parsed.day;
			return true;
		}
	}
	return false;
}
