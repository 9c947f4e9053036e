/*
 * Append-only temporary files, which a parallel worker can leave to its leader.
 *
 * A serialized aggregate state holds 1 GB at most and is copied many times on its way, so large
 * ones name a file instead.  Such a file outlives the worker that wrote it.  The query that reads
 * it removes it; what an error or a LIMIT left unread goes when the leader's transaction ends, and
 * after a crash the server removes it with all other temporary files.
 *
 * PostgreSQL's file sets cannot do this.  A SharedFileSet must be put in shared memory by the
 * leader before its workers start, and an aggregate is not called then.  One that a worker made
 * would go when that worker exits, which may be before the leader has read its state.  A worker's
 * plain FileSet would stay, but a leader that fails never learns its name.  So the files are made
 * with the calls that FileSet itself uses, in a directory that is named after the leader.
 *
 * BufFile would move every byte through an 8 kB buffer, with a system call for each.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "catalog/pg_tablespace_d.h"
#include "commands/tablespace.h"
#include "common/file_utils.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "utils/wait_event.h"

#include "behavior/spill_file.h"

#define WRITE_SIZE (64 * 1024)

static uint64 shared_files_created = 0;

static void
leader_directory(char *path, Oid tablespace)
{
	TempTablespacePath(path, tablespace);
	snprintf(path + strlen(path), MAXPGPATH - strlen(path), "/%s%d.warehouse", PG_TEMP_FILE_PREFIX,
			 IsParallelWorker() ? MyProc->lockGroupLeader->pid : MyProcPid);
}

static char *
shared_path(const SpillName *name)
{
	char directory[MAXPGPATH];

	leader_directory(directory, name->tablespace);
	return psprintf("%s/%d." INT64_FORMAT "." UINT64_FORMAT, directory, name->process,
					name->process_start, name->number);
}

static void
remove_leader_directory(Oid tablespace)
{
	char directory[MAXPGPATH];

	leader_directory(directory, tablespace);
	PathNameDeleteTemporaryDir(directory);
}

static void
remove_shared_files(XactEvent event, void *arg)
{
	if (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE &&
		event != XACT_EVENT_ABORT)
		return;

	/* A worker commits transactions of its own while it starts. */
	if (IsParallelWorker() || (shared_files_created == 0 && MyProc->lockGroupLeader == NULL))
		return;

	/* temp_tablespaces may have changed since, and the catalog is closed after an error. */
	DIR *links = AllocateDir("pg_tblspc");
	const struct dirent *link;

	remove_leader_directory(DEFAULTTABLESPACE_OID);
	while ((link = ReadDirExtended(links, "pg_tblspc", LOG)) != NULL)
		if (OidIsValid(atooid(link->d_name)))
			remove_leader_directory(atooid(link->d_name));
	FreeDir(links);
}

/* A leader sets up its workers' part of the plan too, so it loads the library before they start. */
void
spill_init(void)
{
	RegisterXactCallback(remove_shared_files, NULL);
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
	char parent[MAXPGPATH];
	char directory[MAXPGPATH];

	if (!OidIsValid(tablespace))
		tablespace = MyDatabaseTableSpace;
	TempTablespacePath(parent, tablespace);
	leader_directory(directory, tablespace);
	PathNameCreateTemporaryDir(parent, directory);
	spill->name = (SpillName){MyStartTimestamp, MyProcPid, tablespace, ++shared_files_created};
	spill->file = PathNameCreateTemporaryFile(shared_path(&spill->name), true);
	return spill;
}

/* Opens a shared file for reading. */
SpillFile *
spill_open(const SpillName *name)
{
	SpillFile *spill = palloc0(sizeof(SpillFile));

	spill->name = *name;
	spill->file = PathNameOpenTemporaryFile(shared_path(name), O_RDONLY);
	if (spill->file < 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not open temporary file \"%s\": %m", shared_path(name)));
	return spill;
}

/* A private file is removed in any case. */
void
spill_close(SpillFile *spill, bool remove)
{
	FileClose(spill->file);
	if (remove && spill->name.number != 0)
		PathNameDeleteTemporaryFile(shared_path(&spill->name), true);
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
	Assert(spill->pending == NULL || offset + size <= spill->written + spill->npending);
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
