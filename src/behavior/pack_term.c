/*
 * Works out any expression for the selected rows of a page, mostly without running it.
 *
 * For each pack, a term takes the first of these methods that fits:
 *
 * - A time that is just a column is left for the caller to decode, unless it may be infinite.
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
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "port/pg_bitutils.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "behavior/inputs.h"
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
	METHOD_ALL_ALIKE, /* every key has turned out to have the result of key 0 */
	METHOD_EACH_ROW
} Method;

typedef enum Outcome
{
	OUTCOME_DROPPED = false,
	OUTCOME_STAYS = true,
	OUTCOME_UNKNOWN = 2
} Outcome;

/* Some bits of the key under which a result is remembered: a field, or the day of a column. */
typedef struct KeyPart
{
	PackField field;
	int width;
	uint64 ncodes;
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
	uint64 unknown_keys; /* of those that a row can have */
	bool drops_rows;	 /* some key that it knows does */
	uint64 first_code;	 /* of the run, which is empty if this is beyond the last */
	uint64 last_code;
} TermInPack;

struct Term
{
	TermScope *scope;
	TermFunction function;
	void *arg;
	ExprState *expression; /* of a condition */
	Bitmapset *columns;
	Bitmapset *whole_columns; /* those of which it uses more than the day */
	Bitmapset *zoned_columns; /* those whose day depends on the connection's zone */
	KnownOffset *offsets;
	Oid time_type;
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

Term *
time_term(TermScope *scope, Expr *time, bool by_day, TermFunction function, void *arg)
{
	Term *term = function_term(scope, list_make1(time), function, arg);
	const Var *column = as_column((Node *) time);

	term->time_type = getBaseType(exprType((Node *) time));
	if (column != NULL && !by_day)
		term->decoded_column = column->varattno - 1;
	else if (column != NULL && term->time_type != DATEOID)
	{
		term->whole_columns = NULL;
		term->zoned_columns = term->time_type == TIMESTAMPTZOID ? term->columns : NULL;
	}
	return term;
}

static bool
evaluate_condition(void *arg, MemoryContext memory, int64 *value)
{
	const Term *term = arg;
	NullableDatum result;

	result.value = ExecEvalExpr(term->expression, term->scope->context, &result.isnull);
	return is_true(&result);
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

static bool
keys_are_few(int bits, double nrows)
{
	return bits <= ALWAYS_KEY_BITS || (bits <= MAX_KEY_BITS && ROWS_PER_KEY << bits <= nrows);
}

bool
term_runs_for_each_row(List *expressions, bool is_condition, const uint8 *code_bits, double nrows)
{
	Term term = {0};
	int bits = 0;

	if (is_condition && compared_column(linitial(expressions)) != NO_COLUMN)
		return false;
	note_columns((Node *) expressions, &term);
	for (int column = -1; (column = bms_next_member(term.whole_columns, column)) >= 0;)
		bits += code_bits[column + 1];
	return !keys_are_few(bits, nrows);
}

void
term_scope_reset(TermScope *scope)
{
	MemoryContextReset(scope->lasting);
	scope->keys_left = (int64) (get_hash_memory_limit() / sizeof(int64));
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
		return (KeyPart){column->code, column->code.width, column->last_code + 1};

	/* No zone is more than a week from UTC. */
	int32 margin = is_zoned ? 8 : 0;
	int32 first_day = day_of_local_time(first) - margin;
	uint32 span = day_of_local_time(last) + margin - first_day;

	return (KeyPart){column->code,
					 span == 0 ? 0 : pg_leftmost_one_pos32(span) + 1,
					 span + 1,
					 column,
					 is_zoned ? term->offsets : NULL,
					 first_day};
}

static KeyPart
flag_part(PackField flag)
{
	return (KeyPart){flag, flag.width, flag.width + 1};
}

/* False if there would be too many keys. */
static bool
prepare_to_remember(const Term *term, TermInPack *known, const PackReader *pack)
{
	KeyPart parts[3 * INDEX_MAX_KEYS];
	int bits = 0;
	uint64 nkeys = 1;

	for (int number = -1; (number = bms_next_member(term->columns, number)) >= 0;)
	{
		const PackColumn *column = &pack->columns[number].stored;
		KeyPart own[] = {code_part(term, column, number), flag_part(column->null),
						 flag_part(column->long_header)};

		for (int i = 0; i < lengthof(own); i++)
		{
			parts[known->nparts] = own[i];
			known->nparts += own[i].width > 0;
			bits += own[i].width;
			nkeys *= own[i].ncodes;
		}
	}
	if (!keys_are_few(bits, pack_rows_in(pack, 0, PACK_BUCKETS)) ||
		(bits > ALWAYS_KEY_BITS && term->scope->keys_left < 1 << bits))
		return false;
	term->scope->keys_left -= 1 << bits;
	known->parts = MemoryContextAlloc(term->scope->lasting, known->nparts * sizeof(KeyPart));
	memcpy(known->parts, parts, known->nparts * sizeof(KeyPart));
	known->outcomes = memset(MemoryContextAlloc(term->scope->lasting, sizeof(uint8) << bits),
							 OUTCOME_UNKNOWN, sizeof(uint8) << bits);
	known->values = MemoryContextAllocZero(term->scope->lasting, sizeof(int64) << bits);
	known->unknown_keys = nkeys;
	return true;
}

static bool
is_finite(const PackColumn *column, Oid type)
{
	int64 first = (int64) column->least, last = (int64) number_of_code(column, column->last_code);

	if (type == DATEOID)
		return !DATE_NOT_FINITE(first) && !DATE_NOT_FINITE(last);
	return !TIMESTAMP_NOT_FINITE(first) && !TIMESTAMP_NOT_FINITE(last);
}

bool
term_only_decodes(const Term *term, const PackReader *pack)
{
	return term->decoded_column != NO_COLUMN &&
		   is_finite(&pack->columns[term->decoded_column].stored, term->time_type);
}

static pg_noinline Method
choose_method(Term *term, TermInPack *known, const PackReader *pack)
{
	if (term_only_decodes(term, pack))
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

	if (first > last)
		cursor->nselected = 0;
	for (int i = 0, count = cursor->nselected; i < count; i++)
		cursor->stays[i] = code_in_row(codes, cursor->selected[i]) - first <= last - first;
	pack_cursor_narrow(cursor);
}

static inline void
drop_nulls(PackCursor *cursor, const PackColumn *column)
{
	if (column->null.width > 0)
		keep_codes(cursor, column->null, 0, 0);
}

typedef enum PartKind
{
	PART_CODE,
	PART_DAY,
	PART_ZONED_DAY
} PartKind;

/* Reads a part of many rows' keys, with all that it needs in registers. */
typedef struct PartReader
{
	FieldReader codes;
	uint64 least;
	uint64 step;
	uint32 mask;
} PartReader;

static inline PartKind
part_kind(const KeyPart *part)
{
	return part->days_of == NULL ? PART_CODE : part->offsets == NULL ? PART_DAY : PART_ZONED_DAY;
}

static pg_attribute_always_inline PartReader
part_reader(const KeyPart *part, PartKind kind, const PackCursor *cursor)
{
	PartReader reader = {field_reader(cursor, part->field), .mask = (1U << part->width) - 1};

	if (kind != PART_CODE)
	{
		reader.least =
			part->days_of->least - (kind == PART_DAY ? part->first_day * USECS_PER_DAY : 0);
		reader.step = part->days_of->step;
	}
	return reader;
}

/* A day is counted from the part's first. */
static pg_attribute_always_inline size_t
part_of_row(const KeyPart *part, PartKind kind, PartReader reader, size_t row)
{
	uint64 code = code_in_row(reader.codes, row);
	uint64 at = reader.least + code * reader.step;

	if (kind == PART_CODE)
		return code;
	return reader.mask &
		   (kind == PART_DAY ? at / USECS_PER_DAY
							 : local_day_of(part->offsets, (int64) at) - part->first_day);
}

static pg_attribute_always_inline void
add_kind_to_keys(const KeyPart *part, PartKind kind, const PackCursor *cursor, uint16 *keys)
{
	const PartReader reader = part_reader(part, kind, cursor);

	for (size_t i = 0, count = cursor->nselected; i < count; i++)
		keys[i] =
			keys[i] * (reader.mask + 1) + part_of_row(part, kind, reader, cursor->selected[i]);
}

static pg_noinline void
add_to_keys(const KeyPart *part, const PackCursor *cursor, uint16 *keys)
{
	if (part_kind(part) == PART_CODE)
		add_kind_to_keys(part, PART_CODE, cursor, keys);
	else if (part_kind(part) == PART_DAY)
		add_kind_to_keys(part, PART_DAY, cursor, keys);
	else
		add_kind_to_keys(part, PART_ZONED_DAY, cursor, keys);
}

/*
 * Without "keys", the only part is the key, and if that is a code, the values are left as they are.
 * False if the outcome of some row is not known.
 */
static pg_attribute_always_inline bool
look_up(const TermInPack *known, const uint16 *keys, PartKind kind, PackCursor *cursor,
		int64 *values)
{
	const PartReader reader =
		keys == NULL ? part_reader(known->parts, kind, cursor) : (PartReader){0};
	const uint8 *outcomes = known->outcomes;
	const int64 *remembered = known->values;

	for (size_t i = 0, count = cursor->nselected; i < count; i++)
	{
		size_t row = cursor->selected[i];
		size_t key = keys != NULL ? keys[i] : part_of_row(known->parts, kind, reader, row);

		if (keys != NULL || kind != PART_CODE)
			values[row] = remembered[key];
		cursor->stays[i] = outcomes[key];
	}
	return memchr(cursor->stays, OUTCOME_UNKNOWN, cursor->nselected) == NULL;
}

/* Most terms have one part, and soon know all its keys.  False if this is not such a case. */
static pg_noinline bool
look_up_directly(const TermInPack *known, PackCursor *cursor, int64 *values)
{
	if (known->nparts != 1 || part_kind(known->parts) == PART_ZONED_DAY)
		return false;
	return part_kind(known->parts) == PART_CODE ? look_up(known, NULL, PART_CODE, cursor, values)
												: look_up(known, NULL, PART_DAY, cursor, values);
}

static bool
all_keys_are_alike(const TermInPack *known)
{
	int bits = 0;

	for (int i = 0; i < known->nparts; i++)
		bits += known->parts[i].width;
	for (size_t key = 1; key < (size_t) 1 << bits; key++)
		if (known->outcomes[key] != OUTCOME_UNKNOWN &&
			(known->outcomes[key] != known->outcomes[0] || known->values[key] != known->values[0]))
			return false;
	return true;
}

static pg_noinline void
learn_keys(Term *term, TermInPack *known, const PackCursor *cursor, const uint16 *keys)
{
	for (int i = 0; i < cursor->nselected; i++)
	{
		if (known->outcomes[keys[i]] != OUTCOME_UNKNOWN)
			continue;
		known->outcomes[keys[i]] = evaluate_row(term, cursor, cursor->selected[i],
												term->scope->lasting, &known->values[keys[i]]);
		known->drops_rows |= known->outcomes[keys[i]] == OUTCOME_DROPPED;
		if (--known->unknown_keys == 0 && all_keys_are_alike(known))
			known->method = METHOD_ALL_ALIKE;
	}
}

static void
apply_remembered(Term *term, TermInPack *known, PackCursor *cursor, RowValues *values)
{
	uint16 keys[MAX_PAGE_ROWS];

	if (known->nparts == 1 && part_kind(known->parts) == PART_CODE)
	{
		values->kind = VALUES_BY_CODE;
		values->code = known->parts->field;
		values->of_code = known->values;
	}
	if (values->kind == VALUES_BY_CODE && known->unknown_keys == 0 && !known->drops_rows)
		return;
	if (!look_up_directly(known, cursor, values->of_row))
	{
		memset(keys, 0, cursor->nselected * sizeof(uint16));
		for (int i = 0; i < known->nparts; i++)
			add_to_keys(&known->parts[i], cursor, keys);
		while (!look_up(known, keys, PART_CODE, cursor, values->of_row))
			learn_keys(term, known, cursor, keys);
	}
	pack_cursor_narrow(cursor);
}

static void
apply_alike(const TermInPack *known, PackCursor *cursor, RowValues *values)
{
	if (known->outcomes[0] != OUTCOME_STAYS)
		cursor->nselected = 0;
	values->kind = VALUES_BY_CODE;
	values->code = (PackField){0};
	values->of_code = known->values;
}

static void
apply_decoding(const PackColumn *column, PackCursor *cursor, RowValues *values)
{
	drop_nulls(cursor, column);
	values->kind = VALUES_OF_COLUMN;
	values->column = column;
}

static void
apply_to_each_row(Term *term, PackCursor *cursor, int64 *values)
{
	for (int i = 0; i < cursor->nselected; i++)
		cursor->stays[i] =
			term_apply_to_row(term, cursor, cursor->selected[i], &values[cursor->selected[i]]);
	pack_cursor_narrow(cursor);
}

static void
apply_code_run(const TermInPack *known, PackCursor *cursor, const PackColumn *column)
{
	drop_nulls(cursor, column);
	if (known->first_code > 0 || known->last_code < column->last_code)
		keep_codes(cursor, column->code, known->first_code, known->last_code);
}

void
term_apply(Term *term, PackCursor *cursor, RowValues *values)
{
	const PackReader *pack = cursor->pack;
	TermInPack *known = &term->packs[pack->number];

	if (cursor->nselected == 0)
		return;
	if (unlikely(known->method == METHOD_UNCHOSEN))
		known->method = choose_method(term, known, pack);
	values->kind = VALUES_BY_ROW;
	if (known->method == METHOD_DECODE)
		apply_decoding(&pack->columns[term->decoded_column].stored, cursor, values);
	else if (known->method == METHOD_CODE_RUN)
		apply_code_run(known, cursor, &pack->columns[term->compared_column].stored);
	else if (known->method == METHOD_REMEMBER)
		apply_remembered(term, known, cursor, values);
	else if (known->method == METHOD_EACH_ROW)
		apply_to_each_row(term, cursor, values->of_row);
	else
		apply_alike(known, cursor, values);
}
