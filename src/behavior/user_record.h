/*
 * A row of some user, packed for memory and temporary files: the time, the marks and the user, or
 * the time, the user and a detail.
 */
#ifndef WAREHOUSE_USER_RECORD_H
#define WAREHOUSE_USER_RECORD_H

#include "behavior/detail.h"
#include "behavior/events.h"

/* Fields are moved eight bytes at a time, so this much room must follow a record. */
#define RECORD_SLACK DETAIL_SLACK

/* What another process must know to read the records. */
typedef struct RecordShape
{
	TokenType user;
	int time_size;	/* 4 or 8 */
	int marks_size; /* 0 to 8 */
	bool details;
} RecordShape;

typedef struct RecordFormat
{
	RecordShape shape;
	TokenFormat user;
	int user_offset;
	uint64 marks_mask;
} RecordFormat;

typedef struct UserRecord
{
	Token user; /* without its tag */
	Event event;
	const uint8 *end;
} UserRecord;

static inline RecordFormat
record_format(RecordShape shape)
{
	return (RecordFormat){shape, token_format(shape.user), shape.time_size + shape.marks_size,
						  shape.marks_size > 0 ? low_bytes(shape.marks_size) : 0};
}

static inline size_t
record_size(const RecordFormat *format, const Token *user, Event event)
{
	return format->user_offset + token_stored_size(user) +
		   (format->shape.details ? detail_end(event.detail) - event.detail : 0);
}

static pg_attribute_always_inline void
record_write(const RecordFormat *format, uint8 *record, size_t size, const Token *user, Event event)
{
	store64(record, event.at);
	store64(record + format->shape.time_size, event.value);
	token_store(record + format->user_offset, user);
	if (!format->shape.details)
		return;

	size_t offset = format->user_offset + token_stored_size(user);

	/* A copy of a known size needs no call. */
	if (likely(size - offset <= DETAIL_SLACK))
		memcpy(record + offset, event.detail, DETAIL_SLACK);
	else
		memcpy(record + offset, event.detail, size - offset);
}

/* The user and any detail point into the record. */
static pg_attribute_always_inline UserRecord
record_read(const RecordFormat *format, const uint8 *record)
{
	int size = format->shape.time_size;
	UserRecord read = {token_locate(record + format->user_offset)};

	read.event.at = size == sizeof(int64) ? (int64) load64(record) : (int32) load32(record);
	read.end = read.user.bytes + read.user.size;
	if (format->shape.details)
	{
		read.event.detail = read.end;
		read.end = detail_end(read.end);
	}
	else
		read.event.value = (int64) (load64(record + size) & format->marks_mask);
	return read;
}

#endif
