/* Sending a statement to pg_cron, in whichever database it lives. */
#ifndef WAREHOUSE_PIPELINE_CRON_H
#define WAREHOUSE_PIPELINE_CRON_H

#define CRON_MISSING (-1)

extern const char *cron_database(void);
extern bool cron_is_here(void);
extern int64 cron_execute(const char *sql);

#endif
