/*
 * Cuts a file into lines, and converts each to the database's encoding.  That
 * order is safe: in no encoding of PostgreSQL's is CR or LF part of a character.
 * The buffer grows only to hold a line, and all that passes is fingerprinted.
 */
#include "postgres.h"

#include <zlib.h>

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "file/lines.h"

#define READ_BYTES (128 * 1024)
#define UTF8_MARK "\xEF\xBB\xBF"

struct LineReader
{
	FilePlace *place;
	int encoding;
	gzFile file;
	MemoryContextCallback closer;
	XXH3_state_t *hash;

	char *buffer;
	int capacity;
	int start; /* of what is still to be read */
	int end;
	int next_lf; /* the first LF and CR from "start" on, or "end"; stale if before "start" */
	int next_cr;
	bool at_end;

	int64 lines;
	MemoryContext memory;
	char *converted;
};

static void
close_file(void *state)
{
	gzclose(((LineReader *) state)->file);
}

/* NULL, with errno set, if it cannot be opened. */
static LineReader *
try_open(const char *path)
{
	LineReader *reader = palloc0(sizeof(LineReader));
	Size alignment = _Alignof(XXH3_state_t);

	reader->memory = CurrentMemoryContext;
	reader->hash = (XXH3_state_t *) TYPEALIGN(alignment, palloc0(sizeof(XXH3_state_t) + alignment));
	XXH3_128bits_reset(reader->hash);
	reader->capacity = 2 * READ_BYTES;
	reader->buffer = palloc(reader->capacity + 1);
	reader->closer = (MemoryContextCallback){.func = close_file, .arg = reader};
	if ((reader->file = gzopen(path, "rbe")) == NULL)
		return NULL;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &reader->closer);
	gzbuffer(reader->file, READ_BYTES / 2);
	return reader;
}

/* Appends to the buffer.  Returns zlib's status, which also tells of a stream that is cut short. */
static int
read_more(LineReader *reader)
{
	int count, status;

	CHECK_FOR_INTERRUPTS();
	count = gzread(reader->file, reader->buffer + reader->end, READ_BYTES);
	gzerror(reader->file, &status);
	if (status != Z_OK)
		return status;
	XXH3_128bits_update(reader->hash, reader->buffer + reader->end, count);
	reader->end += count;
	reader->at_end = count == 0;
	return Z_OK;
}

void
require_line_fits(Size bytes)
{
	if (bytes > MAX_LINE_BYTES)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("the row is longer than %d MB", MAX_LINE_BYTES / (1024 * 1024)),
			errhint("Look for a quote that is never closed, or for line breaks that are missing."));
}

static void
refill(LineReader *reader)
{
	int status;

	reader->end -= reader->start;
	memmove(reader->buffer, reader->buffer + reader->start, reader->end);
	reader->start = 0;
	reader->next_lf = reader->next_cr = -1;
	if (reader->end + READ_BYTES > reader->capacity)
	{
		reader->capacity *= 2;
		reader->buffer = repalloc(reader->buffer, reader->capacity + 1);
	}
	if ((status = read_more(reader)) == Z_ERRNO)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not read it: %m"));
	if (status != Z_OK)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				status == Z_BUF_ERROR ? errmsg("its compressed data is cut short")
									  : errmsg("its compressed data is damaged"));
}

LineReader *
lines_open(FilePlace *place, int encoding)
{
	LineReader *reader;

	*place = (FilePlace){place->path};
	if (!PG_VALID_ENCODING(encoding))
		elog(ERROR, "the feed has no valid encoding");
	if ((reader = try_open(place->path)) == NULL)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not open it: %m"));
	reader->place = place;
	reader->encoding = encoding;
	refill(reader);
	if (encoding == PG_UTF8 && reader->end >= strlen(UTF8_MARK) &&
		memcmp(reader->buffer, UTF8_MARK, strlen(UTF8_MARK)) == 0)
		reader->start = strlen(UTF8_MARK);
	return reader;
}

/* The answer is remembered, or a file without the byte would be searched anew for each line. */
static int
find_byte(const LineReader *reader, char byte, int *known)
{
	if (*known < reader->start)
	{
		const char *found =
			memchr(reader->buffer + reader->start, byte, reader->end - reader->start);

		*known = found != NULL ? (int) (found - reader->buffer) : reader->end;
	}
	return *known;
}

static void
convert_line(LineReader *reader, Line *line)
{
	MemoryContext previous = MemoryContextSwitchTo(reader->memory);
	char *text = pg_any_to_server(line->text, line->length, reader->encoding);

	MemoryContextSwitchTo(previous);
	if (text == line->text)
		return;
	if (reader->converted != NULL)
		pfree(reader->converted);
	line->text = reader->converted = text;
	line->length = (int) strlen(text);
}

/* Returns false at the end of the file.  One file may end its lines in several ways. */
bool
lines_next(LineReader *reader, Line *line)
{
	int stop;

	reader->place->line = ++reader->lines;
	for (;;)
	{
		stop = find_byte(reader, '\n', &reader->next_lf);
		stop = Min(stop, find_byte(reader, '\r', &reader->next_cr));
		require_line_fits(stop - reader->start);

		/* A CR that comes last may yet be followed by an LF. */
		if (stop + 1 < reader->end || reader->at_end)
			break;
		refill(reader);
	}
	if (reader->start == reader->end)
		return false;
	*line = (Line){reader->buffer + reader->start, stop - reader->start, ""};
	if (stop < reader->end)
		line->ending = stop == reader->next_lf								   ? "\n"
					   : stop + 1 == reader->next_lf && stop + 1 < reader->end ? "\r\n"
																			   : "\r";
	reader->buffer[stop] = '\0';
	reader->start = stop + (int) strlen(line->ending);
	convert_line(reader, line);
	return true;
}

/* Once the whole file is read. */
Fingerprint
lines_fingerprint(const LineReader *reader)
{
	XXH128_hash_t hash = XXH3_128bits_digest(reader->hash);

	Assert(reader->at_end);
	return (Fingerprint){hash.low64, hash.high64};
}

/* Returns false if the file cannot be read.  Loading it will say why. */
bool
file_fingerprint(const char *path, Fingerprint *content)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "warehouse file", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(memory);
	LineReader *reader = try_open(path);
	bool is_read;

	while (reader != NULL && !reader->at_end && read_more(reader) == Z_OK)
		reader->end = 0;
	is_read = reader != NULL && reader->at_end;
	if (is_read)
		*content = lines_fingerprint(reader);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(memory);
	return is_read;
}

/* The place goes into the message itself, since a run keeps and shows no error's context. */
void
with_place_in_errors(FilePlace *place, void (*work)(void *state), void *state)
{
	MemoryContext memory = CurrentMemoryContext;

	PG_TRY();
	{
		work(state);
	}
	PG_CATCH();
	{
		ErrorData *error;

		if (place->path == NULL)
			PG_RE_THROW();
		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
		error->message = psprintf(
			"file \"%s\"%s%s: %s", place->path,
			place->line > 0 ? psprintf(", line %lld", (long long) place->line) : "",
			place->column ? psprintf(", column \"%s\"", place->column) : "", error->message);
		if (error->sqlerrcode == ERRCODE_CHARACTER_NOT_IN_REPERTOIRE)
			error->hint = "Give file_define the file's \"encoding\". UTF-16 is not supported.";
		ReThrowError(error);
	}
	PG_END_TRY();
}
