/*
 * A table that is made by a query does not show what became of the rows under
 * it.  A sum looks the same after a purge as after a correction, and one build
 * of a table model may follow both.
 *
 * So its reader also keeps receipts of what a query for one day of it would read,
 * which are judged like any others.  A day of the table has gone as far as any
 * slice that it is made of has.  They are compared only when the table has changed.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "citus/as_owner.h"
#include "reading/reading.h"
#include "slice/ingredients.h"
#include "slice/sealed.h"
#include "table/arguments.h"
#include "table/day_tally.h"
#include "table/relation.h"

/* So many queries are looked under, one below the other.  A replaced view may close a cycle. */
#define MAX_DEPTH 8

/* Which of the table's days a slice of an ingredient goes into. */
typedef enum Placing
{
	PLACED_BY_READING,
	PLACED_ON_ITS_DAY,	  /* rows that are only picked, as the newest of each key, keep their day */
	PLACED_ALSO_ON_OLDEST /* nothing says; but that is the day which retention wears down */
} Placing;

typedef struct Ingredient
{
	Reading *reading;
	Placing placing;
	DateADT first_visible;
	List *changes; /* SliceChanges */
} Ingredient;

struct Ingredients
{
	Receipts *receipts;
	Evidence *evidence;
	int flags;

	bool is_compared;
	bool takes_only_new;	 /* nobody has asked, so only those without receipts are surveyed */
	const char *model_query; /* NULL for a view */
	Definition maker;		 /* under which the rows are made: the model's, or else the reader's */
	bool sums_up;
	bool has_unseen;	  /* some cannot be compared */
	bool may_have_lagged; /* see watch_first_refresh() */
	List *list;
};

Ingredients *
ingredients_begin(Receipts *receipts, Evidence *evidence, int flags)
{
	Ingredients *ingredients = palloc(sizeof(Ingredients));
	const Slicing *slicing = &receipts->slicing;

	*ingredients = (Ingredients){receipts, evidence, flags};
	ingredients->is_compared = slicing->day_column == NULL || slicing->end_column != NULL ||
							   slicing->table == receipts->reader ||
							   (flags & COMPARE_FOLLOWS_ALL) || receipts->depth == MAX_DEPTH;
	return ingredients;
}

static Placing
placing_of(const Reading *reading, bool sums_up)
{
	if (reading->kind != READS_DAYS)
		return PLACED_ALSO_ON_OLDEST;
	if (reading_is_confined(reading) || (sums_up && !reading->has_lower_bound))
		return PLACED_BY_READING;
	return sums_up ? PLACED_ALSO_ON_OLDEST : PLACED_ON_ITS_DAY;
}

static Slicing
slicing_of(const Receipts *whole, const Reading *reading, pg_tz *zone)
{
	const Slicing *made = &whole->slicing;
	Slicing slicing = {
		reading->table,
		reading->kind == READS_DAYS ? reading->day_column : column_of_age(reading->table),
		zone,
		reading->columns,
		.purpose = psprintf(INGREDIENT_PURPOSE "%s.%s %s", whole->input,
							quote_identifier(made->day_column), made->purpose ? made->purpose : ""),
	};

	/* Whoever follows the table's every change follows these too. */
	if (whole->past == PAST_FOLLOW)
		slicing.defined_view = OidIsValid(made->defined_view) ? made->defined_view : made->table;
	return slicing;
}

static bool
is_read_on_its_day_alone(Reading *reading, DateADT day)
{
	DayRange span = reading_span(reading, day);

	return reading_is_confined(reading) && span.first == day && span.last == day;
}

/*
 * A materialized view may be older than the first receipts of its ingredients.  Its next
 * refresh then shows what they had lost before.  The flag lasts until they are next compared.
 */
static void
watch_first_refresh(Receipts *receipts)
{
	ListCell *cell;

	foreach (cell, receipts->days)
		((Receipt *) lfirst(cell))->flags |= RECEIPT_NOT_YET_SHOWN;
}

