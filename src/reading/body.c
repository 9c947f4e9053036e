/*
 * Finds the queries in a function's body, and analyzes each on its own.
 *
 * PL/pgSQL is not parsed.  A query is cut out of the tokens from a word that
 * begins one to the end of its statement or parentheses, less any INTO.  Names
 * that are no columns or arguments become local variables, of which nothing is
 * known but the declared type.  Control flow does not matter: a row can only
 * affect the function through a query that reads it.
 *
 * A query may still fail, as when it reads a table that the function makes.  The
 * tables of such queries, and of all other statements, are *opaque*.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/functions.h"
#include "funcapi.h"
#include "parser/analyze.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "citus/as_owner.h"
#include "reading/body.h"
#include "reading/names.h"
#include "reading/tokens.h"
#include "table/arguments.h"

typedef struct BodyParser
{
	SQLFunctionParseInfo arguments; /* first, since the hooks of SQL functions get the same state */
	PostParseColumnRefHook find_argument;
	Definition settings;
	const char *text;
	List *tokens;
	FunctionBody body;

	/* The query at hand */
	char *sql;
	Query *query;
} BodyParser;

/* Of a declaration such as "first date := ...".  Any other takes the type that its use needs. */
static Oid
declared_type(List *tokens, const char *name)
{
	for (int at = 1; at < list_length(tokens); at++)
	{
		int type = at + 1 + is_word_at(tokens, at + 1, " constant ");

		if ((token_at(tokens, at - 1)->code != ';' && !is_word_at(tokens, at - 1, " declare ")) ||
			strcmp(token_at(tokens, at)->text, name) != 0)
			continue;
		if (is_word_at(tokens, type, " int integer "))
			return INT4OID;
		if (is_word_at(tokens, type, " date timestamp timestamptz interval text "))
			return TypenameGetTypid(token_at(tokens, type)->text);
	}
	return UNKNOWNOID;
}

static Node *
give_type(ParseState *state, Param *variable, Oid type, int32 typmod, int location)
{
	if (variable->paramtype != UNKNOWNOID)
		return NULL;
	variable->paramtype = type;
	variable->paramcollid = get_typcollation(type);
	return (Node *) variable;
}

static Node *
find_variable(ParseState *state, ColumnRef *name, Node *column)
{
	BodyParser *parser = state->p_ref_hook_state;
	Node *argument = parser->find_argument(state, name, column);
	Param *local = makeNode(Param);

	if (column != NULL || argument != NULL)
		return argument;
	local->paramkind = PARAM_EXTERN;
	local->paramid = parser->arguments.nargs + 1;
	local->paramtype = UNKNOWNOID;
	local->paramtypmod = -1;
	return give_type(state, local, declared_type(parser->tokens, NameListToString(name->fields)),
					 -1, -1);
}

static void
set_hooks(ParseState *state, void *parser)
{
	sql_fn_parser_setup(state, parser);
	((BodyParser *) parser)->find_argument = state->p_post_columnref_hook;
	state->p_post_columnref_hook = find_variable;
	state->p_coerce_param_hook = give_type;
}

/* A temporary table counts as missing, so that every connection finds the same. */
static bool
can_be_walked(Query *query)
{
	ListCell *cell;

	if (query->commandType != CMD_SELECT || query->hasModifyingCTE)
		return false;
	foreach (cell, relations_in_query(query))
	{
		if (get_rel_persistence(lfirst_oid(cell)) == RELPERSISTENCE_TEMP)
			return false;
	}
	return true;
}

static bool
analyze_query(void *state)
{
	BodyParser *parser = state;

	parser->query = parse_analyze_withcb(linitial(pg_parse_query(parser->sql)), parser->sql,
										 set_hooks, parser, NULL);
	return true;
}

/* Returns whether it could.  Only an error of the text itself would come again next time. */
static bool
add_query(BodyParser *parser)
{
	ErrorData *error = run_as_owner(&parser->settings, analyze_query, parser);
	int kind = error != NULL ? ERRCODE_TO_CATEGORY(error->sqlerrcode) : 0;

	if (kind == ERRCODE_TRANSACTION_ROLLBACK || kind == ERRCODE_INSUFFICIENT_RESOURCES ||
		kind == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE || kind == ERRCODE_SYSTEM_ERROR)
		ReThrowError(error);
	if (error != NULL || !can_be_walked(parser->query))
		return false;
	parser->body.queries = lappend(parser->body.queries, parser->query);
	return true;
}

static void
note_assigned(BodyParser *parser, const SqlToken *token)
{
	const SQLFunctionParseInfo *arguments = &parser->arguments;

	for (int i = 0; i < arguments->nargs; i++)
	{
		if (token->code == TOKEN_PARAMETER
				? pg_strtoint32(token->text) == i + 1
				: arguments->argnames != NULL && same_text(arguments->argnames[i], token->text))
			parser->body.assigned = bms_add_member(parser->body.assigned, i);
	}
}

/* Whether an expression follows, which SELECT can stand before. */
static bool
begins_expression(List *tokens, int at)
{
	return token_at(tokens, at)->code == TOKEN_ASSIGN ||
		   (is_word_at(tokens, at, " perform return raise ") &&
			!is_word_at(tokens, at + 1, " query "));
}

