/*
 * The columns of a topic's rows, in the order that a merge holds them.  The
 * tables may have them in any order, and are matched by name.
 *
 * A row of totals has the key, the latest values, and then for each measure the
 * fields below, followed by a sum and a count of days for each window.
 *
 * A row of daily sums has the key, the day, a sum for each measure and the
 * latest values.  Then comes what the day replaced in the totals, so that it can
 * be undone without reading the days before it: whether the key had a row, each
 * measure's last day, and the latest values.
 *
 * A base row is a row of daily sums that stands for all of a key's folded days.
 * It alone has each measure's first day and number of days.
 */
#ifndef WAREHOUSE_TOPIC_LAYOUT_H
#define WAREHOUSE_TOPIC_LAYOUT_H

#include "access/tupdesc.h"
#include "utils/relcache.h"
#include "utils/sortsupport.h"

#include "topic/topic.h"

enum
{
	FIELD_FIRST_DAY,
	FIELD_LAST_DAY,
	FIELD_DAYS,
	FIELD_TOTAL,
	FIELD_WINDOWS
};

/* Its values are shared, and never changed in place. */
typedef struct TopicRow
{
	Datum *values;
	bool *nulls;
} TopicRow;

typedef struct TopicLayout
{
	const Topic *topic;
	int keys;
	int measures;
	int windows;
	int latest;
	bool *is_numeric; /* by measure; if not, its sums are bigint */
	Datum *zero;	  /* by measure */
	TupleDesc totals;
	TupleDesc daily;
	TopicRow blank;		/* the totals of a key never seen */
	SortSupport orders; /* for the key and the latest values, by column of the totals */
} TopicLayout;

#define TOTALS_LATEST(layout, i) ((layout)->keys + (i))
#define TOTALS_MEASURE(layout, i)                                                                  \
	((layout)->keys + (layout)->latest + (i) * (FIELD_WINDOWS + 2 * (layout)->windows))

#define DAILY_DAY(layout) ((layout)->keys)
#define DAILY_SUM(layout, i) (DAILY_DAY(layout) + 1 + (i))
#define DAILY_LATEST(layout, i) (DAILY_SUM(layout, (layout)->measures) + (i))
#define DAILY_HAD_ROW(layout) DAILY_LATEST(layout, (layout)->latest)
#define DAILY_PRIOR_DAY(layout, i) (DAILY_HAD_ROW(layout) + 1 + (i))
#define DAILY_PRIOR_LATEST(layout, i) (DAILY_PRIOR_DAY(layout, (layout)->measures) + (i))
#define DAILY_FIRST_DAY(layout, i) (DAILY_PRIOR_LATEST(layout, (layout)->latest) + (i))
#define DAILY_DAYS(layout, i) (DAILY_FIRST_DAY(layout, (layout)->measures) + (i))
#define DAILY_COLUMNS(layout) DAILY_DAYS(layout, (layout)->measures)

/* Daily sums that were read from their table are followed by their TID. */
#define STORED_PLACE(layout) DAILY_COLUMNS(layout)

#define SUMS_DAY_COLUMN "warehouse_day"
#define BASE_ROW_DAY DATEVAL_NOBEGIN

#define column_name_at(columns, i) NameStr(TupleDescAttr(columns, i)->attname)

extern TopicRow row_make(int count);

/* Types come from the target, if there is one and it has the column, and else from the source. */
extern TopicLayout *layout_make(const Topic *topic, Relation source, Relation target);
extern List *topic_column_names(const Topic *topic);
extern int *layout_positions(TupleDesc columns, Relation table);

/* A query for the first of the columns and then "more", in the rows that have a key. */
extern char *layout_query(const TopicLayout *layout, TupleDesc columns, int count, const char *more,
						  Relation table);

#endif
