# A snapshot that is older than a zipper's lock sees the table as it was, though it has not touched it yet.

setup
{
    CREATE TABLE src AS SELECT id, 'a' AS val, date '2024-01-01' AS dt FROM generate_series(1, 12000) id;
    SELECT zip_define('zip', 'src', ARRAY['id'], day_column => 'dt');
}

teardown { DROP TABLE zip, src; }

session writer
setup { SET client_min_messages = warning; }
step load { SELECT * FROM zip_merge('zip', '2024-01-01'); }
step correct { DELETE FROM src WHERE id > 11000; UPDATE src SET val = 'b'; }
step rebuild { CALL warehouse_run('2024-01-01', rebuild => ARRAY['zip'], force => true); }
step undo { SELECT * FROM zip_rollback('zip', '2023-12-31'); }

session reader
step take_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS taken; }
step read { SELECT count(*), min(val), (SELECT val FROM zip WHERE id = 11500) AS by_index FROM zip; }
step release { COMMIT; }

permutation take_snapshot load read release read
permutation load take_snapshot correct rebuild read release read
permutation load take_snapshot undo correct load read release read
