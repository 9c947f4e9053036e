/* What a zipper has read of its source. */
#ifndef WAREHOUSE_ZIPPER_RECEIPTS_H
#define WAREHOUSE_ZIPPER_RECEIPTS_H

#include "slice/receipt.h"
#include "zipper/call.h"

extern Receipts *zipper_load_receipts(const ZipperDefinition *definition, Relation source,
									  Slicing *slicing);
extern List *zipper_seed_receipts(Receipts *receipts, List *slices, ZipperCall *call,
								  Relation source);
extern void zipper_save_receipts(Oid target, Receipts *receipts);
extern void receipts_raise_count(Receipts *receipts, SliceChange *change, int64 rows_read);
extern void zipper_read_again(const ZipperDefinition *definition, DateADT first, DateADT last);
extern bool source_is_foreign(Oid source);

#endif
