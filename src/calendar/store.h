/* The calendar tables in warehouse_catalog.  Nothing else reads or writes them. */
#ifndef WAREHOUSE_CALENDAR_STORE_H
#define WAREHOUSE_CALENDAR_STORE_H

#include "utils/snapshot.h"

#include "calendar/definition.h"

/* Two snapshots that see the same stamp see the same calendars, their own transaction aside. */
extern uint64 store_read_stamp(Snapshot snapshot);

/* The fiscal definitions include the built-in one; for the others, see calendar_find(). */
extern List *store_read_calendars(Snapshot snapshot);
extern List *store_read_fiscals(Snapshot snapshot);
extern List *store_read_amendments(const char *calendar, Snapshot snapshot);

/* Makes the stamp change.  The writers below call it themselves. */
extern void store_renew_stamp(void);

/* These need calendar_tables_lock().  They check no rights. */
extern void store_put_calendar(const CalendarDefinition *definition);
extern void store_put_fiscal(const FiscalDefinition *definition);
extern void store_put_amendment(const char *calendar, const CalendarAmendment *amendment);
extern void store_remove_calendar(const char *name);
extern void store_remove_fiscal(const char *name);
extern bool store_remove_amendment(const char *calendar, DateADT day);

/* One past the last command of this transaction that wrote, or 0. */
extern CommandId store_written_before(void);

#endif
