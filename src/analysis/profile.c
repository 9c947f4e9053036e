/*
 * table_profile(): NULLs, exact distinct counts and extremes of every column,
 * in one scan and bounded memory.
 *
 * Each column remembers as many values as fit in a hash set, so a repeat costs
 * one probe.  Values that do not fit go to a sort, and are counted at the end.
 * So do all new values of a type whose equal values can have different bytes.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/sortsupport.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"

#include "catalog/definition.h"
#include "compat.h"
#include "table/fingerprint.h"
#include "table/query.h"
#include "table/relation.h"

/* A larger set would miss the processor's caches more often than it saves sorting. */
#define LARGEST_SET_KB 4096
#define LEAST_MEMORY_KB 64

typedef struct SeenValue
{
	Fingerprint image;
	char status;
} SeenValue;

static inline uint32
image_hash(Fingerprint image)
{
	return (uint32) (image.low * UINT64CONST(0x9E3779B97F4A7C15) >> 32);
}

#define SH_PREFIX seen
#define SH_ELEMENT_TYPE SeenValue
#define SH_KEY_TYPE Fingerprint
#define SH_KEY image
#define SH_HASH_KEY(set, image) image_hash(image)
#define SH_EQUAL(set, a, b) fingerprints_equal(a, b)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

typedef struct ProfiledColumn
{
	FormData_pg_attribute attribute;
	SortSupportData order; /* its comparator is NULL if the type has no order */
	bool bytes_decide;	   /* values are equal just when their bytes are */

	seen_hash *seen;
	uint32 seen_limit;
	Fingerprint image; /* of the current row's value */
	Tuplesortstate *sort;
	bool sorts_images;
	SortSupportData sort_order;

	int64 nulls;
	bool has_extremes;
	Datum min;
	Datum max;
} ProfiledColumn;

typedef struct Profile
{
	int count;
	ProfiledColumn *columns;
	int64 rows;
	MemoryContext row_memory;
} Profile;

static bool
bytes_decide_equality(TypeCacheEntry *type, Oid collation)
{
	Oid test = get_opfamily_proc(type->btree_opf, type->btree_opintype, type->btree_opintype,
								 BTEQUALIMAGE_PROC);

	/* bpchar claims that they do, but ignores trailing spaces. */
	return OidIsValid(test) && type->btree_opintype != BPCHAROID &&
		   DatumGetBool(
			   OidFunctionCall1Coll(test, collation, ObjectIdGetDatum(type->btree_opintype)));
}

static void
prepare_order(SortSupport order, Oid less_than, Oid collation)
{
	*order = (SortSupportData){.ssup_cxt = CurrentMemoryContext, .ssup_collation = collation};
	PrepareSortSupportFromOrderingOp(less_than, order);
}

static void
begin_column(ProfiledColumn *column, Form_pg_attribute attribute, int memory_kb)
{
	TypeCacheEntry *type =
		lookup_type_cache(attribute->atttypid, TYPECACHE_LT_OPR | TYPECACHE_BTREE_OPFAMILY);
	bool has_order = OidIsValid(type->lt_opr);
	Oid collation = attribute->attcollation;
	int set_kb = Min(memory_kb / 2, LARGEST_SET_KB);

	memcpy(&column->attribute, attribute, ATTRIBUTE_FIXED_PART_SIZE);
	if (has_order)
		prepare_order(&column->order, type->lt_opr, collation);
	column->bytes_decide = !has_order || bytes_decide_equality(type, collation);
	column->seen = seen_create(CurrentMemoryContext, 64, NULL);
	column->seen_limit = set_kb * 1024 / sizeof(SeenValue) / 2;

	/* A fingerprint is shorter than most values, and sorts faster, as a uuid. */
	column->sorts_images = column->bytes_decide && !(has_order && attribute->attbyval);
	if (column->sorts_images)
	{
		type = lookup_type_cache(UUIDOID, TYPECACHE_LT_OPR);
		collation = InvalidOid;
	}
	prepare_order(&column->sort_order, type->lt_opr, collation);
	column->sort = tuplesort_begin_datum(type->type_id, type->lt_opr, collation, false,
										 memory_kb - set_kb, NULL, TUPLESORT_NONE);
}

static void
begin_profile(void *state, TupleDesc columns)
{
	Profile *profile = state;

	profile->count = columns->natts;
	profile->columns = palloc0(sizeof(ProfiledColumn) * columns->natts);
	for (int i = 0; i < columns->natts; i++)
		begin_column(&profile->columns[i], TupleDescAttr(columns, i),
					 Max(maintenance_work_mem / columns->natts, 2 * LEAST_MEMORY_KB));
}

static void
replace_extreme(const Profile *profile, const ProfiledColumn *column, Datum *extreme, Datum value)
{
	MemoryContext previous;

	if (column->attribute.attbyval)
	{
		*extreme = value;
		return;
	}
	if (column->has_extremes)
		pfree(DatumGetPointer(*extreme));
	previous = MemoryContextSwitchTo(MemoryContextGetParent(profile->row_memory));
	*extreme = datumCopy(value, false, column->attribute.attlen);
	MemoryContextSwitchTo(previous);
}

