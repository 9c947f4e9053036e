/* What is known of a table that others read: its settings, and whose ledgers speak for it. */
#ifndef WAREHOUSE_SLICE_SOURCE_H
#define WAREHOUSE_SLICE_SOURCE_H

#include "slice/slice.h"

typedef enum Past
{
	PAST_CAREFUL,
	PAST_FOLLOW,
	PAST_FREEZE
} Past;

#define WATCH_ALL_DAYS (-1)

typedef struct SourceSettings
{
	Past past;
	int watch_days;
	bool is_default; /* nobody has chosen them */
} SourceSettings;

/* As they hold for the tables of a role.  Partitions and views take those of their tables. */
extern SourceSettings source_settings(Oid table, Oid role);
extern SourceSettings slicing_settings(const Slicing *slicing, Oid role);
extern bool source_is_defined(Oid table, Oid role);
extern Past source_past(Oid table); /* for the current role */
extern void source_inherit(Oid table, Past past);
extern void source_restore(Oid table, Oid role, Past past);
extern const char *past_name(Past past);

/* Each of the other settings gives up something that the other keeps. */
static inline Past
past_most_careful(Past a, Past b)
{
	return a == b ? a : PAST_CAREFUL;
}

extern char *source_model_text(Oid table, const char *column);
extern List *source_tables(Oid table);
extern List *source_ledgers(Oid table);

/* The column whose days a table's ledger speaks of. */
typedef struct HomeColumn
{
	const char *name; /* NULL: none is known */
	pg_tz *zone;
} HomeColumn;

extern HomeColumn home_column(Oid table, const char *preferred);
extern HomeColumn other_home_column(const Slicing *slicing);

#endif
