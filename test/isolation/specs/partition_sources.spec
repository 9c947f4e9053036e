# An overwrite that waits behind the reload of a table that its query reads.

setup
{
    CREATE TABLE t (name text, dt date) PARTITION BY RANGE (dt);
    CREATE TABLE names AS SELECT 'old' AS name;
    CREATE VIEW names_view AS TABLE names;
    CREATE TABLE feed (name text, dt date) PARTITION BY RANGE (dt);
    SELECT FROM partition_overwrite('feed', 'TABLE names', '2024-01-01');
    CREATE FUNCTION looked_up() RETURNS text STABLE LANGUAGE plpgsql AS 'BEGIN RETURN (TABLE names); END';
}

teardown { DROP FUNCTION looked_up; DROP VIEW names_view; DROP TABLE t, names, feed; }

session reloader
step reload { BEGIN; TRUNCATE names; INSERT INTO names VALUES ('new'); }
step reload_day { BEGIN; TRUNCATE feed_p20240101; INSERT INTO feed VALUES ('new', '2024-01-01'); }
step commit { COMMIT; }

session loader
step from_view { SELECT partition_overwrite('t', 'TABLE names_view', '2024-01-01'); }
step from_day { SELECT partition_overwrite('t', 'SELECT name FROM feed WHERE dt = $1', '2024-01-01'); }
step from_all_days { SELECT partition_overwrite('t', 'TABLE feed'); }
step from_function { SELECT partition_overwrite('t', 'SELECT looked_up() AS name', '2024-01-01'); }
step read { SELECT name FROM t; }

# It reads the new rows.
permutation reload from_view commit read
permutation reload_day from_day commit read
permutation reload_day from_all_days commit read

# What a function reads cannot be locked beforehand, so it fails rather than store a NULL.
permutation reload from_function commit read
