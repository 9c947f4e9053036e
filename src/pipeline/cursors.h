/* The corrections that were pending when the catalog was upgraded from 0.1.0. */
#ifndef WAREHOUSE_PIPELINE_CURSORS_H
#define WAREHOUSE_PIPELINE_CURSORS_H

#include "nodes/pg_list.h"

extern List *cursor_pending_changes(Oid node, Oid input);
extern void cursors_drop(Oid node);

#endif
