/* The nightly upkeep of partitions. */
#ifndef WAREHOUSE_PARTITION_MAINTAIN_H
#define WAREHOUSE_PARTITION_MAINTAIN_H

/*
 * Premakes and retains every defined table.  It commits as it goes, so it needs
 * a non-atomic SPI connection, and it raises any failure at the end.
 */
extern void maintain_all_tables(void);

#endif
