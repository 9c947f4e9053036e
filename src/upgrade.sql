\echo Use "ALTER EXTENSION warehouse UPDATE" to load this file. \quit

-- Event triggers cannot be replaced, so they are dropped here and declared again with their functions.
DROP EVENT TRIGGER warehouse_forget_dropped;
DROP EVENT TRIGGER warehouse_follow_topic_owner;
