CREATE FUNCTION warehouse_catalog.cohort_add_row(internal, anyelement, date, text, integer)
    RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.cohort_add_row(internal, anyelement, date, text, integer)
    IS 'transition function of cohort_retention over rows';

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

CREATE AGGREGATE cohort_retention(user_id anyelement, day date, period text, periods integer) (
    STYPE = internal, SSPACE = 512, PARALLEL = SAFE,
    SFUNC = warehouse_catalog.cohort_add_row, FINALFUNC = warehouse_catalog.cohort_final,
    COMBINEFUNC = warehouse_catalog.behavior_combine,
    SERIALFUNC = warehouse_catalog.behavior_serialize,
    DESERIALFUNC = warehouse_catalog.behavior_deserialize);
COMMENT ON AGGREGATE cohort_retention(user_id anyelement, day date, period text, periods integer)
    IS 'how many users of each cohort came back in each period';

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
