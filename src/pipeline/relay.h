/* Passes on the news of one node in the order of its days, whoever brings it and when. */
#ifndef WAREHOUSE_PIPELINE_RELAY_H
#define WAREHOUSE_PIPELINE_RELAY_H

#include "pipeline/messages.h"

typedef struct Relay Relay;

/* It lives in the current memory context. */
extern Relay *relay_create(const Table *node, int shares, int later_steps);

extern void relay_add_news(Relay *relay, int share, const News *news);
extern void relay_add_notice(Relay *relay, int share, StringInfo notice);
extern void relay_end_share(Relay *relay, int share);

/* Reports all that nothing can come before any more. */
extern void relay_flush(Relay *relay, Failures *failures);

#endif
