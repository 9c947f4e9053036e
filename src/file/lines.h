/* Reading a file, plain or gzipped, a line at a time. */
#ifndef WAREHOUSE_FILE_LINES_H
#define WAREHOUSE_FILE_LINES_H

#include "table/fingerprint.h"

/* Also of a row whose quoted values run over several lines. */
#define MAX_LINE_BYTES (16 * 1024 * 1024)

/* What is being read, for errors to name. */
typedef struct FilePlace
{
	const char *path;
	int64 line;			/* from 1; 0 if none */
	const char *column; /* or NULL */
} FilePlace;

/* In the database's encoding.  It lasts until the next is read. */
typedef struct Line
{
	const char *text; /* followed by a zero */
	int length;
	const char *ending; /* LF, CRLF, CR or nothing */
} Line;

typedef struct LineReader LineReader;

/* The file stays open until the current memory context is reset. */
extern LineReader *lines_open(FilePlace *place, int encoding);
extern bool lines_next(LineReader *reader, Line *line);
extern Fingerprint lines_fingerprint(const LineReader *reader);
extern void require_line_fits(Size bytes);

extern bool file_fingerprint(const char *path, Fingerprint *content);
extern void with_place_in_errors(FilePlace *place, void (*work)(void *state), void *state);

static inline bool
is_blank(const char *text)
{
	return text == NULL || (text[0] <= ' ' && text[strspn(text, " \t")] == '\0');
}

#endif
