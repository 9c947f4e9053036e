-- A collation that ignores case, if the server has ICU.  :icu tells whether it has.
SELECT to_regcollation('"und-x-icu"') IS NOT NULL AS icu \gset
\if :icu
CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
\else
SELECT skip('the server has no ICU');
\endif
