/*
 * The work on a zipper's rows, wherever they are: each of these runs its
 * namesake here, or beside every shard and adds up the answers.
 */
#ifndef WAREHOUSE_ZIPPER_DISPATCH_H
#define WAREHOUSE_ZIPPER_DISPATCH_H

#include "zipper/audit.h"
#include "zipper/cut.h"
#include "zipper/splice.h"

extern PassResult dispatch_splice(Source *source, const PassRequest *request);
extern List *dispatch_old_fingerprints(Source *source, List *ranges);
extern Cost dispatch_scan_cost(Source *source, List *ranges);
extern CutResult dispatch_cut(Zipper *zipper, DateADT last_day);
extern bool dispatch_has_rows(Zipper *zipper);
extern void zipper_note_rows(Zipper *zipper);

/* With "one_is_enough", a shard need not report more than its first problem. */
extern DateADT dispatch_audit(Zipper *zipper, bool one_is_enough, ProblemCallback report,
							  void *state);

#endif
