#!/usr/bin/env bash
# screen.sh JITSCOPE x11|wayland: runs inside the tree, starts such a server, and opens the window on it.
set -euo pipefail
trap 'echo "check-install: this failed: $BASH_COMMAND" >&2' ERR
jitscope=$1
XDG_RUNTIME_DIR=$(mktemp -d)
export XDG_RUNTIME_DIR

wait_for() {
  for _ in $(seq 120); do
    "$@" >/dev/null 2>&1 && return
    sleep 0.5
  done
  return 1
}

if [ "$2" = x11 ]; then
  Xvfb :7 -screen 0 1400x900x24 2>server.log &
  export DISPLAY=:7
  wait_for xwininfo -root
else
  weston --backend headless --socket screen --width 1400 --height 900 2>server.log &
  export WAYLAND_DISPLAY=screen
  wait_for test -S "$XDG_RUNTIME_DIR/screen"
fi

cd "$XDG_RUNTIME_DIR"
"$jitscope" example ripples >/dev/null
# With one kind of server, and no QT_QPA_PLATFORM, the window either finds it or fails.
"$jitscope" gui ripples.py --view timings --screenshot ~/"$2.png" -- --seconds 2 2>errors.log
[ ! -s errors.log ] || { cat errors.log >&2; false; }
[ "$(stat -c %s ~/"$2.png")" -gt 30000 ]

if [ "$2" = x11 ]; then
  "$jitscope" gui &
  window_process=$!
  wait_for xdotool search --onlyvisible --class jitscope
  window=$(xdotool search --onlyvisible --class jitscope | tail -n 1)
  xprop -id "$window" -format _NET_WM_ICON 32c ' = $0\n' _NET_WM_ICON | grep -qE '= [1-9]'
  # Keys reach it.
  xdotool windowfocus --sync "$window" key ctrl+q
  timeout 30 tail --pid "$window_process" -f /dev/null
  wait "$window_process"
fi
echo "The window works on $2."
