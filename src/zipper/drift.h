/* Which source columns a zipper stores, as both tables change over time. */
#ifndef WAREHOUSE_ZIPPER_DRIFT_H
#define WAREHOUSE_ZIPPER_DRIFT_H

#include "utils/relcache.h"

#include "catalog/input_types.h"
#include "zipper/definition.h"

extern void drift_match_columns(ZipperDefinition *definition, Relation target, Relation source);
extern void drift_refuse_losses(const ZipperDefinition *definition, Relation target,
								Relation source);
extern Relation drift_follow(ZipperDefinition *definition, Relation target, Relation source);
extern Relation drift_follow_types(const ZipperDefinition *definition, Relation target,
								   Relation source, Occasion occasion);

#endif
