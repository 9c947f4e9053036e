/* Says which columns a survey needs, and sends its order to the shards. */
#include "postgres.h"

#include "common/hashfn.h"

#include "slice/row_hash.h"
#include "slice/survey_order.h"
#include "table/arguments.h"

static List *
add_name(List *names, const char *name)
{
	return name == NULL || names_contain(names, name) ? names : lappend(names, (char *) name);
}

/* In order of name, so that the order in the table does not matter. */
List *
slicing_hashed_columns(const Slicing *slicing)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, slicing->columns)
	{
		if (!same_text(lfirst(cell), slicing->end_column))
			names = add_name(names, lfirst(cell));
	}
	list_sort(names, names_compare);
	return names;
}

List *
survey_columns(const SurveyOrder *order)
{
	const Slicing *slicing = &order->slicing;
	List *names = add_name(slicing_hashed_columns(slicing), slicing->day_column);

	return add_name(add_name(names, slicing->end_column), order->home.name);
}

List *
survey_inputs(const SurveyOrder *order)
{
	return order->branch ? order->branch->inputs : survey_columns(order);
}

static uint64
mix_text(uint64 hash, const char *text)
{
	return hash_combine64(hash, text ? fingerprint_bytes(text, strlen(text)).low : 0);
}

uint64
survey_signature(const SurveyOrder *order)
{
	const Slicing *slicing = &order->slicing;
	uint64 words[] = {slicing->table, slicing->columns != NIL, 0, 0, 0};
	const char *texts[] = {slicing->day_column, slicing->end_column,
						   pg_get_timezone_name(slicing->zone), order->home.name,
						   order->home.name ? pg_get_timezone_name(order->home.zone) : NULL};
	ListCell *cell;

	for (int i = 0; i < lengthof(texts); i++)
		words[2] = mix_text(words[2], texts[i]);
	foreach (cell, slicing_hashed_columns(slicing))
		words[2] = mix_text(words[2], lfirst(cell));
	if (order->branch != NULL)
		words[2] = mix_text(words[2], view_branch_text(order->branch));
	if (slicing->end_column != NULL)
	{
		words[3] = slicing->end_is_included;
		words[4] = slicing->open_day;
	}
	return fingerprint_bytes(words, sizeof(words)).low;
}

static void
wire_column(Wire *wire, const char **name, pg_tz **zone)
{
	char *zone_name = *zone ? pstrdup(pg_get_timezone_name(*zone)) : NULL;

	wire_optional_text(wire, (char **) name);
	wire_optional_text(wire, &zone_name);
	*zone = pg_tzset(zone_name ? zone_name : "UTC");
	if (*zone == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("time zone \"%s\" is not known on this node", zone_name));
}

void
wire_survey(Wire *wire, SurveyOrder *order)
{
	Slicing *slicing = &order->slicing;

	/* A list with a name twice is refused. */
	slicing->columns = names_union(NIL, slicing->columns);
	wire_names(wire, &slicing->columns);
	wire_column(wire, &slicing->day_column, &slicing->zone);
	wire_optional_text(wire, (char **) &slicing->end_column);
	wire_bool(wire, &slicing->end_is_included);
	wire_int(wire, &slicing->open_day);
	wire_column(wire, &order->home.name, &order->home.zone);
	wire_int(wire, &order->days.first);
	wire_int(wire, &order->days.last);
	wire_bool(wire, &order->remember);
	wire_bool(wire, &order->by_index);
}
