/* The walk over a query that finds each use of a table, and what its rows must satisfy to matter.
 */
#ifndef WAREHOUSE_READING_WALK_H
#define WAREHOUSE_READING_WALK_H

#include "nodes/parsenodes.h"

#include "reading/known.h"

/* One mention of a table or view. */
typedef struct TableUse
{
	Oid table;
	int origin;
	List *variables;
	const Formula *demand; /* a row that cannot satisfy it has no effect on the result */
	bool is_opaque;		   /* named where its columns and conditions cannot be seen */
	bool is_in_function;   /* which may have other rights than the reader */
	bool is_summed;		   /* its rows go into an aggregate */

	/* What picks.c finds */
	const TimeSet *reach; /* if the day picks its rows: no row counts after this set's horizon */
	bool is_picked_whole; /* by something that is no day column */

	/* For a view */
	bool is_view;
	Origins inner;
	List *outputs;	   /* the Known of its columns, in terms of the tables under it */
	bool hides_tables; /* the reader may not read them, or would see other rows */
} TableUse;

typedef struct QueryWalk
{
	const Definition *definition;
	List *uses;		 /* each view comes before what is under it */
	List *tests;	 /* those that decide which rows count */
	bool day_picks;	 /* $1 has a part in which rows are taken */
	bool is_partial; /* the query is too large, and some of it was passed over */
	int origin_count;
	List *open_views;
	List *open_functions;
} QueryWalk;

/* A part of a query that gives rows. */
typedef struct Rowset Rowset;

typedef enum RowsetKind
{
	ROWS_TABLE,
	ROWS_JOIN,	 /* also a filter, which has no right side; or has no side at all */
	ROWS_UNION,	 /* or any other set operation */
	ROWS_BARRIER /* its rows depend on each other, as under LIMIT or in a window */
} RowsetKind;

struct Rowset
{
	RowsetKind kind;
	Origins origins;
	const Formula *facts;
	List *outputs; /* the Known of its columns, if it is a query */

	TableUse *use;

	Rowset *left; /* also what is behind a barrier */
	Rowset *right;
	bool keeps_left; /* rows without a match are kept, as by LEFT JOIN */
	bool keeps_right;
	const Formula *condition;
	List *sublinks;

	List *branches;
	List *separating_terms;	  /* rows that differ in one of these do not depend on each other */
	List *backward_variables; /* those whose later values no row depends on */
};

/* A subquery in an expression, or the body of a function that the expression calls. */
typedef struct Sublink
{
	Rowset *rows;
	const Formula *match;	 /* the test of an IN */
	bool only_matches_count; /* it is no matter whether the IN is false or NULL */
} Sublink;

/* One level of a query, while its expressions are walked. */
typedef struct Scope
{
	QueryWalk *walk;
	Query *query;
	struct Scope *parent;
	bool in_function;
	List *arguments; /* the Known of that function's arguments */
	bool is_recursive;

	TableUse **tables;		   /* by range table index */
	List **outputs;			   /* the same, for what is not a table */
	const Formula *facts;	   /* of the rows that pass its WHERE */
	List **sublinks;		   /* where to put those that are met */
	List **aggregate_sublinks; /* the same for those in an aggregate, which sees single rows */
	bool is_nullable;		   /* an outer join may give NULLs for the part of FROM being walked */
	Known *case_value;		   /* of the innermost CASE x WHEN */
	List *sublink_outputs;
} Scope;

/* demands.c */
extern void walk_query(QueryWalk *walk, Query *query);

/* rows.c */
extern Rowset *rowset_begin(QueryWalk *walk, RowsetKind kind);
extern Rowset *rowset_over(QueryWalk *walk, RowsetKind kind, Rowset *left);
extern Rowset *rowset_end(QueryWalk *walk, Rowset *rows);
extern Rowset *rows_of_query(Scope outline);
extern Rowset *rows_of_subquery(Scope *scope, Query *query);

static inline const Formula *
rowset_facts(const Rowset *rows)
{
	return rows != NULL ? rows->facts : NULL;
}

/* tables.c */
extern Rowset *rows_of_relation(Scope *scope, int index, RangeTblEntry *entry);
extern void use_opaquely(QueryWalk *walk, List *relations, List *arguments);
extern Variable *make_variable(int origin, AttrNumber attnum, Oid type);
extern Known *known_of_column(Scope *scope, Var *column);
extern List *known_of_each(Scope *scope, List *expressions);
extern bool is_traceable(const Known *value);
extern bool is_over_budget(QueryWalk *walk);

/* calls.c */
extern Known *known_of_bare_call(Scope *scope, FuncExpr *call);
extern Known *known_of_call(Scope *scope, FuncExpr *expression, Known *call);
extern void take_opaque_function(Scope *scope, Known *call, Oid function);
extern void take_functions(Scope *scope, Rowset *rows, RangeTblEntry *entry);

/* values.c */
extern Known *known_of(Scope *scope, Node *expression);
extern Known *known_of_operands(Scope *scope, Node *node);
extern Known *known_of_single_row(Rowset *rows, Oid type);
extern Sublink *add_sublink(Scope *scope, Rowset *rows);

/* terms.c */
extern Const *known_constant(const Known *known);
extern bool known_take_call(Known *call, pg_tz *zone);
extern bool known_take_cast(Known *cast, const Known *operand);
extern Known *known_shifted(const Known *time, const Known *amount, int sign, pg_tz *zone);
extern Known *known_truncated(const Known *time, TimeStep step);

/* comparisons.c */
extern const Formula *formula_of_order(const Known *a, TimeOrder order, const Known *b);
extern void known_take_operator(Known *test, Oid opno, const Known *a, const Known *b, pg_tz *zone);
extern const Formula *formula_of_same_month(List *conjuncts);
extern void note_test(QueryWalk *walk, Known *test, Oid opno);
extern void note_filtering(const Known *condition);
extern void note_picking(QueryWalk *walk, const Known *value);

/* picks.c */
extern void find_picks(QueryWalk *walk);

#endif
