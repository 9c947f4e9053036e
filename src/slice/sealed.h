/* The type warehouse_catalog.sealed: bytes that anyone can select, and only some can see. */
#ifndef WAREHOUSE_SEALED_H
#define WAREHOUSE_SEALED_H

/* A value is a varlena that begins with this.  Zeroes hide it from all but pg_read_all_data. */
typedef struct Seal
{
	Oid reader; /* its owner may see the bytes */
	Oid input;	/* so may whoever can read all of this table */
} Seal;

extern Oid table_named(const char *sql_name);

/*
 * The receipts of ingredients have a purpose that starts so.  Their reader may have
 * no right to the table, so they are sealed as if that had read itself.
 */
#define INGREDIENT_PURPOSE "behind "

static inline bool
is_ingredient_purpose(const char *purpose)
{
	return purpose != NULL && strncmp(purpose, INGREDIENT_PURPOSE, strlen(INGREDIENT_PURPOSE)) == 0;
}

#endif
