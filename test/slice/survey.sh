#!/usr/bin/env bash
# A survey equals plain SQL after every kind of write, while other transactions are open.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

ROUNDS=${ROUNDS:-120}
SEED=${SEED:-1}

# Checksums make reading a page write it, and wal_level = minimal leaves some writes unlogged.
for variant in replica minimal; do
    cp -a "$WAREHOUSE_STAGE.template" "$SCRATCH/$variant"
    [ $variant = minimal ] || as_server pg_checksums --enable --no-sync -D "$SCRATCH/$variant" > /dev/null 2>&1 || true
    cluster_start $variant "fsync = off" "autovacuum = off" "jit = off" "client_min_messages = warning" \
        "wal_level = $variant" "max_wal_senders = 0" "wal_skip_threshold = 0" "max_prepared_transactions = 8"
    new_database survey
    sql -f "$ROOT/test/lib/slice.sql" -f "$ROOT/test/lib/slice_writes.sql"
    sql -c "SELECT script FROM setseed($SEED / 1e6), random_script($ROUNDS) AS script" > "$SCRATCH/script"
    sql -f "$SCRATCH/script" > "$SCRATCH/found"
    is "$(grep -v '^agrees' "$SCRATCH/found" | head -n 5)" '' "$variant: every survey agrees with plain SQL"
    is "$(($(grep -c '^agrees' "$SCRATCH/found") >= ROUNDS))" 1 "$variant: there was one after each round"
    is "$(($(grep -c '^agrees by proof' "$SCRATCH/found") >= ROUNDS / 10))" 1 "$variant: many relied on proofs"
    cluster_stop $variant immediate
done

done_testing
