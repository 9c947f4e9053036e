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

#endif
