# Merges of one topic queue, and each sees what the one before it committed.  Readers never wait.

setup
{
    CREATE TABLE source AS
    SELECT 1 AS id, date '2024-03-01' + d AS day, 1 AS n FROM generate_series(0, 2) d;
    SELECT topic_define('topic', 'source', ARRAY['id'], 'day', ARRAY['n'], ARRAY[2]);
}
setup { SELECT topic_merge('topic', '2024-03-01'); }

teardown { DROP TABLE topic, source; }

session a
setup { BEGIN; }
step a_merge { SELECT topic_merge('topic', '2024-03-02'); }
step a_correct { UPDATE source SET n = 10 WHERE day = '2024-03-02'; }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_same { SELECT topic_merge('topic', '2024-03-02'); }
step b_next { SELECT topic_merge('topic', '2024-03-03'); }
step b_read { SELECT n_total, n_last_2d FROM topic; }

permutation a_merge b_read b_same a_commit b_read
permutation a_merge b_same a_rollback b_read
permutation a_merge b_next a_correct a_commit b_read
