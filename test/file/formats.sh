#!/usr/bin/env bash
# Files as people and programs write them give the right rows, or an error that names the place.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"
# shellcheck source=test/lib/file.sh
. "$ROOT/test/lib/file.sh"

cluster_start formats "fsync = off" "client_min_messages = error"
new_database formats

# loaded COLUMNS [ARGUMENTS]: the rows that the file "f" gives, or the error.  With no columns the table is missing.
loaded() {
    outcome 'DROP TABLE IF EXISTS t' "${1:+CREATE TABLE t ($1)}" \
        "SELECT FROM file_define('t', '$FILES/f'${2:+, $2})" 'CALL warehouse_run()' \
        "SELECT string_agg(to_json(t)::text, ' ') FROM t" | sed '/^$/d; s/.*could not build [^:]*: //; s/^ERROR:  //' | head -n 1
}

# gives TEXT COLUMNS EXPECTED DESCRIPTION [ARGUMENTS]
gives() {
    deliver f "$1"
    is "$(loaded "$2" "${5:-}")" "$3" "$4"
}

CLEAN='{"order_id":"1","city":"São Paulo","note":"a, b; c"} {"order_id":"2","city":null,"note":"x"}'

# same TEXT DESCRIPTION [ARGUMENTS]: whether the table is made from it, or is there already.
same() {
    gives "$1" '' "$CLEAN" "$2 makes the table" "${3:-}"
    is "$(loaded 'order_id text, city text, note text' "${3:-}")" "$CLEAN" "$2 fills it"
}

BODY='1,São Paulo,"a, b; c"\n2,,x\n'
same "order_id,city,note\n$BODY" 'a clean file'
same '\xef\xbb\xbf"order_id",city,note\r\n1,São Paulo,"a, b; c"\r\n2,,x' 'a BOM, CRLF and no last line break'
same 'order_id,city,note\r1,São Paulo,"a, b; c"\r\n2,,x\n' 'a mix of line endings'
same 'order_id;city;note\n1;São Paulo;"a, b; c"\n2;;x\n' 'semicolons'
same 'order_id\tcity\tnote\n1\tSão Paulo\ta, b; c\n2\t\tx\n' 'tabs'
same 'order_id|city|note\n1|São Paulo|a, b; c\n2||x\n' 'bars'
same " Order  ID ,CITY,\"Note\n\"\n$BODY" 'a header with capitals, spaces and a line break'
same "Orders, by \"day\n\"Q1\" report,,\nExported,2024-01-01,\n\norder_id,city,note\n$BODY" 'title lines'
same '\norder_id,city,note\n\n1,São Paulo,"a, b; c"\n,,\n  \n2,,x\n"","",""\n\n' 'empty rows'
same 'order_id,,city,note,\n1,,São Paulo,"a, b; c",\n2,,,x\n' 'empty columns'
same '"order_id","city","note"\n"1","São Paulo","a, b; c"\n"2","","x"\n' 'a file that quotes everything'
same 'order_id, city, note\n1, São Paulo, "a, b; c"\n2, , x\n' 'a space after each comma'
same 'order_id,city,note\n1,S\xe3o Paulo,"a, b; c"\n2,,x\n' 'another encoding' "encoding => 'latin1'"
gives 'note,orderId,city\n"a, b; c",1,São Paulo\nx,2,\n' 'order_id text, city text, note text' "$CLEAN" 'columns in another order'
gives "order_id,city,Note\n$BODY" 'order_id text, city text' "$CLEAN" 'a new heading adds a column'
gives 'a|b\n\x83\x7c|1\n' 'a text, b int' '{"a":"ポ","b":1}' 'a delimiter within a character is none' "encoding => 'SJIS'"
gives 'id,_id\n1,2\n' '_id int, id int' '{"_id":2,"id":1}' 'columns that differ by an underscore'
gives '"a""; DROP TABLE t; --",b\n1,2\n' '' '{"a\";_drop_table_t;_--":"1","b":"2"}' 'a heading stays text'
gives 'name\nann\nbob\n' '' '{"name":"ann"} {"name":"bob"}' 'one column'
gives 'a;b\nx;1,5\ny;2,5\n' '' '{"a":"x","b":"1,5"} {"a":"y","b":"2,5"}' 'commas in a file of semicolons'
gives 'region,2023,2024\nall,none,none\n' '' '{"region":"all","2023":"none","2024":"none"}' 'a header of numbers'

gives 'a,b\n5" disk,say "hi"\n3" disk,""\n' '' '{"a":"5\" disk","b":"say \"hi\""} {"a":"3\" disk","b":""}' 'quotes in bare values are text'
gives 'a\tb\n"Best" buy\tC:\\new\n' '' '{"a":"\"Best\" buy","b":"C:\\new"}' 'TSV with no quoting'
gives 'a\n\\.\n"x\n\\.\n\n""y"""\nlast\n' '' '{"a":"\\."} {"a":"x\n\\.\n\n\"y\""} {"a":"last"}' 'nothing ends a file early'
gives 'a,b\n 1 ,""\n' "a int, b int, c int DEFAULT 7, d int GENERATED ALWAYS AS (a * 2) STORED, e int GENERATED ALWAYS AS IDENTITY" \
    '{"a":1,"b":null,"c":7,"d":2,"e":1}' 'blank numbers are NULL, and other columns take their defaults'
