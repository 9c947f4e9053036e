# Widening a column copies the table.  A snapshot from before, as pg_dump has, still finds the rows.

setup
{
    CREATE TABLE source AS SELECT 1 AS id, 1 AS amount, date '2024-03-01' AS day;
    SELECT zip_define('zipper', 'source', ARRAY['id'], 'day');
    SELECT FROM zip_merge('zipper', '2024-03-01');
    ALTER TABLE source ALTER amount TYPE numeric;
    INSERT INTO source VALUES (1, 1.49, '2024-03-02');
}

teardown { DROP TABLE zipper, source; }

session dump
step begin  { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM pg_class LIMIT 0; }
step read   { SELECT amount FROM zipper ORDER BY start_dt; }
step commit { COMMIT; }

session night
step merge { SELECT FROM zip_merge('zipper', '2024-03-02'); }

permutation begin merge read commit read
