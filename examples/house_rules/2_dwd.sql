-- DWD: the same days, cleaned and typed.
SET TimeZone = 'Asia/Shanghai';
CREATE SCHEMA dwd;

CREATE TABLE dwd.member (
    member_id integer, nickname text, email text, sex text, birthday date, points integer, joined_at timestamp,
    ds integer, PRIMARY KEY (member_id, ds)) PARTITION BY LIST (ds);
SELECT partition_define('dwd.member', keep_days => 90, bucket_column => 'member_id', buckets => 4);
SELECT model_define('dwd.member', $$
    SELECT id AS member_id, nullif(trim(nickname), '') AS nickname,
           CASE WHEN email LIKE '%_@_%' THEN lower(trim(email)) END AS email,
           CASE WHEN lower(sex) IN ('f', 'female', '女') THEN 'F' WHEN lower(sex) IN ('m', 'male', '男') THEN 'M' END AS sex,
           nullif(birthday, '0000-00-00')::date AS birthday, points, joined_at
    FROM ods.members WHERE ds = day_id($1) AND is_test = 0 $$, day_column => 'ds');

-- The log delivers some messages twice.
CREATE TABLE dwd.message (
    message_id bigint, sender_id integer NOT NULL, recipient_id integer NOT NULL, sent_at timestamptz NOT NULL,
    body text NOT NULL, ds integer, PRIMARY KEY (message_id, ds)) PARTITION BY LIST (ds);
SELECT partition_define('dwd.message', keep_days => 90);
SELECT model_define('dwd.message', $$
    SELECT DISTINCT ON (id) id AS message_id, "from" AS sender_id, "to" AS recipient_id, sent_at, body
    FROM ods.messages, jsonb_to_record(document) AS m (id bigint, "from" integer, "to" integer, sent_at timestamptz, body text)
    WHERE ds = day_id($1) ORDER BY id, file_line $$, day_column => 'ds');

SELECT check_define('dwd.message', 'sent on its day', $$
    SELECT message_id, sent_at FROM dwd.message WHERE ds = day_id($1) AND sent_at::date <> $1 $$);
