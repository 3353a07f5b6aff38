# What the checks of the wheels share.

# Builds them once, unless WHEELS names a folder that has them, and puts them where the tree's user can read them.
bring_wheels() {
  [ -z "${WHEELS:-}" ] || wheels=$(printf '%s\n' "$WHEELS"/*.whl)
  [ -n "${wheels:-}" ] || wheels=$(scripts/package wheel 2>"$work/wheels.log") ||
    fail "the build failed; see $work/wheels.log"
  install -d "$tree/opt/wheels"
  xargs -d '\n' install -m 644 -t "$tree/opt/wheels" <<<"$wheels"
}

# pip_install ENVIRONMENT REQUIREMENT...
pip_install() {
  as_user "$1/bin/python" -m pip install --quiet --disable-pip-version-check --find-links /opt/wheels \
    --only-binary :all: "${@:2}"
}

# check_wheels ENVIRONMENT: first without the window and then with it, in a tree that has no fonts, X11 or OpenGL.
check_wheels() {
  local jitscope=/home/user/$1/bin/jitscope
  bring_wheels
  as_user sh -c '. /etc/os-release; echo "$PRETTY_NAME, $(getconf GNU_LIBC_VERSION), $("$0" --version)"' "$1/bin/python"
  pip_install "$1" jitscope
  check_main_job as_user "$jitscope" --kind wheel
  pip_install "$1" 'jitscope[gui]'
  check_main_job as_user "$jitscope" --kind gui-wheel --screenshot /home/user/offscreen.png
}

# check_screen ENVIRONMENT x11|wayland
check_screen() {
  install -m 755 scripts/install_checks/screen.sh "$tree/opt"
  if [ "$2" = x11 ]; then
    install_in_tree xvfb xauth x11-utils xdotool
  else
    install_in_tree weston
  fi
  as_user /opt/screen.sh "/home/user/$1/bin/jitscope" "$2"
}

# check_neighbours ENVIRONMENT QT_BINDING...: see neighbours.py.
check_neighbours() {
  install -m 644 scripts/install_checks/neighbours.py "$tree/opt"
  for binding in "${@:2}"; do as_user "$1/bin/python" /opt/neighbours.py "$binding"; done
}

keep_pictures() {
  cp "$tree"/home/user/*.png "$tree/.."
  echo "The pictures are in $(dirname "$tree")"
}
