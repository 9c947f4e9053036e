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
#include "parser/scanner.h"
#include "rewrite/rewriteHandler.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "compat.h"
#include "reading/names.h"
#include "table/arguments.h"
#include "table/query.h"
#include "table/relation.h"

/* The codes that parser/scanner.h promises, since the grammar's header is not installed. */
enum
{
	TOKEN_IDENTIFIER = 258,
	TOKEN_UNICODE_IDENTIFIER,
	TOKEN_OPERATOR = 265,
	TOKEN_INTEGER,
	TOKEN_PARAMETER,
	TOKEN_LAST_PUNCTUATION = 274
};

/* A keyword counts as an identifier, since each version has other keywords. */
typedef struct SqlToken
{
	int code;
	const char *text;
} SqlToken;

typedef struct Names
{
	List *relations;
	List *functions;
	StringInfo words;	/* NULL if no fingerprint is wanted */
	bool has_whole_row; /* as in to_jsonb(orders) */
} Names;

static bool add_named_in(Node *node, Names *names);
static bool add_function(Oid function, void *names);

static List *
tokens_of(const char *sql)
{
	core_yy_extra_type state;
	core_yyscan_t scanner = scanner_init(sql, &state, &ScanKeywords, ScanKeywordTokens);
	List *tokens = NIL;
	core_YYSTYPE value;
	YYLTYPE place;
	int code;

	state.escape_string_warning = false;
	while ((code = core_yylex(&value, &place, scanner)) != 0)
	{
		SqlToken *token = palloc(sizeof(SqlToken));

		if (code > TOKEN_LAST_PUNCTUATION)
			*token = (SqlToken){TOKEN_IDENTIFIER, value.keyword};
		else if (code == TOKEN_INTEGER || code == TOKEN_PARAMETER)
			*token = (SqlToken){code, psprintf("%d", value.ival)};
		else
			*token = (SqlToken){code, code >= TOKEN_IDENTIFIER && code <= TOKEN_OPERATOR ? value.str
																						 : ""};
		tokens = lappend(tokens, token);
	}
	scanner_finish(scanner);
	return tokens;
}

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

Query *
view_query(Oid view)
{
	Relation relation = relation_open(view, AccessShareLock);
	Query *query = copyObject(get_view_query(relation));

	relation_close(relation, NoLock);
	return query;
}

static void
add_view(Names *names, Oid view)
{
	Query *query = view_query(view);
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

static int
code_at(List *tokens, int at)
{
	return at >= 0 && at < list_length(tokens) ? ((SqlToken *) list_nth(tokens, at))->code : 0;
}

/* Whether the token is one of the words, each of which has a space on both sides. */
static bool
is_word_at(List *tokens, int at, const char *words)
{
	return code_at(tokens, at) == TOKEN_IDENTIFIER &&
		   strstr(words, psprintf(" %s ", ((SqlToken *) list_nth(tokens, at))->text)) != NULL;
}

/* Adds the table or the functions of a name, unless the role could not look it up. */
static void
add_by_name(Names *names, List *name, bool is_call)
{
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
			add_function(each->oid, names);
		return;
	}
	relid = RangeVarGetRelid(makeRangeVarFromNameList(name), NoLock, true);
	if (OidIsValid(relid) && get_rel_persistence(relid) != RELPERSISTENCE_TEMP)
		add_relation(names, relid);
}

/* Where a token stands, at one depth of parentheses. */
typedef enum Place
{
	PLACE_ELSEWHERE,
	PLACE_ARGUMENTS, /* of a call such as extract(), where FROM means something else */
	PLACE_FROM_LIST,
	PLACE_TABLE /* in a FROM list, where a table may come next */
} Place;

static Place
place_after_word(List *tokens, int at, Place place)
{
	if (is_word_at(tokens, at, " from "))
		return place == PLACE_ARGUMENTS || is_word_at(tokens, at - 1, " distinct delete ")
				   ? place
				   : PLACE_TABLE;
	if (is_word_at(tokens, at, " join ") ||
		(is_word_at(tokens, at, " table ") &&
		 !is_word_at(tokens, at - 1, " create temp temporary unlogged drop alter truncate lock ")))
		return PLACE_TABLE;
	if (is_word_at(tokens, at,
				   " select perform values where group having window order limit offset union"
				   " intersect except into loop returning set for "))
		return PLACE_ELSEWHERE;
	return place == PLACE_TABLE && !is_word_at(tokens, at, " only lateral ") ? PLACE_FROM_LIST
																			 : place;
}

