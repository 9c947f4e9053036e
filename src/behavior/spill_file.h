/* Append-only temporary files, which a parallel worker can leave to its leader. */
#ifndef WAREHOUSE_SPILL_FILE_H
#define WAREHOUSE_SPILL_FILE_H

#include "storage/fd.h"

/* Identifies a shared file among the processes of one parallel query.  It has no padding. */
typedef struct SpillName
{
	int64 process_start;
	int32 process;
	Oid tablespace;
	uint64 number;
} SpillName;

typedef struct SpillFile
{
	File file;
	SpillName name; /* all zero for a private file */
	int64 written;
	int npending;
	char *pending; /* bytes that follow the written ones */
} SpillFile;

extern void spill_init(void);
extern SpillFile *spill_create(bool shared);
extern SpillFile *spill_open(const SpillName *name);
extern void spill_close(SpillFile *spill, bool remove);
extern int64 spill_append(SpillFile *spill, const void *data, size_t size);
extern void spill_flush(SpillFile *spill);
extern void spill_rewind(SpillFile *spill);
extern void spill_read(SpillFile *spill, int64 offset, void *data, size_t size);

#endif
