/* Views whose every row is made from one row of a table, and from nothing else. */
#ifndef WAREHOUSE_VIEW_BRANCH_H
#define WAREHOUSE_VIEW_BRANCH_H

#include "access/tupdesc.h"
#include "nodes/pg_list.h"

/* A view has one, or one for each part of a UNION ALL. */
typedef struct ViewBranch
{
	Oid table;		  /* InvalidOid if it has one row of constants */
	List *inputs;	  /* the names of the table's columns that the Vars below count through */
	List *conditions; /* those of inner queries first */
	List *outputs;	  /* TargetEntries */
} ViewBranch;

/*
 * The ViewBranches that make the columns, or NIL if the view is of another kind.
 * They can be read with no further check of rights, and their tables are locked.
 */
extern List *view_branches(Oid view, List *columns);

extern TupleDesc view_branch_columns(const ViewBranch *branch);

/* The table's name for an output that is passed on as it is, or NULL. */
extern const char *view_branch_input(const ViewBranch *branch, const char *output);

/* Branches with the same text make the same rows from the same table. */
extern char *view_branch_text(const ViewBranch *branch);
extern ViewBranch *view_branch_from_text(Oid table, const char *text);

#endif
