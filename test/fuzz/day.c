/* Reads each input as a day column's text and as its integer. */
#include "postgres.h"

#include "utils/datetime.h"

#include "day/day.h"

#include "fuzz.h"

#undef sprintf

/* Filters compare a padded text with the day written out, so it must start with just that. */
static void
read_as_text(const char *text, size_t size)
{
	ParsedDay parsed;
	int year, month, day;
	char written[32];

	if (!day_parse(text, (int) size, &parsed))
		return;
	assert(parsed.day >= FIRST_DAY && parsed.day <= LAST_DAY);
	assert(parsed.time >= 0 && parsed.time < USECS_PER_DAY);
	assert(abs(parsed.offset) < TZDISP_LIMIT && (parsed.has_offset || parsed.offset == 0));
	j2date(parsed.day + POSTGRES_EPOCH_JDATE, &year, &month, &day);

	const char separator[] = {(char) parsed.format, '\0'};
	size_t length = sprintf(written, "%04d%s%02d%s%02d", year, separator, month, separator, day);

	assert(parsed.padded == (length <= size && memcmp(written, text, length) == 0));
}

static void
read_as_integer(const uint8 *data, size_t size)
{
	int64 id = 0;
	DateADT parsed;
	int year, month, day;

	memcpy(&id, data, Min(size, sizeof(id)));
	if (!day_from_id(id, &parsed))
		return;
	j2date(parsed + POSTGRES_EPOCH_JDATE, &year, &month, &day);
	assert(year * 10000 + month * 100 + day == id);
}

int
LLVMFuzzerTestOneInput(const uint8 *data, size_t size)
{
	read_as_text((const char *) data, size);
	read_as_integer(data, size);
	return 0;
}
