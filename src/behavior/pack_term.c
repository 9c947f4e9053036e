/*
 * Works out any expression for the selected rows of a page, mostly without running it.
 *
 * For each pack, a term takes the first of these methods that fits:
 *
 * - A time that is just a column is decoded.
 * - A comparison of a number with something constant holds for one run of codes, which is found by
 *   bisection.
 * - If the columns that it reads have few codes, it remembers its result for each combination.  A
 *   timestamp of which it uses only the day has a code for each day.
 * - Otherwise it is run for each row.
 *
 * Invariant: apart from those comparisons, which neither fail nor leak, an expression is run only
 * on the values of a row that is selected.  So it sees no row that it would not see without the
 * index: none that is deleted, or that an earlier condition or row security has left out.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_opfamily_d.h"
#include "catalog/pg_type_d.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "port/pg_bitutils.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "behavior/local_days.h"
#include "behavior/pack_term.h"

#define NO_COLUMN (-1)

/* What is remembered of a pack stays small beside its rows. */
#define MAX_KEY_BITS 14
#define ALWAYS_KEY_BITS 8
#define ROWS_PER_KEY 16

typedef enum Method
{
	METHOD_UNCHOSEN,
	METHOD_DECODE,
	METHOD_CODE_RUN,
	METHOD_REMEMBER,
	METHOD_EACH_ROW
} Method;

/* The values are such that "outcome / 2" counts a row that stays. */
typedef enum Outcome
{
	OUTCOME_UNKNOWN,
	OUTCOME_DROPPED,
	OUTCOME_STAYS
} Outcome;

/* Some bits of the key under which a result is remembered: a field, or the day of a column. */
typedef struct KeyPart
{
	PackField field;
	int width;
	const PackColumn *days_of;
	KnownOffset *offsets;
	int32 first_day;
} KeyPart;

typedef struct TermInPack
{
	Method method;
	int nparts;
	KeyPart *parts;
	uint8 *outcomes; /* by key */
	int64 *values;
	uint64 first_code; /* of the run, which is empty if this is beyond the last */
	uint64 last_code;
} TermInPack;

struct Term
{
	TermScope *scope;
	TermFunction function;
	void *arg;
	ExprState *expression; /* of a condition or a time */
	Bitmapset *columns;
	Bitmapset *whole_columns; /* those of which it uses more than the day */
	Bitmapset *zoned_columns; /* those whose day depends on the connection's zone */
	KnownOffset *offsets;
	int decoded_column;
	int compared_column;
	TermInPack *packs;
};

