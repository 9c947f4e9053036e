-- ADS: the reports.  Each is small, and is replaced whole when anything under it changes.
CREATE SCHEMA ads;

SELECT model_define('ads.lending_daily', $$
    SELECT dt, coalesce(loans, 0) AS loans, coalesce(amount, 0) AS amount,
           sum(coalesce(amount, 0)) OVER (ORDER BY dt) AS cumulative_amount
    FROM (SELECT day AS dt FROM calendar_days((SELECT min(dt) FROM dws.wide_daily), $1)) days
    LEFT JOIN (SELECT dt, sum(lent_count) AS loans, sum(lent_amount) AS amount FROM dws.drawdown_daily GROUP BY dt) lent USING (dt)
    $$, kind => 'table');

-- This fails too if old days were never built.
SELECT check_define('ads.lending_daily', 'adds up to DWD', $$
    SELECT * FROM (SELECT coalesce(sum(amount), 0) AS ads FROM ads.lending_daily) report,
                  (SELECT coalesce(sum(amount), 0) AS dwd FROM dwd.drawdown
                   WHERE status IN ('LENT', 'OVERDUE') AND dt <= $1) detail
    WHERE ads <> dwd $$);

SELECT model_define('ads.balance_bands', $$
    SELECT band, label, count(drawdown_id) AS loans, coalesce(sum(unpaid_amount), 0) AS unpaid_amount
    FROM (VALUES (0, 'under 5,000'), (1, '5,000 to under 10,000'), (2, '10,000 or more')) bands (band, label)
    LEFT JOIN dws.drawdown_repayment ON unpaid_amount > 0 AND width_bucket(unpaid_amount, '{5000, 10000}'::numeric[]) = band
    GROUP BY band, label $$, kind => 'table');

SELECT model_define('ads.overdue_shares', $$
    SELECT band, CASE band WHEN 7 THEN 'more' ELSE band::text END AS label, count(drawdown_id) AS loans,
           round(count(drawdown_id) / nullif(sum(count(drawdown_id)) OVER (), 0), 4) AS share
    FROM generate_series(0, 7) band
    LEFT JOIN dws.drawdown_repayment ON unpaid_amount > 0 AND least(overdue_instalments, 7) = band
    GROUP BY band $$, kind => 'table');

-- By day of registration.  A user has only one, so these rows add up over any range of days.
SELECT model_define('ads.funnel_daily', $$
    WITH users AS (
        SELECT r.dt,
               retention(step = 'registered', step = 'OCR', step = 'verified', step = 'applied', step = 'approved') AS has,
               window_funnel(NULL::interval, at,
                   step = 'registered', step = 'OCR', step = 'verified', step = 'applied', step = 'approved') AS level
        FROM dwd.registration r JOIN dwd.user_step USING (user_id) GROUP BY user_id, r.dt)
    SELECT dt, step, name, count(*) FILTER (WHERE has[step]) AS has_step, count(*) FILTER (WHERE level >= step) AS in_order
    FROM users, unnest('{registered, OCR, verified, applied, approved}'::text[]) WITH ORDINALITY steps (name, step)
    GROUP BY dt, step, name $$, kind => 'table');

CREATE FUNCTION ads.funnel(first_day date, last_day date)
RETURNS TABLE (step bigint, name text, has_step numeric, in_order numeric) STABLE LANGUAGE sql AS $$
    SELECT step, name, sum(has_step), sum(in_order) FROM ads.funnel_daily
    WHERE dt BETWEEN first_day AND last_day GROUP BY step, name ORDER BY step $$;

-- Of the users who first drew in a month, how many drew again in each month after it.
SELECT model_define('ads.borrower_cohorts', $$
    SELECT cohort, period, users, round(rate, 4) AS rate, complete
    FROM unnest((SELECT cohort_retention(user_id, dt, 'month', 12) FROM dwd.drawdown)) $$, kind => 'table');
