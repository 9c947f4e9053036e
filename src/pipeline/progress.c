/*
 * Publishes a run's progress as locks that conflict with nothing.
 *
 * The lock table is the only shared memory that every connection can read, and
 * that an extension can use without being preloaded.  It also cleans up after
 * any error.  The view finds these locks in pg_locks, with the type "userlock".
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lock.h"

#include "compat.h"
#include "day/day.h"
#include "pipeline/progress.h"

/* Each is a pair of numbers.  The values are pg_locks.objsubid, and the view repeats them. */
typedef enum Sign
{
	SIGN_STEP = 30001, /* the target and the day */
	SIGN_CALLER,	   /* the process that called the run */
	SIGN_COUNTS		   /* the steps done and left */
} Sign;

static LOCKTAG shown[SIGN_COUNTS - SIGN_STEP + 1];

static void
hide(Sign sign)
{
	LOCKTAG *tag = &shown[sign - SIGN_STEP];

	/* An error has released it already. */
	if (tag->locktag_field4 == sign && lock_is_held(tag, AccessShareLock))
		LockRelease(tag, AccessShareLock, true);
	*tag = (LOCKTAG){0};
}

/* The new value comes before the old goes, so that a reader never finds neither. */
static void
show(Sign sign, uint32 first, uint32 second)
{
	LOCKTAG tag = {MyDatabaseId, first, second, sign, LOCKTAG_USERLOCK, DEFAULT_LOCKMETHOD};

	if (lock_is_held(&tag, AccessShareLock))
		return;
	LockAcquire(&tag, AccessShareLock, true, false);
	hide(sign);
	shown[sign - SIGN_STEP] = tag;
}

void
progress_show_step(int caller_pid, Oid target, DateADT day)
{
	show(SIGN_CALLER, caller_pid, 0);
	show(SIGN_STEP, target, day - FIRST_DAY);
}

void
progress_hide_step(void)
{
	hide(SIGN_STEP);
	hide(SIGN_CALLER);
}

void
progress_show_counts(int done, int left)
{
	show(SIGN_COUNTS, done, left);
}

void
progress_hide_counts(void)
{
	hide(SIGN_COUNTS);
}