static Var *
as_column(Node *node)
{
	while (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	return IsA(node, Var) ? (Var *) node : NULL;
}

static bool
is_unit_of_whole_days(const Node *unit)
{
	static const char *const units[] = {"day", "week", "month", "quarter", "year"};

	if (!IsA(unit, Const) || ((const Const *) unit)->constisnull)
		return false;
	for (int i = 0; i < lengthof(units); i++)
		if (pg_strcasecmp(TextDatumGetCString(((const Const *) unit)->constvalue), units[i]) == 0)
			return true;
	return false;
}

/* The column, if the call depends on nothing but its day. */
static Var *
column_taken_by_day(const FuncExpr *call, bool *is_zoned)
{
	*is_zoned = call->funcid == F_DATE_TIMESTAMPTZ || call->funcid == F_DATE_TRUNC_TEXT_TIMESTAMPTZ;
	if (call->funcid == F_DATE_TIMESTAMP || call->funcid == F_DATE_TIMESTAMPTZ)
		return as_column(linitial(call->args));
	if ((call->funcid == F_DATE_TRUNC_TEXT_TIMESTAMP || *is_zoned) &&
		is_unit_of_whole_days(linitial(call->args)))
		return as_column(lsecond(call->args));
	return NULL;
}

static bool
note_columns(Node *node, Term *term)
{
	bool is_zoned = false;
	Var *column = NULL;

	if (node == NULL)
		return false;
	if (IsA(node, Var))
	{
		column = (Var *) node;
		term->whole_columns = bms_add_member(term->whole_columns, column->varattno - 1);
	}
	else if (IsA(node, FuncExpr))
		column = column_taken_by_day((FuncExpr *) node, &is_zoned);
	if (column == NULL)
		return expression_tree_walker(node, note_columns, term);
	term->columns = bms_add_member(term->columns, column->varattno - 1);
	if (is_zoned)
		term->zoned_columns = bms_add_member(term->zoned_columns, column->varattno - 1);
	return false;
}

Term *
function_term(TermScope *scope, List *expressions, TermFunction function, void *arg)
{
	Term *term = palloc(sizeof(Term));

	*term = (Term){scope, function, arg, .decoded_column = NO_COLUMN, .compared_column = NO_COLUMN};
	note_columns((Node *) expressions, term);
	return term;
}

static bool
evaluate_time(void *arg, MemoryContext memory, int64 *value)
{
	const Term *term = arg;
	bool isnull;

	*value = (int64) ExecEvalExpr(term->expression, term->scope->context, &isnull);
	return !isnull;
}

/* Its values are datums.  It drops the rows where it is NULL. */
Term *
time_term(TermScope *scope, Expr *time, PlanState *node)
{
	Term *term = function_term(scope, list_make1(time), evaluate_time, NULL);
	const Var *column = as_column((Node *) time);

	term->arg = term;
	term->expression = ExecInitExpr(time, node);
	term->decoded_column = column != NULL ? column->varattno - 1 : NO_COLUMN;
	return term;
}

static bool
evaluate_condition(void *arg, MemoryContext memory, int64 *value)
{
	return evaluate_time(arg, memory, value) && DatumGetBool((Datum) *value);
}

/*
 * Whether the operator's result changes at most once as a value of the type rises.  That fails for
 * a timestamp against a timestamptz, since the hour that the clocks skip is taken as the next.
 */
static bool
keeps_order(Oid operator, Oid type, Oid other_type)
{
	if (type != INT2OID && type != INT4OID && type != INT8OID && type != DATEOID &&
		type != TIMESTAMPTZOID && (type != TIMESTAMPOID || other_type == TIMESTAMPTZOID))
		return false;

	int strategy =
		get_op_opfamily_strategy(operator,
								 lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf);

	return operator<FirstGenbkiObjectId && strategy != InvalidStrategy &&
		strategy != BTEqualStrategyNumber;
}

static int
compared_column(const Expr *condition)
{
	const OpExpr *comparison = (const OpExpr *) condition;

	if (!IsA(condition, OpExpr) || list_length(comparison->args) != 2)
		return NO_COLUMN;
	for (int side = 0; side < 2; side++)
	{
		Node *mine = list_nth(comparison->args, side);
		Node *other = list_nth(comparison->args, 1 - side);
		const Var *column = as_column(mine);

		if (column != NULL && !contain_var_clause(other) &&
			getBaseType(column->vartype) == exprType(mine) &&
			keeps_order(comparison->opno, exprType(mine), exprType(other)))
			return column->varattno - 1;
	}
	return NO_COLUMN;
}

Term *
condition_term(TermScope *scope, Expr *condition, PlanState *node)
{
	Term *term = function_term(scope, list_make1(condition), evaluate_condition, NULL);

	term->arg = term;
	term->expression = ExecInitExpr(condition, node);
	term->compared_column = compared_column(condition);
	return term;
}

void
term_restart(Term *term, int npacks)
{
	MemoryContext caller = MemoryContextSwitchTo(term->scope->lasting);

	term->packs = palloc0(npacks * sizeof(TermInPack));
	term->offsets = bms_is_empty(term->zoned_columns) ? NULL : known_offsets();
	MemoryContextSwitchTo(caller);
}

static bool
evaluate_row(Term *term, const PackCursor *cursor, int row, MemoryContext memory, int64 *value)
{
	ExprContext *context = term->scope->context;
	TupleTableSlot *slot = context->ecxt_scantuple;
	MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);

	for (int column = -1; (column = bms_next_member(term->columns, column)) >= 0;)
		slot->tts_values[column] =
			pack_cursor_value(cursor, column, row, &slot->tts_isnull[column]);

	bool stays = term->function(term->arg, memory, value);

	MemoryContextSwitchTo(caller);
	ResetExprContext(context);
	return stays;
}

bool
term_apply_to_row(Term *term, const PackCursor *cursor, int row, int64 *value)
{
	return evaluate_row(term, cursor, row, term->scope->passing, value);
}

static bool
holds_for_code(Term *term, const PackColumn *column, uint64 code)
{
	ExprContext *context = term->scope->context;
	MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	int64 value;

	context->ecxt_scantuple->tts_values[term->compared_column] = number_of_code(column, code);
	context->ecxt_scantuple->tts_isnull[term->compared_column] = false;

	bool holds = evaluate_condition(term, NULL, &value);

	MemoryContextSwitchTo(caller);
	ResetExprContext(context);
	return holds;
}

