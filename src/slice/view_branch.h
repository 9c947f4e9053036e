/* Views whose every row is made from one row of a table, and from nothing else. */
#ifndef WAREHOUSE_VIEW_BRANCH_H
#define WAREHOUSE_VIEW_BRANCH_H

#include "access/tupdesc.h"
#include "nodes/pg_list.h"

/* A view has one, or one for each part of a UNION ALL. */
typedef struct ViewBranch
{
	Oid table;		  /* InvalidOid if it has one row of constants */
	List *inputs;	  /* names of the table's columns; Var n below stands for the nth */
	List *conditions; /* those of inner queries first */
	List *outputs;	  /* TargetEntries */
} ViewBranch;

/*
 * The ViewBranches that make the columns, or NIL if the view is of another kind.
 * They can be read with no further check of rights, and their tables are locked.
 * Folding constants may raise an error that the view's query would not.
 */
extern List *view_branches(Oid view, List *columns);

extern TupleDesc view_branch_columns(const ViewBranch *branch);

/* Branches with the same text make the same rows from the same table. */
extern char *view_branch_text(const ViewBranch *branch);
extern ViewBranch *view_branch_from_text(Oid table, const char *text);

#endif
