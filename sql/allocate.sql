-- Leftover units go by largest remainder, and then by the window's order.
SELECT total, weight, allocate(total, weight) OVER (PARTITION BY total ORDER BY line) AS share
FROM (VALUES (100, 1, 1), (100, 2, 1), (100, 3, 1),
             (-100, 1, 1), (-100, 2, 1), (-100, 3, 1),
             (0.10, 1, 1), (0.10, 2, 2), (0.10, 3, NULL),
             (0.05, 1, 0), (0.05, 2, NULL),
             (0, 1, 3), (NULL, 1, 1)) lines (total, line, weight)
ORDER BY total, line;

SELECT allocate(1000, w, 0) OVER o AS ones, allocate(1000, w, scale => -2) OVER o AS hundreds
FROM generate_series(1, 3) w WINDOW o AS (ORDER BY w ROWS CURRENT ROW);

SELECT allocate(w, 1) OVER () FROM generate_series(1, 2) w;
SELECT allocate(nullif(w, 2), 1) OVER () FROM generate_series(1, 2) w;
SELECT allocate(1, 1, w) OVER () FROM generate_series(1, 2) w;
SELECT allocate(1.005, 1) OVER ();
SELECT allocate(1, -1) OVER ();
SELECT allocate('NaN', 1) OVER ();
SELECT allocate(1, 'Infinity') OVER ();
SELECT allocate(1, 1, NULL) OVER ();
SELECT allocate(1, 1, 100000) OVER ();
