/* One call of an aggregate over all users, answered from packs and from rows of the heap. */
#ifndef WAREHOUSE_PACKED_CALL_H
#define WAREHOUSE_PACKED_CALL_H

#include "behavior/aggregate.h"
#include "behavior/pack_term.h"

typedef struct PackedCall PackedCall;

extern const UserAggregate *user_aggregate_of(Oid aggregate, Oid *transition);

/* "conditions" are Terms.  They and the arguments read the scope's scan slot. */
extern PackedCall *packed_call_create(Oid aggregate, Oid collation, List *arguments,
									  List *conditions, TermScope *scope, PlanState *node);

/* Each run begins, adds the states that processes made of the heap's rows, and counts portions. */
extern void packed_call_begin(PackedCall *call, List *packs);
extern void packed_call_add_state(PackedCall *call, StringInfo state);
extern uint64 packed_call_heap_rows(const PackedCall *call);
extern void packed_call_count(PackedCall *call, int first_bucket, int end_bucket);

/* A serialized state of the users counted, or NULL if there was no row. */
extern bytea *packed_call_result(PackedCall *call);

extern void packed_call_end(PackedCall *call);

#endif