static void
note_extremes(const Profile *profile, ProfiledColumn *column, Datum value)
{
	if (!column->has_extremes)
	{
		replace_extreme(profile, column, &column->min, value);
		replace_extreme(profile, column, &column->max, value);
		column->has_extremes = true;
	}
	else if (ApplySortComparator(value, false, column->max, false, &column->order) > 0)
		replace_extreme(profile, column, &column->max, value);
	else if (ApplySortComparator(value, false, column->min, false, &column->order) < 0)
		replace_extreme(profile, column, &column->min, value);
}

/* A row's probes all begin before any is awaited, so that their cache misses overlap. */
static void
begin_probe(ProfiledColumn *column, TupleTableSlot *row, int i)
{
	seen_hash *seen = column->seen;

	column->image = column->attribute.attbyval ? (Fingerprint){.low = row->tts_values[i]}
											   : fingerprint_row(row, &i, 1);
	__builtin_prefetch(&seen->data[image_hash(column->image) & seen->sizemask]);
}

/* Takes the value whose probe was begun.  A repeat can be no new extreme, so it ends early. */
static void
note_value(const Profile *profile, ProfiledColumn *column, Datum value)
{
	Fingerprint image = column->image;
	bool has_room = column->seen->members < column->seen_limit;
	bool found;

	if (has_room)
		seen_insert(column->seen, image, &found);
	else
		found = seen_lookup(column->seen, image) != NULL;
	if (found)
		return;

	if (column->attribute.attlen == -1 && column->order.comparator != NULL)
		value = PointerGetDatum(PG_DETOAST_DATUM_PACKED(value));
	if (column->order.comparator != NULL)
		note_extremes(profile, column, value);
	if (!has_room || !column->bytes_decide)
		tuplesort_putdatum(column->sort, column->sorts_images ? PointerGetDatum(&image) : value,
						   false);
}

static void
note_row(void *state, TupleTableSlot *row)
{
	Profile *profile = state;
	MemoryContext previous = MemoryContextSwitchTo(profile->row_memory);

	slot_getallattrs(row);
	profile->rows++;
	for (int i = 0; i < profile->count; i++)
	{
		if (row->tts_isnull[i])
			profile->columns[i].nulls++;
		else
			begin_probe(&profile->columns[i], row, i);
	}
	for (int i = 0; i < profile->count; i++)
	{
		if (!row->tts_isnull[i])
			note_value(profile, &profile->columns[i], row->tts_values[i]);
	}
	MemoryContextSwitchTo(previous);
	MemoryContextReset(profile->row_memory);
}

/* Finishes the sort.  Where bytes decide, no sorted value is also in the set. */
static int64
count_distinct(ProfiledColumn *column, MemoryContext scratch)
{
	bool by_value = column->attribute.attbyval && !column->sorts_images;
	int64 count = 0;
	Datum before = 0;
	Datum value;
	bool isnull;

	tuplesort_performsort(column->sort);
	while (tuplesort_copy_datum(column->sort, &value, &isnull))
	{
		MemoryContext previous = MemoryContextSwitchTo(scratch);

		CHECK_FOR_INTERRUPTS();
		if (count == 0 ||
			ApplySortComparator(before, false, value, false, &column->sort_order) != 0)
			count++;
		if (!by_value && before != 0)
			pfree(DatumGetPointer(before));
		before = value;
		MemoryContextSwitchTo(previous);
		MemoryContextReset(scratch);
	}
	tuplesort_end(column->sort);
	return count + (column->bytes_decide ? column->seen->members : 0);
}

/* An extreme as text. */
static Datum
shown(const ProfiledColumn *column, Datum value)
{
	Oid output;
	bool is_varlena;

	if (!column->has_extremes)
		return (Datum) 0;
	getTypeOutputInfo(column->attribute.atttypid, &output, &is_varlena);
	return CStringGetTextDatum(OidOutputFunctionCall(output, value));
}

static void
report_column(ReturnSetInfo *result, const Profile *profile, ProfiledColumn *column)
{
	Form_pg_attribute attribute = &column->attribute;
	Datum values[] = {
		CStringGetTextDatum(NameStr(attribute->attname)),
		CStringGetTextDatum(format_type_with_typemod(attribute->atttypid, attribute->atttypmod)),
		Int64GetDatum(profile->rows),
		Int64GetDatum(column->nulls),
		Int64GetDatum(count_distinct(column, profile->row_memory)),
		shown(column, column->min),
		shown(column, column->max),
	};
	bool nulls[lengthof(values)] = {[5] = !column->has_extremes, [6] = !column->has_extremes};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

PG_FUNCTION_INFO_V1(warehouse_table_profile);
Datum
warehouse_table_profile(PG_FUNCTION_ARGS)
{
	Oid source = PG_GETARG_OID(0);
	Profile profile = {
		.row_memory = AllocSetContextCreate(CurrentMemoryContext, "warehouse profile row",
											ALLOCSET_DEFAULT_SIZES),
	};
	Definition output = {
		.zone = pg_tzset("UTC"), .date_order = "YMD", .search_path = "pg_catalog, pg_temp"};
	int level;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	query_stream(&(QueryStream){
		.sql = psprintf("SELECT * FROM %s", relation_sql_name(source)),
		.parallel = true,
		.refuse_reloads = true,
		.begin = begin_profile,
		.row = note_row,
		.state = &profile,
	});

	level = definition_enter(&output);
	for (int i = 0; i < profile.count; i++)
		report_column((ReturnSetInfo *) fcinfo->resultinfo, &profile, &profile.columns[i]);
	definition_leave(level);
	return (Datum) 0;
}
