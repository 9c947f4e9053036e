-- DWS: summaries by day and by the attributes of the user, by drawdown, and of the staff.
CREATE SCHEMA dws;

SELECT model_define('dws.registration_daily', $$
    SELECT id_type, channel, user_type, manager_id, sex, count(*) AS registrations,
           count(*) FILTER (WHERE ocr_passes > 0) AS ocr_users, count(*) FILTER (WHERE identity_passes > 0) AS verified_users
    FROM dwd.registration WHERE dt = $1 GROUP BY 1, 2, 3, 4, 5 $$, period => 'month');

SELECT model_define('dws.application_daily', $$
    SELECT id_type, channel, user_type, manager_id, sex,
           count(*) AS applications, count(DISTINCT user_id) AS applicants, sum(amount) AS requested_amount
    FROM dwd.application WHERE dt = $1 GROUP BY 1, 2, 3, 4, 5 $$, period => 'month');

SELECT model_define('dws.review_daily', $$
    SELECT id_type, channel, user_type, manager_id, sex,
           count(*) FILTER (WHERE stage = 'first') AS first_reviews,
           count(*) FILTER (WHERE stage = 'first' AND result = 'PASSED') AS first_passes,
           count(*) FILTER (WHERE stage = 'final') AS final_reviews,
           count(*) FILTER (WHERE stage = 'final' AND result = 'PASSED') AS final_passes
    FROM dwd.review WHERE dt = $1 GROUP BY 1, 2, 3, 4, 5 $$, period => 'month');

-- Two tables count drawdowns, with and without the product, because users cannot be summed across products.
SELECT $$
    count(*) AS applied_count, count(DISTINCT user_id) AS applied_users, sum(amount) AS applied_amount,
    count(*) FILTER (WHERE passed) AS passed_count, count(DISTINCT user_id) FILTER (WHERE passed) AS passed_users,
    coalesce(sum(amount) FILTER (WHERE passed), 0) AS passed_amount,
    count(*) FILTER (WHERE rejected) AS rejected_count, count(DISTINCT user_id) FILTER (WHERE rejected) AS rejected_users,
    coalesce(sum(amount) FILTER (WHERE rejected), 0) AS rejected_amount,
    count(*) FILTER (WHERE cancelled) AS cancelled_count, count(DISTINCT user_id) FILTER (WHERE cancelled) AS cancelled_users,
    coalesce(sum(amount) FILTER (WHERE cancelled), 0) AS cancelled_amount,
    count(*) FILTER (WHERE lent) AS lent_count, count(DISTINCT user_id) FILTER (WHERE lent) AS lent_users,
    coalesce(sum(amount) FILTER (WHERE lent), 0) AS lent_amount
    FROM dwd.drawdown,
    LATERAL (SELECT status IN ('LENT', 'OVERDUE', 'BIDDING', 'FINAL_BID_FAILED', 'COMPLETED') AS passed,
                    status = 'REJECTED' AS rejected, status = 'CANCELLED' AS cancelled,
                    status IN ('LENT', 'OVERDUE') AS lent) outcome
    WHERE dt = $1 $$ AS drawdown_measures \gset

SELECT model_define('dws.drawdown_daily',
    'SELECT id_type, channel, user_type, manager_id, sex, product_id, term,' || :'drawdown_measures'
    || 'GROUP BY 1, 2, 3, 4, 5, 6, 7', period => 'month');

-- The four subjects side by side.  The GROUP BY unites the rows with a NULL attribute, which a join never matches.
SELECT model_define('dws.wide_daily', format($$
    WITH drawdowns AS (SELECT id_type, channel, user_type, manager_id, sex, %s GROUP BY 1, 2, 3, 4, 5)
    SELECT id_type, channel, user_type, manager_id, sex, %s
    FROM (SELECT * FROM dws.registration_daily WHERE dt = $1) r
    FULL JOIN (SELECT * FROM dws.application_daily WHERE dt = $1) a USING (id_type, channel, user_type, manager_id, sex)
    FULL JOIN (SELECT * FROM dws.review_daily WHERE dt = $1) v USING (id_type, channel, user_type, manager_id, sex)
    FULL JOIN drawdowns USING (id_type, channel, user_type, manager_id, sex)
    GROUP BY 1, 2, 3, 4, 5 $$, :'drawdown_measures', string_agg(format('coalesce(sum(%1$s), 0) AS %1$s', measure), ', ')),
    period => 'month')
FROM unnest('{registrations, ocr_users, verified_users, applications, applicants, requested_amount,
              first_reviews, first_passes, final_reviews, final_passes,
              applied_count, applied_users, applied_amount, passed_count, passed_users, passed_amount,
              rejected_count, rejected_users, rejected_amount, cancelled_count, cancelled_users, cancelled_amount,
              lent_count, lent_users, lent_amount}'::text[]) measure;

SELECT check_define('dws.wide_daily', 'adds up to DWD', $$
    SELECT coalesce(sum(registrations), 0), coalesce(sum(applications), 0),
           coalesce(sum(first_reviews + final_reviews), 0), coalesce(sum(applied_amount), 0)
    FROM dws.wide_daily WHERE dt = $1
    EXCEPT
    SELECT (SELECT count(*) FROM dwd.registration WHERE dt = $1), (SELECT count(*) FROM dwd.application WHERE dt = $1),
           (SELECT count(*) FROM dwd.review WHERE dt = $1), (SELECT coalesce(sum(amount), 0) FROM dwd.drawdown WHERE dt = $1) $$);

-- As of the end of the newest day: an instalment is overdue from the day after it was due.
SELECT model_define('dws.drawdown_repayment', $$
    SELECT drawdown_id, $1 AS as_of,
           sum(principal + interest) AS due_amount, sum(paid_principal + paid_interest) AS paid_amount,
           sum(waived_interest) AS waived_amount, sum(unpaid_principal + unpaid_interest) AS unpaid_amount,
           coalesce(sum(unpaid_principal) FILTER (WHERE overdue), 0) AS overdue_principal,
           coalesce(sum(unpaid_interest) FILTER (WHERE overdue), 0) AS overdue_interest,
           count(*) FILTER (WHERE overdue) AS overdue_instalments,
           coalesce($1 - min(due_on) FILTER (WHERE overdue), 0) AS overdue_days
    FROM dwd.instalment, LATERAL (SELECT due_on < $1 AND unpaid_principal + unpaid_interest > 0 AS overdue) state
    GROUP BY drawdown_id $$, kind => 'table');

SELECT model_define('dws.staff_daily', $$
    SELECT dt, extract(year FROM age(dt, born_on))::integer AS age, sex, department,
           count(*) FILTER (WHERE joined) AS joiners, count(*) FILTER (WHERE NOT joined) AS leavers,
           sum(dt - joined_on) AS leavers_tenure_days
    FROM dim.staff, LATERAL (VALUES (joined_on, true), (left_on, false)) move (dt, joined)
    WHERE dt <= $1 GROUP BY 1, 2, 3, 4 $$, kind => 'table');
