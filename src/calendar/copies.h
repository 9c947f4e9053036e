/* The copies of the calendar tables that Citus workers read. */
#ifndef WAREHOUSE_CALENDAR_COPIES_H
#define WAREHOUSE_CALENDAR_COPIES_H

/* Has the copies renewed when this transaction commits. */
extern void copies_note_change(void);

/* Whether this transaction has a change that the copies lack. */
extern bool copies_await_commit(void);

/* Whether the workers have ever been given copies. */
extern bool copies_exist(void);

/* On a worker, its copy of the table; elsewhere, or before there is one, InvalidOid. */
extern Oid copies_find(const char *table);

#endif
