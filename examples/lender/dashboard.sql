-- Everything that the dashboard shows, as JSON.  No "<" is left in it, so no value can end the page's script element.
\if :{?today} \else \set today today \endif
SELECT replace(json_build_object(
    'yesterday', date :'today' - 1,
    'lending', (SELECT json_agg(t ORDER BY dt) FROM ads.lending_daily t),
    'balances', (SELECT json_agg(t ORDER BY band) FROM ads.balance_bands t),
    'overdue', (SELECT json_agg(t ORDER BY band) FROM ads.overdue_shares t),
    'funnel', (SELECT json_agg(t ORDER BY step) FROM ads.funnel('-infinity', 'infinity') t),
    'cohorts', (SELECT json_agg(t ORDER BY cohort, period) FROM ads.borrower_cohorts t),
    'tables', (SELECT json_agg(json_build_object(
                   'name', target::text, 'newest_day', newest_day, 'built_at', built_at, 'broken', state = 'broken',
                   'failed_days', failed_days, 'blocked_days', blocked_days, 'stale_days', stale_days,
                   'missing_days', missing_days) ORDER BY target::text)
               FROM warehouse_catalog.status)
)::text, '<', '\u003c');
