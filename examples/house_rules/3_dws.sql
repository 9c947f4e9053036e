-- DWS: each member's labels, in the same buckets as dwd.member, so that the two join bucket by bucket.
SET TimeZone = 'Asia/Shanghai';
CREATE SCHEMA dws;
ALTER DATABASE :"DBNAME" SET enable_partitionwise_join = on;

CREATE TABLE dws.member_label (
    member_id integer, age_band text, tier text, is_new boolean, messages_sent bigint,
    ds integer, PRIMARY KEY (member_id, ds)) PARTITION BY LIST (ds);
SELECT partition_define('dws.member_label', keep_days => 31, bucket_column => 'member_id', buckets => 4);
SELECT model_define('dws.member_label', $$
    SELECT member_id,
           CASE WHEN birthday > $1 - interval '30 years' THEN 'under 30'
                WHEN birthday > $1 - interval '50 years' THEN '30 to 49'
                WHEN birthday IS NOT NULL THEN '50 or more' END AS age_band,
           CASE WHEN points >= 3000 THEN 'gold' WHEN points >= 1000 THEN 'silver' ELSE 'plain' END AS tier,
           joined_at >= $1 - 29 AS is_new, coalesce(messages_sent, 0) AS messages_sent
    FROM dwd.member
    LEFT JOIN (SELECT sender_id AS member_id, count(*) AS messages_sent FROM dwd.message
               WHERE ds = day_id($1) GROUP BY sender_id) sent USING (member_id)
    WHERE ds = day_id($1) $$, day_column => 'ds');

SELECT check_define('dws.member_label', 'labels every real member', $$
    SELECT * FROM (SELECT count(*) AS labelled FROM dws.member_label WHERE ds = day_id($1)) here,
                  (SELECT count(*) AS members FROM ods.members WHERE ds = day_id($1) AND is_test = 0) there
    WHERE labelled <> members $$);
