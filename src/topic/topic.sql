CREATE FUNCTION topic_define(target text, source regclass, key text[], day_column text,
                             measures text[], windows integer[] DEFAULT '{30}',
                             latest text[] DEFAULT '{}') RETURNS regclass
    AS 'MODULE_PATHNAME', 'warehouse_topic_define' LANGUAGE c;
COMMENT ON FUNCTION topic_define(text, regclass, text[], text, text[], integer[], text[]) IS
    'defines a table of running totals and windows with one row per key, and creates it if need be';

CREATE FUNCTION topic_merge(target regclass, day date DEFAULT NULL, force boolean DEFAULT false)
    RETURNS bigint AS 'MODULE_PATHNAME', 'warehouse_topic_merge' LANGUAGE c;
COMMENT ON FUNCTION topic_merge(regclass, date, boolean) IS
    'brings a topic up to a day, or takes in a corrected day, and returns the rows written';

CREATE FUNCTION warehouse_catalog.topic_on_shard(shard regclass, request bytea) RETURNS bytea
    AS 'MODULE_PATHNAME', 'warehouse_topic_on_shard' LANGUAGE c STRICT;
COMMENT ON FUNCTION warehouse_catalog.topic_on_shard(regclass, bytea) IS
    'does one shard''s part of topic_merge';

