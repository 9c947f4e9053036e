SELECT no_plan();
SELECT setseed(0.25);

-- Sizes run from cents to far beyond 64 bits, and small weights give many ties.
CREATE TABLE lines AS
SELECT id, line, total, scale,
       CASE WHEN random() < 0.1 THEN NULL
            ELSE round(floor(random() * 4)::numeric * 7 ^ (id % 7 * id % 30)::numeric / 10 ^ (line % 3)::numeric, id % 4) END AS weight
FROM (SELECT id, scale, 1 + floor(random() ^ 8 * 60)::integer AS size,
             round((random() - 0.3)::numeric * 13 ^ (id % 11 * id % 25)::numeric, scale) AS total
      FROM generate_series(1, 6000) id, LATERAL (SELECT id % 9 - 2 AS scale) s) orders,
     generate_series(1, size) line;

CREATE TABLE shares AS
SELECT *, allocate(total, weight, scale) OVER (PARTITION BY id ORDER BY line DESC) AS share FROM lines;

SELECT is_empty('SELECT id FROM shares GROUP BY id, total HAVING sum(share) IS DISTINCT FROM total',
                'shares sum to their total');
SELECT is_empty('SELECT id FROM shares WHERE scale(share) <> greatest(scale, 0)',
                'and have the scale asked for');
SELECT bag_eq('SELECT id, line, share FROM shares', $$
    WITH weighed AS (
        SELECT id, line, total, ('1e' || -scale)::numeric AS unit, abs(total) * ('1e' || scale)::numeric AS units,
               CASE WHEN sum(weight) OVER (PARTITION BY id) > 0 THEN coalesce(weight, 0) ELSE 1 END AS weight
        FROM lines),
    divided AS (
        SELECT *, div(units * weight, sum(weight) OVER o) AS whole, mod(units * weight, sum(weight) OVER o) AS remainder
        FROM weighed WINDOW o AS (PARTITION BY id))
    SELECT id, line, sign(total) * unit * (whole + (row_number() OVER (PARTITION BY id ORDER BY remainder DESC, line DESC)
                                                    <= units - sum(whole) OVER (PARTITION BY id))::integer)
    FROM divided$$, 'they equal the largest remainder method written in SQL');

SET work_mem = '64kB';
SELECT is(sum(share), 12345.67, 'volatile weights in a partition that spills')
FROM (SELECT allocate(12345.67, random()::numeric) OVER () AS share FROM generate_series(1, 50000)) s;

SELECT * FROM finish();
