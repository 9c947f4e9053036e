/* What trail and dayset have in common as SQL types. */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "utils/memutils.h"

#include "compat.h"

#include "behavior/stored.h"

#define QUOTED_BYTES 40

void
refuse_text(const char *type, const char *problem, Cursor rest)
{
	int length = pg_mbcliplen(rest.next, (int) (rest.end - rest.next), QUOTED_BYTES);

	ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			length > 0
				? errmsg("invalid input syntax for type %s at \"%.*s\"", type, length, rest.next)
				: errmsg("invalid input syntax for type %s at end of input", type),
			errdetail("%s", problem));
}

void
refuse_bytes(const char *type, const char *problem, int sqlstate)
{
	ereport(ERROR, errcode(sqlstate), errmsg("damaged value of type %s", type),
			errdetail("%s", problem));
}

bytea *
new_value(const char *type, size_t size)
{
	if (size > MaxAllocSize - VARHDRSZ)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a %s cannot be larger than 1 GB", type));

	bytea *value = palloc(VARHDRSZ + size);

	SET_VARSIZE(value, VARHDRSZ + size);
	return value;
}

/* The rest of a binary message, still to be validated. */
bytea *
receive_value(const char *type, StringInfo message)
{
	int size = message->len - message->cursor;
	bytea *value = new_value(type, size);

	pq_copymsgbytes(message, VARDATA(value), size);
	return value;
}
