CREATE FUNCTION trail_length(trail trail) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION trail_length(trail trail) IS 'the number of events';

CREATE FUNCTION trail_events(trail trail) RETURNS TABLE (at timestamp, event bigint)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE ROWS 20;
COMMENT ON FUNCTION trail_events(trail trail) IS 'the events in time order';

CREATE FUNCTION trail_slice(trail trail, since timestamp, before timestamp) RETURNS trail
    AS 'MODULE_PATHNAME', 'trail_slice_timestamp' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 20;
COMMENT ON FUNCTION trail_slice(trail trail, since timestamp, before timestamp)
    IS 'the events from one time up to, not including, another';

CREATE FUNCTION trail_slice(trail trail, since timestamptz, before timestamptz) RETURNS trail
    AS 'MODULE_PATHNAME', 'trail_slice_timestamp' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 20;
COMMENT ON FUNCTION trail_slice(trail trail, since timestamptz, before timestamptz)
    IS 'the events from one time up to, not including, another';

CREATE FUNCTION trail_slice(trail trail, since date, before date) RETURNS trail
    AS 'MODULE_PATHNAME', 'trail_slice_date' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 20;
COMMENT ON FUNCTION trail_slice(trail trail, since date, before date)
    IS 'the events from one time up to, not including, another';

CREATE FUNCTION trail_slice(trail trail, since text, before text) RETURNS trail
    AS 'MODULE_PATHNAME', 'trail_slice_text' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 20;
COMMENT ON FUNCTION trail_slice(trail trail, since text, before text)
    IS 'the events from one time up to, not including, another';

CREATE FUNCTION funnel_level(trail trail, within interval, events bigint[], mode text DEFAULT NULL)
    RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;
COMMENT ON FUNCTION funnel_level(trail trail, within interval, events bigint[], mode text)
    IS 'how many steps of a funnel the trail reaches';

CREATE FUNCTION warehouse_catalog.funnel_add_trail(bigint[], trail, interval, bigint[])
    RETURNS bigint[]
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;
COMMENT ON FUNCTION warehouse_catalog.funnel_add_trail(bigint[], trail, interval, bigint[])
    IS 'transition function of funnel over trails';

CREATE AGGREGATE funnel(trail trail, within interval, events bigint[]) (
    STYPE = bigint[], INITCOND = '{}', PARALLEL = SAFE,
    SFUNC = warehouse_catalog.funnel_add_trail, COMBINEFUNC = warehouse_catalog.funnel_sum_add);
COMMENT ON AGGREGATE funnel(trail, interval, bigint[])
    IS 'how many users reached each step, from one trail for each user';

CREATE FUNCTION warehouse_catalog.funnel_add_trail(bigint[], trail, interval, bigint[], text)
    RETURNS bigint[]
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;
COMMENT ON FUNCTION warehouse_catalog.funnel_add_trail(bigint[], trail, interval, bigint[], text)
    IS 'transition function of funnel over trails';

CREATE AGGREGATE funnel(trail trail, within interval, events bigint[], mode text) (
    STYPE = bigint[], INITCOND = '{}', PARALLEL = SAFE,
    SFUNC = warehouse_catalog.funnel_add_trail, COMBINEFUNC = warehouse_catalog.funnel_sum_add);
COMMENT ON AGGREGATE funnel(trail, interval, bigint[], text)
    IS 'how many users reached each step, from one trail for each user';

CREATE FUNCTION warehouse_catalog.trail_add(internal, timestamp, bigint) RETURNS internal
    AS 'MODULE_PATHNAME', 'trail_add_timestamp' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.trail_add(internal, timestamp, bigint)
    IS 'transition function of trail_agg';

CREATE FUNCTION warehouse_catalog.trail_add(internal, timestamptz, bigint) RETURNS internal
    AS 'MODULE_PATHNAME', 'trail_add_timestamp' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.trail_add(internal, timestamptz, bigint)
    IS 'transition function of trail_agg';

CREATE FUNCTION warehouse_catalog.trail_add(internal, date, bigint) RETURNS internal
    AS 'MODULE_PATHNAME', 'trail_add_date' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.trail_add(internal, date, bigint)
    IS 'transition function of trail_agg';

CREATE FUNCTION warehouse_catalog.trail_union_add(internal, trail) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;
COMMENT ON FUNCTION warehouse_catalog.trail_union_add(internal, trail)
    IS 'transition function of trail_union';

CREATE FUNCTION warehouse_catalog.trail_final(internal) RETURNS trail
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 20;
COMMENT ON FUNCTION warehouse_catalog.trail_final(internal)
    IS 'final function of trail_agg and trail_union';

CREATE AGGREGATE trail_agg(at timestamp, event bigint) (
    STYPE = internal, SSPACE = 384, PARALLEL = SAFE,
    SFUNC = warehouse_catalog.trail_add, FINALFUNC = warehouse_catalog.trail_final,
    COMBINEFUNC = warehouse_catalog.behavior_combine,
    SERIALFUNC = warehouse_catalog.behavior_serialize,
    DESERIALFUNC = warehouse_catalog.behavior_deserialize);
COMMENT ON AGGREGATE trail_agg(at timestamp, event bigint)
    IS 'one user''s events as a trail';

CREATE AGGREGATE trail_agg(at timestamptz, event bigint) (
    STYPE = internal, SSPACE = 384, PARALLEL = SAFE,
    SFUNC = warehouse_catalog.trail_add, FINALFUNC = warehouse_catalog.trail_final,
    COMBINEFUNC = warehouse_catalog.behavior_combine,
    SERIALFUNC = warehouse_catalog.behavior_serialize,
    DESERIALFUNC = warehouse_catalog.behavior_deserialize);
COMMENT ON AGGREGATE trail_agg(at timestamptz, event bigint)
    IS 'one user''s events as a trail';

CREATE AGGREGATE trail_agg(at date, event bigint) (
    STYPE = internal, SSPACE = 384, PARALLEL = SAFE,
    SFUNC = warehouse_catalog.trail_add, FINALFUNC = warehouse_catalog.trail_final,
    COMBINEFUNC = warehouse_catalog.behavior_combine,
    SERIALFUNC = warehouse_catalog.behavior_serialize,
    DESERIALFUNC = warehouse_catalog.behavior_deserialize);
COMMENT ON AGGREGATE trail_agg(at date, event bigint)
    IS 'one user''s events as a trail';

CREATE AGGREGATE trail_union(trail trail) (
    STYPE = internal, SSPACE = 1024, PARALLEL = SAFE,
    SFUNC = warehouse_catalog.trail_union_add, FINALFUNC = warehouse_catalog.trail_final,
    COMBINEFUNC = warehouse_catalog.behavior_combine,
    SERIALFUNC = warehouse_catalog.behavior_serialize,
    DESERIALFUNC = warehouse_catalog.behavior_deserialize);
COMMENT ON AGGREGATE trail_union(trail trail)
    IS 'the events of all the trails';
