/* Splitting a total by weights, by the method of largest remainders. */
#ifndef WAREHOUSE_SHARES_H
#define WAREHOUSE_SHARES_H

#include "utils/numeric.h"

typedef struct Shares Shares;

/* A NULL pointer is a weight of zero.  Equal remainders are served in the order of the weights. */
extern Shares *shares_split(Numeric total, int scale, Numeric *weights, int count);
extern Numeric shares_get(const Shares *shares, int i);

extern char *number_text(Numeric value);

#endif
