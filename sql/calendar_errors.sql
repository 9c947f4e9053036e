SET DateStyle = 'SQL, DMY';
\pset tuples_only on
\pset format unaligned

-- Questions that have no known answer
SELECT is_workday('2024-01-01', 'Atlantis');
SELECT is_workday('2027-12-31', 'CN');
SELECT is_workday('2028-01-03', 'cn-exchange');
SELECT day_kind('2006-12-31', 'CN');
SELECT is_workday('2024-01-01', 'MA');
SELECT holiday_name('infinity', 'US');
SELECT workdays_between('2024-01-01', '9999-12-31', 'US');
SELECT add_workdays('2027-12-30', 1, 'CN');
SELECT add_workdays('2024-01-01', 2147483647, 'US');
SELECT fiscal_period('2024-01-01', 'US');
SELECT fiscal_period('infinity', 'NRF');
SELECT lunar_date('1900-12-31');
SELECT lunar_date('2100-01-01');
SELECT calendar_days('2024-01-01', 'infinity');
SELECT calendar_days('2024-01-01', '2024-01-02', 'Atlantis');

-- Definitions that make no sense
SELECT calendar_define(NULL);
SELECT calendar_define('');
SELECT calendar_define(repeat('x', 64));
SELECT calendar_define('acme', 'Atlantis');
SELECT calendar_define('acme', weekend => '{0,6}');
SELECT calendar_define('acme', weekend => '{6,NULL}');
SELECT calendar_define('acme', weekend => '{1,2,3,4,5,6,7}');
SELECT calendar_define('acme', 'CN', known_through => '2006-12-31');
SELECT calendar_define('acme', known_through => '9999-12-31');
SELECT calendar_define('acme', known_through => 'infinity');
SELECT calendar_define('acme', known_from => '1969-12-31');
SELECT calendar_define('acme', 'CN', known_from => '2028-01-01');
SELECT calendar_define('MA', known_through => '2027-12-31');
SELECT calendar_define('US', 'CN');
SELECT calendar_define('acme', 'CN'), calendar_define('plant', 'acme');
SELECT calendar_define('acme', 'plant');
SELECT calendar_drop('acme');
SELECT calendar_set('acme', '2024-01-02', 'vacation');
SELECT calendar_set('acme', '2024-01-02', NULL);
SELECT calendar_set('acme', '1969-01-02', 'holiday');
SELECT fiscal_define('fy', '4-4-4');
SELECT fiscal_define('fy', end_month => 13);
SELECT fiscal_define('fy', '4-4-5', end_weekday => 0);
SELECT fiscal_define('fy', '4-4-5', end_rule => 'first');
SELECT fiscal_define('fy', named_by => 'middle');
SELECT fiscal_define('fy', '4-4-5', extra_week_period => 13);
SELECT fiscal_define('fy', extra_week_period => 12);
SELECT fiscal_define('nrf');
BEGIN READ ONLY;
SELECT calendar_set('acme', '2024-01-02', 'holiday');
ROLLBACK;
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT calendar_set('acme', '2024-01-02', 'holiday');
ROLLBACK;

-- Anyone may read and derive, but only an owner may change
CREATE ROLE regress_calendar_alice;
CREATE ROLE regress_calendar_bob;
SET ROLE regress_calendar_alice;
SELECT calendar_define('hers', 'acme'), fiscal_define('hers');
SELECT calendar_set('CN', '2024-01-02', 'holiday');
SELECT calendar_define('CN', known_through => '2030-01-01');
SET ROLE regress_calendar_bob;
SELECT is_workday('2024-01-01', 'hers'), (fiscal_period('2024-01-01', 'hers')).year;
SELECT calendar_define('HERS', weekend => '{1}');
SELECT calendar_set('hers', '2024-01-02', 'holiday');
SELECT calendar_unset('hers', '2024-01-02');
SELECT calendar_drop('hers');
SELECT fiscal_define('hers', '13x4');
SELECT fiscal_drop('hers');
INSERT INTO warehouse_catalog.calendar_amendments VALUES ('hers', '2024-01-02', 'holiday');
INSERT INTO warehouse_catalog.calendar_definitions (name) VALUES ('CN');
INSERT INTO warehouse_catalog.fiscal_definitions (name) VALUES ('HERS');
DELETE FROM warehouse_catalog.calendar_definitions;
RESET ROLE;

-- Members share their role's calendars, and a calendar outlives its role
GRANT regress_calendar_alice TO regress_calendar_bob;
SET ROLE regress_calendar_bob;
SELECT calendar_set('hers', '2024-01-02', 'holiday');
RESET ROLE;
DROP ROLE regress_calendar_alice, regress_calendar_bob;
SELECT name, owner IS NULL, day_kind('2024-01-02', name) FROM warehouse_catalog.calendars WHERE name = 'hers';