static void
find_code_run(Term *term, TermInPack *known, const PackColumn *column)
{
	uint64 low = 0, high = column->last_code;
	bool holds_low = holds_for_code(term, column, low);

	if (holds_low == holds_for_code(term, column, high))
	{
		known->first_code = holds_low ? 0 : 1;
		known->last_code = holds_low ? high : 0;
		return;
	}
	while (high - low > 1)
	{
		uint64 middle = low + (high - low) / 2;

		if (holds_for_code(term, column, middle) == holds_low)
			low = middle;
		else
			high = middle;
	}
	known->first_code = holds_low ? 0 : high;
	known->last_code = holds_low ? low : column->last_code;
}

/* The part for a column's code.  It is too wide to be of use if the code does not tell the value.
 */
static KeyPart
code_part(const Term *term, const PackColumn *column, int number)
{
	int64 first = (int64) column->least, last = (int64) number_of_code(column, column->last_code);
	bool is_zoned = bms_is_member(number, term->zoned_columns);

	if (column->coding == CODING_IN_PAGE)
		return (KeyPart){.width = MAX_KEY_BITS + 1};
	if (column->code.width == 0 || bms_is_member(number, term->whole_columns) ||
		first < MIN_TIMESTAMP + 2 * USECS_PER_DAY || last >= END_TIMESTAMP - 2 * USECS_PER_DAY)
		return (KeyPart){column->code, column->code.width};

	/* No zone is more than a week from UTC. */
	int32 margin = is_zoned ? 8 : 0;
	int32 first_day = day_of_local_time(first) - margin;
	uint32 span = day_of_local_time(last) + margin - first_day;

	return (KeyPart){column->code, span == 0 ? 0 : pg_leftmost_one_pos32(span) + 1, column,
					 is_zoned ? term->offsets : NULL, first_day};
}

/* False if there would be too many keys. */
static bool
prepare_to_remember(const Term *term, TermInPack *known, const PackReader *pack)
{
	KeyPart parts[2 * INDEX_MAX_KEYS];
	int bits = 0;

	for (int number = -1; (number = bms_next_member(term->columns, number)) >= 0;)
	{
		const PackColumn *column = &pack->columns[number].stored;
		KeyPart both[] = {code_part(term, column, number), {column->null, column->null.width}};

		for (int i = 0; i < lengthof(both); i++)
		{
			parts[known->nparts] = both[i];
			known->nparts += both[i].width > 0;
			bits += both[i].width;
		}
	}
	if (bits > MAX_KEY_BITS ||
		(bits > ALWAYS_KEY_BITS && ROWS_PER_KEY << bits > pack_rows_in(pack, 0, PACK_BUCKETS)))
		return false;
	known->parts = MemoryContextAlloc(term->scope->lasting, known->nparts * sizeof(KeyPart));
	memcpy(known->parts, parts, known->nparts * sizeof(KeyPart));
	known->outcomes = MemoryContextAllocZero(term->scope->lasting, sizeof(uint8) << bits);
	known->values = MemoryContextAlloc(term->scope->lasting, sizeof(int64) << bits);
	return true;
}

static pg_noinline Method
choose_method(Term *term, TermInPack *known, const PackReader *pack)
{
	if (term->decoded_column != NO_COLUMN)
		return METHOD_DECODE;
	if (term->compared_column != NO_COLUMN)
	{
		find_code_run(term, known, &pack->columns[term->compared_column].stored);
		return METHOD_CODE_RUN;
	}
	return prepare_to_remember(term, known, pack) ? METHOD_REMEMBER : METHOD_EACH_ROW;
}

static void
keep_codes(PackCursor *cursor, PackField field, uint64 first, uint64 last)
{
	const FieldReader codes = field_reader(cursor, field);
	const int count = first <= last ? cursor->nselected : 0;
	int kept = 0;

	for (int i = 0; i < count; i++)
	{
		uint16 row = cursor->selected[i];

		cursor->selected[kept] = row;
		kept += code_in_row(codes, row) - first <= last - first;
	}
	cursor->nselected = kept;
}

static inline void
drop_nulls(PackCursor *cursor, const PackColumn *column)
{
	if (column->null.width > 0)
		keep_codes(cursor, column->null, 0, 0);
}

