CREATE TYPE trail;

CREATE FUNCTION warehouse_catalog.trail_in(cstring) RETURNS trail
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 20;
COMMENT ON FUNCTION warehouse_catalog.trail_in(cstring) IS 'text input';

CREATE FUNCTION warehouse_catalog.trail_out(trail) RETURNS cstring
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 20;
COMMENT ON FUNCTION warehouse_catalog.trail_out(trail) IS 'text output';

CREATE FUNCTION warehouse_catalog.trail_recv(internal) RETURNS trail
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.trail_recv(internal) IS 'binary input';

CREATE FUNCTION warehouse_catalog.trail_send(trail) RETURNS bytea
    AS 'byteasend' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.trail_send(trail) IS 'binary output';

CREATE TYPE trail (
    INPUT = warehouse_catalog.trail_in, OUTPUT = warehouse_catalog.trail_out,
    RECEIVE = warehouse_catalog.trail_recv, SEND = warehouse_catalog.trail_send,
    STORAGE = extended);
COMMENT ON TYPE trail IS 'one user''s events in time order';

-- Equal values have equal bytes.
CREATE FUNCTION warehouse_catalog.trail_eq(trail, trail) RETURNS boolean
    AS 'byteaeq' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.trail_eq(trail, trail) IS 'implements =';

CREATE FUNCTION warehouse_catalog.trail_ne(trail, trail) RETURNS boolean
    AS 'byteane' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.trail_ne(trail, trail) IS 'implements <>';

CREATE FUNCTION warehouse_catalog.trail_hash(trail) RETURNS integer
    AS 'hashvarlena' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.trail_hash(trail) IS 'hash support';

CREATE FUNCTION warehouse_catalog.trail_hash_extended(trail, bigint) RETURNS bigint
    AS 'hashvarlenaextended' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.trail_hash_extended(trail, bigint) IS 'hash support';

CREATE OPERATOR = (
    LEFTARG = trail, RIGHTARG = trail, FUNCTION = warehouse_catalog.trail_eq, HASHES,
    COMMUTATOR = =, RESTRICT = pg_catalog.eqsel, JOIN = pg_catalog.eqjoinsel);
COMMENT ON OPERATOR = (trail, trail) IS 'equal';

CREATE OPERATOR <> (
    LEFTARG = trail, RIGHTARG = trail, FUNCTION = warehouse_catalog.trail_ne,
    COMMUTATOR = <>, NEGATOR = =, RESTRICT = pg_catalog.neqsel, JOIN = pg_catalog.neqjoinsel);
COMMENT ON OPERATOR <> (trail, trail) IS 'not equal';

CREATE OPERATOR CLASS trail_ops DEFAULT FOR TYPE trail USING hash AS
    OPERATOR 1 =,
    FUNCTION 1 warehouse_catalog.trail_hash(trail),
    FUNCTION 2 warehouse_catalog.trail_hash_extended(trail, bigint);

CREATE FUNCTION warehouse_catalog.trail_concat(trail, trail) RETURNS trail
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 20;
COMMENT ON FUNCTION warehouse_catalog.trail_concat(trail, trail) IS 'implements ||';

CREATE OPERATOR || (
    LEFTARG = trail, RIGHTARG = trail, FUNCTION = warehouse_catalog.trail_concat);
COMMENT ON OPERATOR || (trail, trail) IS 'the events of both trails';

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

CREATE TYPE cohort_cell AS (
    cohort date, period integer, users bigint, rate numeric, complete boolean);
COMMENT ON TYPE cohort_cell IS 'the users of one cohort who were active in one period';
