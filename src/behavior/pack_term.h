/* A term is a part of a query that is worked out for many rows of a pack at once. */
#ifndef WAREHOUSE_PACK_TERM_H
#define WAREHOUSE_PACK_TERM_H

#include "nodes/execnodes.h"

#include "behavior/pack_reader.h"

typedef struct Term Term;

/*
 * Works a term out for the row in the scan slot, and returns whether the row stays selected.  A
 * value that is a pointer must point into "memory".
 */
typedef bool (*TermFunction)(void *arg, MemoryContext memory, int64 *value);

/* What the terms of a plan node share.  Column i of a pack is attribute i + 1 of the scan slot. */
typedef struct TermScope
{
	ExprContext *context;
	MemoryContext lasting; /* for what is remembered about a pack */
	MemoryContext passing; /* for the values of rows that are worked out one by one */
	int64 keys_left;	   /* for which results may still be remembered */
} TermScope;

/* Empties the lasting memory.  Each term must then be restarted. */
extern void term_scope_reset(TermScope *scope);

/* None of the expressions may be volatile. */
extern Term *condition_term(TermScope *scope, Expr *condition, PlanState *node);
extern Term *function_term(TermScope *scope, List *expressions, TermFunction function, void *arg);

/*
 * The function drops the rows where "time" is NULL.  Its value is what read_time gives, or if
 * "by_day", depends only on the time's day in the connection's zone.
 */
extern Term *time_term(TermScope *scope, Expr *time, bool by_day, TermFunction function, void *arg);

/*
 * For the planner: whether a term of these expressions will have to be run for each row of a pack
 * of that many.  "code_bits" is by attribute number, from 1.
 */
extern bool term_runs_for_each_row(List *expressions, bool is_condition, const uint8 *code_bits,
								   double nrows);

/* Forgets all that it has worked out.  The packs to come are numbered from 0. */
extern void term_restart(Term *term, int npacks);

/* Narrows the cursor's selection, and sets the values of the rows that stay. */
extern void term_apply(Term *term, PackCursor *cursor, RowValues *values);

/* Whether it only decodes a column of that pack, which raises no error and has no effect. */
extern bool term_only_decodes(const Term *term, const PackReader *pack);

extern bool term_apply_to_row(Term *term, const PackCursor *cursor, int row, int64 *value);

#endif
