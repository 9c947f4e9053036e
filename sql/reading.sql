-- What model_define and a run say of inputs that are hard to follow.
SET datestyle = ISO;
CREATE TABLE orders (amount integer, dt date, due date);
INSERT INTO orders SELECT 1, day, day FROM generate_series(date '2024-09-01', '2024-09-03', '1 day') day, generate_series(1, 2);

CREATE FUNCTION dynamic(d date) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    n bigint;
BEGIN
    EXECUTE 'SELECT sum(amount) FROM orders WHERE dt = $1' INTO n USING d;
    RETURN n;
END $$;
CREATE FUNCTION wrapper(d date) RETURNS bigint LANGUAGE sql AS 'SELECT dynamic(d)';
SELECT model_define('blind', 'SELECT wrapper($1) AS amount');
SELECT model_define('blind', 'SELECT wrapper($1) AS amount', follows => '{orders}');

CREATE FUNCTION trusted(d date) RETURNS bigint LANGUAGE sql SECURITY DEFINER
    AS 'SELECT sum(amount) FROM public.orders WHERE dt = d';
CREATE ROLE regress_outsider;
GRANT CREATE ON SCHEMA public TO regress_outsider;
SET ROLE regress_outsider;
SELECT model_define('outside', 'SELECT trusted($1) AS amount');
RESET ROLE;
DROP OWNED BY regress_outsider;
DROP ROLE regress_outsider;

-- One warning, though the table is read by two columns.
SELECT model_define('either', 'SELECT sum(amount) AS amount FROM orders WHERE dt = $1 OR due = $1');
SET client_min_messages = warning;
CALL warehouse_run('2024-09-01', '2024-09-03', '{either}');
DELETE FROM orders WHERE ctid = (SELECT min(ctid) FROM orders WHERE dt = '2024-09-02');
CALL warehouse_run('2024-09-01', '2024-09-03', '{either}');
