# A build, merge, overwrite or check that waits behind TRUNCATE and a reload reads the new rows.

setup
{
    CREATE SCHEMA w;
    CREATE TABLE w.facts (id integer, amount integer, dt date) PARTITION BY RANGE (dt);
    CREATE TABLE w.first PARTITION OF w.facts FOR VALUES FROM ('2024-09-01') TO ('2024-09-02');
    CREATE TABLE w.second PARTITION OF w.facts FOR VALUES FROM ('2024-09-02') TO ('2024-09-03');
    CREATE TABLE w.names (id integer, name text);
    INSERT INTO w.facts VALUES (1, 1, '2024-09-01');
    INSERT INTO w.names VALUES (1, 'old');
    CREATE VIEW w.named AS SELECT id, amount, name, dt FROM w.facts LEFT JOIN w.names USING (id);
    CREATE FUNCTION w.name_of(integer) RETURNS text LANGUAGE plpgsql STABLE
        AS 'BEGIN RETURN (SELECT name FROM w.names WHERE id = $1); END';
    CREATE TABLE w.t (id integer, amount integer, name text, dt date) PARTITION BY RANGE (dt);
}

teardown
{
    SET client_min_messages = warning;
    DROP SCHEMA w CASCADE;
    DELETE FROM warehouse_catalog.nights;
}

session loader
step names  { BEGIN; TRUNCATE w.names; INSERT INTO w.names VALUES (1, 'new'); }
step first  { BEGIN; TRUNCATE w.first; INSERT INTO w.first VALUES (1, 2, '2024-09-01'); }
step second { BEGIN; TRUNCATE w.second; }
step commit { COMMIT; }

session builder
setup          { SET client_min_messages = warning; }
step daily     { SELECT FROM model_define('w.n', 'SELECT * FROM w.named WHERE dt = $1'); }
step upsert
{
    SELECT FROM model_define('w.n', 'SELECT * FROM w.named WHERE dt = $1', 'upsert', key => ARRAY['id']);
}
step zipper    { SELECT FROM zip_define('w.n', 'w.named', ARRAY['id'], 'dt'); }
step topic     { SELECT FROM topic_define('w.n', 'w.named', ARRAY['id'], 'dt', NULL, latest => ARRAY['amount', 'name']); }
step checked
{
    SELECT FROM model_define('w.n', 'SELECT id, amount, text ''any'' AS name FROM w.facts WHERE dt = $1');
    SELECT FROM check_define('w.n', 'known', 'SELECT id FROM w.n EXCEPT SELECT id FROM w.names');
}
step run       { CALL warehouse_run('2024-09-01'); }
step zip       { SELECT FROM zip_merge('w.n', '2024-09-01'); }
step total     { SELECT FROM topic_merge('w.n', '2024-09-01'); }
step day       { SELECT FROM partition_overwrite('w.t', 'SELECT * FROM w.named WHERE dt = $1', '2024-09-01'); }
step days      { SELECT FROM partition_overwrite('w.t', 'TABLE w.named'); }
step called    { SELECT FROM partition_overwrite('w.t', 'SELECT *, w.name_of(id) AS name FROM w.facts'); }
step node      { SELECT amount, name FROM w.n; }
step rows      { SELECT amount, name FROM w.t; }

permutation daily names run commit node
permutation daily first run commit node
permutation upsert first run commit node
permutation checked names run commit node
permutation zipper names zip commit node
permutation zipper first zip commit node
permutation topic names total commit node
permutation topic first total commit node
permutation first day commit rows
permutation first days commit rows

# The partition of another day holds up nothing.
permutation second day rows commit

# What a function reads is locked too late, so nothing is stored.
permutation names called commit rows called rows
