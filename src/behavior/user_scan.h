/* Going through a UserRows user by user. */
#ifndef WAREHOUSE_USER_SCAN_H
#define WAREHOUSE_USER_SCAN_H

#include "storage/dsm.h"
#include "storage/shm_toc.h"

#include "behavior/user_rows.h"

/* Something that counts users.  Tallies of different users add up, so processes can share them. */
typedef struct TallyMethods
{
	/* A PGDLLEXPORT function that calls user_scan_worker with these methods. */
	const char *worker_name;
	size_t settings_size;

	void *(*create)(const void *settings);

	/*
	 * Takes some events of one user, in any order, and may reorder them.  Unless they are the
	 * user's last, the next call brings more, none of which is earlier.
	 */
	void (*count)(void *tally, Event *events, size_t nevents, bool last);
	void (*export)(const void *tally, StringInfo out);
	void (*import)(void *tally, StringInfo in);
} TallyMethods;

extern void scan_bucket(UserRows *rows, const Bucket *bucket, const TallyMethods *methods,
						void *tally);
extern void *tally_users(UserRows *rows, const TallyMethods *methods, const void *settings);
extern void user_scan_worker(dsm_segment *segment, shm_toc *toc, const TallyMethods *methods);

#endif
