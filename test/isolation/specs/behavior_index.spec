# The behavior index shows each snapshot its own rows.  "ask" gives the users who viewed and who then
# paid, and whether any block came from the index.

setup
{
    CREATE TABLE visits WITH (autovacuum_enabled = off) AS
    SELECT n / 2 AS u, n::bigint AS at, (ARRAY['view', 'pay'])[1 + n % 2] AS event FROM generate_series(0, 1999) AS n;
    CREATE FUNCTION ask(OUT users bigint[], OUT packed boolean) LANGUAGE plpgsql AS $$
    DECLARE
        query text = 'SELECT funnel(9, u, at, event = ''view'', event = ''pay'') FROM visits';
        plan json;
    BEGIN
        EXECUTE query INTO users;
        EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
        packed := plan::text ~ '"Blocks From Index": [1-9]';
    END $$;
}
setup    { CREATE INDEX visits_behavior ON visits USING behavior (u, at) INCLUDE (event); }
teardown { DROP TABLE visits; DROP FUNCTION ask; }

session writer
step begin_write  { BEGIN; }
step insert       { INSERT INTO visits SELECT n, 0, 'view' FROM generate_series(1000, 1499) AS n; }
step delete       { DELETE FROM visits WHERE event = 'pay' AND u < 100; }
step elsewhere    { SELECT FROM pg_current_xact_id(); }
step commit       { COMMIT; }
step rollback     { ROLLBACK; }
step w_serial     { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step w_ask        { SELECT * FROM ask(); }

session reader
step snapshot     { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT; }
step serial       { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step ask          { SELECT * FROM ask(); }
step r_insert     { INSERT INTO visits VALUES (-1, 0, 'view'); }
step open         { BEGIN; DECLARE c CURSOR FOR
                    SELECT u % 2, funnel(9, u, at, event = 'view', event = 'pay') FROM visits GROUP BY 1 ORDER BY 1; }
step fetch        { FETCH ALL c; }
step end          { COMMIT; }

session janitor
step vacuum       { VACUUM visits; }
step reindex      { REINDEX INDEX visits_behavior; }
step reload       { TRUNCATE visits; INSERT INTO visits SELECT n, 0, 'view' FROM generate_series(1, 3000) AS n; }
step concurrently { REINDEX INDEX CONCURRENTLY visits_behavior; }
step drop         { DROP INDEX visits_behavior; }
step create       { CREATE INDEX CONCURRENTLY visits_behavior ON visits USING behavior (u, at) INCLUDE (event); }

# Packs that are newer than a snapshot.
permutation snapshot insert delete vacuum ask end ask
permutation snapshot insert delete reindex ask end ask
permutation open insert delete vacuum vacuum fetch end

# Packing while a writer is at work.  It ends without touching its pages again.
permutation begin_write insert delete vacuum ask w_ask commit ask
permutation begin_write insert delete vacuum rollback ask
permutation begin_write delete snapshot commit vacuum ask end ask

# A long transaction that has nothing to do with the table does not keep the index from being used.
permutation begin_write elsewhere reload reindex ask commit

permutation begin_write insert concurrently ask commit ask
permutation drop begin_write delete create ask commit ask

# Each reads what the other writes, so one must fail.
permutation serial w_serial ask w_ask r_insert insert end commit
