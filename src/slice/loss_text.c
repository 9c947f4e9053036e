/* Tells users why a slice is lost to its reader, and what they can do. */
#include "postgres.h"

#include "utils/builtins.h"

#include "slice/receipt.h"
#include "table/relation.h"

/* With its schema if that is needed, since the layers of a warehouse share names. */
static char *
shown_name(Oid table)
{
	return DatumGetCString(DirectFunctionCall1(regclassout, ObjectIdGetDatum(table)));
}

char *
merged_loss_describe(const char *source, const SliceChange *change)
{
	return psprintf(change->expired ? "%s has new rows for %s, which has expired"
					: change_hides_loss(change)
						? "the rows of %s for %s may be made of less than was merged"
						: "%s has fewer rows for %s than were merged",
					source, day_text(change->day));
}

void
warn_of_loss(Oid reader, const Slicing *slicing, const SliceChange *change)
{
	char *source, *what;

	if (change->verdict != SLICE_LOST || !change->is_news)
		return;
	source = quote_literal_cstr(relation_sql_name(slicing->table));
	what = change->day == NO_DAY_SLICE ? "" : psprintf(" for %s", day_text(change->day));
	if (change->expired)
		ereport(
			WARNING,
			errmsg("\"%s\" has new rows%s, which has expired", shown_name(slicing->table), what),
			errdetail("\"%s\" is kept as it is.", shown_name(reader)),
			errhint("Load the whole day again, or call warehouse_accept(%s).",
					quote_literal_cstr(relation_sql_name(reader))));
	else if (change_hides_loss(change))
		ereport(
			WARNING,
			errmsg("the rows of \"%s\"%s may be made of less than when \"%s\" read them",
				   shown_name(slicing->table), what, shown_name(reader)),
			errdetail("\"%s\" is kept as it is.", shown_name(reader)),
			errhint(
				"If that is a correction, name the day in \"rebuild\" with force. Otherwise call warehouse_accept(%s).",
				quote_literal_cstr(relation_sql_name(reader))));
	else
		ereport(
			WARNING,
			errmsg("\"%s\" has %s%s than \"%s\" read", shown_name(slicing->table),
				   change->rows_now < change->rows_read ? "fewer rows" : "other rows", what,
				   shown_name(reader)),
			errdetail("It had %lld and has %lld. \"%s\" is kept as it is.",
					  (long long) change->rows_read, (long long) change->rows_now,
					  shown_name(reader)),
			errhint("If that is a correction, call source_define(%1$s, past => 'follow'). If the "
					"table shows only the present, call source_define(%1$s, past => 'freeze').",
					source));
}
