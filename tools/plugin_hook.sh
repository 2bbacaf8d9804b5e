#!/bin/sh
# Starts passdown for one of a host's events: hook.sh HOST EVENT KIND
# `make reference` copies this from tools/plugin_hook.sh.
host=$1 event=$2 kind=$3
told="${XDG_CACHE_HOME:-$HOME/.cache}/passdown-plugin-told-$host"

say_once_how_to_get_it() {
    if [ "$kind" = start ] && [ ! -e "$told" ]; then
        mkdir -p "$told" 2>/dev/null
        cat "${0%/*}/$host-missing.json"
    fi
    exit 0
}

command -v passdown >/dev/null || say_once_how_to_get_it
{ errors=$(passdown hook "$host" --event "$event" --level plugin 2>&1 >&3); } 3>&1
status=$?
case $status:$errors in
2:Usage:*) say_once_how_to_get_it ;; # a release from before the plugin
esac

# So that it is said again if passdown goes missing again.
[ -d "$told" ] && rmdir "$told" 2>/dev/null
[ -n "$errors" ] && printf '%s\n' "$errors" >&2
if [ "$kind" != before ] || [ "$status" = 0 ]; then
    exit 0
fi
[ "$status" = 2 ] || echo "passdown could not check this call. Ask the person to run: passdown doctor" >&2
exit 2
