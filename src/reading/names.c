/*
 * Finds the relations that a query names, through views and functions, and
 * takes the fingerprint of its definition on the way.
 *
 * The fingerprint is of tokens, not of parse trees, which hold OIDs and differ
 * between major versions.  A function kept as text is also searched by its
 * tokens: that works for SQL and PL/pgSQL alike, and for a body that names
 * tables which exist only while it runs.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_class.h"
#include "catalog/pg_language.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "catalog/access.h"
#include "compat.h"
#include "reading/names.h"
#include "reading/pruning.h"
#include "reading/reading.h"
#include "reading/tokens.h"
#include "table/arguments.h"
#include "table/query.h"
#include "table/relation.h"

typedef struct Names
{
	List *relations;
	List *functions;
	List *calendar_tables;
	List *unseen;
	StringInfo words;	/* NULL if no fingerprint is wanted */
	Pruning *pruning;	/* for a fingerprint */
	bool has_whole_row; /* as in to_jsonb(orders) */
	bool sums_up;
} Names;

static bool add_named_in(Node *node, Names *names);
static bool add_function(Oid function, void *names);

static void
add_word(Names *names, const char *word)
{
	if (names->words != NULL)
		appendBinaryStringInfo(names->words, word, (int) strlen(word) + 1);
}

static void
add_tokens(Names *names, List *tokens)
{
	ListCell *cell;

	foreach (cell, tokens)
	{
		const SqlToken *token = lfirst(cell);

		if (names->words == NULL || token->code == ';')
			continue;
		appendStringInfo(names->words, "%d ", token->code);
		add_word(names, token->text);
	}
}

/* Adds what one of the pg_get_function_... functions says of a function. */
static void
add_description(Names *names, PGFunction describe, Oid function)
{
	if (names->words != NULL)
		add_tokens(names, tokens_of(TextDatumGetCString(
							  DirectFunctionCall1(describe, ObjectIdGetDatum(function)))));
}

static void
add_view(Names *names, Oid view)
{
	Query *query = names->words != NULL ? pruned_view(names->pruning, view) : view_query(view);
	RangeTblEntry *spare;

	add_named_in((Node *) query, names);
	if (names->words == NULL)
		return;

	/* Columns are printed with their table only if there are several, as always before 16. */
	spare = makeNode(RangeTblEntry);
	spare->rtekind = RTE_RESULT;
	spare->eref = makeAlias("", NIL);
	query->rtable = lappend(query->rtable, spare);
	add_tokens(names, tokens_of(pg_get_querydef(query, false)));
}

static void
add_relation(Names *names, Oid relid)
{
	char kind = get_rel_relkind(relid);

	if (list_member_oid(names->relations, relid) ||
		(kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE && kind != RELKIND_VIEW &&
		 kind != RELKIND_MATVIEW && kind != RELKIND_FOREIGN_TABLE))
		return;
	names->relations = lappend_oid(names->relations, relid);
	if (kind == RELKIND_VIEW)
		add_view(names, relid);
}

/* Adds the table or the functions of a name, unless the role could not look it up. */
static void
add_by_name(List *name, bool is_call, void *state)
{
	Names *names = state;
	Oid schema =
		list_length(name) == 2 ? get_namespace_oid(strVal(linitial(name)), true) : InvalidOid;
	Oid relid;

	if (list_length(name) > 2 ||
		(list_length(name) == 2 &&
		 (!OidIsValid(schema) ||
		  object_aclcheck_schema(schema, GetUserId(), ACL_USAGE) != ACLCHECK_OK)))
		return;
	if (is_call)
	{
		for (FuncCandidateList each =
				 FuncnameGetCandidates(name, -1, NIL, false, false, false, true);
			 each != NULL; each = each->next)
		{
			names->sums_up |= get_func_prokind(each->oid) == PROKIND_AGGREGATE;
			add_function(each->oid, names);
		}
		return;
	}
	relid = RangeVarGetRelid(makeRangeVarFromNameList(name), NoLock, true);
	if (OidIsValid(relid) && get_rel_persistence(relid) != RELPERSISTENCE_TEMP)
		add_relation(names, relid);
}

static List *
set_clauses(HeapTuple function)
{
	bool isnull;
	Datum clauses = SysCacheGetAttr(PROCOID, function, Anum_pg_proc_proconfig, &isnull);

	return isnull ? NIL : names_from_array(clauses, "proconfig");
}

