CREATE SCHEMA dim;

-- "modified" only orders a shop's rows, so a row that differs in nothing else opens no version.
SELECT zip_define('dim.shops', 'ods.shops', key => '{id}', changed_at => 'modified',
                  start_column => 'startdate', end_column => 'enddate');

-- For contrast: here it is compared like any other column.
SELECT zip_define('dim.shop_edits', 'ods.shops', key => '{id}',
                  start_column => 'startdate', end_column => 'enddate');

SELECT check_define('dim.shops', 'every shop of the file has its level', $$
    (SELECT DISTINCT ON (id) id, level FROM ods.shops WHERE dt = to_char($1, 'YYYY-MM-DD')
     ORDER BY id, modified DESC)
    EXCEPT
    SELECT id, level FROM dim.shops WHERE $1 BETWEEN startdate AND enddate
$$);

CREATE TABLE dim.days AS
SELECT *, CASE WHEN kind = 'holiday' THEN 'statutory holiday' WHEN is_workday THEN 'workday'
               ELSE 'rest day' END AS day_type
FROM calendar_days('2019-01-01', '2021-12-31', 'CN');
