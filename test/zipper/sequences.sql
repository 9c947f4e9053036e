\ir ../lib/zipper_sequences.sql
SELECT no_plan();
SET jit = off;
SET client_min_messages = error;

-- For a longer run, set SEEDS in the environment.
\getenv seeds SEEDS
\if :{?seeds} \else \set seeds 1 \endif
CREATE FUNCTION seeds() RETURNS integer RETURN :seeds;

CREATE VIEW kinds (mode, grain) AS
VALUES ('changes', 'day'), ('snapshot', 'day'), ('changes', 'instant'), ('snapshot', 'instant');

INSERT INTO trial (mode, grain, bounds, open_end, overwrites)
SELECT mode, grain, bounds, open_end, overwrites
FROM kinds,
     (VALUES ('[]', '9999-12-31'), ('[)', 'infinity'), ('[)', NULL)) form (bounds, open_end),
     (VALUES (false), (true)) o (overwrites)
WHERE grain = 'day' OR bounds = '[)';

-- Tables that are written through SQL, or found without an index.
INSERT INTO trial (mode, grain, bounds, open_end, overwrites, target_setup)
SELECT mode, grain, '[)', '9999-12-31', overwrites, setup
FROM kinds, (VALUES
    (false, 'CREATE TABLE zip (end_dt text, start_dt varchar(30), val varchar(5), id int, label text, note int)'),
    (true, 'CREATE TABLE zip (id int, val text, label text, note int, start_dt timestamptz, end_dt timestamptz);
            CREATE UNIQUE INDEX ON zip (id, start_dt DESC);
            CREATE UNIQUE INDEX ON zip (id) WHERE end_dt = ''9999-12-31'';
            ALTER TABLE zip ADD EXCLUDE USING gist (int4range(id, id + 1) WITH &&, tstzrange(start_dt, end_dt) WITH &&)'),
    (true, 'CREATE TABLE zip (id int, val text, label text, note int, start_dt timestamp, end_dt timestamp)
                PARTITION BY RANGE (end_dt);
            CREATE TABLE zip_closed PARTITION OF zip FOR VALUES FROM (MINVALUE) TO (''9999-12-31'');
            CREATE TABLE zip_open (end_dt timestamp, start_dt timestamp, note int, label text, val text, id int UNIQUE);
            ALTER TABLE zip ATTACH PARTITION zip_open DEFAULT')
) target (overwrites, setup);

-- With an index on the day, missed snapshots are merged one by one rather than together.
INSERT INTO trial (mode, grain, bounds, open_end, overwrites, source_setup)
VALUES ('snapshot', 'day', '[]', '9999-12-31', false, 'CREATE INDEX ON src (dt); SET LOCAL enable_seqscan = off');

-- Each parameter by itself and all together, with and without rows that leave.
INSERT INTO trial (mode, grain, loses_rows, overwrites, has_ties, partial, placeholder, max_gap_days, first_start)
SELECT mode, grain, loses_rows, overwrites, has_ties, partial AND mode = 'changes',
       CASE mode WHEN 'changes' THEN placeholder END, CASE WHEN mode = 'snapshot' AND partial THEN 3 END, first_start
FROM kinds, (VALUES (true,  false, false, false, NULL, NULL),
                    (true,  true,  false, false, NULL, NULL),
                    (true,  false, true,  true,  '?',  NULL),
                    (true,  false, false, false, NULL, day_number(-20)),
                    (false, false, true,  true,  NULL, day_number(3)),
                    (true,  true,  true,  true,  '?',  day_number(2))
            ) v (loses_rows, overwrites, has_ties, partial, placeholder, first_start);

SELECT format('SELECT is(run_trial(%L, %s, 20), NULL, %L)', t, seed,
              format('%s, %s grain, %s, seed %s', mode, grain, bounds, seed))
FROM (SELECT t, mode, grain, bounds, row_number() OVER () AS n FROM trial t) numbered,
     generate_series(n * 1000, n * 1000 + seeds() - 1) seed \gexec

SELECT cmp_ok(avg(is_exact::integer), '>', 0.3, 'many merges stay exact after rows have left') FROM after_losses;

SELECT * FROM finish();
