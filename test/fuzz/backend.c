/* The few server functions that the parsers call, on top of the C library's calendar. */
#include "postgres.h"

#include <time.h>

#include "utils/builtins.h"
#include "utils/datetime.h"

#undef sprintf

const int day_tab[2][13] = {{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31},
							{31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}};

void
j2date(int jd, int *year, int *month, int *day)
{
	time_t midnight = ((time_t) jd - UNIX_EPOCH_JDATE) * SECS_PER_DAY;
	const struct tm *civil = gmtime(&midnight);

	*year = civil->tm_year + 1900;
	*month = civil->tm_mon + 1;
	*day = civil->tm_mday;
}

/* Like the server's, this writes no terminator. */
char *
pg_ultostr_zeropad(char *str, uint32 value, int32 minwidth)
{
	char digits[MAXINT8LEN + 1];
	size_t length = sprintf(digits, "%0*u", minwidth, value);

	return mempcpy(str, digits, length);
}