static void
compare_ingredient(Ingredients *ingredients, Reading *reading)
{
	Receipts *whole = ingredients->receipts;
	Slicing slicing = slicing_of(whole, reading, ingredients->maker.zone);
	Receipts *receipts = receipts_load(whole->reader, &slicing);
	int remembers = ingredients->flags & COMPARE_REMEMBERS;
	Ingredient *ingredient = palloc(sizeof(Ingredient));
	ListCell *cell;

	receipts->depth = whole->depth + 1;
	whole->behind = lappend(whole->behind, receipts);
	if (ingredients->takes_only_new && receipts_exist(receipts))
	{
		ingredients_end(ingredients_begin(receipts, NULL, remembers));
		return;
	}
	ingredients->may_have_lagged |=
		receipts->days != NIL &&
		(((Receipt *) llast(receipts->days))->flags & RECEIPT_NOT_YET_SHOWN);
	*ingredient = (Ingredient){
		reading, placing_of(reading, ingredients->sums_up), reading_first_visible(reading),
		receipts_compare(receipts, slices_survey(&slicing, ALL_DAYS, remembers), ALL_DAYS,
						 remembers)};
	foreach (cell, ingredient->changes)
	{
		if (((SliceChange *) lfirst(cell))->is_news)
			receipts_note(receipts, lfirst(cell));
	}
	if ((!receipts_exist(receipts) || whole->days == NIL) && ingredients->sums_up &&
		ingredient->placing == PLACED_BY_READING &&
		get_rel_relkind(whole->slicing.table) == RELKIND_MATVIEW)
		watch_first_refresh(receipts);
	receipts->keeps_its_days = is_read_on_its_day_alone(reading, day_today(slicing.zone));
	ingredients->list = lappend(ingredients->list, ingredient);
}

static InputShape
plain_shape(Oid table, void *unused)
{
	return (InputShape){INPUT_PLAIN};
}

static bool
compare_as_owner(void *state)
{
	Ingredients *ingredients = state;
	const Slicing *slicing = &ingredients->receipts->slicing;
	const char *sql = ingredients->model_query;
	QueryReads *reads;
	ListCell *cell;

	check_stack_depth();
	if (sql == NULL)
	{
		/* This holds even if the reader may not name the view's tables. */
		ingredients->sums_up = relation_sums_up(slicing->table);
		sql = TextDatumGetCString(
			DirectFunctionCall1(pg_get_viewdef, ObjectIdGetDatum(slicing->table)));
	}
	reads = query_ingredients(sql, slicing->day_column, &ingredients->maker, plain_shape, NULL);
	ingredients->sums_up = reads->sums_up;
	foreach (cell, reads->readings)
	{
		Reading *reading = lfirst(cell);
		bool is_by_day = reading->kind == READS_DAYS || reading->kind == READS_WHOLE;

		/* A view may show rows that a policy hides from its reader. */
		if (reading->kind == READS_FOREIGN ||
			(is_by_day && ingredients->model_query == NULL &&
			 check_enable_rls(reading->table, InvalidOid, true) == RLS_ENABLED))
			ingredients->has_unseen = true;
		else if (is_by_day)
			compare_ingredient(ingredients, reading);
	}
	return true;
}

/* The table itself can be read, so it is no fault that one under it cannot. */
static bool
says_unreadable(int code)
{
	return ERRCODE_TO_CATEGORY(code) == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION ||
		   ERRCODE_TO_CATEGORY(code) == ERRCODE_DATA_EXCEPTION ||
		   code == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE;
}

/* A model's query is read as its owner, who may read all that it does; a view's as the reader. */
static void
compare_ingredients(Ingredients *ingredients)
{
	Receipts *receipts = ingredients->receipts;
	Oid table = receipts->slicing.table;
	char kind = get_rel_relkind(table);
	MemoryContext previous;
	ErrorData *error;

	ingredients->is_compared = true;
	if (same_text(source_model_text(table, "kind"), "table"))
		ingredients->model_query = source_model_text(table, "query");
	else if (kind != RELKIND_VIEW && kind != RELKIND_MATVIEW)
		return;
	if (!definition_find(ingredients->model_query ? table : receipts->reader, &ingredients->maker))
		return;
	previous = MemoryContextSwitchTo(receipts->memory);
	receipts->behind = NIL;
	error = run_as_owner(&ingredients->maker, compare_as_owner, ingredients);
	MemoryContextSwitchTo(previous);
	if (error == NULL)
		return;
	if (!says_unreadable(error->sqlerrcode))
		ReThrowError(error);
	ingredients->has_unseen = true;
}

