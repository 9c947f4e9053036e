# shellcheck shell=bash
# Pages in a headless Chromium.

have_chromium() {
    # Ubuntu has it only as a snap.
    [ ! -f /etc/os-release ] || ! grep -qx ID=debian /etc/os-release || need_packages chromium
    command -v chromium > /dev/null
}

# browse WIDTH FILE: renders a page that writes lines of "fact name=value", for "fact" to read.
browse() {
    local flags=(--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update
        --disable-sync --user-data-dir="$SCRATCH/chromium" --window-size="$1,1000")

    [ "$(id -u)" != 0 ] || flags+=(--no-sandbox)
    timeout 300 chromium "${flags[@]}" --dump-dom "file://$2" > "$SCRATCH/dom" 2> "$SCRATCH/chromium.log"
}

fact() {
    sed -n "s/^fact $1=//p" "$SCRATCH/dom"
}
