-- An app's two logs, for the 45 days from 2020-06-01.  Both deliver some events twice.
CREATE SCHEMA src;

-- A number below "size" that depends on the arguments alone.  Small numbers are the most likely.
CREATE FUNCTION src.pick(n bigint, salt bigint, size bigint) RETURNS integer
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN least(abs(hashint8extended(n, salt) % size), abs(hashint8extended(n, -salt) % size));

-- One start in ten does not say what the device is, and some devices change hands and models.
CREATE TABLE src.starts AS
SELECT n AS event_id, timestamp '2020-06-01' + n * interval '24 minutes' AS at, 'device ' || device AS device_id,
       CASE WHEN n % 10 > 0 THEN brand END AS brand,
       CASE WHEN n % 10 > 0 THEN left(brand, 1) || 10 + device % 3 + (n > 1500 AND device % 7 = 0)::integer END
           AS model
FROM generate_series(0, 45 * 60 - 1) n, src.pick(n, 1, 600) device,
     LATERAL (SELECT (ARRAY['Huawei', 'Xiaomi', 'Oppo', 'Vivo'])[1 + device % 4]) b (brand),
     generate_series(0, (n % 40 = 0)::integer) twice;
CREATE INDEX ON src.starts (at);

CREATE TABLE src.actions AS
SELECT n AS event_id, timestamp '2020-06-01' + n * interval '8 minutes' AS at, src.pick(n, 2, 900) AS user_id,
       action, CASE WHEN action <> 'login' THEN sku END AS sku_id, units,
       round(units * (9.9 + sku % 40 * 2.5), 2) AS amount,
       CASE WHEN action = 'review' THEN (ARRAY['good', 'default', 'middling', 'bad'])[1 + src.pick(n, 6, 4)] END
           AS grade
FROM generate_series(0, 45 * 180 - 1) n, src.pick(n, 3, 400) sku,
     LATERAL (SELECT (ARRAY['login', 'cart', 'order', 'payment', 'favourite', 'review', 'refund'])
                     [1 + src.pick(n, 4, 7)]) a (action),
     LATERAL (SELECT CASE WHEN action IN ('order', 'payment', 'refund') THEN 1 + src.pick(n, 5, 4) END) u (units),
     generate_series(0, (n % 40 = 0)::integer) twice;
CREATE INDEX ON src.actions (at);
