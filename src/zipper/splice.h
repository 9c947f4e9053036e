/* Runs a pass on a table whose rows are here. */
#ifndef WAREHOUSE_ZIPPER_SPLICE_H
#define WAREHOUSE_ZIPPER_SPLICE_H

#include "zipper/pass.h"
#include "zipper/source.h"

/*
 * Writes a PassResult to the reply.  The caller has locked the table, and pushed a
 * snapshot of its own.
 */
extern void splice_days(Source *source, const PassRequest *request, Wire *reply);

#endif
