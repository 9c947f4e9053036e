/*
 * Keeps the private table of a topic's daily sums.  Whoever may write the topic may
 * merge it, so statements on the sums run as their owner.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/rel.h"

#include "catalog/rows.h"
#include "citus/shards.h"
#include "table/private_table.h"
#include "table/query.h"
#include "table/relation.h"
#include "topic/sums_table.h"

/* Not for a sharded table: another role would need connections of its own to the shards. */
static Caller
become_owner_of(Oid table, Oid owner)
{
	return become_role(is_sharded(table) ? GetUserId() : owner);
}

Caller
become_owner_of_sums(Oid sums)
{
	return become_owner_of(sums, owner_of(sums));
}

Oid
sums_prepare(const TopicLayout *layout, Relation target, Oid sums)
{
	Caller caller = become_owner_of(sums, target->rd_rel->relowner);
	PrivateTable shape = {
		.suffix = "daily_sums",
		.contents = "daily sums",
		.comment = "daily sums that topic_merge keeps",
		.columns = layout->daily,
		.own_column = SUMS_DAY_COLUMN,

		/* A publication of the whole schema would otherwise refuse our deletes. */
		.setup = "REPLICA IDENTITY FULL",
		.indexed = true,
	};

	sums = private_table_prepare(target, sums, &shape);
	become_caller(caller);
	shards_follow_table(sums, RelationGetRelid(target));
	return sums;
}

DateADT
sums_first_day(Oid sums)
{
	DateADT day = DATEVAL_NOEND;
	Caller caller;

	if (!OidIsValid(owner_of(sums)))
		return day;
	caller = become_owner_of_sums(sums);
	query_days(
		psprintf("SELECT pg_catalog.min(" SUMS_DAY_COLUMN ") FROM %s", relation_sql_name(sums)),
		&day);
	become_caller(caller);
	return day;
}
