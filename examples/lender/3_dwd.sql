-- DWD: one row for each fact, in its latest state, with the attributes of its user.
--
-- A row's "dt" is the day it is counted on.  When a night changes an old row, such as a loan
-- from March that falls overdue, that day goes stale in the layers above and is built again.
CREATE SCHEMA dwd;

CREATE VIEW dwd.user_attributes AS
SELECT id AS user_id, id_type, channel, user_type, manager_id, sex, created_at AS registered_at FROM ods.users;

SELECT model_define('dwd.registration', $$
    SELECT registered_at::date AS dt, user_id, id_type, channel, user_type, manager_id, sex, registered_at,
           coalesce(ocr.checks, 0) AS ocr_checks, coalesce(ocr.passes, 0) AS ocr_passes,
           coalesce(identity.checks, 0) AS identity_checks, coalesce(identity.passes, 0) AS identity_passes
    FROM dwd.user_attributes
    LEFT JOIN (SELECT user_id, count(*) AS checks, count(*) FILTER (WHERE result = 'PASSED') AS passes
               FROM ods.ocr_checks GROUP BY user_id) ocr USING (user_id)
    LEFT JOIN (SELECT user_id, count(*) AS checks, count(*) FILTER (WHERE result = 'PASSED') AS passes
               FROM ods.identity_checks GROUP BY user_id) identity USING (user_id) $$,
    kind => 'table', key => '{user_id}');

SELECT model_define('dwd.application', $$
    SELECT created_at::date AS dt, id AS application_id, user_id, id_type, channel, user_type, manager_id, sex,
           amount, status, created_at
    FROM dwd.user_attributes JOIN ods.applications USING (user_id) $$,
    kind => 'table', key => '{application_id}');

SELECT model_define('dwd.review', $$
    SELECT created_at::date AS dt, stage, id AS review_id, application_id, user_id, id_type, channel, user_type, manager_id, sex,
           result, credit_limit, created_at
    FROM dwd.user_attributes
    JOIN (SELECT 'first' AS stage, * FROM ods.first_reviews UNION ALL SELECT 'final', * FROM ods.final_reviews) r USING (user_id) $$,
    kind => 'table', key => '{stage, review_id}');

-- A drawdown has any number of employer and address rows.  Joining them all would multiply its amount.
SELECT model_define('dwd.drawdown', $$
    SELECT d.created_at::date AS dt, d.id AS drawdown_id, user_id, id_type, channel, user_type, manager_id, sex,
           product_id, term, amount, status, employer, monthly_income, city_id, street, d.created_at
    FROM dwd.user_attributes JOIN ods.drawdowns d USING (user_id)
    LEFT JOIN (SELECT DISTINCT ON (drawdown_id) drawdown_id, name AS employer, monthly_income FROM ods.drawdown_employers
               ORDER BY drawdown_id, created_at DESC, id DESC) e ON e.drawdown_id = d.id
    LEFT JOIN (SELECT DISTINCT ON (drawdown_id) drawdown_id, city_id, street FROM ods.drawdown_addresses
               ORDER BY drawdown_id, created_at DESC, id DESC) a ON a.drawdown_id = d.id $$,
    kind => 'table', key => '{drawdown_id}');

SELECT model_define('dwd.instalment', $$
    SELECT p.created_at::date AS dt, i.id AS instalment_id, p.drawdown_id, i.user_id, number, due_on,
           principal, interest, paid_principal, paid_interest, waived_interest,
           principal - paid_principal AS unpaid_principal, interest - paid_interest - waived_interest AS unpaid_interest
    FROM ods.instalments i JOIN ods.repayment_plans p ON p.id = i.plan_id $$,
    kind => 'table', key => '{instalment_id}');

CREATE INDEX ON dwd.registration (dt);
CREATE INDEX ON dwd.application (dt);
CREATE INDEX ON dwd.review (dt);
CREATE INDEX ON dwd.drawdown (dt);

SELECT check_define('dwd.drawdown', 'has the amounts of ODS', $$
    SELECT o.id, o.amount AS ods, d.amount AS dwd
    FROM ods.drawdowns o JOIN ods.users u ON u.id = o.user_id LEFT JOIN dwd.drawdown d ON d.drawdown_id = o.id
    WHERE d.amount IS DISTINCT FROM o.amount $$);

-- A status that DWS does not know would drop out of its figures unseen.
SELECT check_define('dwd.drawdown', 'has known statuses', $$
    SELECT drawdown_id, status FROM dwd.drawdown
    WHERE coalesce(status, '') NOT IN ('APPLIED', 'REJECTED', 'CANCELLED', 'BIDDING', 'FINAL_BID_FAILED',
                                       'LENT', 'OVERDUE', 'COMPLETED') $$);

-- The steps to a loan as events, one under the other.  Joining them would multiply the users who applied twice.
CREATE VIEW dwd.user_step AS
SELECT user_id, registered_at AS at, 'registered' AS step FROM dwd.registration
UNION ALL SELECT user_id, created_at, 'OCR' FROM ods.ocr_checks WHERE result = 'PASSED'
UNION ALL SELECT user_id, created_at, 'verified' FROM ods.identity_checks WHERE result = 'PASSED'
UNION ALL SELECT user_id, created_at, 'applied' FROM dwd.application
UNION ALL SELECT user_id, created_at, 'approved' FROM dwd.review WHERE stage = 'final' AND result = 'PASSED';
