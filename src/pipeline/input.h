/* Which days of an input a day of a node reads. */
#ifndef WAREHOUSE_PIPELINE_INPUT_H
#define WAREHOUSE_PIPELINE_INPUT_H

#include "pipeline/node.h"
#include "slice/receipt.h"

extern DayRange input_span(const Table *node, const Input *input, DateADT day);
extern bool input_covers(const Table *node, const Input *input, DateADT day, DateADT input_day);
extern bool input_shares_days(const Input *input, const Table *builder);
extern bool input_names_days(const Input *input);
extern bool input_filters_days(const Input *input);
extern bool input_may_be_copied(const Table *node, const Input *input);
extern bool input_is_frozen(const Input *input);
extern char *node_describe_reading(const Table *node, const Table *table);
extern bool any_input_has_gone(const Table *node);
extern bool node_reads(const Table *node, ReadingKind kind);

/* A slice that a day reads, and that has gone. */
typedef struct GoneSlice
{
	const Input *input; /* NULL if there is none */
	const SliceChange *change;
} GoneSlice;

typedef bool (*GoneFilter)(const Input *input, const SliceChange *change, DateADT day);

extern GoneSlice gone_slice_read(const Table *node, DateADT day, GoneFilter filter);
extern bool day_predates_input(const Table *node, const AgendaDay *entry, const Input *input,
							   DateADT oldest);
extern const Input *day_lost_its_input(const Table *node, const AgendaDay *entry);
extern char *gone_slice_describe(GoneSlice gone);

#endif