static void
decode_column(PackCursor *cursor, const PackColumn column, int64 *values)
{
	const FieldReader codes = field_reader(cursor, column.code);

	drop_nulls(cursor, &column);
	for (int i = 0, count = cursor->nselected; i < count; i++)
	{
		size_t row = cursor->selected[i];

		values[row] = (int64) number_of_code(&column, code_in_row(codes, row));
	}
}

static void
add_to_keys(const KeyPart part, const PackCursor *cursor, uint16 *keys)
{
	const FieldReader codes = field_reader(cursor, part.field);
	const int count = cursor->nselected;

	if (part.days_of == NULL)
	{
		for (int i = 0; i < count; i++)
			keys[i] = keys[i] << part.width | code_in_row(codes, cursor->selected[i]);
		return;
	}

	const PackColumn column = *part.days_of;

	for (int i = 0; i < count; i++)
	{
		int64 at = (int64) number_of_code(&column, code_in_row(codes, cursor->selected[i]));
		uint32 day = local_day_of(part.offsets, at) - part.first_day;

		keys[i] = keys[i] << part.width | (day & ((1U << part.width) - 1));
	}
}

static pg_noinline Outcome
remember(Term *term, const TermInPack *known, const PackCursor *cursor, int row, size_t key)
{
	bool stays = evaluate_row(term, cursor, row, term->scope->lasting, &known->values[key]);

	return known->outcomes[key] = stays ? OUTCOME_STAYS : OUTCOME_DROPPED;
}

/* The key of a row is in "keys", or if that is NULL, in the field. */
static pg_attribute_always_inline void
look_up(Term *term, const TermInPack *known, PackCursor *cursor, const uint16 *keys,
		PackField field, int64 *values)
{
	const FieldReader codes = field_reader(cursor, field);
	const uint8 *outcomes = known->outcomes;
	const int64 *remembered = known->values;
	const int count = cursor->nselected;
	size_t kept = 0;

	for (int i = 0; i < count; i++)
	{
		size_t row = cursor->selected[i];
		size_t key = keys != NULL ? keys[i] : code_in_row(codes, row);
		size_t outcome = outcomes[key];

		if (unlikely(outcome == OUTCOME_UNKNOWN))
			outcome = remember(term, known, cursor, (int) row, key);
		values[row] = remembered[key];
		cursor->selected[kept] = row;
		kept += outcome / 2;
	}
	cursor->nselected = (int) kept;
}

static void
apply_remembered(Term *term, const TermInPack *known, PackCursor *cursor, int64 *values)
{
	uint16 keys[MAX_PAGE_ROWS];

	if (known->nparts == 0 || (known->nparts == 1 && known->parts[0].days_of == NULL))
	{
		look_up(term, known, cursor, NULL,
				known->nparts == 0 ? (PackField){0} : known->parts[0].field, values);
		return;
	}
	memset(keys, 0, cursor->nselected * sizeof(uint16));
	for (int i = 0; i < known->nparts; i++)
		add_to_keys(known->parts[i], cursor, keys);
	look_up(term, known, cursor, keys, (PackField){0}, values);
}

static void
apply_to_each_row(Term *term, PackCursor *cursor, int64 *values)
{
	int kept = 0;

	for (int i = 0; i < cursor->nselected; i++)
	{
		int row = cursor->selected[i];

		cursor->selected[kept] = row;
		kept += term_apply_to_row(term, cursor, row, &values[row]);
	}
	cursor->nselected = kept;
}

void
term_apply(Term *term, PackCursor *cursor, int64 *values)
{
	const PackReader *pack = cursor->pack;
	TermInPack *known = &term->packs[pack->number];

	if (cursor->nselected == 0)
		return;
	if (unlikely(known->method == METHOD_UNCHOSEN))
		known->method = choose_method(term, known, pack);
	if (known->method == METHOD_DECODE)
		decode_column(cursor, pack->columns[term->decoded_column].stored, values);
	else if (known->method == METHOD_REMEMBER)
		apply_remembered(term, known, cursor, values);
	else if (known->method == METHOD_EACH_ROW)
		apply_to_each_row(term, cursor, values);
	else
	{
		const PackColumn *column = &pack->columns[term->compared_column].stored;

		drop_nulls(cursor, column);
		if (known->first_code > 0 || known->last_code < column->last_code)
			keep_codes(cursor, column->code, known->first_code, known->last_code);
	}
}
