CREATE FUNCTION allocate(total numeric, weight numeric, scale integer DEFAULT 2) RETURNS numeric
    AS 'MODULE_PATHNAME', 'warehouse_allocate' LANGUAGE c WINDOW IMMUTABLE PARALLEL SAFE COST 10;
COMMENT ON FUNCTION allocate(numeric, numeric, integer) IS
    'a row''s share of a total, by weight, such that the shares of a partition sum to it exactly';

