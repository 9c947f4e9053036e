/* The private table of a topic's daily sums, which only its owner may use. */
#ifndef WAREHOUSE_TOPIC_SUMS_H
#define WAREHOUSE_TOPIC_SUMS_H

#include "day/day.h"
#include "table/key_sort.h"
#include "topic/totals.h"

/* Creates the table if it is missing, and gives it the layout's columns.  Returns its OID. */
extern Oid sums_prepare(const Layout *layout, Relation target, Oid sums);
extern bool sums_are_empty(Relation sums);

/* Without "whole", what a day replaced is left NULL. */
extern void sums_read(const Layout *layout, Relation sums, List *ranges, bool whole, KeySort *rows);
extern void sums_delete(Relation sums, List *ranges);

/* Stores the rows of the given days, and passes over the others. */
typedef struct SumsWriter SumsWriter;
extern SumsWriter *sums_writer_begin(const Layout *layout, Relation sums, DayRange days);
extern void sums_writer_put(SumsWriter *writer, Row daily);
extern void sums_writer_end(SumsWriter *writer);

#endif