/* What the function's SET clauses give the setting, or NULL. */
char *
function_setting(HeapTuple function, const char *wanted)
{
	ListCell *cell;

	foreach (cell, set_clauses(function))
	{
		char *name, *value;

		ParseLongOption(lfirst(cell), &name, &value);
		if (pg_strcasecmp(name, wanted) == 0)
			return value;
	}
	return NULL;
}

/* A body's names mean what they do under its own search path.  Ends with AtEOXact_GUC(). */
int
function_enter(HeapTuple function)
{
	int level = NewGUCNestLevel();
	const char *path = function_setting(function, "search_path");

	if (path != NULL)
		setting_override("search_path", path);
	return level;
}

/* The text of an SQL or PL/pgSQL function, unless it is stored as parsed.  Otherwise NULL. */
char *
function_text(HeapTuple function)
{
	Oid language = ((Form_pg_proc) GETSTRUCT(function))->prolang;
	bool isnull;

	if (!heap_attisnull(function, Anum_pg_proc_prosqlbody, NULL) ||
		(language != SQLlanguageId && strcmp(get_language_name(language, false), "plpgsql") != 0))
		return NULL;
	return TextDatumGetCString(SysCacheGetAttr(PROCOID, function, Anum_pg_proc_prosrc, &isnull));
}

static void
add_unseen(Names *names, Oid function, const char *why)
{
	names->unseen =
		lappend(names->unseen, psprintf("Function %s %s.", format_procedure(function), why));
}

static void
add_text_body(Names *names, HeapTuple function, const char *body)
{
	int level = function_enter(function);
	List *tokens = tokens_of(body);
	ListCell *cell;

	foreach (cell, set_clauses(function))
		add_word(names, lfirst(cell));
	add_tokens(names, tokens);
	tokens_find_names(tokens, add_by_name, names);
	if (tokens_have_word(tokens, " execute "))
		add_unseen(names, ((Form_pg_proc) GETSTRUCT(function))->oid, "runs dynamic SQL");
	AtEOXact_GUC(false, level);
}

static void
add_body(Names *names, HeapTuple function)
{
	Form_pg_proc form = (Form_pg_proc) GETSTRUCT(function);
	bool isnull;
	char *source =
		TextDatumGetCString(SysCacheGetAttr(PROCOID, function, Anum_pg_proc_prosrc, &isnull));
	Datum parsed = SysCacheGetAttr(PROCOID, function, Anum_pg_proc_prosqlbody, &isnull);

	add_word(names, form->proisstrict ? "strict" : "");
	add_description(names, pg_get_function_arguments, form->oid);
	if (!isnull)
	{
		add_description(names, pg_get_function_sqlbody, form->oid);
		add_named_in(stringToNode(TextDatumGetCString(parsed)), names);
	}
	else if (function_text(function) != NULL)
		add_text_body(names, function, source);
	else
	{
		add_word(names, source);
		if (form->provolatile != PROVOLATILE_IMMUTABLE)
			add_unseen(names, form->oid,
					   psprintf("is written in %s", get_language_name(form->prolang, false)));
	}
}

/* Whether it is the extension's C function with this symbol. */
bool
function_is_ours(Oid function, const char *symbol)
{
	HeapTuple tuple;
	bool isnull, is_ours;

	if (function < FirstNormalObjectId ||
		(tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function))) == NULL)
		return false;
	is_ours =
		((Form_pg_proc) GETSTRUCT(tuple))->prolang == ClanguageId &&
		strcmp(TextDatumGetCString(SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_prosrc, &isnull)),
			   symbol) == 0;
	ReleaseSysCache(tuple);
	return is_ours;
}

static void
add_calendar_table(Names *names, const char *table)
{
	names->calendar_tables = list_append_unique_oid(names->calendar_tables, catalog_relid(table));
}

/* Of compiled functions, only ours for calendars and those that are given a query read tables. */
static void
add_compiled(Names *names, Form_pg_proc function)
{
	const char *name = NameStr(function->proname);
	bool reads_both = function_is_ours(function->oid, "calendar_days");
	bool is_fiscal = function_is_ours(function->oid, "fiscal_period");

	if (reads_both || is_fiscal)
		add_calendar_table(names, "fiscal_definitions");
	if (reads_both || (!is_fiscal && function_is_ours(function->prosupport, "calendar_support")))
	{
		add_calendar_table(names, "calendar_definitions");
		add_calendar_table(names, "calendar_amendments");
	}
	if (strcmp(name, "dblink") == 0 || strncmp(name, "crosstab", strlen("crosstab")) == 0)
		add_unseen(names, function->oid, "runs dynamic SQL");
}

