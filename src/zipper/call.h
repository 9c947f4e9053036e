/* What merge, rollback and check do first and last. */
#ifndef WAREHOUSE_ZIPPER_CALL_H
#define WAREHOUSE_ZIPPER_CALL_H

#include "nodes/parsenodes.h"

#include "zipper/zipper.h"

#define MERGE_RIGHTS (ACL_SELECT | ACL_INSERT | ACL_UPDATE)
#define ROLLBACK_RIGHTS (ACL_SELECT | ACL_UPDATE | ACL_DELETE)

typedef struct ZipperCall
{
	Relation table;
	ZipperDefinition definition;
	int settings;
} ZipperCall;

extern void zipper_call_begin(ZipperCall *call, Relation table);
extern void zipper_call_enter(ZipperCall *call);
extern void zipper_call_end(ZipperCall *call);
extern List *zipper_count_source(const ZipperDefinition *definition, List *ranges,
								 int64 *unreadable);

#endif
