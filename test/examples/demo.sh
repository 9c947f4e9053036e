#!/usr/bin/env bash
# The demo does what its comments say.
set -euo pipefail
# shellcheck source=test/lib/example_oracle.sh
. "$(dirname "$0")/../lib/example_oracle.sh"

sql -c 'CREATE DATABASE demo'
export PGDATABASE=demo
output=$(cat "$ROOT"/examples/demo/*.sql | sql 2>&1)

is "$(grep -c 'ERROR:' <<< "$output")" 1 'one call fails'
contains "$(grep 'ERROR:' <<< "$output")" 'check "known product"' 'because of the check'
contains "$output" $'dwd_loan|failed|2024-09-24\ndwt_product|blocked|2024-09-24' 'which holds back the bad day'
gives 'SELECT term FROM dwd_loan WHERE id IN (1, 3) ORDER BY id' $'5\n12' 'each loan has the term of its day'
gives 'SELECT product, amount_total FROM dwt_product ORDER BY product' \
    $'car loan|35000\nhome loan|9000\nsalary loan|12000' 'the totals take both corrections in'

done_testing
