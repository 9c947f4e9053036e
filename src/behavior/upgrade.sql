-- This file comes last, because the aggregates must first be replaced to let go of these.
DROP FUNCTION
    warehouse_catalog.cohort_add_row,
    warehouse_catalog.cohort_combine, warehouse_catalog.cohort_serialize,
    warehouse_catalog.funnel_combine, warehouse_catalog.funnel_serialize,
    warehouse_catalog.trail_combine, warehouse_catalog.trail_serialize,
    warehouse_catalog.window_funnel_combine, warehouse_catalog.window_funnel_serialize,
    warehouse_catalog.retention_add(bigint, "any"), warehouse_catalog.retention_final(bigint, "any"),
    warehouse_catalog.spill_support;

