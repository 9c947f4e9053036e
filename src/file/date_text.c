/* Looks only at the runs of digits and letters; PostgreSQL reads what passes. */
#include "postgres.h"

#include "file/date_text.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool
is_month(const char *word)
{
	static const char months[] = "janfebmaraprmayjunjulaugsepoctnovdec";

	for (const char *month = months; *month != '\0'; month += 3)
	{
		if (strncasecmp(word, month, 3) == 0)
			return true;
	}
	return false;
}

/* It is clear if it begins with its year, or has a month's name and a year in full. */
DateClarity
date_clarity(const char *text)
{
	const char *first_digit = text + strcspn(text, DIGITS);
	size_t digits = strspn(first_digit, DIGITS);
	bool has_month = false, has_year = false;

	if (digits == 0)
		return strcasecmp(text + strspn(text, " +-"), "infinity") == 0 ? DATE_IS_CLEAR
																	   : DATE_IS_NONE;
	if (digits == strlen("YYYY") || digits == strlen("YYYYMMDD"))
		return DATE_IS_CLEAR;
	if (digits > 2)
		return DATE_IS_NONE;
	for (const char *at = text; *at != '\0';)
	{
		size_t number = strspn(at, DIGITS), word = strspn(at, LETTERS);

		/* Four digits after a time and a sign are its zone. */
		has_year |= number == strlen("YYYY") &&
					!(strchr("+-", at[-1]) != NULL && memchr(text, ':', at - text) != NULL);
		has_month |= word >= 3 && is_month(at);
		at += Max(number + word, 1);
	}
	return has_month && has_year ? DATE_IS_CLEAR : DATE_NEEDS_ORDER;
}

bool
time_names_zone(const char *text)
{
	const char *at = strchr(text, ':');

	while (at != NULL && *at != '\0')
	{
		size_t word = strspn(at, LETTERS);

		if (*at == '+' || *at == '-')
			return true;
		if (word > 0 &&
			(word != 2 || (strncasecmp(at, "am", 2) != 0 && strncasecmp(at, "pm", 2) != 0 &&
						   strncasecmp(at, "bc", 2) != 0)))
			return true;
		at += Max(word, 1);
	}
	return false;
}
