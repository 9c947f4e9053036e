/* A node's turn in earnest, in the caller's process or in a worker. */
#ifndef WAREHOUSE_PIPELINE_TURN_H
#define WAREHOUSE_PIPELINE_TURN_H

#include "pipeline/news.h"

typedef struct Turn
{
	Table *node;
	TimestampTz run_started;
	int caller_pid;
	void (*tell)(void *listener, const News *news);
	void *listener;

	/* turn.c's */
	uint64 commits_at_comparison;
	uint64 commits_at_step;
	bool goes_alone; /* though it is a share, its steps keep all others off the node */
} Turn;

extern void take_baseline(Table *node);

/* It commits, and resets the current memory context, after each step. */
extern void take_turn(Turn *turn);

#endif
