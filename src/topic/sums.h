/* Reading and writing the rows of a topic's daily sums. */
#ifndef WAREHOUSE_TOPIC_SUMS_H
#define WAREHOUSE_TOPIC_SUMS_H

#include "day/day.h"
#include "topic/row.h"

/* Stored sums are read into a sort, where each row ends with its place in the table. */
extern KeySort *stored_sums_begin(const TopicLayout *layout);
extern TopicRow *stored_sums_copy(const TopicLayout *layout, TopicRow stored);
extern void sums_read(const TopicLayout *layout, Relation sums, DayRange days, KeySort *rows);

/* Reads just the keys, days and sums of some DayRanges, and never a base row. */
extern void sums_read_amounts(const TopicLayout *layout, Relation sums, List *ranges,
							  KeySort *rows);

typedef struct SumsWriter SumsWriter;
extern SumsWriter *sums_writer_begin(const TopicLayout *layout, Relation sums, int64 expected_rows);
extern void sums_insert(SumsWriter *writer, TopicRow daily);
extern void sums_delete(SumsWriter *writer, TopicRow stored);

/* Writes nothing if the two are alike. */
extern void sums_replace(SumsWriter *writer, TopicRow stored, TopicRow daily);
extern void sums_writer_end(SumsWriter *writer);

/* Leaves one base row a key for all the days through the given one. */
extern void sums_fold(const TopicLayout *layout, Relation sums, DateADT through);

#endif
