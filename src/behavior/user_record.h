/*
 * A row of some user, packed for memory and temporary files: the time, the steps, the length of
 * the user's key, and the key.
 */
#ifndef WAREHOUSE_USER_RECORD_H
#define WAREHOUSE_USER_RECORD_H

#include "fmgr.h"

#include "behavior/bytes.h"
#include "behavior/events.h"

/* Fields are moved eight bytes at a time, so this much room must follow a record. */
#define RECORD_SLACK 16

/* A length byte that stands for four more. */
#define LONG_KEY 255

typedef enum KeyKind
{
	KEY_INTEGER, /* its significant bytes */
	KEY_BYTES,	 /* a value that equals another only byte for byte */
	KEY_OPAQUE	 /* eight bytes of hash, then a value that only its type can compare */
} KeyKind;

/* What another process must know to read the records. */
typedef struct RecordShape
{
	Oid user_type;
	Oid collation;
	int time_size;	/* 4 or 8 */
	int steps_size; /* 0 to 4 */
} RecordShape;

typedef struct RecordFormat
{
	RecordShape shape;
	int key_offset; /* of the length byte */
	uint32 steps_mask;
	uint64 integer_mask;
	KeyKind kind;
	int16 typlen;
	bool typbyval;
	FmgrInfo *hash;
	FmgrInfo *equal;
} RecordFormat;

typedef struct UserKey
{
	uint64 tag;			/* the key itself if it is that short, else a hash of it */
	const uint8 *bytes; /* NULL if the tag says it all */
	uint32 size;
} UserKey;

extern void record_format_init(RecordFormat *format, RecordShape shape);
extern UserKey make_user_key(const RecordFormat *format, Datum user);
extern uint64 long_key_tag(const RecordFormat *format, const uint8 *bytes, uint32 size);
extern bool opaque_keys_equal(const RecordFormat *format, const uint8 *a, uint32 a_size,
							  const uint8 *b, uint32 b_size);

static inline UserKey
integer_key(const RecordFormat *format, Datum user)
{
	uint64 value = user & format->integer_mask;

	return (UserKey){.tag = value, .size = byte_width(value)};
}

static inline bool
keys_equal(const RecordFormat *format, UserKey a, UserKey b)
{
	if (a.tag != b.tag)
		return false;
	if (a.size == b.size && (a.size <= sizeof(uint64) || memcmp(a.bytes, b.bytes, a.size) == 0))
		return true;
	return format->kind == KEY_OPAQUE &&
		   opaque_keys_equal(format, a.bytes, a.size, b.bytes, b.size);
}

static inline size_t
record_size(const RecordFormat *format, const UserKey *key)
{
	return format->key_offset + (key->size < LONG_KEY ? 1 : 5) + (size_t) key->size;
}

static inline void
write_record(const RecordFormat *format, uint8 *record, const UserKey *key, Event event)
{
	uint8 *next = record + format->key_offset;
	uint8 *steps = record + format->shape.time_size;

	store64(record, event.at);
	store32(steps, (uint32) event.value);
	*next++ = Min(key->size, LONG_KEY);
	if (key->bytes == NULL || key->size <= sizeof(uint64))
	{
		store64(next, key->tag);
		return;
	}
	if (key->size >= LONG_KEY)
	{
		store32(next, key->size);
		next += sizeof(uint32);
	}
	memcpy(next, key->bytes, key->size);
}

/* The key without its tag.  The next record starts where its bytes end. */
static inline UserKey
locate_key(const RecordFormat *format, const uint8 *record)
{
	const uint8 *length = record + format->key_offset;

	if (unlikely(*length == LONG_KEY))
		return (UserKey){.bytes = length + 5, .size = load32(length + 1)};
	return (UserKey){.bytes = length + 1, .size = *length};
}

static inline UserKey
read_key(const RecordFormat *format, const uint8 *record)
{
	UserKey key = locate_key(format, record);

	if (key.size > sizeof(uint64))
		key.tag = long_key_tag(format, key.bytes, key.size);
	else if (key.size > 0)
		key.tag = load64(key.bytes) & low_bytes((int) key.size);
	return key;
}

static inline Event
read_event(const RecordFormat *format, const uint8 *record)
{
	int size = format->shape.time_size;

	return (Event){size == sizeof(int64) ? (int64) load64(record) : (int32) load32(record),
				   load32(record + size) & format->steps_mask};
}

#endif
