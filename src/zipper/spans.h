/*
 * For a change log at instant grain, where the moments of each merged day's rows lie.
 * That says which versions a day may have given, also after its rows have gone.
 */
#ifndef WAREHOUSE_ZIPPER_SPANS_H
#define WAREHOUSE_ZIPPER_SPANS_H

#include "zipper/pass.h"
#include "zipper/zipper.h"

/* DaySpans in order of day; NIL for other kinds of zipper. */
extern List *spans_load(const ZipperDefinition *definition);
extern void spans_store(Oid target, const DaySpan *span);
extern void spans_delete(Oid target, DayRange days);

/* The day's span, or the widest that it can have. */
extern DaySpan span_of_day(const Zipper *zipper, List *spans, DateADT day);

#endif
