-- Generates the lender's 2024.  Each table here holds every state that a row of the
-- live table will ever have, and live_until() plays them into it in time order.
DROP DATABASE IF EXISTS lender_story;
CREATE DATABASE lender_story;
USE lender_story;

CREATE TABLE clock AS SELECT TIMESTAMP '1970-01-01 00:00:00' AS now;

DELIMITER //
FOR live IN (SELECT table_name AS name FROM information_schema.tables WHERE table_schema = 'lender') DO
    EXECUTE IMMEDIATE CONCAT('CREATE TABLE ', live.name, ' AS SELECT * FROM lender.', live.name);
END FOR //

CREATE PROCEDURE live_until(moment datetime)
BEGIN
    SET @since = (SELECT now FROM clock);
    FOR live IN (SELECT table_name AS name FROM information_schema.tables WHERE table_schema = 'lender') DO
        EXECUTE IMMEDIATE CONCAT('REPLACE INTO lender.', live.name, ' SELECT * FROM ', live.name,
                                 ' WHERE updated_at >= ? AND updated_at < ? ORDER BY updated_at') USING @since, moment;
    END FOR;
    UPDATE clock SET now = moment;
END //
DELIMITER ;

-- A number from 0 to n - 1 that depends on the arguments alone.
CREATE FUNCTION roll(id int, purpose varchar(20), n int) RETURNS int DETERMINISTIC
    RETURN CONV(LEFT(MD5(CONCAT(purpose, id)), 8), 16, 10) % n;

SET @opened = TIMESTAMP '2024-01-01 00:00:00';

INSERT INTO provinces VALUES (1, '广东', @opened), (2, '浙江', @opened), (3, '四川', @opened), (4, '陕西', @opened);
INSERT INTO cities VALUES
    (1, 1, '广州', @opened), (2, 1, '深圳', @opened), (3, 2, '杭州', @opened), (4, 2, '宁波', @opened),
    (5, 3, '成都', @opened), (6, 3, '绵阳', @opened), (7, 4, '西安', @opened), (8, 4, '宝鸡', @opened);

INSERT INTO staff
SELECT seq, CONCAT('Employee ', seq), ELT(1 + roll(seq, 'staff sex', 2), 'F', 'M'),
       DATE '1975-01-01' + INTERVAL roll(seq, 'born', 9000) DAY,
       ELT(1 + seq % 4, 'sales', 'risk', 'collections', 'engineering'),
       DATE '2024-01-01' + INTERVAL GREATEST(0, CAST(seq AS signed) - 20) * 7 DAY, NULL,
       @opened + INTERVAL GREATEST(0, CAST(seq AS signed) - 20) * 7 DAY
FROM seq_1_to_60;
INSERT INTO staff
SELECT id, name, sex, born_on, department, joined_on, joined_on + INTERVAL 30 + roll(id, 'tenure', 200) DAY,
       updated_at + INTERVAL 30 + roll(id, 'tenure', 200) DAY
FROM staff WHERE roll(id, 'leaves', 4) = 0;

CREATE TABLE offer (id int, name varchar(40), term int, rate decimal(7, 4), since datetime);
INSERT INTO offer VALUES
    (5701, 'Payday', 3, 0.18, @opened), (5702, 'Household', 6, 0.15, @opened), (5703, 'Small business', 12, 0.12, @opened),
    (5756, 'Autumn', 5, 0.108, '2024-09-23 03:23:57'), (5757, 'Study', 6, 0.09, '2024-09-23 03:25:10'),
    (5756, 'Autumn', 12, 0.108, '2024-09-24 10:02:41'), (5758, 'Travel', 3, 0.144, '2024-09-24 11:30:00'),
    -- Saved again with nothing changed.
    (5757, 'Study', 6, 0.09, '2024-09-25 09:00:00');
INSERT INTO products
SELECT id, name, term, 1000, 30000, rate, rate / 12, rate / 360, 0.24, rate / 3, rate / 240, rate / 360, 0,
       0.01, 0.005, 0.012, 0.003, 0.008, 0.02, 0, 0.03, 0.015, 0.05, 0, 20, 10, 0, 5, 2, 30, 15, 50, 0, since
FROM offer;

