/* A row of some user, packed for memory and temporary files: the time, the marks, the user. */
#ifndef WAREHOUSE_USER_RECORD_H
#define WAREHOUSE_USER_RECORD_H

#include "behavior/events.h"
#include "behavior/token.h"

/* Fields are moved eight bytes at a time, so this much room must follow a record. */
#define RECORD_SLACK 16

/* What another process must know to read the records. */
typedef struct RecordShape
{
	TokenType user;
	int time_size;	/* 4 or 8 */
	int marks_size; /* 0 to 8 */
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
record_size(const RecordFormat *format, const Token *user)
{
	return format->user_offset + token_stored_size(user);
}

static inline void
record_write(const RecordFormat *format, uint8 *record, const Token *user, Event event)
{
	store64(record, event.at);
	store64(record + format->shape.time_size, event.value);
	token_store(record + format->user_offset, user);
}

static pg_attribute_always_inline UserRecord
record_read(const RecordFormat *format, const uint8 *record)
{
	int size = format->shape.time_size;
	Token user = token_locate(record + format->user_offset);

	return (UserRecord){user,
						{size == sizeof(int64) ? (int64) load64(record) : (int32) load32(record),
						 load64(record + size) & format->marks_mask},
						user.bytes + user.size};
}

#endif