static bool
add_function(Oid function, void *state)
{
	Names *names = state;
	HeapTuple tuple;
	Form_pg_proc form;

	check_stack_depth();
	if (function < FirstNormalObjectId || list_member_oid(names->functions, function) ||
		(tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function))) == NULL)
		return false;
	names->functions = lappend_oid(names->functions, function);
	form = (Form_pg_proc) GETSTRUCT(tuple);
	if (form->prokind == PROKIND_AGGREGATE)
	{
		Form_pg_aggregate aggregate = (Form_pg_aggregate) GETSTRUCT(
			SearchSysCacheCopy1(AGGFNOID, ObjectIdGetDatum(function)));

		add_function(aggregate->aggtransfn, names);
		add_function(aggregate->aggfinalfn, names);
	}
	else if (form->prolang != ClanguageId && form->prolang != INTERNALlanguageId)
		add_body(names, tuple);
	else
		add_compiled(names, form);
	return false;
}

static bool
add_named_in(Node *node, Names *names)
{
	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
	{
		if (((RangeTblEntry *) node)->rtekind == RTE_RELATION)
			add_relation(names, ((RangeTblEntry *) node)->relid);
		return false;
	}
	if (IsA(node, Var) && ((Var *) node)->varattno == InvalidAttrNumber)
		names->has_whole_row = true;
	if (IsA(node, Aggref) || (IsA(node, WindowFunc) && ((WindowFunc *) node)->winagg))
		names->sums_up = true;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, add_named_in, names, QTW_EXAMINE_RTES_BEFORE);

	/* With no calendar named, calendar_days() is a plain series. */
	if (!IsA(node, FuncExpr) || list_length(((FuncExpr *) node)->args) != 2 ||
		!function_is_ours(((FuncExpr *) node)->funcid, "calendar_days"))
		check_functions_in_node(node, add_function, names);
	return expression_tree_walker(node, add_named_in, names);
}

/* The OIDs of the relations that the function's static statements read, views included. */
List *
function_relations(Oid function)
{
	Names names = {0};

	add_function(function, &names);
	return names.relations;
}

List *
relation_and_inputs(Oid relid)
{
	Names names = {0};

	add_relation(&names, relid);
	return names.relations;
}

bool
relation_sums_up(Oid view)
{
	Names names = {0};

	add_named_in((Node *) view_query(view), &names);
	return names.sums_up;
}

List *
relations_in_tokens(List *tokens)
{
	Names names = {0};

	tokens_find_names(tokens, add_by_name, &names);
	return names.relations;
}

List *
relations_in_query(Query *query)
{
	Names names = {0};

	add_named_in((Node *) query, &names);
	return names.relations;
}

List *
query_relations(const char *sql)
{
	return relations_in_query(query_analyze(sql, NULL));
}

QueryNames
query_names(const char *sql, Query *query, pg_tz *zone)
{
	Names all = {0}, names = {.words = makeStringInfo()};
	List *in_functions = NIL;
	XXH128_hash_t hash;
	ListCell *cell, *column;

	add_named_in((Node *) query, &all);
	foreach (cell, all.functions)
		in_functions = list_concat(in_functions, function_relations(lfirst_oid(cell)));
	names.pruning = pruning_of(query, in_functions);
	add_word(&names, pg_get_timezone_name(zone));
	add_tokens(&names, tokens_of(sql));
	add_named_in((Node *) query, &names);

	/* The same words may come to mean other columns, by "*" or a whole row, or other tables. */
	foreach (cell, query->targetList)
	{
		if (!lfirst_node(TargetEntry, cell)->resjunk)
			add_word(&names, lfirst_node(TargetEntry, cell)->resname);
	}
	foreach (cell, names.relations)
	{
		add_word(&names, get_namespace_name(get_rel_namespace(lfirst_oid(cell))));
		foreach (column, names.has_whole_row ? relation_column_names(lfirst_oid(cell)) : NIL)
			add_word(&names, lfirst(column));
	}

	hash = XXH3_128bits(names.words->data, names.words->len);
	return (QueryNames){
		{hash.low64, hash.high64}, all.relations, all.calendar_tables, all.unseen, all.sums_up};
}
