/* The bytes and the text of a trail.  Equal trails have equal bytes. */
#include "postgres.h"

#include "behavior/trail_format.h"

#define TRAIL_VERSION 1
#define MAX_UNIT_DIGITS 6
#define MAX_HEADER_SIZE (3 + sizeof(int64) + 2 * MAX_VARINT_SIZE)

typedef struct ParsedEvents
{
	Event *events;
	size_t count;
} ParsedEvents;

static const uint64 units[MAX_UNIT_DIGITS + 1] = {1, 10, 100, 1000, 10000, 100000, 1000000};

/* Reads the header.  After that, no access to an event can leave the buffer. */
const char *
trail_open(const uint8 *data, size_t size, Trail *trail)
{
	const uint8 *end = data + size;
	uint64 count;
	uint64 least_code;

	if (size == 0 || *data++ != TRAIL_VERSION)
		return "Its format version is unknown.";
	if (!read_varint(&data, end, &count))
		return "Its length is unreadable.";
	if (count == 0)
	{
		*trail = (Trail){0};
		return data == end ? NULL : "Its size does not match its length.";
	}
	if (end - data < 2 + sizeof(int64))
		return "Its header is cut off.";
	trail->count = count;
	trail->times.width = data[0] & 0x0F;
	trail->codes.width = data[0] >> 4;
	trail->unit_digits = data[1];
	trail->times.least = (int64) load64(data + 2);
	data += 2 + sizeof(int64);
	if (!read_varint(&data, end, &least_code) || trail->unit_digits > MAX_UNIT_DIGITS ||
		trail->times.width < 1 || trail->times.width > 8 || trail->codes.width < 1 ||
		trail->codes.width > 8)
		return "Its header is invalid.";
	if (count > size || count * (trail->times.width + trail->codes.width) != end - data)
		return "Its size does not match its length.";
	trail->unit = units[trail->unit_digits];
	trail->codes.least = unzigzag(least_code);
	trail->times.data = data;
	trail->codes.data = data + count * trail->times.width;
	return NULL;
}

/* Checks every event, and that trail_encode would have written just these bytes. */
const char *
trail_validate(const Trail *trail)
{
	uint64 time = 0, code = 0, least_code = PG_UINT64_MAX, greatest_code = 0;
	bool coarser = trail->unit_digits < MAX_UNIT_DIGITS;

	if (trail->count == 0)
		return NULL;
	for (size_t i = 0; i < trail->count; i++)
	{
		uint64 next_time = column_distance(&trail->times, i);
		uint64 next_code = column_distance(&trail->codes, i);

		if (next_time < time || (next_time == time && next_code < code))
			return "Its events are out of order.";
		time = next_time;
		code = next_code;
		least_code = Min(least_code, code);
		greatest_code = Max(greatest_code, code);
		coarser = coarser && time % 10 == 0;
	}
	if (!IS_VALID_TIMESTAMP(trail->times.least) ||
		time > ((uint64) END_TIMESTAMP - 1 - trail->times.least) / trail->unit)
		return "A time is out of range.";
	if (greatest_code > (uint64) PG_INT64_MAX - trail->codes.least)
		return "An event code is out of range.";
	if (coarser || column_distance(&trail->times, 0) != 0 || least_code != 0 ||
		trail->times.width != byte_width(time) || trail->codes.width != byte_width(greatest_code))
		return "It is not in its shortest form.";
	return NULL;
}

static const char *
parse_event(Cursor *text, void *arg)
{
	ParsedEvents *parsed = arg;
	Event event;

	if (!parse_time(text, &event.at))
		return "Expected a valid time such as 2024-09-23 10:30:00.";
	skip_spaces(text);
	if (!skip_char(text, '='))
		return "Expected \"=\" and an event code after the time.";
	skip_spaces(text);
	if (!parse_integer(text, &event.value))
		return "An event code must be a bigint.";
	parsed->events[parsed->count++] = event;
	return NULL;
}

/* Gives the events in the order of the text.  There must be room for most_list_elements. */
const char *
trail_parse(Cursor *text, Event *events, size_t *count)
{
	ParsedEvents parsed = {.events = events};
	const char *problem = parse_list(text, parse_event, &parsed);

	*count = parsed.count;
	return problem;
}

static uint8 *
write_header(const Trail *layout, uint8 *out)
{
	*out++ = TRAIL_VERSION;
	out = store_varint(out, layout->count);
	if (layout->count == 0)
		return out;
	*out++ = layout->times.width | layout->codes.width << 4;
	*out++ = layout->unit_digits;
	store64(out, layout->times.least);
	return store_varint(out + sizeof(int64), zigzag(layout->codes.least));
}

/* Chooses the layout of events that are sorted by time and code, and returns its size. */
size_t
trail_plan(const Event *events, size_t count, Trail *layout)
{
	uint8 header[MAX_HEADER_SIZE];
	int64 least = PG_INT64_MAX, greatest = PG_INT64_MIN;
	uint64 distance = 0;
	int digits = MAX_UNIT_DIGITS;

	for (size_t i = 0; i < count; i++)
	{
		distance = (uint64) events[i].at - events[0].at;
		while (digits > 0 && distance % units[digits] != 0)
			digits--;
		least = Min(least, events[i].value);
		greatest = Max(greatest, events[i].value);
	}
	*layout = (Trail){.count = count,
					  .unit_digits = digits,
					  .unit = units[digits],
					  .times = {count > 0 ? events[0].at : 0, byte_width(distance / units[digits])},
					  .codes = {least, byte_width((uint64) greatest - least)}};
	return write_header(layout, header) - header +
		   count * (layout->times.width + layout->codes.width);
}

static inline uint8 *
write_distance(uint8 *out, uint64 distance, int width)
{
	for (int i = 0; i < width; i++, distance >>= 8)
		*out++ = (uint8) distance;
	return out;
}

void
trail_encode(const Trail *layout, const Event *events, uint8 *out)
{
	const TrailColumn times = layout->times, codes = layout->codes;

	out = write_header(layout, out);
	for (size_t i = 0; i < layout->count; i++)
		out =
			write_distance(out, ((uint64) events[i].at - times.least) / layout->unit, times.width);
	for (size_t i = 0; i < layout->count; i++)
		out = write_distance(out, (uint64) events[i].value - codes.least, codes.width);
}
