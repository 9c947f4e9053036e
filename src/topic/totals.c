/* Keeps one key's totals as days are added, undone and left behind. */
#include "postgres.h"

#include "common/int.h"
#include "utils/builtins.h"

#include "topic/totals.h"

/* Adds b times the sign, which is 1 or -1. */
static inline Datum
sum_step(const TopicLayout *layout, int measure, Datum a, Datum b, int sign)
{
	int64 result;

	if (layout->is_numeric[measure])
		return DirectFunctionCall2(sign > 0 ? numeric_add : numeric_sub, a, b);
	if (sign > 0 ? pg_add_s64_overflow(DatumGetInt64(a), DatumGetInt64(b), &result)
				 : pg_sub_s64_overflow(DatumGetInt64(a), DatumGetInt64(b), &result))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("a sum of measure \"%s\" is out of range for type bigint",
					   (char *) list_nth(layout->topic->measures, measure)),
				errhint("Make the measure numeric in the source, and call topic_define again."));
	return Int64GetDatum(result);
}

Datum
sum_add(const TopicLayout *layout, int measure, Datum a, Datum b)
{
	return sum_step(layout, measure, a, b, 1);
}

/* Whether the day's sum is other than zero. */
static inline bool
is_active(const TopicLayout *layout, TopicRow daily, int measure)
{
	Datum sum = daily.values[DAILY_SUM(layout, measure)];

	if (daily.nulls[DAILY_SUM(layout, measure)])
		return false;
	if (layout->is_numeric[measure])
		return DatumGetBool(DirectFunctionCall2(numeric_ne, sum, layout->zero[measure]));
	return DatumGetInt64(sum) != 0;
}

static inline TopicRow
fields_of(const TopicLayout *layout, const Totals *totals, int measure)
{
	int first = TOTALS_MEASURE(layout, measure);

	return (TopicRow){totals->row.values + first, totals->row.nulls + first};
}

static inline void
copy_value(TopicRow to, int to_column, TopicRow from, int from_column)
{
	to.values[to_column] = from.values[from_column];
	to.nulls[to_column] = from.nulls[from_column];
}

/* Counts the day in or out of a sum and its number of days. */
static inline void
count_day(const TopicLayout *layout, int measure, TopicRow daily, Datum *sum, Datum *days, int sign)
{
	*sum = sum_step(layout, measure, *sum, daily.values[DAILY_SUM(layout, measure)], sign);
	*days = Int32GetDatum(DatumGetInt32(*days) + sign);
}

/* The same, for the windows of more than "above" and at most "up_to" days. */
static inline void
count_in_windows(const TopicLayout *layout, int measure, TopicRow daily, TopicRow fields, int above,
				 int up_to, int sign)
{
	for (int i = 0; i < layout->windows; i++)
	{
		int length = list_nth_int(layout->topic->windows, i);
		Datum *window = &fields.values[FIELD_WINDOWS + 2 * i];

		if (length > above && length <= up_to)
			count_day(layout, measure, daily, &window[0], &window[1], sign);
	}
}

static inline void
count_everywhere(const TopicLayout *layout, int measure, TopicRow daily, TopicRow fields,
				 DateADT as_of, int sign)
{
	count_day(layout, measure, daily, &fields.values[FIELD_TOTAL], &fields.values[FIELD_DAYS],
			  sign);
	count_in_windows(layout, measure, daily, fields, as_of - day_of(layout, daily), PG_INT32_MAX,
					 sign);
}

/* Sums from before a key's first day belong to a row that someone has deleted. */
static inline bool
was_counted(const TopicLayout *layout, int measure, TopicRow daily, TopicRow fields)
{
	return !fields.nulls[FIELD_FIRST_DAY] &&
		   DatumGetDateADT(fields.values[FIELD_FIRST_DAY]) <= day_of(layout, daily) &&
		   is_active(layout, daily, measure);
}

void
totals_clear(const TopicLayout *layout, Totals *totals)
{
	totals->exists = false;
	row_copy(totals->row, layout->blank, layout->keys, layout->totals->natts);
}

/* Days may come in any order, except that the latest values follow the day added last. */
void
totals_add_day(const TopicLayout *layout, Totals *totals, TopicRow daily, DateADT as_of)
{
	DateADT day = day_of(layout, daily);

	daily.values[DAILY_HAD_ROW(layout)] = BoolGetDatum(totals->exists);
	daily.nulls[DAILY_HAD_ROW(layout)] = false;
	totals->exists = true;

	for (int i = 0; i < layout->latest; i++)
	{
		copy_value(daily, DAILY_PRIOR_LATEST(layout, i), totals->row, TOTALS_LATEST(layout, i));
		if (!daily.nulls[DAILY_LATEST(layout, i)])
			copy_value(totals->row, TOTALS_LATEST(layout, i), daily, DAILY_LATEST(layout, i));
	}
	for (int measure = 0; measure < layout->measures; measure++)
	{
		TopicRow fields = fields_of(layout, totals, measure);

		copy_value(daily, DAILY_PRIOR_DAY(layout, measure), fields, FIELD_LAST_DAY);
		if (!is_active(layout, daily, measure))
			continue;
		if (fields.nulls[FIELD_FIRST_DAY] || day < DatumGetDateADT(fields.values[FIELD_FIRST_DAY]))
			copy_value(fields, FIELD_FIRST_DAY, daily, DAILY_DAY(layout));
		if (fields.nulls[FIELD_LAST_DAY] || day > DatumGetDateADT(fields.values[FIELD_LAST_DAY]))
			copy_value(fields, FIELD_LAST_DAY, daily, DAILY_DAY(layout));
		count_everywhere(layout, measure, daily, fields, as_of, 1);
	}
}

