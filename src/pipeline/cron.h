/* Sending a statement to pg_cron, in whichever database it lives. */
#ifndef WAREHOUSE_PIPELINE_CRON_H
#define WAREHOUSE_PIPELINE_CRON_H

#define CRON_MISSING (-1)

extern const char *cron_database(void);
extern int64 cron_execute(const char *sql);
extern bool cron_put_job(const char *name, const char *firings, const char *command);

#endif
