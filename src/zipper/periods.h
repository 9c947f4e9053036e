/* The start and end columns of a zipper, as moments. */
#ifndef WAREHOUSE_ZIPPER_PERIODS_H
#define WAREHOUSE_ZIPPER_PERIODS_H

#include "nodes/execnodes.h"

#include "day/day_column.h"
#include "zipper/definition.h"
#include "zipper/moment.h"

typedef struct BoundColumn
{
	DayColumn column;
	Form_pg_attribute attribute;
	ExprState *cast; /* to a domain or a length, if the column has one */
} BoundColumn;

typedef struct Periods
{
	BoundColumn start;
	BoundColumn end;
	bool instant;
	bool absolute; /* instants, not wall-clock times */
	int precision; /* the digits of a second that both columns keep */
	bool end_included;
	TimeOffset end_time; /* the time of day at which an included last day ends */
	NullableDatum open_end;
	DateADT open_day; /* DATEVAL_NOEND unless the open end is a real day */
	ExprContext *context;
} Periods;

extern void periods_init(Periods *periods, Relation target, const ZipperDefinition *definition);

extern bool periods_read(Periods *periods, NullableDatum start, NullableDatum end, Period *period);
extern Datum periods_start_value(Periods *periods, Moment start);
extern NullableDatum periods_end_value(Periods *periods, Moment end);

extern Moment periods_round(const Periods *periods, Timestamp time);
extern Moment periods_next_moment(const Periods *periods, Moment moment);
extern Moment periods_first_moment(const Periods *periods, DateADT day);
extern DateADT periods_day_of(Periods *periods, Moment moment);
extern char *periods_describe_moment(Periods *periods, Moment moment);
extern char *periods_describe(Periods *periods, const Period *period);

#endif
