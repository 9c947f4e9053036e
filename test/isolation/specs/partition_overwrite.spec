# Readers and writers beside an overwrite.  3,000 rows are swapped in; 3 are inserted.
# Each day starts with the ids -1 and -2.  pause() holds a query until "release".

setup
{
    CREATE TABLE t (id integer, dt date) PARTITION BY RANGE (dt);
    CREATE TABLE rest PARTITION OF t DEFAULT;
    SELECT FROM partition_create('t', '2024-01-01', '2024-01-02');
    INSERT INTO t SELECT -i, date '2024-01-01' + d FROM generate_series(1, 2) i, generate_series(0, 2) d;
    CREATE FUNCTION pause() RETURNS boolean LANGUAGE sql
        AS 'SELECT true FROM pg_advisory_xact_lock_shared(1)';
    CREATE FUNCTION put(n integer, day date = '2024-01-01') RETURNS bigint LANGUAGE sql AS $$
        SELECT partition_overwrite('t', format('SELECT generate_series(1, %s) AS id WHERE (SELECT pause())', n), day)
    $$;
}

teardown { DROP TABLE t; DROP FUNCTION pause, put; }

session loader
step begin { BEGIN; }
step large { SELECT put(3000); }
step small { SELECT put(3); }
step new_large { SELECT put(3000, '2024-01-03'); }
step create { SELECT partition_create('t', '2024-01-03'); }
step copy_day { SELECT partition_overwrite('t', 'SELECT id FROM t WHERE dt = $1 AND pause()', '2024-01-01'); }
step copy_returned { SELECT partition_overwrite('t', $$SELECT * FROM t WHERE dt = '2024-01-01' AND pause()$$); }
step empty { SELECT partition_overwrite('t', 'SELECT 1 AS id WHERE false', '2024-01-01', force => true); }
step many { INSERT INTO t SELECT generate_series(1, 120000), '2024-01-01'; }
step commit { COMMIT; }

session other
step repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS snapshot; }
step serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 1 AS snapshot; }
step start { BEGIN; }
step read { SELECT count(*) FROM t WHERE dt = '2024-01-01'; }
step read_other { SELECT count(*) FROM t WHERE dt = '2024-01-02'; }
step read_new { SELECT count(*) FROM t WHERE dt = '2024-01-03'; }
step read_all { SELECT count(*) FROM t; }
step read_rest { SELECT count(*) FROM rest; }
step write { INSERT INTO t VALUES (0, '2024-01-01'); }
step write_leaf { INSERT INTO t_p20240101 VALUES (0, '2024-01-01'); }
step write_other { INSERT INTO t VALUES (0, '2024-01-02'); }
step write_new { INSERT INTO t VALUES (0, '2024-01-03'); }
step second { SELECT put(4000); }
step second_new { SELECT put(4, '2024-01-03'); }
step end { COMMIT; }

session gate
step hold { SELECT FROM pg_advisory_lock(1); }
step release { SELECT FROM pg_advisory_unlock(1); }

# An older snapshot sees the new rows or the old, never none.
permutation repeatable large read end
permutation serializable large read end
permutation repeatable small read end
permutation many repeatable empty read end read

# It finds rows that left the default partition under their day, and also where pg_dump looks.
# The whole table is the sum of the two, so there it finds the two rows that left once too often.
permutation repeatable create read_new read_rest read_all end read_all
permutation repeatable new_large read_new read_rest read_all end read_all

# One that has read the day goes on seeing the old rows.
permutation repeatable read large read end read

# Nobody waits while the query runs; then only the readers of that day do.
permutation hold begin large read write_other release read_other read commit
permutation hold new_large read_all release read_new
permutation begin small read commit read

# A reader that waits while rows leave the default partition finds them afterwards.
permutation begin create read_new commit
permutation begin new_large read_all commit

# A writer comes wholly before, where the query sees its row, or wholly after.
permutation start write copy_day end read
permutation start write copy_returned end read
permutation hold large write(large) release read
permutation hold new_large write_new(new_large) release read_new
permutation hold copy_returned write(copy_returned) release read
permutation hold copy_returned write_leaf release read

# A reader that goes on to write does not deadlock with the swap.
permutation start read hold large write(large) release end read

# Overwrites queue, also for a partition that both would create.
permutation begin large second commit read
permutation begin new_large second_new commit read_new
