/*
 * Walks the folders that a path names.  glob() would do, but it cannot be
 * cancelled, and takes a folder that it may not search for an empty one.
 */
#include "postgres.h"

#include <sys/stat.h>

#include "catalog/pg_authid.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "file/listing.h"
#include "table/relation.h"

typedef struct Walk
{
	List *parts;	/* of the pattern, between its slashes */
	int name_start; /* in every path */
	List *files;
} Walk;

static TimestampTz
instant_from(struct timespec time)
{
	return time_t_to_timestamptz(time.tv_sec) + time.tv_nsec / 1000;
}

/* An empty file has been made but not written, so it has yet to come. */
static void
add_file(Walk *walk, const char *path, DateADT day)
{
	struct stat status;
	DeliveredFile *file;

	if (stat(path, &status) != 0)
	{
		if (errno == ENOENT || errno == ENOTDIR)
			return;
		ereport(ERROR, errcode_for_file_access(), errmsg("could not stat file \"%s\": %m", path));
	}
	if (!S_ISREG(status.st_mode) || status.st_size == 0)
		return;

	TimestampTz modified = instant_from(status.st_mtim), changed = instant_from(status.st_ctim);
	int64 facts[] = {(int64) status.st_ino, status.st_size, modified, changed};

	file = palloc(sizeof(DeliveredFile));
	*file =
		(DeliveredFile){.day = day, .path = pstrdup(path), .written_at = Min(modified, changed)};
	file->name = file->path + walk->name_start;
	file->print = (FilePrint){
		.name =
			hash_bytes_extended((const unsigned char *) file->name, (int) strlen(file->name), 0),
		.stamp = hash_bytes_extended((const unsigned char *) facts, sizeof(facts), 0),
		.size = status.st_size,
	};
	walk->files = lappend(walk->files, file);
}

/* The folder is closed before any below it is opened, since few may be open at once. */
static List *
names_in(const char *folder)
{
	DIR *directory = AllocateDir(folder);
	const struct dirent *entry;
	List *names = NIL;

	if (directory == NULL && (errno == ENOENT || errno == ENOTDIR))
		return NIL;
	while ((entry = ReadDir(directory, folder)) != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			names = lappend(names, pstrdup(entry->d_name));
	}
	FreeDir(directory);
	return names;
}

/* "path" has matched "depth" parts. */
static void
walk_from(Walk *walk, const char *path, int depth, DateADT day)
{
	char part[MAXPGPATH];
	List *names;
	ListCell *cell;

	check_stack_depth();
	if (depth == list_length(walk->parts))
	{
		add_file(walk, path, day);
		return;
	}
	pattern_fill(list_nth(walk->parts, depth), day, part);
	if (pattern_is_literal(part))
	{
		walk_from(walk, psprintf("%s/%s", path, part), depth + 1, day);
		return;
	}
	names = names_in(depth > 0 ? path : "/");
	foreach (cell, names)
	{
		DateADT found = day;

		CHECK_FOR_INTERRUPTS();
		if (pattern_match(part, lfirst(cell), &found))
			walk_from(walk, psprintf("%s/%s", path, (char *) lfirst(cell)), depth + 1, found);
	}
	list_free_deep(names);
}

static int
compare_files(const ListCell *a, const ListCell *b)
{
	const DeliveredFile *one = lfirst(a), *other = lfirst(b);

	if (one->day != other->day)
		return one->day < other->day ? -1 : 1;
	return strcmp(one->path, other->path);
}

/* The owner may have written the catalog's row, and may have changed or lost the right since. */
static void
require_usable(const FileFeed *feed)
{
	Oid owner = owner_of(feed->target);
	const char *fault = pattern_fault(feed->path);

	if (!has_privs_of_role(owner, ROLE_PG_READ_SERVER_FILES))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("the owner of \"%s\" may not read the server's files",
					   get_rel_name(feed->target)),
				errhint("Grant pg_read_server_files to \"%s\".", GetUserNameFromId(owner, false)));
	if (fault != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("invalid path \"%s\"", feed->path),
				errdetail("%s", fault));
}

static List *
list_files(const FileFeed *feed, DateADT day)
{
	Walk walk = {.name_start = 1};
	ListCell *cell;

	require_usable(feed);
	for (const char *slash = feed->path; *slash != '\0';)
	{
		const char *part = slash + 1;

		slash = part + strcspn(part, "/");
		if (slash > part)
			walk.parts = lappend(walk.parts, pnstrdup(part, slash - part));
	}
	foreach (cell, walk.parts)
	{
		if (!pattern_is_literal(lfirst(cell)) || cell == list_last_cell(walk.parts))
			break;
		walk.name_start += (int) strlen(lfirst(cell)) + 1;
	}
	walk_from(&walk, "", 0, day);
	list_sort(walk.files, compare_files);
	return walk.files;
}

static Delivery *
delivery_make(DateADT day, List *files)
{
	Delivery *delivery = palloc(sizeof(Delivery));

	*delivery = (Delivery){day, files};
	return delivery;
}

Delivery *
delivery_list(const FileFeed *feed, DateADT day)
{
	return delivery_make(day, list_files(feed, day));
}

/* Those of the days that have files, in order. */
List *
deliveries_list(const FileFeed *feed)
{
	List *deliveries = NIL;
	Delivery *last = NULL;
	ListCell *cell;

	foreach (cell, list_files(feed, UNDATED))
	{
		DeliveredFile *file = lfirst(cell);

		if (last == NULL || last->day != file->day)
			deliveries = lappend(deliveries, last = delivery_make(file->day, NIL));
		last->files = lappend(last->files, file);
	}
	return deliveries;
}
