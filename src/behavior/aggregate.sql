CREATE FUNCTION warehouse_catalog.behavior_combine(internal, internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.behavior_combine(internal, internal)
    IS 'combine function of the aggregates over events';

CREATE FUNCTION warehouse_catalog.behavior_serialize(internal) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.behavior_serialize(internal)
    IS 'serialization function of the aggregates over events';

CREATE FUNCTION warehouse_catalog.behavior_deserialize(bytea, internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.behavior_deserialize(bytea, internal)
    IS 'deserialization function of the aggregates over events and days';

