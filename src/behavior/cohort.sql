CREATE FUNCTION warehouse_catalog.cohort_add_dayset(internal, dayset, text, integer)
    RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;
COMMENT ON FUNCTION warehouse_catalog.cohort_add_dayset(internal, dayset, text, integer)
    IS 'transition function of cohort_retention over daysets';

CREATE FUNCTION warehouse_catalog.cohort_add_cells(internal, cohort_cell[], date, text, integer)
    RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION warehouse_catalog.cohort_add_cells(internal, cohort_cell[], date, text, integer)
    IS 'transition function of cohort_sum';

CREATE FUNCTION warehouse_catalog.cohort_final(internal) RETURNS cohort_cell[]
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION warehouse_catalog.cohort_final(internal)
    IS 'final function of cohort_retention and cohort_sum';

-- The forms over rows: three lists of arguments, each for three types of day.
DO $$
DECLARE
    form record;
    day text;
BEGIN
    FOR form IN
        SELECT * FROM (VALUES ('', ''),
                              (', starts boolean, returns boolean', ', boolean, boolean'),
                              (', starts boolean, returns boolean, mode text',
                               ', boolean, boolean, text')) AS forms (arguments, types)
    LOOP
        EXECUTE pg_catalog.format(
            'CREATE FUNCTION %1$s RETURNS internal
                 AS ''MODULE_PATHNAME'' LANGUAGE c STABLE PARALLEL SAFE;
             COMMENT ON FUNCTION %1$s IS ''transition function of cohort_retention over rows''',
            'warehouse_catalog.cohort_add_event(internal, anyelement, "any", text, integer'
                || form.types || ')');
        FOREACH day IN ARRAY ARRAY['date', 'timestamp', 'timestamptz'] LOOP
            EXECUTE pg_catalog.format(
                'CREATE AGGREGATE %1$s (
                     STYPE = internal, SSPACE = 512, PARALLEL = SAFE,
                     SFUNC = warehouse_catalog.cohort_add_event,
                     FINALFUNC = warehouse_catalog.cohort_final,
                     COMBINEFUNC = warehouse_catalog.behavior_combine,
                     SERIALFUNC = warehouse_catalog.behavior_serialize,
                     DESERIALFUNC = warehouse_catalog.behavior_deserialize);
                 COMMENT ON AGGREGATE %1$s IS %2$L',
                'cohort_retention(user_id anyelement, day ' || day
                    || ', period text, periods integer' || form.arguments || ')',
                'how many users of each cohort came back in each period');
        END LOOP;
    END LOOP;
END
$$;

CREATE AGGREGATE cohort_retention(s dayset, period text, periods integer) (
    STYPE = internal, SSPACE = 4096, PARALLEL = SAFE,
    SFUNC = warehouse_catalog.cohort_add_dayset, FINALFUNC = warehouse_catalog.cohort_final,
    COMBINEFUNC = warehouse_catalog.behavior_combine,
    SERIALFUNC = warehouse_catalog.behavior_serialize,
    DESERIALFUNC = warehouse_catalog.behavior_deserialize);
COMMENT ON AGGREGATE cohort_retention(s dayset, period text, periods integer)
    IS 'how many users of each cohort came back in each period, from one dayset for each user';

CREATE AGGREGATE cohort_sum(cells cohort_cell[], last_day date, period text, periods integer) (
    STYPE = internal, SSPACE = 4096, PARALLEL = SAFE,
    SFUNC = warehouse_catalog.cohort_add_cells, FINALFUNC = warehouse_catalog.cohort_final,
    COMBINEFUNC = warehouse_catalog.behavior_combine,
    SERIALFUNC = warehouse_catalog.behavior_serialize,
    DESERIALFUNC = warehouse_catalog.behavior_deserialize);
COMMENT ON AGGREGATE cohort_sum(cells cohort_cell[], last_day date, period text, periods integer)
    IS 'adds up the cohort tables of separate sets of users';
