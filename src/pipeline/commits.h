/* Whether anybody else can have written since a run last looked. */
#ifndef WAREHOUSE_PIPELINE_COMMITS_H
#define WAREHOUSE_PIPELINE_COMMITS_H

/* It stays the same for as long as no other transaction that wrote has ended. */
extern uint64 others_commits(void);

/* A run commits through this, so that its own transactions are not counted. */
extern void commit_own(bool wait_for_disk);

#endif
