-- The topics and their reports straight from the logs, with nothing from the extension.
CREATE SCHEMA oracle;
CREATE TABLE oracle.clock AS SELECT date '2020-07-15' AS today;

CREATE VIEW oracle.starts AS
SELECT DISTINCT *, at::date AS day, today - at::date AS age FROM src.starts, oracle.clock WHERE at < today + 1;
CREATE VIEW oracle.actions AS
SELECT DISTINCT *, at::date AS day, today - at::date AS age FROM src.actions, oracle.clock WHERE at < today + 1;

-- The columns of one measure, which sums "value" over the events that meet "condition".
CREATE FUNCTION oracle.measure(name text, value text, condition text) RETURNS text LANGUAGE sql
RETURN format('min(day) FILTER (WHERE %3$s) AS %1$s_first_day, max(day) FILTER (WHERE %3$s) AS %1$s_last_day,
               count(DISTINCT day) FILTER (WHERE %3$s) AS %1$s_days,
               coalesce(sum(%2$s) FILTER (WHERE %3$s), 0) AS %1$s_total,
               coalesce(sum(%2$s) FILTER (WHERE %3$s AND age < 30), 0) AS %1$s_last_30d,
               count(DISTINCT day) FILTER (WHERE %3$s AND age < 30) AS %1$s_days_last_30d',
              name, value, condition);

SELECT format('CREATE VIEW oracle.dwt_devices AS
               SELECT device_id, %s, count(*) FILTER (WHERE age = 0) AS starts_last_1d,
                      bool_or(age = 0)::integer AS starts_days_last_1d, min(brand) AS brand,
                      substr(max(to_char(at, ''YYYYMMDDHH24MI'') || model), 13) AS model
               FROM oracle.starts GROUP BY device_id', oracle.measure('starts', '1', 'true')) \gexec

SELECT format($$CREATE VIEW oracle.dwt_users AS SELECT user_id, %s FROM oracle.actions
                WHERE action IN ('login', 'order', 'payment') GROUP BY user_id$$,
              string_agg(oracle.measure(name, value, format('action = %L', action)), ', '))
FROM (VALUES ('logins', '1', 'login'), ('orders', '1', 'order'), ('order_amount', 'amount', 'order'),
             ('payments', '1', 'payment'), ('payment_amount', 'amount', 'payment')) m (name, value, action) \gexec

SELECT format('CREATE VIEW oracle.dwt_skus AS SELECT sku_id, %s FROM oracle.actions
               WHERE sku_id IS NOT NULL GROUP BY sku_id', string_agg(measure, ', '))
FROM (SELECT oracle.measure(action || suffix, value, format('action = %L', action))
      FROM unnest('{order, payment, refund}'::text[]) action,
           (VALUES ('s', '1'), ('_units', 'units'), ('_amount', 'amount')) v (suffix, value)
      UNION ALL SELECT oracle.measure('cart_adds', '1', $$action = 'cart'$$)
      UNION ALL SELECT oracle.measure('favourites', '1', $$action = 'favourite'$$)
      UNION ALL SELECT oracle.measure(grade || '_reviews', '1', format('grade = %L', grade))
                FROM unnest('{good, middling, bad, default}'::text[]) grade) m (measure) \gexec

CREATE VIEW oracle.ads_brands AS
SELECT brand, count(*) AS devices, count(*) FILTER (WHERE oldest = 0) AS new_today,
       count(*) FILTER (WHERE newest = 0) AS active_today, count(*) FILTER (WHERE newest < 30) AS active_last_30d
FROM (SELECT coalesce(min(brand), 'unknown') AS brand, max(age) AS oldest, min(age) AS newest
      FROM oracle.starts GROUP BY device_id) devices
GROUP BY brand;

CREATE VIEW oracle.ads_users AS
SELECT count(DISTINCT user_id) AS users, count(DISTINCT user_id) FILTER (WHERE action = 'payment') AS payers,
       count(DISTINCT user_id) FILTER (WHERE action = 'login' AND age < 30) AS active_last_30d,
       count(DISTINCT user_id) FILTER (WHERE action = 'payment' AND age < 30) AS payers_last_30d,
       sum(amount) FILTER (WHERE action = 'payment' AND age < 30) AS paid_last_30d
FROM oracle.actions WHERE action IN ('login', 'order', 'payment');

CREATE VIEW oracle.ads_top_skus AS
SELECT sku_id, coalesce(sum(amount) FILTER (WHERE action = 'payment' AND age < 30), 0) AS paid_last_30d,
       sum(units) FILTER (WHERE action = 'payment' AND age < 30) AS units_last_30d,
       coalesce(sum(amount) FILTER (WHERE action = 'refund' AND age < 30), 0) AS refunded_last_30d,
       count(*) FILTER (WHERE grade = 'bad') AS bad_reviews
FROM oracle.actions GROUP BY sku_id ORDER BY paid_last_30d DESC, sku_id LIMIT 10;
