CREATE TYPE dayset;

CREATE FUNCTION warehouse_catalog.dayset_in(cstring) RETURNS dayset
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 20;
COMMENT ON FUNCTION warehouse_catalog.dayset_in(cstring) IS 'text input';

CREATE FUNCTION warehouse_catalog.dayset_out(dayset) RETURNS cstring
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 20;
COMMENT ON FUNCTION warehouse_catalog.dayset_out(dayset) IS 'text output';

CREATE FUNCTION warehouse_catalog.dayset_recv(internal) RETURNS dayset
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.dayset_recv(internal) IS 'binary input';

CREATE FUNCTION warehouse_catalog.dayset_send(dayset) RETURNS bytea
    AS 'byteasend' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.dayset_send(dayset) IS 'binary output';

CREATE TYPE dayset (
    INPUT = warehouse_catalog.dayset_in, OUTPUT = warehouse_catalog.dayset_out,
    RECEIVE = warehouse_catalog.dayset_recv, SEND = warehouse_catalog.dayset_send,
    STORAGE = extended);
COMMENT ON TYPE dayset IS 'the days on which a user was active';

-- Equal values have equal bytes.
CREATE FUNCTION warehouse_catalog.dayset_eq(dayset, dayset) RETURNS boolean
    AS 'byteaeq' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.dayset_eq(dayset, dayset) IS 'implements =';

CREATE FUNCTION warehouse_catalog.dayset_ne(dayset, dayset) RETURNS boolean
    AS 'byteane' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.dayset_ne(dayset, dayset) IS 'implements <>';

CREATE FUNCTION warehouse_catalog.dayset_hash(dayset) RETURNS integer
    AS 'hashvarlena' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.dayset_hash(dayset) IS 'hash support';

CREATE FUNCTION warehouse_catalog.dayset_hash_extended(dayset, bigint) RETURNS bigint
    AS 'hashvarlenaextended' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.dayset_hash_extended(dayset, bigint) IS 'hash support';

CREATE OPERATOR = (
    LEFTARG = dayset, RIGHTARG = dayset, FUNCTION = warehouse_catalog.dayset_eq, HASHES,
    COMMUTATOR = =, RESTRICT = pg_catalog.eqsel, JOIN = pg_catalog.eqjoinsel);
COMMENT ON OPERATOR = (dayset, dayset) IS 'equal';

CREATE OPERATOR <> (
    LEFTARG = dayset, RIGHTARG = dayset, FUNCTION = warehouse_catalog.dayset_ne,
    COMMUTATOR = <>, NEGATOR = =, RESTRICT = pg_catalog.neqsel, JOIN = pg_catalog.neqjoinsel);
COMMENT ON OPERATOR <> (dayset, dayset) IS 'not equal';

CREATE OPERATOR CLASS dayset_ops DEFAULT FOR TYPE dayset USING hash AS
    OPERATOR 1 =,
    FUNCTION 1 warehouse_catalog.dayset_hash(dayset),
    FUNCTION 2 warehouse_catalog.dayset_hash_extended(dayset, bigint);

CREATE FUNCTION warehouse_catalog.dayset_from_dates(date[]) RETURNS dayset
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION warehouse_catalog.dayset_from_dates(date[])
    IS 'implements the cast from date[]';

CREATE FUNCTION warehouse_catalog.dayset_to_dates(dayset) RETURNS date[]
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION warehouse_catalog.dayset_to_dates(dayset) IS 'implements the cast to date[]';

CREATE CAST (date[] AS dayset) WITH FUNCTION warehouse_catalog.dayset_from_dates AS ASSIGNMENT;
CREATE CAST (dayset AS date[]) WITH FUNCTION warehouse_catalog.dayset_to_dates AS ASSIGNMENT;

CREATE FUNCTION warehouse_catalog.dayset_or(dayset, dayset) RETURNS dayset
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 5;
COMMENT ON FUNCTION warehouse_catalog.dayset_or(dayset, dayset) IS 'implements |';

CREATE OPERATOR | (
    LEFTARG = dayset, RIGHTARG = dayset, FUNCTION = warehouse_catalog.dayset_or, COMMUTATOR = |);
COMMENT ON OPERATOR | (dayset, dayset) IS 'the days in either set';

CREATE FUNCTION warehouse_catalog.dayset_and(dayset, dayset) RETURNS dayset
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;
COMMENT ON FUNCTION warehouse_catalog.dayset_and(dayset, dayset) IS 'implements &';

CREATE OPERATOR & (
    LEFTARG = dayset, RIGHTARG = dayset, FUNCTION = warehouse_catalog.dayset_and, COMMUTATOR = &);
COMMENT ON OPERATOR & (dayset, dayset) IS 'the days in both sets';

CREATE FUNCTION warehouse_catalog.dayset_minus(dayset, dayset) RETURNS dayset
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;
COMMENT ON FUNCTION warehouse_catalog.dayset_minus(dayset, dayset) IS 'implements -';

CREATE OPERATOR - (
    LEFTARG = dayset, RIGHTARG = dayset, FUNCTION = warehouse_catalog.dayset_minus);
COMMENT ON OPERATOR - (dayset, dayset) IS 'the days in the first set only';

CREATE FUNCTION warehouse_catalog.dayset_contains(dayset, date) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 2;
COMMENT ON FUNCTION warehouse_catalog.dayset_contains(dayset, date) IS 'implements @>';

CREATE OPERATOR @> (
    LEFTARG = dayset, RIGHTARG = date, FUNCTION = warehouse_catalog.dayset_contains,
    RESTRICT = pg_catalog.matchingsel, JOIN = pg_catalog.matchingjoinsel);
COMMENT ON OPERATOR @> (dayset, date) IS 'whether the set has the day';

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

