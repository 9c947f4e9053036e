/* Statistics for the planner on the rows that this transaction has added. */
#ifndef WAREHOUSE_PIPELINE_STATISTICS_H
#define WAREHOUSE_PIPELINE_STATISTICS_H

extern void analyze_new_rows(Oid table);

#endif
