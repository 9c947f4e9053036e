/*
 * Hides counts and fingerprints from roles that could use them to test guesses
 * at a table's rows.
 *
 * Grants and row security would do that too, but either makes pg_dump fail for a
 * role that is not a superuser.  So everyone may select the catalog's rows, and
 * the type prints as empty for those who may not see it.  A restore drops the
 * rows that came out empty, and seals the others anew.
 *
 * The type has no operators, but records compare by their bytes.  That reveals
 * nothing past the seal, since no input can give a value another's seal.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "commands/trigger.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"

#include "compat.h"
#include "slice/sealed.h"
#include "table/relation.h"

/* The table of a qualified name, or InvalidOid.  It asks for no rights on the schema. */
Oid
table_named(const char *sql_name)
{
	RangeVar *name = relation_parse_name(sql_name);

	if (name->schemaname == NULL)
		return InvalidOid;
	return get_relname_relid(name->relname, get_namespace_oid(name->schemaname, true));
}

static Seal
seal_of(const bytea *sealed)
{
	Seal seal;

	memcpy(&seal, VARDATA_ANY(sealed), sizeof(seal));
	return seal;
}

static bool
may_see(Seal seal)
{
	Oid role = GetUserId();
	Oid reader_owner = owner_of(seal.reader);

	return has_privs_of_role(role, ROLE_PG_READ_ALL_DATA) ||
		   (OidIsValid(reader_owner) && has_privs_of_role(role, reader_owner)) ||
		   (OidIsValid(owner_of(seal.input)) &&
			pg_class_aclcheck(seal.input, role, ACL_SELECT) == ACLCHECK_OK &&
			check_enable_rls(seal.input, InvalidOid, true) != RLS_ENABLED);
}

/* A bytea of what the current role may see. */
static Datum
unseal(Datum value)
{
	bytea *sealed = DatumGetByteaPP(value);
	int length = may_see(seal_of(sealed)) ? (int) (VARSIZE_ANY_EXHDR(sealed) - sizeof(Seal)) : 0;

	return PointerGetDatum(cstring_to_text_with_len(VARDATA_ANY(sealed) + sizeof(Seal), length));
}

static Datum
with_blank_seal(Datum value)
{
	bytea *bytes = DatumGetByteaPP(value);
	Size size = VARHDRSZ + sizeof(Seal) + VARSIZE_ANY_EXHDR(bytes);
	bytea *sealed = palloc0(size);

	SET_VARSIZE(sealed, size);
	memcpy(VARDATA(sealed) + sizeof(Seal), VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
	return PointerGetDatum(sealed);
}

PG_FUNCTION_INFO_V1(warehouse_sealed_in);
Datum
warehouse_sealed_in(PG_FUNCTION_ARGS)
{
	return with_blank_seal(DirectFunctionCall1(byteain, PG_GETARG_DATUM(0)));
}

PG_FUNCTION_INFO_V1(warehouse_sealed_out);
Datum
warehouse_sealed_out(PG_FUNCTION_ARGS)
{
	return DirectFunctionCall1(byteaout, unseal(PG_GETARG_DATUM(0)));
}

PG_FUNCTION_INFO_V1(warehouse_sealed_recv);
Datum
warehouse_sealed_recv(PG_FUNCTION_ARGS)
{
	return with_blank_seal(DirectFunctionCall1(bytearecv, PG_GETARG_DATUM(0)));
}

PG_FUNCTION_INFO_V1(warehouse_sealed_send);
Datum
warehouse_sealed_send(PG_FUNCTION_ARGS)
{
	return unseal(PG_GETARG_DATUM(0));
}

static Datum
field_of(const TriggerData *trigger, HeapTuple row, int number)
{
	bool isnull;
	Datum value = heap_getattr(row, number, RelationGetDescr(trigger->tg_relation), &isnull);

	if (isnull)
		ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION), errmsg("a receipt cannot hold NULL"));
	return value;
}

/* InvalidOid for the receipt of a file, which no table's readers may see. */
static Oid
input_of(const TriggerData *trigger, HeapTuple row, Oid reader)
{
	Form_pg_attribute column = column_find(trigger->tg_relation, "input");
	char *input;

	if (column == NULL)
		return InvalidOid;
	input = TextDatumGetCString(field_of(trigger, row, column->attnum));
	return *input ? table_named(input) : reader;
}

static bool
is_of_ingredient(const TriggerData *trigger, HeapTuple row)
{
	Form_pg_attribute column = column_find(trigger->tg_relation, "end_column");

	return column != NULL &&
		   is_ingredient_purpose(TextDatumGetCString(field_of(trigger, row, column->attnum)));
}

PG_FUNCTION_INFO_V1(warehouse_seal_restored_receipt);
Datum
warehouse_seal_restored_receipt(PG_FUNCTION_ARGS)
{
	TriggerData *trigger = (TriggerData *) fcinfo->context;
	HeapTuple row;
	int place;
	bytea *contents;
	Seal seal;

	if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_FOR_ROW(trigger->tg_event))
		elog(ERROR, "must be called as a row trigger");
	row = TRIGGER_FIRED_BY_UPDATE(trigger->tg_event) ? trigger->tg_newtuple : trigger->tg_trigtuple;
	place = column_require(trigger->tg_relation, "contents")->attnum;
	contents = DatumGetByteaPCopy(field_of(trigger, row, place));

	/* Copying another's row must not put its bytes under one's own seal. */
	if (VARSIZE(contents) == VARHDRSZ + sizeof(Seal) ||
		(OidIsValid(seal_of(contents).reader) && !may_see(seal_of(contents))))
		return PointerGetDatum(NULL);
	seal.reader = DatumGetObjectId(field_of(trigger, row, 1));
	seal.input = input_of(trigger, row, seal.reader);
	if (is_of_ingredient(trigger, row))
	{
		/* A run would hold it against the table, and so test a guess. */
		seal.reader = seal.input;
		if (!may_see(seal))
			return PointerGetDatum(NULL);
	}
	memcpy(VARDATA(contents), &seal, sizeof(seal));
	return PointerGetDatum(heap_modify_tuple_by_cols(row, RelationGetDescr(trigger->tg_relation), 1,
													 &place, &(Datum){PointerGetDatum(contents)},
													 &(bool){false}));
}
