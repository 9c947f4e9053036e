/* Erases a person from each kind of node, and from what the node keeps besides its rows. */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "catalog/ledger.h"
#include "catalog/rows.h"
#include "pipeline/erase_nodes.h"
#include "pipeline/own_rows.h"
#include "pipeline/review.h"
#include "slice/tampering.h"
#include "table/arguments.h"
#include "table/query.h"
#include "table/relation.h"
#include "topic/sums_table.h"
#include "zipper/definition.h"

static char *
target_match(const Erasure *erasure, const char *row)
{
	return erasure_match(erasure, erasure->target, row, erasure->column);
}

/* SQL that says that row "t" has the key of a row "p" of the table that meets the condition. */
static char *
has_key_of(Oid table, List *key, const char *condition)
{
	return psprintf("EXISTS (SELECT FROM %s p WHERE %s AND %s)", relation_sql_name(table),
					same_key(table, key, "t", key, "p", key), condition);
}

static uint64
delete_from(Oid table, const char *condition)
{
	return query_execute(psprintf("DELETE FROM %s t WHERE %s", relation_sql_name(table), condition),
						 NULL);
}

/* Earlier edits by hand are noted first.  The rows that remain then count as what was built. */
void
model_node_erase(Table *node, const Erasure *erasure)
{
	review_node(node, STORE_ALL);
	erase_rows(erasure, target_match(erasure, "t"));
	if (node->problem == NULL)
		own_rows_record(node, ALL_DAYS);
}

/* The origins also have the keys that were deleted. */
void
upsert_node_erase(Table *node, const Erasure *erasure)
{
	Oid origins = catalog_private_table(node->relid);
	List *key = node->model->key;

	if (OidIsValid(origins))
		delete_from(origins, names_contain(key, erasure->column)
								 ? erasure_match(erasure, origins, "t", erasure->column)
								 : has_key_of(node->relid, key, target_match(erasure, "p")));
	model_node_erase(node, erasure);
}

/* A key that had the value in one version is the same person in the others. */
void
zipper_node_erase(Table *node, const Erasure *erasure)
{
	bool had_rows = any_rows(node->name, "true");
	Tampering tampering = tampering_find(node->relid, node->merged_columns, false);
	ZipperDefinition definition;

	zipper_definition_load(node->relid, &definition);
	erase_rows(erasure, has_key_of(node->relid, definition.key, target_match(erasure, "p")));
	tampering_record(node->relid, node->merged_columns, tampering);

	/* Or the next merge would take it for emptied, and read its source from the start. */
	if (had_rows && !any_rows(node->name, "true"))
	{
		definition.had_rows = false;
		zipper_definition_store(&definition);
	}
}

static void
note_day(void *day, TupleTableSlot *row)
{
	slot_getallattrs(row);
	if (!row->tts_isnull[0])
		*(DateADT *) day = Min(*(DateADT *) day, DatumGetDateADT(row->tts_values[0]));
}

/* Deletes the daily sums that meet a condition, and lowers "first" to the oldest of their days. */
static void
erase_sums(Oid sums, const char *condition, DateADT *first)
{
	snapshot_push_fresh();
	query_stream(&(QueryStream){.sql = psprintf("SELECT pg_catalog.min(t." SUMS_DAY_COLUMN
												") FROM %s t WHERE %s",
												relation_sql_name(sums), condition),
								.row = note_day,
								.state = first});
	PopActiveSnapshot();
	delete_from(sums, condition);
}

/*
 * A key is the person's if its row has the value, or its sums had it as a latest
 * value.  Each table is searched before the other loses the rows that point to it.
 */
void
topic_node_erase(Table *node, const Erasure *erasure)
{
	Oid sums = catalog_private_table(node->relid);
	DateADT first = DATEVAL_NOEND;
	char *in_sums = NULL;
	Tampering tampering = tampering_find(node->relid, node->merged_columns, false);
	uint64 deleted;
	Topic topic;

	topic_find(node->relid, &topic);
	if (OidIsValid(sums))
		erase_sums(sums, has_key_of(node->relid, topic.key, target_match(erasure, "p")), &first);
	if (OidIsValid(sums) &&
		names_contain(list_concat_copy(topic.key, topic.latest), erasure->column))
		in_sums = has_key_of(sums, topic.key, erasure_match(erasure, sums, "p", erasure->column));
	deleted = delete_from(node->relid, target_match(erasure, "t"));
	if (in_sums != NULL)
	{
		deleted += delete_from(node->relid, in_sums);
		erase_sums(sums, in_sums, &first);
	}
	require_erased(erasure);
	tampering_record(node->relid, node->merged_columns, tampering);

	/* A base row stands for earlier days too. */
	if (deleted > 0)
		ledger_record_erasure(
			node->relid,
			(DayRange){first <= topic.base_day || DATE_IS_NOEND(first) || !topic.has_base
						   ? DATEVAL_NOBEGIN
						   : first,
					   DATEVAL_NOEND},
			(int64) deleted);
}
