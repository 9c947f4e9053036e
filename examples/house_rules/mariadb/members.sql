-- A live table with no updated_at and with real deletes: only a full copy sees every change.
SET sql_mode = '';
DROP DATABASE IF EXISTS community;
CREATE DATABASE community;
USE community;

CREATE TABLE members (
    id int PRIMARY KEY, nickname varchar(40), email varchar(80), sex varchar(10), birthday date,
    points int NOT NULL, is_test tinyint NOT NULL, joined_at datetime NOT NULL);

-- A number from 0 to n - 1 that depends on the arguments alone.
CREATE FUNCTION roll(id int, purpose varchar(20), n int) RETURNS int DETERMINISTIC
    RETURN CONV(LEFT(MD5(CONCAT(purpose, id)), 8), 16, 10) % n;

-- The table at the end of a day.  Two members join each day from 2023 on, and a tenth of them leave.
DELIMITER //
CREATE PROCEDURE live_through(day date)
BEGIN
    DELETE FROM members;
    INSERT INTO members
    SELECT seq, ELT(1 + roll(seq, 'name', 4), CONCAT('member', seq), CONCAT(' member', seq, ' '), CONCAT('小鱼🐟', seq), ''),
           ELT(1 + roll(seq, 'email', 4), CONCAT('m', seq, '@example.com'), CONCAT('M', seq, '@Example.COM '), 'n/a', NULL),
           ELT(1 + roll(seq, 'sex', 8), 'F', 'female', '女', 'M', 'm', '男', '', NULL),
           IF(roll(seq, 'shy', 6) = 0, '0000-00-00', DATE '1960-01-01' + INTERVAL roll(seq, 'born', 16000) DAY),
           roll(seq, 'keen', 10) * DATEDIFF(day, joined_at), roll(seq, 'test', 40) = 0, joined_at
    FROM (SELECT seq, TIMESTAMP '2023-01-01 09:00:00' + INTERVAL seq * 12 HOUR AS joined_at FROM seq_1_to_1500) everyone
    WHERE DATE(joined_at) <= day AND (roll(seq, 'leaves', 10) > 0 OR DATEDIFF(day, joined_at) < roll(seq, 'stays', 300));
END //
