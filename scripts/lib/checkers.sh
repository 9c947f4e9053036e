# shellcheck shell=bash
# Runs every server of a test run under the sanitizers or under valgrind.

REPORTS=$SCRATCH/reports

# wrap_server COMMAND: from now on pg_ctl starts "COMMAND postgres".
wrap_server() {
    local server

    server=$(command -v postgres)
    mv "$server" "$server.real"
    printf '#!/bin/sh\nexec %s "%s.real" "$@"\n' "$1" "$server" > "$server"
    chmod 755 "$server"
}

# PostgreSQL frees memory contexts rather than allocations, so leak checks are off.
# Every server can report an extension's failed Assert, even one built without its own.
stage_sanitizers() {
    export BUILD_NAME=sanitizers
    COPT="${COPT:-} -O1 -DUSE_ASSERT_CHECKING -fsanitize=address,undefined -fno-sanitize-recover=all \
        -fno-omit-frame-pointer" stage_extension
    # This empty library starts the sanitizer first.  Left to start inside another
    # library's call of newlocale, it breaks a lock of glibc's, and the server hangs.
    "${CC:-cc}" -shared -fsanitize=address -Wl,-z,initfirst -x c /dev/null -o "$SCRATCH/first.so"
    wrap_server "env LD_PRELOAD='$("${CC:-cc}" -print-file-name=libasan.so) $SCRATCH/first.so '\"\$LD_PRELOAD\" \
        ASAN_OPTIONS='detect_leaks=0:detect_stack_use_after_return=0:abort_on_error=1:log_path=$REPORTS/asan' \
        UBSAN_OPTIONS='print_stacktrace=1:abort_on_error=1:log_path=$REPORTS/ubsan'"
}

stage_valgrind() {
    need_packages valgrind
    command -v valgrind > /dev/null || die "valgrind is missing"
    stage_extension
    # Loading LLVM is slow here, and glibc's loader draws a false report while it does so.
    echo 'jit = off' >> "$WAREHOUSE_STAGE.template/postgresql.conf"
    cp "$ROOT/test/valgrind.supp" "$SCRATCH"
    wrap_server "valgrind --quiet --leak-check=no --num-callers=30 --vgdb=no \
        --suppressions='$SCRATCH/valgrind.supp' --log-file='$REPORTS/valgrind.%p'"
}

# stage_for_checker [sanitizers | valgrind]
stage_for_checker() {
    as_server mkdir "$REPORTS"
    "stage_${1:-extension}"
}

# Prints the reports that are new since the last call, and fails if there are any.
checker_reports() {
    ! find "$REPORTS" -type f -size +0 -exec cat {} \; -delete | grep ^
}
