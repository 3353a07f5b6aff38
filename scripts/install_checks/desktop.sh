#!/usr/bin/env bash
# Runs inside the tree, on an X server: opens a session as a file manager does.
set -euo pipefail
trap 'echo "check-install: this failed: $BASH_COMMAND" >&2' ERR

window_titled() {
  for _ in $(seq 120); do
    xwininfo -root -tree | awk -v title="$1" '$0 ~ title { print $1; found = 1 } END { exit !found }' && return
    sleep 0.5
  done
  return 1
}

jitscope record -o 'my run.jitscope' /usr/share/doc/jitscope/examples/thrash.py --steps 240
cp 'my run.jitscope' renamed
for session in 'my run.jitscope' renamed; do
  gio info --attributes standard::content-type "$session" | grep -F application/x-jitscope-session
done
jitscope gui 'my run.jitscope' --view guards --screenshot x11.png

gio open 'my run.jitscope'
window=$(window_titled 'my run')
xprop -id "$window" WM_CLASS | grep -F '"jitscope"'
xprop -id "$window" -format _NET_WM_ICON 32c ' = $0\n' _NET_WM_ICON | grep -E '= [1-9]'

head -c 50 'my run.jitscope' >cut.jitscope
gio open cut.jitscope
window_titled 'cannot open this file' >/dev/null
