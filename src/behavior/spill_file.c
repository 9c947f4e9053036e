/*
 * Append-only temporary files, which a parallel worker can leave to its leader.
 *
 * A serialized aggregate state holds 1 GB at most and is copied many times on its way, so large
 * ones name a file instead.  Such a file outlives the worker that wrote it.  The query that reads
 * it removes it; what an error or a LIMIT left unread goes when the leader's transaction ends.
 *
 * BufFile would move every byte through an 8 kB buffer, with a system call for each.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "catalog/pg_tablespace_d.h"
#include "commands/tablespace.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "storage/fileset.h"
#include "storage/proc.h"
#include "utils/wait_event.h"

#include "behavior/spill_file.h"

#define WRITE_SIZE (64 * 1024)

/* FileSetInit never gives out this number. */
#define FILE_SET_NUMBER PG_UINT32_MAX

static uint64 shared_files_created = 0;

static FileSet
leader_file_set(Oid tablespace)
{
	return (FileSet){.creator_pid = IsParallelWorker() ? MyProc->lockGroupLeader->pid : MyProcPid,
					 .number = FILE_SET_NUMBER,
					 .ntablespaces = 1,
					 .tablespaces = {tablespace}};
}

static char *
file_name(const SpillName *name)
{
	return psprintf("%d." INT64_FORMAT "." UINT64_FORMAT, name->process, name->process_start,
					name->number);
}

static void
remove_shared_files(XactEvent event, void *arg)
{
	if (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE &&
		event != XACT_EVENT_ABORT)
		return;
	if (shared_files_created == 0 && MyProc->lockGroupLeader == NULL)
		return;

	/* temp_tablespaces may have changed since, and the catalog is closed after an error. */
	FileSet set = leader_file_set(DEFAULTTABLESPACE_OID);
	DIR *links = AllocateDir("pg_tblspc");
	const struct dirent *link;

	FileSetDeleteAll(&set);
	while ((link = ReadDirExtended(links, "pg_tblspc", LOG)) != NULL)
	{
		set = leader_file_set(atooid(link->d_name));
		if (OidIsValid(set.tablespaces[0]))
			FileSetDeleteAll(&set);
	}
	FreeDir(links);
}

/*
 * The planner support function of the transition functions that spill.  Planning is the one thing
 * that a leader is sure to do before its workers start, so this is where it takes on their files.
 */
PG_FUNCTION_INFO_V1(spill_support);
Datum
spill_support(PG_FUNCTION_ARGS)
{
	static bool registered = false;

	if (!registered)
		RegisterXactCallback(remove_shared_files, NULL);
	registered = true;
	PG_RETURN_POINTER(NULL);
}

SpillFile *
spill_create(bool shared)
{
	SpillFile *spill = palloc0(sizeof(SpillFile));

	spill->pending = palloc(WRITE_SIZE);
	PrepareTempTablespaces();
	if (!shared)
	{
		spill->file = OpenTemporaryFile(false);
		return spill;
	}

	Oid tablespace = GetNextTempTableSpace();
	FileSet set = leader_file_set(OidIsValid(tablespace) ? tablespace : MyDatabaseTableSpace);

	spill->name =
		(SpillName){MyStartTimestamp, MyProcPid, set.tablespaces[0], ++shared_files_created};
	spill->file = FileSetCreate(&set, file_name(&spill->name));
	return spill;
}

/* Opens a shared file for reading. */
SpillFile *
spill_open(const SpillName *name)
{
	SpillFile *spill = palloc0(sizeof(SpillFile));
	FileSet set = leader_file_set(name->tablespace);

	spill->name = *name;
	spill->file = FileSetOpen(&set, file_name(name), O_RDONLY);
	if (spill->file < 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not open temporary file \"%s\": %m", file_name(name)));
	return spill;
}

/* A private file is removed in any case. */
void
spill_close(SpillFile *spill, bool remove)
{
	FileClose(spill->file);
	if (remove && spill->name.number != 0)
	{
		FileSet set = leader_file_set(spill->name.tablespace);

		FileSetDelete(&set, file_name(&spill->name), true);
	}
}

void
spill_flush(SpillFile *spill)
{
	if (spill->npending == 0)
		return;
	if (FileWrite(spill->file, spill->pending, spill->npending, spill->written,
				  WAIT_EVENT_BUFFILE_WRITE) != spill->npending)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not write to temporary file \"%s\": %m", FilePathName(spill->file)));
	spill->written += spill->npending;
	spill->npending = 0;
}

/* Returns the offset of the bytes in the file. */
int64
spill_append(SpillFile *spill, const void *data, size_t size)
{
	int64 offset = spill->written + spill->npending;

	for (size_t done = 0; done < size;)
	{
		size_t part = Min(size - done, WRITE_SIZE - spill->npending);

		memcpy(spill->pending + spill->npending, (const char *) data + done, part);
		spill->npending += (int) part;
		done += part;
		if (spill->npending == WRITE_SIZE)
			spill_flush(spill);
	}
	return offset;
}

/* Gives up the contents, so that their space is used again. */
void
spill_rewind(SpillFile *spill)
{
	spill->written = spill->npending = 0;
}

void
spill_read(SpillFile *spill, int64 offset, void *data, size_t size)
{
	if (offset + size > spill->written)
		spill_flush(spill);

	int64 got = FileRead(spill->file, data, (int) size, offset, WAIT_EVENT_BUFFILE_READ);

	if (got < 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read temporary file \"%s\": %m", FilePathName(spill->file)));
	if (got != size)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("temporary file \"%s\" ends too early", FilePathName(spill->file)));
}
