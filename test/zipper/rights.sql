\ir ../lib/zipper.sql
SELECT no_plan();

DROP ROLE IF EXISTS zipper_owner, zipper_loader;
CREATE ROLE zipper_owner;
CREATE ROLE zipper_loader;
GRANT CREATE ON SCHEMA public TO zipper_owner;

SET ROLE zipper_owner;
CALL fresh();
INSERT INTO src VALUES (1, 'a', d(1)), (1, 'b', d(2)), (2, 'x', d(3));
SELECT is(merged(1), '(1,0,0,0)', 'an ordinary role can define and merge');

SET ROLE zipper_loader;
SELECT throws_ok(statement, '42501', NULL, 'a stranger cannot ' || statement)
FROM unnest(ARRAY['SELECT merged(2)', 'SELECT zip_rollback(''zip'', d(0))', 'SELECT * FROM zip_check(''zip'')',
                  'SELECT zip_define(''zip'', ''src'', ''{id}'')', 'SELECT zip_define(''other'', ''src'', ''{id}'')',
                  'SELECT warehouse_forget(''zip'')', 'DELETE FROM warehouse_catalog.ledger',
                  'UPDATE warehouse_catalog.zipper_definitions SET source = ''x''',
                  'INSERT INTO warehouse_catalog.ledger (target, day) VALUES (''zip'', d(9))']) statement;

SET ROLE zipper_owner;
GRANT SELECT, INSERT, UPDATE ON zip TO zipper_loader;
SET ROLE zipper_loader;
SELECT throws_ok('SELECT merged(2)', '42501', 'permission denied for table src');
SET ROLE zipper_owner;
GRANT SELECT ON src TO zipper_loader;
SET ROLE zipper_loader;
SELECT is(merged(2), '(0,1,0,0)', 'rights on both tables are enough to merge');

SET ROLE zipper_owner;
UPDATE src SET val = 'a' WHERE dt = d(2);
SET ROLE zipper_loader;
SELECT throws_ok('SELECT merged(2)', '42501', 'permission denied for table zip', 'removing a version needs DELETE');

SET ROLE zipper_owner;
ALTER TABLE src ADD added int;
SET ROLE zipper_loader;
SELECT throws_like('SELECT merged(3)', 'only the owner of "zip" can add %');

SET ROLE zipper_owner;
ALTER TABLE src DROP added, ENABLE ROW LEVEL SECURITY;
CREATE POLICY some_rows ON src USING (id = 1);
SET ROLE zipper_loader;
SELECT throws_ok('SELECT merged(3, force => true)', '42501', 'row security may hide rows of "src"');

SET ROLE zipper_owner;
ALTER TABLE src RENAME TO hidden;
CREATE VIEW src WITH (security_invoker) AS TABLE hidden;
GRANT SELECT ON src TO zipper_loader;
SET ROLE zipper_loader;
SELECT throws_like('SELECT merged(3, force => true)', '%row-level security policy for table "hidden"', 'also behind a view');

SET ROLE zipper_owner;
ALTER TABLE hidden DISABLE ROW LEVEL SECURITY;
ALTER TABLE zip ENABLE ROW LEVEL SECURITY;
SELECT is(merged(3), '(1,1,0,0)', 'policies do not bind the owner');
ALTER TABLE zip FORCE ROW LEVEL SECURITY;
SELECT throws_ok(statement, '42501', 'row security may hide rows of "zip"', 'unless forced: ' || statement)
FROM unnest(ARRAY['SELECT merged(3)', 'SELECT zip_rollback(''zip'', d(2))', 'SELECT * FROM zip_check(''zip'')']) statement;

RESET ROLE;
SELECT * FROM finish();
DROP OWNED BY zipper_owner, zipper_loader;
DROP ROLE zipper_owner, zipper_loader;
