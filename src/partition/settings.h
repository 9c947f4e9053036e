/* What partition_define() was told about a table. */
#ifndef WAREHOUSE_PARTITION_SETTINGS_H
#define WAREHOUSE_PARTITION_SETTINGS_H

#include "nodes/pg_list.h"

#include "day/day.h"

#define KEEP_FOR_EVER (-1)

/* Strings that were not given are NULL. */
typedef struct PartitionSettings
{
	char *period;
	int keep_days;
	char *archive;
	int premake;
	char *day_format;
	char *bucket_column;
	int buckets;
} PartitionSettings;

extern void settings_find(Oid table, PartitionSettings *settings);
extern void settings_store(Oid table, const PartitionSettings *settings);
extern List *settings_tables(void);
extern DayFormat day_format_named(const char *name);
extern void require_not_negative(int value, const char *parameter);

#endif
