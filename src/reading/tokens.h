/* SQL and PL/pgSQL as tokens, for text that need not parse. */
#ifndef WAREHOUSE_READING_TOKENS_H
#define WAREHOUSE_READING_TOKENS_H

#include "nodes/pg_list.h"

/* The codes that parser/scanner.h promises, since the grammar's header is not installed. */
enum
{
	TOKEN_IDENTIFIER = 258,
	TOKEN_OPERATOR = 265,
	TOKEN_INTEGER,
	TOKEN_PARAMETER,
	TOKEN_ASSIGN = 270,
	TOKEN_LAST_PUNCTUATION = 274
};

/* A keyword counts as an identifier, since each version has other keywords. */
typedef struct SqlToken
{
	int code;
	const char *text;
	int offset;
} SqlToken;

extern List *tokens_of(const char *sql);
extern const SqlToken *token_at(List *tokens, int at);
extern bool is_word_at(List *tokens, int at, const char *words);
extern bool tokens_have_word(List *tokens, const char *words);

typedef void (*NameFound)(List *name, bool is_call, void *state);

extern void tokens_find_names(List *tokens, NameFound found, void *state);

#endif
