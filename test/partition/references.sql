-- An overwrite leaves the rows of other tables alone, unless the key that they refer to is gone.
SELECT * FROM no_plan();

-- Seeded: two keys that come back on any row or not at all, against the plain rule.
CREATE FUNCTION check_action(action text) RETURNS SETOF text LANGUAGE plpgsql AS $body$
BEGIN
    CREATE TABLE t (id integer, code varchar(9), dt date, PRIMARY KEY (id, dt), UNIQUE (dt, code) INCLUDE (id))
        PARTITION BY RANGE (dt);
    CREATE TABLE t_first (code varchar(9), dt date NOT NULL, id integer NOT NULL);
    ALTER TABLE t ATTACH PARTITION t_first FOR VALUES FROM ('2024-01-01') TO ('2024-01-02');
    PERFORM partition_overwrite('t', $$SELECT i AS id, nullif(i, 1)::text AS code, date '2024-01-01' + d AS dt
                                       FROM generate_series(1, 40) i, generate_series(0, 2) d$$);
    EXECUTE format($$CREATE TABLE by_id (id integer, dt date, FOREIGN KEY (id, dt) REFERENCES t ON DELETE %1$s);
                     CREATE TABLE by_code (code text, dt date,
                                           FOREIGN KEY (dt, code) REFERENCES t (dt, code) ON DELETE %1$s)$$, action);
    INSERT INTO by_id SELECT id, dt FROM t;
    INSERT INTO by_code SELECT code, dt FROM t WHERE code IS NOT NULL;
    CREATE TABLE incoming AS
        SELECT i AS id, (row_number() OVER (PARTITION BY d ORDER BY random()))::text AS code, date '2024-01-01' + d AS dt
        FROM generate_series(1, 45) i, generate_series(0, 1) d WHERE random() < 0.7;
    CREATE TABLE ids_wanted AS SELECT * FROM by_id
        WHERE dt = '2024-01-03' OR (id, dt) IN (SELECT id, dt FROM incoming);
    CREATE TABLE codes_wanted AS SELECT * FROM by_code
        WHERE dt = '2024-01-03' OR (code, dt) IN (SELECT code, dt FROM incoming);

    RETURN NEXT is(partition_overwrite('t', 'TABLE incoming'), count(*), action || ': the count') FROM incoming;
    RETURN NEXT bag_eq($$SELECT * FROM t WHERE dt < '2024-01-03'$$, 'TABLE incoming', action || ': the new rows');
    RETURN NEXT bag_eq('SELECT * FROM by_id WHERE dt IS NOT NULL', 'TABLE ids_wanted', action || ': by one key');
    RETURN NEXT bag_eq('SELECT * FROM by_code WHERE dt IS NOT NULL', 'TABLE codes_wanted', action || ': by the other');
    RETURN NEXT ok(count(*) BETWEEN 60 AND 110, action || ': some keys came back, and some did not') FROM ids_wanted;
    DROP TABLE by_id, by_code, t, incoming, ids_wanted, codes_wanted;
END
$body$;
SELECT setseed(0.13) \gset
SELECT check_action(action) FROM unnest('{CASCADE,SET NULL,SET DEFAULT}'::text[]) action;

CREATE TABLE orders (id integer, dt date, PRIMARY KEY (id, dt)) PARTITION BY LIST (dt);
SELECT is(partition_overwrite('orders', 'SELECT generate_series(1, 3000) AS id', '2024-01-01'), 3000::bigint);
CREATE TABLE lines (id integer, dt date, FOREIGN KEY (id, dt) REFERENCES orders ON DELETE RESTRICT);
INSERT INTO lines VALUES (7, '2024-01-01');
SELECT is(partition_overwrite('orders', 'SELECT generate_series(7, 3006) AS id', '2024-01-01'), 3000::bigint,
          'RESTRICT lets a key go that comes back');
SELECT throws_like($$SELECT partition_overwrite('orders', 'SELECT 8 AS id', '2024-01-01')$$,
                   '%violates%foreign key constraint%', 'and no other');

-- Models, of which one refers to itself.
CREATE TABLE source AS SELECT generate_series(1, 3) AS id;
CREATE TABLE each_day (id integer, dt date, PRIMARY KEY (id, dt));
SELECT model_define('whole', 'SELECT id, nullif(id - 1, 0) AS above FROM source', 'table', key => '{id}') AS whole,
       model_define('each_day', 'SELECT id FROM source', period => NULL) AS daily,
       model_define('plain', 'SELECT id FROM source', 'table') AS plain \gset
SELECT current_date - 1 AS day \gset
CALL warehouse_run(:'day');
ALTER TABLE whole ADD FOREIGN KEY (above) REFERENCES whole ON DELETE CASCADE;
CREATE TABLE notes (id integer REFERENCES whole ON DELETE CASCADE);
CREATE TABLE day_notes (id integer, dt date, FOREIGN KEY (id, dt) REFERENCES each_day ON DELETE CASCADE);
INSERT INTO notes SELECT id FROM whole;
INSERT INTO day_notes TABLE each_day;
CREATE TABLE plain_child () INHERITS (plain);
CREATE TABLE day_child () INHERITS (each_day);
INSERT INTO plain_child VALUES (9);
INSERT INTO day_child VALUES (9, :'day');
DELETE FROM source WHERE id = 3;
CALL warehouse_run(:'day', force => true, rebuild => '{whole,each_day,plain}');
SELECT bag_eq('SELECT id FROM whole', ARRAY[1, 2], 'a table model keeps the rows that refer to its own');
SELECT bag_eq('SELECT id FROM notes', ARRAY[1, 2], 'and those of other tables');
SELECT bag_eq('SELECT id FROM day_notes', ARRAY[1, 2], 'so does a daily model');
SELECT bag_eq('SELECT id FROM plain', ARRAY[1, 2, 9], 'an inheritance child of a table model keeps its rows');
SELECT bag_eq('SELECT id FROM each_day', ARRAY[1, 2, 9], 'and one of a daily model');

CREATE FUNCTION send_to_child() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO plain_child VALUES (NEW.id); RETURN NULL; END $$;
CREATE TRIGGER route BEFORE INSERT ON plain FOR EACH ROW EXECUTE FUNCTION send_to_child();
\set ON_ERROR_STOP off
CALL warehouse_run(:'day', force => true, rebuild => '{plain}');
\set ON_ERROR_STOP on
SELECT is(:'LAST_ERROR_SQLSTATE', '0A000'::text, 'rows that a trigger sends to a child are refused');
SELECT bag_eq('SELECT id FROM plain', ARRAY[1, 2, 9], 'since they would pile up');

SELECT * FROM finish();
