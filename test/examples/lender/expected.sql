-- Each table of the warehouse, worked out with plain SQL from a copy of the source as of :'day'.
SET client_min_messages = warning;
DROP SCHEMA IF EXISTS source, expected CASCADE;
CREATE SCHEMA source;
CREATE SCHEMA expected;
SELECT format('CREATE TABLE source.%1$I AS TABLE mysql.%1$I', table_name), format('ANALYZE source.%I', table_name)
FROM information_schema.tables WHERE table_schema = 'mysql' \gexec
SET search_path = source;

CREATE VIEW expected."dim.region" AS
SELECT c.id AS city_id, c.name AS city, p.name AS province FROM cities c, provinces p WHERE p.id = c.province_id;

CREATE VIEW expected."dim.staff" AS SELECT id AS staff_id, name, department, left_on FROM staff;

CREATE VIEW expected."dwd.registration" AS
SELECT u.id AS user_id, manager_id, count(DISTINCT o.id) AS ocr_checks, count(DISTINCT i.id) AS identity_checks
FROM users u LEFT JOIN ocr_checks o ON o.user_id = u.id LEFT JOIN identity_checks i ON i.user_id = u.id GROUP BY 1, 2;

CREATE VIEW expected."dwd.drawdown" AS
WITH e AS (SELECT *, rank() OVER (PARTITION BY drawdown_id ORDER BY created_at DESC, id DESC) FROM drawdown_employers),
     a AS (SELECT *, rank() OVER (PARTITION BY drawdown_id ORDER BY created_at DESC, id DESC) FROM drawdown_addresses)
SELECT d.id AS drawdown_id, amount, status, e.name AS employer, city_id, street
FROM drawdowns d LEFT JOIN e ON e.drawdown_id = d.id AND e.rank = 1 LEFT JOIN a ON a.drawdown_id = d.id AND a.rank = 1;

-- One row for each fact, with a column for each thing that is counted.
CREATE TABLE facts AS
SELECT f.*, f.at::date AS dt, id_type, channel, user_type, manager_id, sex
FROM (SELECT 'user' AS kind, id AS user_id, created_at AS at, NULL AS status, NULL::numeric AS amount,
             NULL::integer AS product_id, NULL::integer AS term FROM users
      UNION ALL SELECT 'OCR', id, created_at, NULL, NULL, NULL, NULL FROM users
                WHERE id IN (SELECT user_id FROM ocr_checks WHERE result = 'PASSED')
      UNION ALL SELECT 'verified', id, created_at, NULL, NULL, NULL, NULL FROM users
                WHERE id IN (SELECT user_id FROM identity_checks WHERE result = 'PASSED')
      UNION ALL SELECT 'application', user_id, created_at, status, amount, NULL, NULL FROM applications
      UNION ALL SELECT 'first', user_id, created_at, result, NULL, NULL, NULL FROM first_reviews
      UNION ALL SELECT 'final', user_id, created_at, result, NULL, NULL, NULL FROM final_reviews
      UNION ALL SELECT 'drawdown', user_id, created_at, status, amount, product_id, term FROM drawdowns) f
JOIN users u ON u.id = f.user_id;

SELECT string_agg(format($$count(CASE WHEN %2$s THEN 1 END) AS %1$s_count,
                           count(DISTINCT CASE WHEN %2$s THEN user_id END) AS %1$s_users,
                           sum(CASE WHEN %2$s THEN amount ELSE 0 END) AS %1$s_amount$$,
                         outcome, format($$kind = 'drawdown' AND status ~ %L$$, statuses)), ', ') AS drawdowns,
       $$sum((kind = 'user')::int) AS registrations, sum((kind = 'OCR')::int) AS ocr_users,
         sum((kind = 'verified')::int) AS verified_users$$ AS registrations,
       $$sum((kind = 'application')::int) AS applications,
         count(DISTINCT CASE kind WHEN 'application' THEN user_id END) AS applicants,
         sum(CASE kind WHEN 'application' THEN amount ELSE 0 END) AS requested_amount$$ AS applications,
       $$sum((kind = 'first')::int) AS first_reviews, sum((kind = 'first' AND status = 'PASSED')::int) AS first_passes,
         sum((kind = 'final')::int) AS final_reviews, sum((kind = 'final' AND status = 'PASSED')::int) AS final_passes$$ AS reviews,
       'dt, id_type, channel, user_type, manager_id, sex' AS groups
FROM (VALUES ('applied', '.'), ('passed', 'LENT|OVERDUE|BIDDING|FINAL_BID_FAILED|COMPLETED'), ('rejected', 'REJECTED'),
             ('cancelled', 'CANCELLED'), ('lent', 'LENT|OVERDUE')) outcomes (outcome, statuses) \gset

CREATE VIEW expected."dws.registration_daily" AS
SELECT :groups, :registrations FROM facts WHERE kind IN ('user', 'OCR', 'verified') GROUP BY :groups;
CREATE VIEW expected."dws.application_daily" AS SELECT :groups, :applications FROM facts WHERE kind = 'application' GROUP BY :groups;
CREATE VIEW expected."dws.review_daily" AS SELECT :groups, :reviews FROM facts WHERE kind IN ('first', 'final') GROUP BY :groups;
CREATE VIEW expected."dws.drawdown_daily" AS
SELECT :groups, product_id, term, :drawdowns FROM facts WHERE kind = 'drawdown' GROUP BY :groups, product_id, term;
CREATE VIEW expected."dws.wide_daily" AS SELECT :groups, :registrations, :applications, :reviews, :drawdowns FROM facts GROUP BY :groups;

