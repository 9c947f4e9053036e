/* Keeps warehouse_catalog.baselines, and marks the days that a new definition affects. */
#include "postgres.h"

#include "catalog/access.h"
#include "pipeline/baseline.h"
#include "pipeline/first_receipts.h"
#include "pipeline/input.h"
#include "table/arguments.h"
#include "table/relation.h"

enum
{
	COLUMN_TARGET,
	COLUMN_DEFINITION,
	COLUMN_COLUMNS,
	COLUMN_COMPARED_AT
};

#define DEFINED_ANEW "defined anew"

Baseline
baseline_find(Oid target)
{
	CatalogRow row;

	if (!catalog_find("baselines", target, &row))
		return (Baseline){.compared_at = DT_NOBEGIN};
	return (Baseline){true, catalog_get_text(&row, COLUMN_DEFINITION),
					  names_from_array(row.values[COLUMN_COLUMNS], "columns"),
					  DatumGetTimestampTz(row.values[COLUMN_COMPARED_AT])};
}

/* All that decides which rows a day gives, its inputs aside. */
static char *
definition_text(const Table *node)
{
	const Model *model = node->model;
	List *values = list_copy(model->deleted_values);

	list_sort(values, names_compare);
	return psprintf("%016llx%016llx %s %s", (unsigned long long) node->query->definition.high,
					(unsigned long long) node->query->definition.low,
					model->deleted_column ? model->deleted_column : "", names_to_sql(values, ""));
}

bool
baseline_differs(const Baseline *baseline, const Table *node)
{
	return baseline->exists && strcmp(baseline->definition, definition_text(node)) != 0;
}

void
baseline_update(const Baseline *baseline, Table *node, Storing storing)
{
	Agenda *agenda = node->agenda;
	CatalogRow row = {
		.values[COLUMN_TARGET] = ObjectIdGetDatum(node->relid),
		.values[COLUMN_COMPARED_AT] = TimestampTzGetDatum(agenda->compared_at),
	};

	if (baseline->exists && !baseline_differs(baseline, node) &&
		baseline->compared_at == agenda->compared_at)
		return;
	agenda->has_news = true;
	if (storing != STORE_ALL)
		return;
	row.values[COLUMN_COLUMNS] = names_to_array(names_of_columns(node->query->columns));
	catalog_set_text(&row, COLUMN_DEFINITION, definition_text(node));
	catalog_store("baselines", &row);
	cursors_drop(node->relid);
}

/* What would keep a past day from coming out as it would have on its own night. */
static Pin
pin_of_past_days(const Table *node)
{
	ListCell *cell;

	foreach (cell, node->inputs)
	{
		const Input *input = lfirst(cell);

		if (input->kind == READS_FOREIGN || input_is_frozen(input))
			return PIN_LIVE;
	}
	return node_reads(node, READS_LOOKUP) ? PIN_DEFINITION : PIN_NONE;
}

/* Days before "since" stay as they are, and a changed view or function does not lift that. */
void
mark_redefined(Table *node, DateADT since)
{
	Agenda *agenda = node->agenda;
	DateADT yesterday = node_yesterday(node);
	Pin past = node->methods->has_days ? pin_of_past_days(node) : PIN_NONE;

	for (int i = node->methods->has_days ? 0 : agenda_locate(agenda, agenda->newest);
		 i < agenda->count; i++)
	{
		AgendaDay *entry = &agenda->days[i];

		if (!entry->built || entry->expired)
			continue;
		if (entry->day >= since)
			mark_stale(entry, DEFINED_ANEW, true);

		/* Yesterday is built from what a live table has left. */
		entry->mark.partial |= past == PIN_LIVE && entry->day >= Max(since, yesterday);
		if (entry->mark.pin == PIN_COPY)
			entry->mark.pin = PIN_LIVE;
		else if (entry->mark.pin != PIN_LIVE &&
				 (entry->mark.pin != PIN_DEFINITION || node->model->is_being_defined))
			entry->mark.pin = entry->day < since	   ? Max(past, PIN_DEFINITION)
							  : entry->day < yesterday ? past
													   : PIN_NONE;
	}
}

/* For a "since" that is given to a definition which is the same. */
void
mark_since(Table *node, DateADT since)
{
	Agenda *agenda = node->agenda;
	bool can_be_made = since != DATEVAL_NOBEGIN && pin_of_past_days(node) == PIN_NONE;

	for (AgendaDay *entry = agenda->days; entry < agenda->days + agenda->count; entry++)
	{
		if (entry->day < since && same_text(entry->mark.cause, DEFINED_ANEW))
			entry->mark.pin = Max(entry->mark.pin, PIN_DEFINITION);
		else if (entry->day >= since && can_be_made && entry->mark.pin == PIN_DEFINITION)
		{
			entry->mark.pin = PIN_NONE;
			mark_stale(entry, DEFINED_ANEW, true);
		}
	}
}
