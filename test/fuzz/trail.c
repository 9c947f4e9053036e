/* Reads each input as a trail's text and as its bytes.  What is accepted must survive both forms.
 */
#include "postgres.h"

#include "behavior/trail_format.h"

#include "fuzz.h"

#undef qsort

static int
compare_events(const void *left, const void *right)
{
	const Event *a = left, *b = right;

	if (a->at != b->at)
		return a->at < b->at ? -1 : 1;
	return (a->value > b->value) - (a->value < b->value);
}

static void
check_time_prints(int64 at)
{
	char printed[TIME_TEXT_SIZE];
	Cursor text = {printed, print_time(printed, at, DAY_FORMAT_ISO)};
	int64 parsed;

	assert(parse_time(&text, &parsed) && text.next == text.end && parsed == at);
}

static uint8 *
encode_and_check(const Event *events, size_t count, size_t *size)
{
	Trail layout, trail;

	*size = trail_plan(events, count, &layout);

	uint8 *bytes = malloc(*size);

	trail_encode(&layout, events, bytes);
	assert(trail_open(bytes, *size, &trail) == NULL && trail_validate(&trail) == NULL);
	assert(trail.count == count);
	for (size_t i = 0; i < count; i++)
	{
		assert(trail_time(&trail, i) == events[i].at && trail_code(&trail, i) == events[i].value);
		check_time_prints(events[i].at);
	}
	return bytes;
}

static void
read_as_text(Cursor text)
{
	Event *events = malloc(most_list_elements(text) * sizeof(Event));
	size_t count, size;

	if (trail_parse(&text, events, &count) == NULL)
	{
		qsort(events, count, sizeof(Event), compare_events);
		free(encode_and_check(events, count, &size));
	}
	assert(text.next <= text.end);
	free(events);
}

/* Equality compares bytes, so only the bytes that the encoder writes may be accepted. */
static void
read_as_bytes(const uint8 *data, size_t size)
{
	Trail trail;
	size_t encoded_size;

	if (trail_open(data, size, &trail) != NULL || trail_validate(&trail) != NULL)
		return;

	Event *events = malloc(trail.count * sizeof(Event));

	for (size_t i = 0; i < trail.count; i++)
		events[i] = (Event){trail_time(&trail, i), trail_code(&trail, i)};

	uint8 *encoded = encode_and_check(events, trail.count, &encoded_size);

	assert(encoded_size == size && memcmp(encoded, data, size) == 0);
	free(encoded);
	free(events);
}

int
LLVMFuzzerTestOneInput(const uint8 *data, size_t size)
{
	read_as_text((Cursor){(const char *) data, (const char *) data + size});
	read_as_bytes(data, size);
	return 0;
}