void
totals_subtract_day(const TopicLayout *layout, Totals *totals, TopicRow daily, DateADT as_of)
{
	for (int measure = 0; measure < layout->measures; measure++)
	{
		TopicRow fields = fields_of(layout, totals, measure);

		if (was_counted(layout, measure, daily, fields))
			count_everywhere(layout, measure, daily, fields, as_of, -1);
	}
}

void
totals_restore(const TopicLayout *layout, Totals *totals, TopicRow daily)
{
	totals->exists = DatumGetBool(daily.values[DAILY_HAD_ROW(layout)]);
	for (int i = 0; i < layout->latest; i++)
		copy_value(totals->row, TOTALS_LATEST(layout, i), daily, DAILY_PRIOR_LATEST(layout, i));
	for (int measure = 0; measure < layout->measures; measure++)
	{
		TopicRow fields = fields_of(layout, totals, measure);

		copy_value(fields, FIELD_LAST_DAY, daily, DAILY_PRIOR_DAY(layout, measure));
		if (DatumGetInt32(fields.values[FIELD_DAYS]) == 0)
			fields.nulls[FIELD_FIRST_DAY] = true;
	}
}

void
totals_age_day(const TopicLayout *layout, Totals *totals, TopicRow daily, DateADT from, DateADT to)
{
	DateADT day = day_of(layout, daily);

	for (int measure = 0; measure < layout->measures; measure++)
	{
		TopicRow fields = fields_of(layout, totals, measure);

		if (was_counted(layout, measure, daily, fields))
			count_in_windows(layout, measure, daily, fields, Min(from, to) - day,
							 Max(from, to) - day, from < to ? -1 : 1);
	}
}

void
totals_from_base(const TopicLayout *layout, Totals *totals, TopicRow base)
{
	totals_clear(layout, totals);
	totals->exists = true;
	for (int i = 0; i < layout->latest; i++)
		copy_value(totals->row, TOTALS_LATEST(layout, i), base, DAILY_LATEST(layout, i));
	for (int measure = 0; measure < layout->measures; measure++)
	{
		TopicRow fields = fields_of(layout, totals, measure);

		/* The measure is newer than the base row. */
		if (base.nulls[DAILY_SUM(layout, measure)])
			continue;
		copy_value(fields, FIELD_FIRST_DAY, base, DAILY_FIRST_DAY(layout, measure));
		copy_value(fields, FIELD_LAST_DAY, base, DAILY_PRIOR_DAY(layout, measure));
		copy_value(fields, FIELD_DAYS, base, DAILY_DAYS(layout, measure));
		copy_value(fields, FIELD_TOTAL, base, DAILY_SUM(layout, measure));
	}
}

void
totals_to_base(const TopicLayout *layout, const Totals *totals, TopicRow base)
{
	Assert(totals->exists);
	memset(base.nulls, true, layout->daily->natts);
	for (int i = 0; i < layout->keys; i++)
		copy_value(base, i, totals->row, i);
	base.values[DAILY_DAY(layout)] = DateADTGetDatum(BASE_ROW_DAY);
	base.nulls[DAILY_DAY(layout)] = false;
	for (int i = 0; i < layout->latest; i++)
		copy_value(base, DAILY_LATEST(layout, i), totals->row, TOTALS_LATEST(layout, i));
	for (int measure = 0; measure < layout->measures; measure++)
	{
		TopicRow fields = fields_of(layout, totals, measure);

		copy_value(base, DAILY_FIRST_DAY(layout, measure), fields, FIELD_FIRST_DAY);
		copy_value(base, DAILY_PRIOR_DAY(layout, measure), fields, FIELD_LAST_DAY);
		copy_value(base, DAILY_DAYS(layout, measure), fields, FIELD_DAYS);
		copy_value(base, DAILY_SUM(layout, measure), fields, FIELD_TOTAL);
	}
}

void
totals_forget_day(const TopicLayout *layout, Totals *totals, TopicRow daily, DateADT as_of)
{
	totals_subtract_day(layout, totals, daily, as_of);
	totals->exists = false;
	for (int i = 0; i < layout->latest; i++)
	{
		totals->row.nulls[TOTALS_LATEST(layout, i)] |= !daily.nulls[DAILY_LATEST(layout, i)];
		totals->exists |= !totals->row.nulls[TOTALS_LATEST(layout, i)];
	}
	for (int measure = 0; measure < layout->measures; measure++)
	{
		TopicRow fields = fields_of(layout, totals, measure);
		int days = DatumGetInt32(fields.values[FIELD_DAYS]);

		totals->exists |= days > 0;
		if (!is_active(layout, daily, measure))
			continue;
		fields.nulls[FIELD_FIRST_DAY] |= days == 0;
		fields.values[FIELD_LAST_DAY] = fields.values[FIELD_FIRST_DAY];
		fields.nulls[FIELD_LAST_DAY] = days != 1;
	}
}

bool
totals_miss_values_of(const TopicLayout *layout, const Totals *totals, TopicRow daily)
{
	for (int i = 0; i < layout->latest; i++)
	{
		if (totals->row.nulls[TOTALS_LATEST(layout, i)] && !daily.nulls[DAILY_LATEST(layout, i)])
			return true;
	}
	for (int measure = 0; measure < layout->measures; measure++)
	{
		TopicRow fields = fields_of(layout, totals, measure);

		if (fields.nulls[FIELD_LAST_DAY] && !fields.nulls[FIELD_FIRST_DAY] &&
			is_active(layout, daily, measure))
			return true;
	}
	return false;
}
