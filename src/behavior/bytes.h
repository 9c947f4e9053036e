/* Integers in byte strings, laid out alike on every platform. */
#ifndef WAREHOUSE_BYTES_H
#define WAREHOUSE_BYTES_H

#include "port/pg_bswap.h"

#ifdef WORDS_BIGENDIAN
#define little_endian64(x) pg_bswap64(x)
#define little_endian32(x) pg_bswap32(x)
#else
#define little_endian64(x) (x)
#define little_endian32(x) (x)
#endif

#define MAX_VARINT_SIZE 10

/* The high bits of a product with an odd number are a hash, and each such number gives another. */
#define FIRST_MULTIPLIER UINT64CONST(0x9E3779B97F4A7C15)

static inline uint64
next_multiplier(uint64 multiplier)
{
	return multiplier * UINT64CONST(0xD1342543DE82EF95) + 2;
}

static inline uint64
load64(const uint8 *from)
{
	uint64 value;

	memcpy(&value, from, sizeof(value));
	return little_endian64(value);
}

static inline uint32
load32(const uint8 *from)
{
	uint32 value;

	memcpy(&value, from, sizeof(value));
	return little_endian32(value);
}

static inline void
store64(uint8 *to, uint64 value)
{
	value = little_endian64(value);
	memcpy(to, &value, sizeof(value));
}

static inline void
store32(uint8 *to, uint32 value)
{
	value = little_endian32(value);
	memcpy(to, &value, sizeof(value));
}

/* The bytes that a value needs, from 1 to 8. */
static inline int
byte_width(uint64 value)
{
	return (71 - __builtin_clzll(value | 1)) / 8;
}

/* A mask of the lowest 1 to 8 bytes. */
static inline uint64
low_bytes(int width)
{
	return PG_UINT64_MAX >> (64 - 8 * width);
}

/* Maps 0, -1, 1, -2 ... to 0, 1, 2, 3 ..., so that small magnitudes make short varints. */
static inline uint64
zigzag(int64 value)
{
	return value < 0 ? ~((uint64) value << 1) : (uint64) value << 1;
}

static inline int64
unzigzag(uint64 value)
{
	return (int64) ((value >> 1) ^ -(value & 1));
}

/* Seven bits a byte, lowest first.  The top bit says that more follow. */
static inline uint8 *
store_varint(uint8 *to, uint64 value)
{
	for (; value >= 0x80; value >>= 7)
		*to++ = (uint8) (value | 0x80);
	*to++ = (uint8) value;
	return to;
}

/* False if the number is cut off, too large, or not in its shortest form. */
static inline bool
read_varint(const uint8 **from, const uint8 *end, uint64 *value)
{
	*value = 0;
	for (int shift = 0; shift < 64 && *from < end; shift += 7)
	{
		uint8 byte = *(*from)++;

		*value |= (uint64) (byte & 0x7F) << shift;
		if (byte < 0x80)
			return shift == 0 || (byte != 0 && (shift < 63 || byte == 1));
	}
	return false;
}

#endif