-- Business grows through the year, mostly in the daytime.  Some users have no manager or no known sex.
CREATE TABLE person (PRIMARY KEY (id)) AS
SELECT seq AS id, @opened + INTERVAL FLOOR(274 * POW((seq - 1) / 2500, 0.8)) DAY
                          + INTERVAL 86399 - FLOOR(POW(roll(seq, 'time', 1000) / 1000, 1.5) * 86399) SECOND AS at,
       roll(seq, 'gets to', 100) AS keenness
FROM seq_1_to_2500;
INSERT INTO users
SELECT id, IF(roll(id, 'id type', 20) = 0, 'passport', 'id card'),
       ELT(1 + roll(id, 'channel', 6), 'app', 'app', 'app', 'web', '微信', 'branch'),
       IF(roll(id, 'type', 5) = 0, 'business', 'personal'), NULLIF(4 * roll(id, 'manager', 5), 0),
       ELT(1 + roll(id, 'sex', 21) DIV 10, 'F', 'M', NULL), at, at
FROM person;
INSERT INTO users
SELECT id, id_type, channel, user_type, 20, sex, created_at, created_at + INTERVAL 1 + roll(id, 'moved', 5000) HOUR
FROM users WHERE roll(id, 'moves', 20) = 0;

-- Checks fail and are tried again.  Branches skip the OCR, and some users are verified before it.
INSERT INTO ocr_checks
SELECT id * 2 + seq, id, IF(seq = 1, 'PASSED', 'FAILED'), at + INTERVAL 5 + seq MINUTE, at + INTERVAL 5 + seq MINUTE
FROM person, seq_0_to_1
WHERE IF(seq = 1, keenness >= 12 AND roll(id, 'channel', 6) < 5, roll(id, 'blurred', 5) = 0);
INSERT INTO identity_checks
SELECT id * 2 + seq, id, IF(seq = 1, 'PASSED', 'FAILED'),
       at + INTERVAL IF(roll(id, 'early', 15) = 0, 2, 10) + seq MINUTE, at + INTERVAL 12 MINUTE
FROM person, seq_0_to_1
WHERE IF(seq = 1, keenness >= 24, roll(id, 'mismatch', 10) = 0);

-- A quarter of the applicants apply twice.
CREATE TABLE request (PRIMARY KEY (id)) AS
SELECT id * 2 + seq AS id, id AS user_id, 1000 * (5 + roll(id * 2 + seq, 'asks', 30)) AS amount,
       at + INTERVAL 20 + roll(id, 'thinks', 2000) + seq * 20000 MINUTE AS at, roll(id * 2 + seq, 'score', 100) AS score
FROM person, seq_0_to_1
WHERE keenness >= 36 AND (seq = 0 OR roll(id, 'twice', 4) = 0);
INSERT INTO applications
SELECT id, user_id, amount, IF(seq = 0, 'PENDING', IF(score >= 35, 'APPROVED', 'REJECTED')), at, at + INTERVAL seq * 20 HOUR
FROM request, seq_0_to_1;
INSERT INTO first_reviews
SELECT id, user_id, id, IF(score >= 22, 'PASSED', 'REJECTED'), IF(score >= 22, amount, NULL),
       at + INTERVAL 2 HOUR, at + INTERVAL 2 HOUR
FROM request;
INSERT INTO final_reviews
SELECT id, user_id, id, IF(score >= 35, 'PASSED', 'REJECTED'), IF(score >= 35, amount * 0.8, NULL),
       at + INTERVAL 20 HOUR, at + INTERVAL 20 HOUR
FROM request WHERE score >= 22;

-- An approved user draws at once, and less and less often in the months after.
CREATE TABLE draw (PRIMARY KEY (id)) AS
SELECT id * 10 + seq AS id, user_id, 500 * (2 + roll(id * 10 + seq, 'draws', amount DIV 700)) AS amount,
       at + INTERVAL 22 + seq * 720 + roll(id * 10 + seq, 'waits', 48) HOUR AS at,
       5701 + roll(id * 10 + seq, 'product', 3) AS product_id, roll(id * 10 + seq, 'fate', 100) AS fate
