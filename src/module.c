/* Marks the library as a PostgreSQL module, and joins the folders that may not call each other. */
#include "postgres.h"

#include "fmgr.h"

#include "behavior/index_am.h"
#include "behavior/index_plan.h"
#include "behavior/spill_file.h"
#include "partition/maintain.h"
#include "pipeline/retention.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	first_needed_day_hook = first_needed_day;
	spill_init();
	index_am_init();
	index_plan_init();
}