gives 'title\na\n"x\ny"\n\nz\n' 'a text, file_name text, file_line int' \
    '{"a":"x\ny","file_name":"f","file_line":3} {"a":"z","file_name":"f","file_line":6}' 'rows can say where they came from'

{ printf 'order_id,city,note\n' | gzip; printf '%b' "$BODY" | gzip; } | put f
is "$(loaded '')" "$CLEAN" 'gzip, in two members'
printf 'a\n1\n2\n' | gzip | head -c -6 | put f
contains "$(loaded 'a int')" 'its compressed data is cut short' 'a gzip file that is cut short'
{ printf 'a\n1\n' | gzip | head -c -8; printf 12345678; } | put f
contains "$(loaded 'a int')" 'its compressed data is damaged' 'or fails its checksum'

gives 'title\na,b\n"x\r\ny",1\n\nz,two\n' 'a text, b int' \
    'file "f", line 6, column "b": invalid input syntax for type integer: "two"' 'an error names the file, line and column'
gives 'a,b\n1,\n2,2\n' 'a int, b int NOT NULL' \
    'file "f", line 2: null value in column "b" of relation "t" violates not-null constraint' 'so does a constraint'
gives 'a\n1\n-1\n2\n' 'a int CONSTRAINT plus CHECK (a > 0)' \
    'file "f", line 3: new row for relation "t" violates check constraint "plus"' 'and a check'
gives 'a\n1\n1\n' 'a int PRIMARY KEY' 'file "f": duplicate key value violates unique constraint "t_pkey"' 'a repeated key'
gives 'a,b\n1,2\n3\n' 'a int, b int' 'file "f", line 3: the row has 1 field, but the header has 2' 'a short row'
gives 'a,b\n1,2,3\n' 'a int, b int' 'file "f", line 2: the row has 3 fields, but the header has 2' 'a long row'
gives 'a,,b\n1,2,3\n' '' 'file "f", line 2: field 2 has a value, but no name in the header' 'a value with no heading'
gives 'a,A\n1,2\n' '' 'file "f", line 1: the header names column "A" twice' 'a repeated heading'
gives '1,2\n3,4\n' 'a int, b int' 'file "f": it has no header' 'no header'
gives 'a,b\n1,"x\n2,y\n' 'a int, b text' 'file "f", line 2: a quote is never closed' 'an open quote'
gives 'a,b\n1,"x \\"y\\""\n' 'a int, b text' 'file "f", line 2: a quoted value goes on after its closing quote' 'backslash escapes'
gives 'a\nok\nS\xe3o\n' 'a text' 'file "f", line 3: invalid byte sequence for encoding "UTF8": 0xe3 0x6f' 'the encoding is never guessed'
gives 'a\nx\0y\n' 'a text' 'file "f", line 2: invalid byte sequence for encoding "UTF8": 0x00' 'a zero byte'

gives 'a\n12.0\n12.000\n' 'a int' 'file "f", line 3, column "a": invalid input syntax for type integer: "12.000"' '12.0 is whole, but 12.000 may be thousands'
for date in 03/04/2024 25.03.2024 24-03-04 '3 Apr 24' '03-Apr-24 10:00 +0100'; do
    gives "d\n$date\n" 'd date' "file \"f\", line 2, column \"d\": the order of day, month and year in \"$date\" is not known" "$date is refused"
done
for date in 1712340102 45385 today; do
    gives "d\n$date\n" 'd date' "file \"f\", line 2, column \"d\": \"$date\" is not a date" "$date is no date" "date_order => 'YMD'"
done
gives 'd\n03/04/2024\n2024-04-03\n' 'd date' '{"d":"2024-04-03"} {"d":"2024-04-03"}' 'day first' "date_order => 'dmy'"
gives 'd\n03/04/2024 1:05 PM\n' 'd timestamp' '{"d":"2024-03-04T13:05:00"}' 'month first' "date_order => 'MDY'"
gives 'a;b;c;d\n2024/4/3;20240403;3 Apr 2024;April 3, 2024\n' 'a date, b date, c date, d date' \
    '{"a":"2024-04-03","b":"2024-04-03","c":"2024-04-03","d":"2024-04-03"}' 'dates that need no order'
gives 'd\n"{03/04/2024}"\n' 'd date[]' 'file "f", line 2, column "d": date/time field value out of range: "03/04/2024"' 'nor is one in an array guessed at'
gives 'a,b\n2024-04-03T10:00+02:00,2024-04-03 10:00\n' 'a timestamptz, b timestamptz' \
    '{"a":"2024-04-03T08:00:00+00:00","b":"2024-04-03T10:00:00+00:00"}' 'instants'
