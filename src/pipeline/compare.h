/* Finds the days of a node that no longer match what they read. */
#ifndef WAREHOUSE_PIPELINE_COMPARE_H
#define WAREHOUSE_PIPELINE_COMPARE_H

#include "pipeline/input.h"

/* All of these run as the node's owner, under its settings. */
extern List *compare_input(Table *node, Input *input, Storing storing);
extern void compare_built_inputs(Build *build);
extern bool comparison_only_counts(const Table *node, Storing storing);
extern void find_unwatched_losses(Table *node, Input *input, Storing storing);
extern void mark_readers_of(Table *node, Input *input, List *changes);

/* These need no rights. */
extern List *input_unchecked_by(const Table *node, const Input *input, List *days);
extern void input_note_checked(Table *node, Input *input, List *changes);
extern void input_accept(Table *node, Input *input, DateADT through);

#endif
