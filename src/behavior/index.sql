CREATE FUNCTION warehouse_catalog.behavior_index_handler(internal) RETURNS index_am_handler
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.behavior_index_handler(internal)
    IS 'handler of the index access method behavior';

CREATE ACCESS METHOD behavior TYPE INDEX HANDLER warehouse_catalog.behavior_index_handler;
COMMENT ON ACCESS METHOD behavior IS 'packed events for funnels, cohorts and paths';

-- The classes have no operators.  They only say which types a user or a time may have.
DO $$
DECLARE
    type text;
BEGIN
    FOREACH type IN ARRAY
        ARRAY['int2', 'int4', 'int8', 'uuid', 'text', 'bytea', 'date', 'timestamp', 'timestamptz']
    LOOP
        EXECUTE pg_catalog.format(
            'CREATE OPERATOR CLASS warehouse_catalog.%1$s_ops DEFAULT FOR TYPE pg_catalog.%1$I
                 USING behavior AS STORAGE pg_catalog.%1$I', type);
    END LOOP;
END
$$;
