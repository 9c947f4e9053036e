CREATE TYPE path_cell AS (path text[], users bigint);
COMMENT ON TYPE path_cell IS 'the users whose path began with some events';

CREATE FUNCTION warehouse_catalog.paths_add(
    internal, anyelement, "any", "any", boolean, integer, "any")
    RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.paths_add IS 'transition function of paths';

CREATE FUNCTION warehouse_catalog.paths_final(internal) RETURNS path_cell[]
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION warehouse_catalog.paths_final IS 'final function of paths';

DO $$
DECLARE
    signature text;
BEGIN
    FOR signature IN
        SELECT pg_catalog.format(
            'paths(user_id anyelement, at %s, event "any", starts boolean, depth integer, gap %s)',
            at, gap)
        FROM (VALUES ('interval', 'timestamp'), ('interval', 'timestamptz'), ('interval', 'date'),
                     ('bigint', 'bigint')) AS times (gap, at)
    LOOP
        EXECUTE pg_catalog.format(
            'CREATE AGGREGATE %1$s (
                 STYPE = internal, SSPACE = 512, PARALLEL = SAFE,
                 SFUNC = warehouse_catalog.paths_add, FINALFUNC = warehouse_catalog.paths_final,
                 COMBINEFUNC = warehouse_catalog.behavior_combine,
                 SERIALFUNC = warehouse_catalog.behavior_serialize,
                 DESERIALFUNC = warehouse_catalog.behavior_deserialize);
             COMMENT ON AGGREGATE %1$s IS %2$L',
            signature, 'how many users began with each sequence of events');
    END LOOP;
END
$$;