/* Adds the functions that a body calls, and the tables in its FROM lists. */
static void
add_named_in_tokens(Names *names, List *tokens)
{
	List *outer_places = NIL;
	Place place = PLACE_ELSEWHERE;

	for (int at = 0; at < list_length(tokens); at++)
	{
		int code = code_at(tokens, at);

		if (code == TOKEN_IDENTIFIER)
		{
			List *name = list_make1(makeString(pstrdup(((SqlToken *) list_nth(tokens, at))->text)));
			Place next = place_after_word(tokens, at, place);

			for (; code_at(tokens, at + 1) == '.' && code_at(tokens, at + 2) == TOKEN_IDENTIFIER;
				 at += 2)
				name = lappend(name,
							   makeString(pstrdup(((SqlToken *) list_nth(tokens, at + 2))->text)));
			if (code_at(tokens, at + 1) == '(' || (place == PLACE_TABLE && next == PLACE_FROM_LIST))
				add_by_name(names, name, code_at(tokens, at + 1) == '(');
			place = next;
		}
		else if (code == '(' || code == '[')
		{
			outer_places = lcons_int(place == PLACE_TABLE ? PLACE_FROM_LIST : place, outer_places);
			if (place != PLACE_TABLE)
				place = is_word_at(tokens, at - 1, " extract substring trim overlay ")
							? PLACE_ARGUMENTS
							: PLACE_ELSEWHERE;
		}
		else if ((code == ')' || code == ']') && outer_places != NIL)
		{
			place = linitial_int(outer_places);
			outer_places = list_delete_first(outer_places);
		}
		else if (code == ',' && place == PLACE_FROM_LIST)
			place = PLACE_TABLE;
		else if (code == ';')
			place = PLACE_ELSEWHERE;
	}
}

/* The body's names mean what they do under the function's own search path, if it sets one. */
static void
add_text_body(Names *names, HeapTuple function, const char *body)
{
	bool isnull;
	Datum settings = SysCacheGetAttr(PROCOID, function, Anum_pg_proc_proconfig, &isnull);
	int level = NewGUCNestLevel();
	List *tokens = tokens_of(body);

	if (!isnull)
	{
		ArrayIterator each = array_create_iterator(DatumGetArrayTypeP(settings), 0, NULL);
		Datum setting;

		while (array_iterate(each, &setting, &isnull))
		{
			char *name, *value;

			add_word(names, TextDatumGetCString(setting));
			ParseLongOption(TextDatumGetCString(setting), &name, &value);
			if (strcmp(name, "search_path") == 0)
				setting_override(name, value);
		}
	}
	add_tokens(names, tokens);
	add_named_in_tokens(names, tokens);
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
	else if (form->prolang == SQLlanguageId ||
			 strcmp(get_language_name(form->prolang, false), "plpgsql") == 0)
		add_text_body(names, function, source);
	else
		add_word(names, source);
}

/* Compiled code has no definition to follow; the words that call it are counted already. */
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
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, add_named_in, names, QTW_EXAMINE_RTES_BEFORE);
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

List *
query_relations(const char *sql)
{
	Names names = {0};

	add_named_in((Node *) query_analyze(sql, NULL), &names);
	return names.relations;
}

static void
add_column_names(Names *names, Oid relid)
{
	Relation relation = relation_open(relid, AccessShareLock);
	ListCell *cell;

	foreach (cell, names_of_columns(RelationGetDescr(relation)))
		add_word(names, lfirst(cell));
	relation_close(relation, NoLock);
}

/* The fingerprint of a query that is analyzed already.  Also gives the relations that it reads. */
Fingerprint
query_definition(const char *sql, Query *query, pg_tz *zone, List **relations)
{
	Names names = {.words = makeStringInfo()};
	XXH128_hash_t hash;
	ListCell *cell;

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
		if (names.has_whole_row)
			add_column_names(&names, lfirst_oid(cell));
	}

	*relations = names.relations;
	hash = XXH3_128bits(names.words->data, names.words->len);
	return (Fingerprint){hash.low64, hash.high64};
}
