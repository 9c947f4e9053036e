-- Hand-written snapshot merges for Citus.  Like those of by_hand.sql, each function returns
-- the statements that merge a day into by_hand.  No row leaves its worker in any of them.

-- Closes the versions that the snapshot does not repeat, then opens one for each key that has none.
CREATE FUNCTION distributed_by_anti_joins(day date) RETURNS text
RETURN fill_in($$
    UPDATE by_hand z SET end_dt = date %2$L - 1
    WHERE end_dt = '9999-12-31' AND NOT EXISTS (
        SELECT 1 FROM %1$s s WHERE s.id = z.id AND s.dt = %2$L AND (%5$s) IS NOT DISTINCT FROM (%6$s));
    INSERT INTO by_hand SELECT %4$s, %2$L, '9999-12-31' FROM %1$s s
    WHERE dt = %2$L AND NOT EXISTS (SELECT 1 FROM by_hand z WHERE z.id = s.id AND z.end_dt = '9999-12-31')$$,
    'snapshots', day, 'id', columns_of(''));

-- One full join, staged in a co-located table that is made beforehand.
CREATE UNLOGGED TABLE staged (LIKE shape, old_start date);

CREATE FUNCTION distributed_by_staging(day date) RETURNS text
RETURN fill_in($$
    INSERT INTO staged
    SELECT id, $$ || substr(columns_of('s.'), length('s.id, ') + 1) || $$, s.dt, z.start_dt
    FROM (SELECT * FROM %1$s WHERE dt = %2$L) s
    FULL JOIN (SELECT * FROM by_hand WHERE end_dt = '9999-12-31') z USING (id)
    WHERE (%6$s) IS DISTINCT FROM (%5$s);
    UPDATE by_hand z SET end_dt = date %2$L - 1 FROM staged d WHERE z.id = d.id AND z.start_dt = d.old_start;
    INSERT INTO by_hand SELECT %4$s, dt, '9999-12-31' FROM staged WHERE dt IS NOT NULL;
    TRUNCATE staged$$, 'snapshots', day, 'id', columns_of(''));

-- The single-server statements, sent to all shards at once.  Each shard commits by itself, so
-- unlike the others this is not atomic.
CREATE FUNCTION on_each_shard(statements text) RETURNS text
RETURN format('SELECT 1 / bool_and(success)::integer FROM run_command_on_colocated_placements(%L, %L, %L)',
              'by_hand', 'snapshots',
              format('DO $do$ BEGIN %s; END $do$', replace(replace(statements, 'by_hand', '%1$s'), 'snapshots', '%2$s')));

CREATE FUNCTION each_shard_by_full_join(day date) RETURNS text
RETURN on_each_shard(snapshot_by_full_join(day));

CREATE FUNCTION each_shard_by_two_joins(day date) RETURNS text
RETURN on_each_shard(snapshot_by_two_joins(day));