gives 'a\n2024-04-03T10:00Z\n' 'a timestamp' \
    'file "f", line 2, column "a": "2024-04-03T10:00Z" has a time zone, which the column would drop' 'a zone is not dropped'

gives '\xef\xbb\xbf{"ID": 1, "tags": ["a\\"", null], "at": "2024-04-03", "o": {"x": true}, "j": "s", "other": 0}\r\n\n{"id": null}' \
    'id int, tags text[], at date, o text, j jsonb' \
    '{"id":1,"tags":["a\"",null],"at":"2024-04-03","o":"{\"x\": true}","j":"s"} {"id":null,"tags":null,"at":null,"o":null,"j":null}' \
    'JSON keys fill the columns of their names'
gives '{"a": "C:\\\\new"}\n{"b": 2}\n' '' '{"a":"C:\\new","document":{"a": "C:\\new"}} {"a":null,"document":{"b": 2}}' \
    'a missing table gets the first keys, and the whole line'
gives '{"a": 1}\n{"a": "x"}\n' 'a int' 'file "f", line 2, column "a": invalid input syntax for type integer: "x"' 'a bad JSON value'
gives '{"a": 1}\n{"a": \n' 'a int' 'file "f", line 2: invalid input syntax for type json' 'bad JSON'
gives '[{"a": 1}]\n' 'a int' 'file "f", line 1: the line is not a JSON object' 'an array of objects'
gives '{"b": 1}\n' 'a int' 'file "f", line 1: none of its keys names a column' 'a line that would give nothing'
gives '{"a": 1, "A": 2}\n' 'a int' 'file "f", line 1, column "a": the row has two values for it' 'two keys for one column'

# bytes COUNT CHARACTER
bytes() {
    head -c "$1" /dev/zero | tr '\0' "$2"
}

{ echo a; bytes $((16 << 20)) x; } | put f
is "$(loaded 'a text' > /dev/null; sql -c 'SELECT length(a) FROM t')" $((16 << 20)) 'a line of 16 MB is loaded'
bytes $((32 << 20)) x | gzip -1 > "$SCRATCH/part"
{ printf 'a\n1\n' | gzip; for _ in {1..64}; do cat "$SCRATCH/part"; done; } | put f
is "$(loaded 'a text')" 'file "f", line 3: the row is longer than 16 MB' 'one of 2 GB is refused'
{ printf 'a\n"'; bytes $((17 << 20)) x | fold -w 99; } | put f
is "$(loaded 'a text')" 'file "f", line 2: the row is longer than 16 MB' 'and so is a quote that runs on'

# What COPY writes comes back, across the edges of the reader's buffer.
sql > /dev/null << 'SQL'
SELECT setseed(0.16);
CREATE FUNCTION noise(n integer) RETURNS text VOLATILE RETURN (
    SELECT string_agg((ARRAY['a', 'é', '"', ',', ';', '|', E'\t', E'\n', E'\r', '\', '.', ' '])[1 + floor(random() * 12)], '')
    FROM generate_series(1, n % 9));
CREATE TABLE original AS
SELECT n AS id, noise(n) AS a, noise(n / 9) AS b, date '0001-01-01' + (random() * 3000000)::int AS d,
       timestamp '1900-01-01' + random() * interval '70000 days' AS t, timestamptz '1900-01-01' + random() * interval '70000 days' AS z
FROM generate_series(1, 6000) n;
SQL
for delimiter in ',' ';' '|' '\t'; do
    PGTZ=Asia/Kathmandu sql -c "COPY original TO STDOUT (FORMAT csv, HEADER, DELIMITER E'$delimiter')" | put f
    loaded 'LIKE original' > /dev/null
    is "$(rows t | md5sum)" "$(rows original | md5sum)" "random rows with $delimiter"
done
sql -c 'SELECT to_json(original) FROM original' | put f
loaded 'LIKE original' > /dev/null
is "$(rows t | md5sum)" "$(rows original | md5sum)" 'random rows as JSON'

# peak_kb ROWS: the most memory that a connection which loads them has had.
peak_kb() {
    { echo id,note; seq -f '%.0f,"a note"' "$1"; } | put "rows$1"
    outcome 'DROP TABLE t' 'CREATE TABLE t (id int, note text)' "SELECT FROM file_define('t', '$FILES/rows$1')" \
        'CALL warehouse_run()' "SELECT substring(pg_read_file('/proc/self/status'), 'VmHWM:\s*(\d+)') FROM t HAVING count(*) = $1" | tail -n 1
}

if [ -z "${CHECKER:-}" ]; then
    cluster_stop formats
    cluster_start formats "shared_buffers = 1MB" "default_statistics_target = 10"
    PGDATABASE=formats
    is $(($(peak_kb 500000) - $(peak_kb 50000) < 3000)) 1 'memory does not grow with the file'
fi

done_testing
