CREATE FUNCTION dayset_first(s dayset) RETURNS date
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 2;
COMMENT ON FUNCTION dayset_first(s dayset) IS 'the earliest day';

CREATE FUNCTION dayset_last(s dayset) RETURNS date
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 2;
COMMENT ON FUNCTION dayset_last(s dayset) IS 'the latest day';

CREATE FUNCTION dayset_count(s dayset, first date DEFAULT NULL, last date DEFAULT NULL)
    RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 2;
COMMENT ON FUNCTION dayset_count(s dayset, first date, last date)
    IS 'the number of days from first to last';

CREATE FUNCTION dayset_streak(s dayset) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;
COMMENT ON FUNCTION dayset_streak(s dayset) IS 'the length of the longest run of days';

CREATE FUNCTION is_silent(s dayset, today date, days integer DEFAULT 7) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 2;
COMMENT ON FUNCTION is_silent(s dayset, today date, days integer)
    IS 'active on only one day by today, and that more than the given days ago';

CREATE FUNCTION is_churned(s dayset, today date, days integer DEFAULT 30) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 2;
COMMENT ON FUNCTION is_churned(s dayset, today date, days integer)
    IS 'active by today, but not in the given number of days that end today';

CREATE FUNCTION warehouse_catalog.dayset_add(internal, date) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.dayset_add(internal, date)
    IS 'transition function of dayset_agg';

CREATE FUNCTION warehouse_catalog.dayset_union_add(internal, dayset) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 5;
COMMENT ON FUNCTION warehouse_catalog.dayset_union_add(internal, dayset)
    IS 'transition function of dayset_union';

CREATE FUNCTION warehouse_catalog.dayset_combine(internal, internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'dayset_union_add' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.dayset_combine(internal, internal)
    IS 'combine function of dayset_agg and dayset_union';

CREATE FUNCTION warehouse_catalog.dayset_serialize(internal) RETURNS bytea
    AS 'MODULE_PATHNAME', 'dayset_final' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.dayset_serialize(internal)
    IS 'serialization function of dayset_agg and dayset_union';

CREATE FUNCTION warehouse_catalog.dayset_final(internal) RETURNS dayset
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.dayset_final(internal)
    IS 'final function of dayset_agg and dayset_union';

CREATE AGGREGATE dayset_agg(day date) (
    STYPE = internal, SSPACE = 128, PARALLEL = SAFE,
    SFUNC = warehouse_catalog.dayset_add, FINALFUNC = warehouse_catalog.dayset_final,
    COMBINEFUNC = warehouse_catalog.dayset_combine, SERIALFUNC = warehouse_catalog.dayset_serialize,
    DESERIALFUNC = warehouse_catalog.behavior_deserialize);
COMMENT ON AGGREGATE dayset_agg(day date)
    IS 'the distinct days as a dayset';

CREATE AGGREGATE dayset_union(s dayset) (
    STYPE = internal, SSPACE = 128, PARALLEL = SAFE,
    SFUNC = warehouse_catalog.dayset_union_add, FINALFUNC = warehouse_catalog.dayset_final,
    COMBINEFUNC = warehouse_catalog.dayset_combine, SERIALFUNC = warehouse_catalog.dayset_serialize,
    DESERIALFUNC = warehouse_catalog.behavior_deserialize);
COMMENT ON AGGREGATE dayset_union(s dayset)
    IS 'the days in any of the sets';
