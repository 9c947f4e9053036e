-- ADS: members by label.  It is small, and kept for good.
SET TimeZone = 'Asia/Shanghai';
CREATE SCHEMA ads;

-- With "ds = ..." in place of the range, PostgreSQL 15 does not join bucket by bucket.
SELECT model_define('ads.label_daily', $$
    SELECT day_id($1) AS ds, tier, sex, count(*) AS members, count(*) FILTER (WHERE is_new) AS new_members,
           count(*) FILTER (WHERE messages_sent > 0) AS senders, sum(messages_sent) AS messages
    FROM dws.member_label JOIN dwd.member USING (ds, member_id)
    WHERE ds BETWEEN day_id($1) AND day_id($1) GROUP BY tier, sex $$, day_column => 'ds', period => NULL);
