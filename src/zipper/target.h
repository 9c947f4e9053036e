/* Creating the table of a zipper, or taking over one that exists. */
#ifndef WAREHOUSE_ZIPPER_TARGET_H
#define WAREHOUSE_ZIPPER_TARGET_H

#include "nodes/primnodes.h"
#include "utils/relcache.h"

#include "zipper/definition.h"

extern Oid target_create(RangeVar *name, const ZipperDefinition *definition, Relation source);
extern void target_replace_key(Oid target, const ZipperDefinition *old,
							   const ZipperDefinition *new);
extern DayFormat target_day_format(Relation target, const ZipperDefinition *definition);
extern DateADT target_adopt(Relation target, ZipperDefinition *definition);

#endif