CREATE TABLE expected."dws.drawdown_repayment" AS
SELECT drawdown_id, sum(principal) + sum(interest) AS due_amount, sum(paid_principal) + sum(paid_interest) AS paid_amount,
       sum(waived_interest) AS waived_amount, sum(owed) AS unpaid_amount,
       sum(late * (principal - paid_principal)) AS overdue_principal,
       sum(late * (interest - paid_interest - waived_interest)) AS overdue_interest,
       sum(late) AS overdue_instalments, max(late * (:'day' - due_on)) AS overdue_days
FROM repayment_plans p JOIN instalments i ON i.plan_id = p.id,
LATERAL (SELECT principal + interest - paid_principal - paid_interest - waived_interest AS owed) o,
LATERAL (SELECT (owed > 0 AND due_on + 1 <= :'day')::int AS late) l
GROUP BY drawdown_id;

CREATE VIEW expected."dws.staff_daily" AS
SELECT dt, (to_char(dt, 'YYYYMMDD')::int - to_char(born_on, 'YYYYMMDD')::int) / 10000 AS age, sex, department,
       sum(joiner) AS joiners, sum(1 - joiner) AS leavers, sum(tenure) AS leavers_tenure_days
FROM (SELECT joined_on AS dt, 1 AS joiner, 0 AS tenure, * FROM staff
      UNION ALL SELECT left_on, 0, left_on - joined_on, * FROM staff WHERE left_on IS NOT NULL) moves
GROUP BY 1, 2, 3, 4;

CREATE VIEW expected."ads.lending_daily" AS
SELECT dt, count(*) FILTER (WHERE created_at >= dt) AS loans, coalesce(sum(amount) FILTER (WHERE created_at >= dt), 0) AS amount,
       coalesce(sum(amount), 0) AS cumulative_amount
FROM (SELECT date '2024-01-01' + n AS dt FROM generate_series(0, :'day' - date '2024-01-01') n) days
LEFT JOIN drawdowns ON created_at < dt + 1 AND status IN ('LENT', 'OVERDUE') GROUP BY dt;

CREATE VIEW expected."ads.balance_bands" AS
SELECT CASE WHEN unpaid_amount < 5000 THEN 'under 5,000' WHEN unpaid_amount < 10000 THEN '5,000 to under 10,000'
            ELSE '10,000 or more' END AS label, count(*) AS loans, sum(unpaid_amount) AS unpaid_amount
FROM expected."dws.drawdown_repayment" WHERE unpaid_amount > 0 GROUP BY 1;

CREATE VIEW expected."ads.overdue_shares" AS
WITH open AS (SELECT * FROM expected."dws.drawdown_repayment" WHERE unpaid_amount > 0)
SELECT CASE WHEN overdue_instalments > 6 THEN 'more' ELSE overdue_instalments::text END AS label, count(*) AS loans,
       round(count(*)::numeric / (SELECT count(*) FROM open), 4) AS share
FROM open GROUP BY 1;

-- Every combination of a user's steps, in which DISTINCT undoes the multiplying.
CREATE TABLE paths AS
SELECT u.id, u.created_at::date AS dt, ARRAY[u.created_at, o.created_at, i.created_at, a.created_at, f.created_at] AS at
FROM users u
LEFT JOIN ocr_checks o ON o.user_id = u.id AND o.result = 'PASSED'
LEFT JOIN identity_checks i ON i.user_id = u.id AND i.result = 'PASSED'
LEFT JOIN applications a ON a.user_id = u.id
LEFT JOIN final_reviews f ON f.user_id = u.id AND f.result = 'PASSED';

CREATE TABLE expected."ads.funnel_daily" AS
SELECT dt, step, count(DISTINCT id) FILTER (WHERE at[step] IS NOT NULL) AS has_step,
       count(DISTINCT id) FILTER (WHERE (step < 2 OR at[1] <= at[2]) AND (step < 3 OR at[2] <= at[3])
                                    AND (step < 4 OR at[3] <= at[4]) AND (step < 5 OR at[4] <= at[5])) AS in_order
FROM paths, generate_series(1, 5) step GROUP BY dt, step;

CREATE VIEW expected."ads.borrower_cohorts" AS
WITH months AS (SELECT DISTINCT user_id, extract(month FROM created_at)::int AS month FROM drawdowns),
     drawn AS (SELECT month, min(month) OVER (PARTITION BY user_id) AS first FROM months),
     seen AS (SELECT max(created_at)::date AS last FROM drawdowns)
SELECT make_date(2024, c, 1) AS cohort, m - c AS period, count(*) FILTER (WHERE month = m) AS users,
       round(count(*) FILTER (WHERE month = m)::numeric / count(*) FILTER (WHERE month = c), 4) AS rate,
       make_date(2024, m + 1, 1) - 1 <= last AS complete
FROM seen, generate_series(1, extract(month FROM last)::int) c, generate_series(c, extract(month FROM last)::int) m, drawn
WHERE first = c GROUP BY c, m, last;

-- How many rows of a table, in the columns expected of it, are wrong, extra or missing.
CREATE FUNCTION expected.differences(name text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    expected text := format('expected.%I', name);
    actual text := format('SELECT %s FROM %s', (SELECT string_agg(attname, ', ' ORDER BY attnum) FROM pg_attribute
                                                WHERE attrelid = expected::regclass AND attnum > 0), name);
    result bigint;
BEGIN
    EXECUTE format('WITH a AS (%s), e AS (TABLE %s) SELECT CASE WHEN EXISTS (TABLE e) THEN count(*) END'
                   ' FROM ((TABLE a EXCEPT ALL TABLE e) UNION ALL (TABLE e EXCEPT ALL TABLE a)) d', actual, expected)
    INTO result;
    RETURN result;
END $$;