/* Sets the parser's SQL to the query that begins at a token.  Returns the token after it. */
static int
cut_query(BodyParser *parser, int first)
{
	List *tokens = parser->tokens;
	bool is_expression = begins_expression(tokens, first);
	bool in_targets = false;
	StringInfo sql = makeStringInfo();
	int at = first + is_expression;

	appendStringInfoString(sql, is_expression ? "SELECT " : "");
	for (int depth = 0; at < list_length(tokens); at++)
	{
		const SqlToken *token = token_at(tokens, at);
		int before = token_at(tokens, at - 1)->code;
		int end = at + 1 < list_length(tokens) ? token_at(tokens, at + 1)->offset
											   : (int) strlen(parser->text);

		depth += (token->code == '(') - (token->code == ')');
		if (depth < 0 || token->code == ';' || is_word_at(tokens, at, " loop "))
			break;
		in_targets = is_word_at(tokens, at, " into ") ||
					 (in_targets && (token->code == ',' || token->code == '.' || before == ',' ||
									 before == '.' || is_word_at(tokens, at - 1, " into strict ")));
		if (in_targets)
			note_assigned(parser, token);
		else
			appendBinaryStringInfo(sql, parser->text + token->offset, end - token->offset);
	}
	parser->sql = sql->data;
	return at;
}

/* Outside a query, a name is surely only read after an operator or in the condition of an IF. */
static bool
may_be_assigned(List *tokens, int at)
{
	int before = token_at(tokens, at - 1)->code;

	return before == TOKEN_IDENTIFIER
			   ? !is_word_at(tokens, at - 1, " if elsif and or between ")
			   : before == ';' || before == ',' || before == '(' || before == '.';
}

static void
read_text(BodyParser *parser, bool is_sql)
{
	List *tokens = parser->tokens;
	List *others = NIL;

	for (int at = 0; at < list_length(tokens);)
	{
		int end = at + 1;
		bool begins_query =
			begins_expression(tokens, at) ||
			is_word_at(tokens, at, at == 0 ? " select with values table " : " select with ");
		List *piece = NIL;
		bool is_all;

		if (begins_query)
			end = cut_query(parser, at);
		else if (may_be_assigned(tokens, at))
			note_assigned(parser, token_at(tokens, at));
		for (int i = at; i < end; i++)
			piece = lappend(piece, list_nth(tokens, i));
		is_all = is_sql && at == 0 && end + 1 >= list_length(tokens);

		if (begins_query && (is_all || relations_in_tokens(piece) != NIL) && add_query(parser))
			parser->body.is_one_query = is_all;
		else
			others = list_concat(others, piece);
		at = end;
	}
	parser->body.opaque = relations_in_tokens(others);
}

static void
read_parsed(FunctionBody *body, Node *stored)
{
	List *statements = IsA(stored, List) ? linitial((List *) stored) : list_make1(stored);
	ListCell *cell;

	foreach (cell, statements)
	{
		if (can_be_walked(lfirst(cell)))
			body->queries = lappend(body->queries, lfirst(cell));
		else
			body->opaque = list_concat(body->opaque, relations_in_query(lfirst(cell)));
	}
	body->is_one_query = list_length(statements) == 1 && body->queries != NIL;
}

/* PL/pgSQL can be told to prefer variables to columns, and its $n counts OUT arguments too. */
static bool
resolves_names_as_sql(HeapTuple function, List *tokens)
{
	Oid *types;
	char **names, *modes;
	bool has_numbers = false;
	ListCell *cell;

	foreach (cell, tokens)
		has_numbers |= ((SqlToken *) lfirst(cell))->code == TOKEN_PARAMETER;
	get_func_arg_info(function, &types, &names, &modes);
	return !tokens_have_word(tokens, " use_variable ") &&
		   !(has_numbers && modes != NULL &&
			 memchr(modes, PROARGMODE_OUT, ((Form_pg_proc) GETSTRUCT(function))->pronargs));
}

FunctionBody
function_body(HeapTuple function, FuncExpr *call, const Definition *definition)
{
	bool is_sql = ((Form_pg_proc) GETSTRUCT(function))->prolang == SQLlanguageId;
	BodyParser parser = {.settings = *definition, .text = function_text(function)};
	bool is_unparsed;
	Datum stored = SysCacheGetAttr(PROCOID, function, Anum_pg_proc_prosqlbody, &is_unparsed);

	parser.tokens = parser.text != NULL ? tokens_of(parser.text) : NIL;
	if (function_setting(function, "timezone") != NULL ||
		!(is_sql || resolves_names_as_sql(function, parser.tokens)))
		parser.body.opaque = function_relations(call->funcid);
	else if (!is_unparsed)
		read_parsed(&parser.body, stringToNode(TextDatumGetCString(stored)));
	else if (parser.text != NULL)
	{
		parser.arguments = *prepare_sql_fn_parse_info(function, (Node *) call, call->inputcollid);
		parser.settings.search_path = pstrdup(namespace_search_path);
		read_text(&parser, is_sql);
	}
	return parser.body;
}
