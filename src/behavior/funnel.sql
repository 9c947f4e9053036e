CREATE TYPE funnel_cell AS (
    segment text, step integer, users bigint, step_rate numeric, total_rate numeric,
    median_time interval);
COMMENT ON TYPE funnel_cell IS 'the users of one segment who reached one step';

CREATE TYPE funnel_exclusion;

CREATE FUNCTION warehouse_catalog.funnel_exclusion_in(cstring) RETURNS funnel_exclusion
    AS 'boolin' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.funnel_exclusion_in IS 'text input';

CREATE FUNCTION warehouse_catalog.funnel_exclusion_out(funnel_exclusion) RETURNS cstring
    AS 'boolout' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.funnel_exclusion_out IS 'text output';

CREATE TYPE funnel_exclusion (
    INPUT = warehouse_catalog.funnel_exclusion_in, OUTPUT = warehouse_catalog.funnel_exclusion_out,
    LIKE = pg_catalog.bool);
COMMENT ON TYPE funnel_exclusion IS 'a condition that no row between two steps may meet';

CREATE FUNCTION unless(condition boolean) RETURNS funnel_exclusion
    AS 'MODULE_PATHNAME', 'funnel_unless' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION unless(boolean)
    IS 'between two steps of a funnel: no row between them may meet the condition';

-- Each aggregate exists with and without a mode, and for four types of time.  With a polymorphic
-- time, a literal window such as '1 hour' would have no type.
DO $$
DECLARE
    routine record;
    form record;
BEGIN
    FOR routine IN
        SELECT kind.*, pg_catalog.format('warehouse_catalog.%I(internal, %s, %s VARIADIC "any")',
                                         name, arguments, mode) AS signature
        FROM (VALUES ('window_funnel_add', '"any", anyelement', 'internal', 1,
                      'transition function of window_funnel and funnel_times'),
                     ('window_funnel_final', '"any", anyelement', 'integer', 20,
                      'final function of window_funnel'),
                     ('funnel_times_final', '"any", anyelement', 'anyarray', 40,
                      'final function of funnel_times'),
                     ('funnel_add', '"any", anyelement, "any"', 'internal', 1,
                      'transition function of funnel'),
                     ('funnel_final', '"any", anyelement, "any"', 'bigint[]', 100,
                      'final function of funnel'),
                     ('funnel_by_add', '"any", "any", anyelement, "any"', 'internal', 1,
                      'transition function of funnel_by'),
                     ('funnel_by_final', '"any", "any", anyelement, "any"', 'funnel_cell[]', 100,
                      'final function of funnel_by'))
                 AS kind (name, arguments, result, cost, description),
             (VALUES (''), ('text,')) AS modes (mode)
    LOOP
        EXECUTE pg_catalog.format(
            'CREATE FUNCTION %1$s RETURNS %2$s
                 AS ''MODULE_PATHNAME'' LANGUAGE c %5$s PARALLEL SAFE COST %3$s;
             COMMENT ON FUNCTION %1$s IS %4$L',
            routine.signature, routine.result, routine.cost, routine.description,
            -- The text of a segment may depend on settings such as DateStyle.
            CASE routine.name WHEN 'funnel_by_final' THEN 'STABLE' ELSE 'IMMUTABLE' END);
    END LOOP;

    FOR form IN
        SELECT kind.*, pg_catalog.format('%I(%s within %s, %s at %s, %s VARIADIC steps "any")',
                                         name, segment, within, user_id, at, mode) AS signature
        FROM (VALUES ('window_funnel', 'window_funnel', '', '', 'how many steps one user reached'),
                     ('funnel_times', 'window_funnel', '', '', 'when one user reached each step'),
                     ('funnel', 'funnel', '', 'user_id anyelement,',
                      'how many users reached each step'),
                     ('funnel_by', 'funnel_by', 'segment "any",', 'user_id anyelement,',
                      'how many users of each segment reached each step, and how soon'))
                 AS kind (name, state, segment, user_id, description),
             (VALUES ('interval', 'timestamp'), ('interval', 'timestamptz'), ('interval', 'date'),
                     ('bigint', 'bigint')) AS times (within, at),
             (VALUES (''), ('mode text,')) AS modes (mode)
    LOOP
        EXECUTE pg_catalog.format(
            'CREATE AGGREGATE %1$s (
                 STYPE = internal, SSPACE = 384, PARALLEL = SAFE,
                 SFUNC = warehouse_catalog.%3$s_add,
                 FINALFUNC = warehouse_catalog.%2$s_final, FINALFUNC_EXTRA,
                 COMBINEFUNC = warehouse_catalog.behavior_combine,
                 SERIALFUNC = warehouse_catalog.behavior_serialize,
                 DESERIALFUNC = warehouse_catalog.behavior_deserialize);
             COMMENT ON AGGREGATE %1$s IS %4$L',
            form.signature, form.name, form.state, form.description);
    END LOOP;
