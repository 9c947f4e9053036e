/* Deciding what the rows of some days do to an upsert's stored rows and origins. */
#ifndef WAREHOUSE_UPSERT_DECIDE_H
#define WAREHOUSE_UPSERT_DECIDE_H

#include "table/key_sort.h"
#include "table/query.h"
#include "upsert/columns.h"

/* Which keys get the newest row that the days have for them. */
typedef enum PassKind
{
	PASS_TAKE,	  /* those that no later day gave; the days are recorded as built */
	PASS_REFRESH, /* those that are withdrawn, unless a later day gave them */
	PASS_RESTORE, /* those that are withdrawn */
	PASS_LEARN	  /* none: it only records origins */
} PassKind;

#define pass_settles_withdrawn(kind) ((kind) == PASS_REFRESH || (kind) == PASS_RESTORE)

/* Every row of a key must be in the job's tables, as it is in whole ones or in matching shards. */
typedef struct UpsertJob
{
	PassKind kind;
	UpsertColumns *columns;
	Oid origins; /* or InvalidOid */

	/* A row with no origin may have come from this gone day.  DATEVAL_NOBEGIN if there is none. */
	DateADT presumed_day;
	bool days_delete; /* the query can mark a key as deleted */
	bool contests;	  /* a later day may have copied an older one's row through a lookup */
} UpsertJob;

/* Sets of the days that rows have in the day column, or in the last two in the partition key. */
typedef enum DaySet
{
	DAYS_ADDED,
	DAYS_MOVED_ON,	/* they lose rows to a later day */
	DAYS_REPLACED,	/* their rows are given anew by the day that gave them */
	DAYS_CORRECTED, /* they lose rows to a correction */
	PARTITIONS_ADDED,
	PARTITIONS_REMOVED,
	DAY_SETS
} DaySet;

/* The rows of one kind of edit. */
typedef struct Edits
{
	int64 count;
	NamedRows rows; /* only a name, if they are among those of a scratch table */
} Edits;

#define EDIT_KINDS (CMD_DELETE + 1)

typedef struct Decisions
{
	Edits edits[EDIT_KINDS]; /* by CmdType */
	int64 doubtful; /* rows with no origin that stay as they are, unlike what a day gives */

	/* DayTallies.  A row with no readable day, or no such column, has DATEVAL_NOBEGIN. */
	List *days[DAY_SETS];
} Decisions;

/* Holds the rows of queries that begin as an upsert's row does, up to its day. */
extern KeySort *incoming_begin(const UpsertColumns *columns);

/* Reads with the active snapshot.  Returns the number of rows. */
extern int64 incoming_add(KeySort *incoming, const UpsertColumns *columns, QueryStream query);

/* It writes the origins, and leaves the table to the caller. */
extern Decisions upsert_decide(const UpsertJob *job, KeySort *incoming);
extern void decisions_end(Decisions *decisions);

#endif
