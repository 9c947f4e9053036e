-- Everything that the dashboard shows, as JSON.  No "<" is left in it, so no value can end the page's script element.
\if :{?today} \else \set today infinity \endif
SELECT replace(json_build_object(
    'made_at', now(),
    'lending', (SELECT json_agg(t ORDER BY dt) FROM ads.lending_daily t),
    'balances', (SELECT json_agg(t ORDER BY band) FROM ads.balance_bands t),
    'overdue', (SELECT json_agg(t ORDER BY band) FROM ads.overdue_shares t),
    'funnel', (SELECT json_agg(t ORDER BY step) FROM ads.funnel('-infinity', 'infinity') t),
    'cohorts', (SELECT json_agg(t ORDER BY cohort, period) FROM ads.borrower_cohorts t),
    'tables', (SELECT json_agg(json_build_object(
                   'name', target::text, 'newest_day', newest_day, 'cause', split_part(detail, '. ', 1),
                   -- To show a warehouse as of a past day, "behind" is judged from that day.
                   'state', CASE WHEN state <> 'behind' OR newest_day + 1 < :'today' THEN state
                                 WHEN missing_days > 0 THEN 'incomplete' WHEN kept_days > 0 THEN 'kept' ELSE 'fresh' END)
                   ORDER BY state NOT IN ('broken', 'failed'), target::text)
               FROM warehouse_catalog.status)
)::text, '<', '\u003c');
