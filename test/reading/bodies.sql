-- Fuzzes the cutting of PL/pgSQL bodies into queries.  Real statements are mutated word by word.
-- Whatever comes of it, a model is defined, and reads a table that an intact statement names.
\ir ../lib/pipeline.sql
\ir ../lib/readings.sql
\set bodies `echo "${BODIES:-300}"`
\set seed `echo "${SEED:-1}"`
SELECT no_plan();
CALL start_over();
SELECT FROM setseed(:seed / 1e9);
SET check_function_bodies = off;
SET client_min_messages = error;

CREATE TABLE intact (amount integer, dt date);
CREATE FUNCTION one_of(options text[]) RETURNS text LANGUAGE sql
    RETURN options[1 + floor(random() * cardinality(options))];

CREATE FUNCTION statements() RETURNS text[] LANGUAGE sql RETURN ARRAY[
    'DECLARE first CONSTANT date := day - 6 ; total integer ; r record ; BEGIN',
    'SELECT sum ( amount ) , max ( id ) INTO STRICT total , r . id FROM src WHERE dt BETWEEN first AND $1',
    'FOR r IN SELECT * FROM src s JOIN ONLY w . src USING ( id ) WHERE s . dt = day LOOP total := total + r . amount ; END LOOP',
    'IF EXISTS ( SELECT FROM src WHERE dt > day ) THEN day := ( SELECT max ( dt ) FROM src ) ; END IF',
    'WITH gone AS ( DELETE FROM src RETURNING dt ) SELECT extract ( year FROM dt ) INTO total FROM gone',
    'PERFORM ARRAY [ $2 , $2147483647 ] FROM ( TABLE src ) t , LATERAL f ( dt )',
    'RAISE NOTICE ''%'' , ( VALUES ( 1 ) ) ; EXECUTE ''TABLE'' || $q$src$q$ ; RETURN QUERY TABLE src',
    'CREATE TEMP TABLE "A;b" AS SELECT * FROM src ; RETURN total ; END'];

CREATE FUNCTION mutated(statement text) RETURNS text LANGUAGE sql RETURN (
    SELECT string_agg(CASE floor(random() * 16)
                          WHEN 0 THEN ''
                          WHEN 1 THEN word || ' ' || word
                          WHEN 2 THEN one_of(string_to_array(array_to_string(statements(), ' '), ' '))
                          ELSE word END, ' ')
    FROM string_to_table(statement, ' ') word);

CREATE FUNCTION reads_of_body(body text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE OR REPLACE FUNCTION f(day date) RETURNS integer LANGUAGE plpgsql AS %L', body);
    RETURN reads('SELECT f($1)');
EXCEPTION WHEN OTHERS THEN
    RETURN SQLERRM;
END
$$;

CREATE TABLE trials AS
SELECT body, reads_of_body(body) AS reads
FROM (SELECT concat_ws(' ; ', mutated(one_of(statements())), mutated(one_of(statements())),
                       'SELECT sum(amount) INTO total FROM intact WHERE dt = day', mutated(one_of(statements()))) AS body
      FROM generate_series(1, :bodies)) bodies;
SELECT is_empty($$SELECT reads, body FROM trials WHERE (reads LIKE 'intact: %') IS NOT TRUE$$, 'no body hides a table, or breaks the model');
SELECT cmp_ok(count(DISTINCT reads)::integer, '>', 3, 'and the bodies were read in several ways') FROM trials;

SELECT * FROM finish();
