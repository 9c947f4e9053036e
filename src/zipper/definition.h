/* What zip_define() was told, and what merges have learnt since. */
#ifndef WAREHOUSE_ZIPPER_DEFINITION_H
#define WAREHOUSE_ZIPPER_DEFINITION_H

#include "catalog/definition.h"
#include "citus/wire.h"
#include "day/day.h"

#define ZIPPER_KIND "zipper"

/* The primary key also holds the start. */
#define MAX_KEY_COLUMNS (INDEX_MAX_KEYS - 1)

typedef struct ZipperDefinition
{
	Definition common;
	char *source;
	List *key;
	char *day_column;
	char *changed_at;
	bool snapshots;
	bool instant;
	char *deleted_column;
	List *ignore;
	List *overwrite;
	char *start_column;
	char *end_column;
	bool end_included;
	char *open_end;
	List *sequence;
	List *deleted_values;
	List *partial;
	char *placeholder;
	int max_gap_days;	 /* 1 unless it was given */
	DateADT first_start; /* DATEVAL_NOEND unless it was given */

	DayFormat day_format;	 /* of text start and end columns */
	List *carried;			 /* source columns that the target stores */
	List *left_out;			 /* source columns that an adopted target lacked */
	DateADT adopted_through; /* DATEVAL_NOBEGIN if no history was adopted */
	int days_ahead;		  /* the most that a row was ahead of its day, in days that have no span */
	bool had_rows;		  /* when the last call ended */
	DateADT inexact_from; /* history may be wrong from this day on; DATEVAL_NOEND if it is exact */
} ZipperDefinition;

extern void zipper_definition_load(Oid target, ZipperDefinition *definition);
extern void zipper_definition_store(const ZipperDefinition *definition);
extern void wire_zipper_definition(Wire *wire, ZipperDefinition *definition);
extern bool zipper_definitions_agree(const ZipperDefinition *a, const ZipperDefinition *b);
/* The names of the columns that merges write. */
extern List *zipper_filled_columns(const ZipperDefinition *definition);

extern bool zipper_column_orders_rows(const ZipperDefinition *definition, const char *name);
extern bool zipper_column_is_marker(const ZipperDefinition *definition, const char *name);
extern bool zipper_column_is_ignored(const ZipperDefinition *definition, const char *name);

#endif
