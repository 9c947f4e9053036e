/* The one rule that protects history. */
#ifndef WAREHOUSE_PIPELINE_KEEP_H
#define WAREHOUSE_PIPELINE_KEEP_H

#include "pipeline/node.h"

extern const char *reason_to_keep(const Table *node, const AgendaDay *entry);
extern const char *reason_not_fresh(const Table *node, const AgendaDay *entry);
extern bool day_was_built_whole(const Table *node, const AgendaDay *entry);
extern void note_what_was_gone(const Table *node, AgendaDay *entry, bool forced);

#endif
