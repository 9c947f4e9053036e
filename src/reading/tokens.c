/* Cuts text into tokens with PostgreSQL's scanner, and tells which of them name tables. */
#include "postgres.h"

#include "nodes/value.h"
#include "parser/scanner.h"

#include "reading/tokens.h"

List *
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
		token->offset = place;
		tokens = lappend(tokens, token);
	}
	scanner_finish(scanner);
	return tokens;
}

/* Beyond either end there is a token whose code is 0. */
const SqlToken *
token_at(List *tokens, int at)
{
	static const SqlToken none = {.text = ""};

	return at >= 0 && at < list_length(tokens) ? list_nth(tokens, at) : &none;
}

/* Whether the token is one of the words, each of which has a space on both sides. */
bool
is_word_at(List *tokens, int at, const char *words)
{
	char word[NAMEDATALEN + 2];

	if (token_at(tokens, at)->code != TOKEN_IDENTIFIER)
		return false;
	snprintf(word, sizeof(word), " %s ", token_at(tokens, at)->text);
	return strstr(words, word) != NULL;
}

bool
tokens_have_word(List *tokens, const char *words)
{
	for (int at = 0; at < list_length(tokens); at++)
	{
		if (is_word_at(tokens, at, words))
			return true;
	}
	return false;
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

/* Finds the functions that are called, and the tables in FROM lists. */
void
tokens_find_names(List *tokens, NameFound found, void *state)
{
	List *outer_places = NIL;
	Place place = PLACE_ELSEWHERE;

	for (int at = 0; at < list_length(tokens); at++)
	{
		int code = token_at(tokens, at)->code;

		if (code == TOKEN_IDENTIFIER)
		{
			List *name = list_make1(makeString(pstrdup(token_at(tokens, at)->text)));
			Place next = place_after_word(tokens, at, place);

			for (; token_at(tokens, at + 1)->code == '.' &&
				   token_at(tokens, at + 2)->code == TOKEN_IDENTIFIER;
				 at += 2)
				name = lappend(name, makeString(pstrdup(token_at(tokens, at + 2)->text)));
			if (token_at(tokens, at + 1)->code == '(' ||
				(place == PLACE_TABLE && next == PLACE_FROM_LIST))
				found(name, token_at(tokens, at + 1)->code == '(', state);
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
