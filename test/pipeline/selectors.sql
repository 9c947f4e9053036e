-- "name+" and "schema.*" in a request.
\ir ../lib/pipeline.sql
SELECT no_plan();

CALL start_recent(1);
CREATE SCHEMA "Top";
CREATE SCHEMA bare;
CREATE TABLE other AS TABLE src;
SELECT model_define('a', 'SELECT amount FROM src WHERE dt = $1'),
       model_define('"a+"', 'SELECT amount FROM other WHERE dt = $1'),
       model_define('b', 'SELECT amount FROM a WHERE dt = $1'),
       model_define('"Top".c', 'SELECT amount FROM b JOIN "a+" USING (amount, dt) WHERE dt = $1'),
       model_define('d', 'SELECT amount FROM other WHERE dt = $1');

SELECT is(planned(targets => '{a}'), 'a -1', 'a name alone');
SELECT is(planned(targets => ARRAY['"a+"']), '"a+" -1', 'a quoted name may end with a plus');
SELECT is(planned(targets => '{a+}'), '"a+" -1, a -1, b -1, "Top".c -1', 'all below, and what those need');
SELECT is(planned(targets => '{src+}'), planned(targets => '{a+}'), 'the nodes below a source');
SELECT is(planned(targets => ARRAY['"Top".*']), planned(targets => '{a+}'), 'a schema');
SELECT is(planned(targets => '{W.*}'), '"a+" -1, a -1, b -1, d -1', 'whose name is read as in SQL');

CALL warehouse_run();
SELECT steps();
CALL warehouse_run(rebuild => '{a}');
SELECT is(steps(), 'a -1', 'a rebuild that changes nothing goes no further');
CALL warehouse_run(rebuild => '{a+}');
SELECT is(steps(), 'a -1, b -1, "Top".c -1', 'unless it is told to');
CALL warehouse_run(rebuild => ARRAY['"Top".*', 'other+']);
SELECT is(steps(), '"a+" -1, "Top".c -1, d -1', 'selectors add up');

SELECT throws_like($$SELECT planned(targets => '{bare.*}')$$, 'schema bare has no model, zipper, topic or table of files',
                   'a selector that finds nothing is an error');
SELECT throws_like($$SELECT planned(targets => '{nope.*}')$$, 'schema "nope" does not exist', 'so is a typo');
SELECT throws_like($$SELECT planned(targets => '{last_look+}')$$, '% is not a node, and no node reads it',
                   'and a table outside the warehouse');

SELECT * FROM finish();
