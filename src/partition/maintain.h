/* The nightly upkeep of partitions. */
#ifndef WAREHOUSE_PARTITION_MAINTAIN_H
#define WAREHOUSE_PARTITION_MAINTAIN_H

#include "utils/date.h"

/*
 * The oldest day of a table that something built from it has yet to read, and
 * that reader.  DATEVAL_NOEND is no day, and DATEVAL_NOBEGIN every day.  It is
 * called as the table's owner.
 */
typedef DateADT (*FirstNeededDay)(Oid table, Oid *reader);

/* The pipeline's, set when the library is loaded. */
extern FirstNeededDay first_needed_day_hook;

/*
 * Premakes and retains every defined table.  It commits as it goes, so it needs
 * a non-atomic SPI connection, and it raises any failure at the end.
 */
extern void maintain_all_tables(void);

#endif
