-- Prints the message log of :'day' as JSON lines.  Every 50th message is delivered twice.
SELECT json_build_object(
    'id', day_id(:'day') * 1000::bigint + n,
    'from', 1 + (n * n + day_id(:'day')) % 499, 'to', 1 + n * 31 % 499,
    'sent_at', to_char(:'day'::date + n * interval '215 seconds', 'YYYY-MM-DD"T"HH24:MI:SS"+08:00"'),
    'body', (ARRAY['see you at 8', '明天见 👋', 'it is in C:\new\table.txt', E'two\nlines\tand a tab', 'she said "yes", twice',
                   '¯\_(ツ)_/¯', E'\\.\n\\N', ''])[1 + n % 8])
FROM generate_series(1, 400) n, generate_series(1, CASE n % 50 WHEN 0 THEN 2 ELSE 1 END) delivery
ORDER BY n;
