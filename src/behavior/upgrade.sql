-- This file comes last, because the aggregates must first be replaced to let go of these.
DROP FUNCTION
    warehouse_catalog.retention_add(bigint, "any"), warehouse_catalog.retention_final(bigint, "any");