static void
add_change(Behind *behind, const Ingredient *ingredient, const SliceChange *change,
		   const Slice *now)
{
	behind->is_summed |= change->is_summed;
	if (change->verdict == SLICE_CHANGED)
	{
		behind->has_grown = true;
		behind->has_moved_on |= change->deliberate && !change->corrected;

		/* A day that is empty may also have left a window that moves on. */
		behind->is_corrected |= change->corrected && change->rows_read > 0 &&
								reading_is_confined(ingredient->reading) &&
								(now->rows > 0 || change->rows_now == 0);
	}
	else if (change->verdict == SLICE_FROZEN && !change->expired)
		behind->has_grown |= change->is_news; /* a live table's rows come and go */
	else if (change->rows_read > 0 || change->rows_now > 0)
	{
		behind->has_expired |= change->expired;
		behind->has_lost |= change->verdict == SLICE_LOST || change->got_rows;
		behind->has_shrunk |= change->is_news;
	}
}

static void
add_changes(Behind *behind, const Ingredient *ingredient, bool is_oldest, const Slice *now)
{
	Reading *reading = ingredient->reading;
	bool is_read = ingredient->placing == PLACED_BY_READING;
	DayRange span = is_read ? reading_span(reading, now->day) : (DayRange){now->day, now->day};
	ListCell *cell;

	if (ingredient->placing == PLACED_ALSO_ON_OLDEST && is_oldest)
		span = ALL_DAYS;
	else if (reading->kind != READS_DAYS)
		return;

	/* Rows that a condition on the clock has left behind are as good as expired. */
	if (is_read && span.first < ingredient->first_visible)
		behind->has_expired = behind->has_shrunk = true;
	for_each_from (cell, ingredient->changes, day_tally_locate(ingredient->changes, span.first))
	{
		const SliceChange *change = lfirst(cell);

		if (change->day > span.last)
			break;

		/* New days are no sign that the oldest has got rows. */
		if (is_read ? reading_covers(reading, now->day, change->day)
					: change->verdict != SLICE_CHANGED || change->day == now->day)
			add_change(behind, ingredient, change, now);
	}
}

Behind
ingredients_behind(Ingredients *ingredients, const Receipt *receipt, const Slice *now)
{
	const Slice *read = &receipt->read;
	char kind;
	Behind behind = {0};
	bool is_oldest;
	ListCell *cell;

	if (!ingredients->is_compared)
		compare_ingredients(ingredients);
	if (now->day == NO_DAY_SLICE || (ingredients->list == NIL && !ingredients->sums_up))
		return behind;
	behind.is_summed = ingredients->sums_up;
	is_oldest = read->rows > 0 && evidence_is_oldest(ingredients->evidence, read);
	foreach (cell, ingredients->list)
		add_changes(&behind, lfirst(cell), is_oldest, now);

	/* A view of plain rows shows a loss at once: by fewer rows, or by NULLs from an outer join. */
	kind = get_rel_relkind(ingredients->receipts->slicing.table);
	if (kind == RELKIND_VIEW && !behind.is_summed && !(receipt->flags & RECEIPT_LIGHTER) &&
		(now->rows > read->rows || (now->rows == read->rows && !behind.has_shrunk)))
		return (Behind){0};

	/* A materialized one may show rows that came and went since the last comparison. */
	if (kind == RELKIND_MATVIEW)
		behind.has_grown |= behind.is_summed ? now->rows > read->rows
											 : now->rows >= read->rows ||
												   (ingredients->flags & COMPARE_ACCUMULATES);

	behind.is_unexplained = ingredients->may_have_lagged && read->rows > 0 && now->rows > 0 &&
							!behind.has_grown && !behind.has_expired && !behind.has_lost;

	/* With nothing to go by, any change to the oldest sums may be a purge. */
	behind.has_lost |= ingredients->has_unseen && ingredients->sums_up && is_oldest &&
					   now->rows > 0 && now->rows <= read->rows;
	return behind;
}

/* A table may come to be made of others and keep its rows.  Their first loss must show too. */
void
ingredients_end(Ingredients *ingredients)
{
	ingredients->takes_only_new = true;
	if (!ingredients->is_compared && (ingredients->flags & COMPARE_REMEMBERS))
		compare_ingredients(ingredients);
}
