# Retention and creation beside other users of the table.

setup
{
    CREATE TABLE t (dt date) PARTITION BY RANGE (dt);
    SELECT FROM partition_overwrite('t', $$SELECT date '2024-01-01' + generate_series(0, 2) AS dt$$);
}

teardown { DROP TABLE t; }

session keeper
step begin { BEGIN; }
step retain { SELECT partition_name FROM partition_retain('t', 0, '2024-01-02'); }
step retain_none { SELECT partition_name FROM partition_retain('t', 9, '2024-01-02'); }
step dry_run { SELECT partition_name FROM partition_retain('t', 0, '2024-01-02', dry_run => true); }
step create { SELECT partition_create('t', '2024-01-04'); }
step commit { COMMIT; }

session long_reader
step long_read { BEGIN; SELECT count(*) FROM t; }
step long_read_leaf { BEGIN; SELECT count(*) FROM t_p20240101; }
step end { COMMIT; }

session other
step read { SELECT count(*) FROM t; }
step write { INSERT INTO t VALUES ('2024-01-03'); }
step create_too { SELECT partition_create('t', '2024-01-04'); }
step done { }

# Retention gives up, and the reader behind it goes on.
permutation long_read retain read(retain) done end
permutation long_read_leaf retain read(retain) done end

# A short wait is enough.
permutation long_read retain end read

# These need no lock that a reader holds.
permutation long_read retain_none dry_run begin create read write create_too commit end