FROM request, seq_0_to_8
WHERE score >= 35 AND (seq = 0 OR roll(id * 10 + seq, 'again', 100) < 42 / SQRT(seq));
DELETE FROM draw WHERE at >= '2024-10-01';
UPDATE draw SET product_id = 5756 WHERE at >= '2024-09-23 04:00' AND id % 3 = 0;

-- From instalment "stops_at" on, a borrower who defaults pays nothing.
CREATE TABLE loan (PRIMARY KEY (id)) AS
SELECT d.*, o.term, o.rate, IF(roll(d.id, 'defaults', 6) = 0, 1 + roll(d.id, 'stops', 3) * roll(d.id, 'late', 2), 99) AS stops_at
FROM draw d JOIN offer o ON o.id = d.product_id
WHERE o.since = (SELECT MAX(since) FROM offer WHERE id = d.product_id AND since <= d.at);

INSERT INTO drawdowns
SELECT id, user_id, product_id, term, amount, 'APPLIED', at, at FROM loan
UNION ALL
SELECT id, user_id, product_id, term, amount, IF(fate < 9, 'REJECTED', IF(fate < 14, 'CANCELLED', 'BIDDING')),
       at, at + INTERVAL 1 HOUR FROM loan
UNION ALL
SELECT id, user_id, product_id, term, amount, IF(fate < 17, 'FINAL_BID_FAILED', 'LENT'),
       at, at + INTERVAL 3 HOUR FROM loan WHERE fate >= 14
UNION ALL
SELECT id, user_id, product_id, term, amount, IF(stops_at <= term, 'OVERDUE', 'COMPLETED'),
       at, at + INTERVAL LEAST(stops_at, term) MONTH + INTERVAL 10 DAY FROM loan WHERE fate >= 17;

-- A correction is a new row: at the same second, or months later.  Some drawdowns have no employer.
INSERT INTO drawdown_employers
SELECT id * 3 + seq, user_id, id, CONCAT('Company ', roll(id * 3 + seq, 'employer', 400)),
       500 * (8 + roll(id * 3 + seq, 'income', 40)),
       at + INTERVAL (seq DIV 2) * roll(id, 'new job', 150) DAY, at + INTERVAL (seq DIV 2) * roll(id, 'new job', 150) DAY
FROM loan, seq_0_to_2 WHERE roll(id * 3 + seq, 'has employer', 10) < IF(seq = 0, 9, 2);
INSERT INTO drawdown_addresses
SELECT id * 3 + seq, user_id, id, 1 + roll(id * 3 + seq, 'city', 8), CONCAT('人民路', 1 + roll(id * 3 + seq, 'street', 900), '号'),
       at + INTERVAL (seq DIV 2) * roll(id, 'new home', 150) DAY, at + INTERVAL (seq DIV 2) * roll(id, 'new home', 150) DAY
FROM loan, seq_0_to_2 WHERE seq = 0 OR roll(id * 3 + seq, 'has address', 10) < 2;

INSERT INTO repayment_plans SELECT id + 100000, user_id, id, at + INTERVAL 3 HOUR, at + INTERVAL 3 HOUR FROM loan WHERE fate >= 17;
INSERT INTO instalments
SELECT id * 12 + seq, user_id, id + 100000, seq, DATE(at) + INTERVAL seq MONTH,
       ROUND(amount * seq / term, 2) - ROUND(amount * (seq - 1) / term, 2), ROUND(amount * rate / 12, 2), 0, 0, 0,
       at + INTERVAL 3 HOUR, at + INTERVAL 3 HOUR
FROM loan JOIN seq_1_to_12 ON seq <= term WHERE fate >= 17;
-- Payments come a few days early or late.  Some have their interest waived, and a defaulter's last is partial.
INSERT INTO instalments
SELECT i.id, i.user_id, plan_id, number, due_on, principal, interest,
       IF(number = stops_at, 100, principal),
       IF(number = stops_at OR roll(i.id, 'waived', 25) = 0, 0, interest),
       IF(number < stops_at AND roll(i.id, 'waived', 25) = 0, interest, 0),
       created_at, due_on + INTERVAL roll(i.id, 'pays', 9000) - 6000 MINUTE
FROM instalments i JOIN loan l ON l.id = i.plan_id - 100000
WHERE number < stops_at OR (number = stops_at AND principal > 100 AND l.id % 4 = 0);
