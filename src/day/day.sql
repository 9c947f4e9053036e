CREATE FUNCTION day_id(day date) RETURNS integer
    AS 'MODULE_PATHNAME', 'warehouse_day_id' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION day_id(date) IS 'a day as an integer such as 20240923';

CREATE FUNCTION to_day(day bigint) RETURNS date
    AS 'MODULE_PATHNAME', 'warehouse_id_to_day' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION to_day(bigint) IS 'the day of an integer such as 20240923';

CREATE FUNCTION to_day(day text) RETURNS date
    AS 'MODULE_PATHNAME', 'warehouse_text_to_day' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION to_day(text) IS 'the day of a text that starts with the year';

