# Merges and rollbacks of one zipper queue, and readers do not wait for them.

setup
{
    CREATE TABLE src (id int, val text, dt date);
    INSERT INTO src VALUES (1, 'a', '2024-01-01'), (1, 'b', '2024-01-02'), (2, 'x', '2024-01-02');
    SELECT zip_merge(zip_define('zip', 'src', ARRAY['id'], day_column => 'dt'), '2024-01-01');
}

teardown { DROP TABLE zip, src; }

session one
setup { BEGIN; }
step one_merge { SELECT * FROM zip_merge('zip', '2024-01-02'); }
step one_reload { TRUNCATE src; INSERT INTO src VALUES (1, 'a', '2024-01-01'), (1, 'c', '2024-01-02'); }
step one_commit { COMMIT; }
step one_abort { ROLLBACK; }

session two
step two_merge { SELECT * FROM zip_merge('zip', '2024-01-02'); }
step two_rollback { SELECT * FROM zip_rollback('zip', '2024-01-01'); }

session reader
setup { SET datestyle = ISO; }
step hold_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM zip; }
step read { SELECT * FROM zip ORDER BY id, start_dt; }
step check { SELECT * FROM zip_check('zip'); }
step release { COMMIT; }

# The second merge of a day finds it done, or does it if the first gave up.
permutation one_merge two_merge read check one_commit read
permutation one_merge two_merge one_abort read

# A rollback undoes the merge that it waited for.
permutation one_merge two_rollback one_commit read

# An older snapshot keeps the history that it began with.
permutation hold_snapshot one_merge one_commit read check release read

# A merge that waited for the source reads its new rows.
permutation one_reload two_merge one_commit read