END
$$;

CREATE FUNCTION warehouse_catalog.funnel_sum_add(bigint[], bigint[]) RETURNS bigint[]
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.funnel_sum_add(bigint[], bigint[])
    IS 'transition and combine function of funnel_sum';

CREATE AGGREGATE funnel_sum(counts bigint[]) (
    STYPE = bigint[], INITCOND = '{}', PARALLEL = SAFE,
    SFUNC = warehouse_catalog.funnel_sum_add, COMBINEFUNC = warehouse_catalog.funnel_sum_add);
COMMENT ON AGGREGATE funnel_sum(bigint[]) IS 'adds up the funnels of separate sets of users';

CREATE FUNCTION funnel_report(counts bigint[], names text[] DEFAULT NULL)
    RETURNS TABLE (step integer, name text, users bigint, step_rate numeric, total_rate numeric,
                   bar text)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 20 ROWS 5;
COMMENT ON FUNCTION funnel_report(counts bigint[], names text[])
    IS 'a funnel as one row for each step';

CREATE FUNCTION warehouse_catalog.retention_add(internal, VARIADIC "any") RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.retention_add(internal, VARIADIC "any")
    IS 'transition function of retention';

CREATE FUNCTION warehouse_catalog.retention_final(internal, VARIADIC "any") RETURNS boolean[]
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.retention_final(internal, VARIADIC "any")
    IS 'final function of retention';

CREATE FUNCTION warehouse_catalog.retention_combine(internal, internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.retention_combine(internal, internal)
    IS 'combine function of retention';

CREATE FUNCTION warehouse_catalog.retention_serialize(internal) RETURNS bytea
    AS 'int4send' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.retention_serialize(internal)
    IS 'serialization function of retention';

CREATE AGGREGATE retention(VARIADIC conditions "any") (
    STYPE = internal, SSPACE = 8, PARALLEL = SAFE,
    SFUNC = warehouse_catalog.retention_add, COMBINEFUNC = warehouse_catalog.retention_combine,
    SERIALFUNC = warehouse_catalog.retention_serialize,
    DESERIALFUNC = warehouse_catalog.behavior_deserialize,
    FINALFUNC = warehouse_catalog.retention_final, FINALFUNC_EXTRA);
COMMENT ON AGGREGATE retention(VARIADIC "any")
    IS 'for each condition, whether one user met both it and the first';

CREATE FUNCTION session_number(at timestamp, gap interval) RETURNS bigint
    AS 'MODULE_PATHNAME', 'session_number_timestamp' LANGUAGE c IMMUTABLE PARALLEL SAFE WINDOW;
COMMENT ON FUNCTION session_number(at timestamp, gap interval)
    IS 'the number of the row''s session, from 1';

CREATE FUNCTION session_number(at timestamptz, gap interval) RETURNS bigint
    AS 'MODULE_PATHNAME', 'session_number_timestamp' LANGUAGE c IMMUTABLE PARALLEL SAFE WINDOW;
COMMENT ON FUNCTION session_number(at timestamptz, gap interval)
    IS 'the number of the row''s session, from 1';

CREATE FUNCTION session_number(at date, gap interval) RETURNS bigint
    AS 'MODULE_PATHNAME', 'session_number_date' LANGUAGE c IMMUTABLE PARALLEL SAFE WINDOW;
COMMENT ON FUNCTION session_number(at date, gap interval)
    IS 'the number of the row''s session, from 1';

CREATE FUNCTION session_number(at bigint, gap bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'session_number_bigint' LANGUAGE c IMMUTABLE PARALLEL SAFE WINDOW;
COMMENT ON FUNCTION session_number(at bigint, gap bigint)
    IS 'the number of the row''s session, from 1';

