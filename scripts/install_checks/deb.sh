# The Debian package: with nothing but its Depends, then on a desktop beside Debian's NumPy 1, then removed.

deb=$(scripts/package deb 2>"$work/deb/build.log") || fail "the build failed; see $work/deb/build.log"
du -h "$deb"
install -m 644 "$deb" "$tree/opt/package.deb"
install_in_tree /opt/package.deb
check_main_job as_user /usr/bin/jitscope --kind deb --screenshot /home/user/offscreen.png

echo "On a desktop, beside Debian's NumPy:"
install_in_tree python3-numpy python3-venv xvfb xauth x11-utils desktop-file-utils libglib2.0-bin
as_user python3 -c 'import numpy; assert numpy.__version__ < "2", numpy.__version__'
check_main_job as_user /usr/bin/jitscope --kind deb
as_user desktop-file-validate /usr/share/applications/jitscope.desktop
install -m 755 scripts/install_checks/desktop.sh "$tree/opt"
as_user xvfb-run --server-args '-screen 0 1400x900x24' /opt/desktop.sh
cp "$tree"/home/user/*.png "$work/deb"
echo "The pictures are in $work/deb"

echo "Lent to a user's own environment, as docs/install.md shows:"
as_user bash -ec "$(sed -n '/^python3 -m venv .venv$/,/^```$/{/^```/d;p}' docs/install.md)"
as_user .venv/bin/python -m jitscope record -o own.jitscope /usr/share/doc/jitscope/examples/thrash.py --steps 24

install_in_tree --reinstall /opt/package.deb
# Root can leave bytecode among the package's files.
as_root /usr/lib/jitscope/bin/python -O -c 'import jitscope, numpy'
as_root apt-get remove -y -qq jitscope >>"$work/deb/apt.log"
left=$(
  find "$tree/usr" "$tree/etc" "$tree/var" -iname '*jitscope*' -not -path "$tree/var/cache/apt/*"
  grep -rl jitscope "$tree/usr/share/mime" "$tree/usr/share/applications" "$tree/var/lib/dpkg/status" || true
)
[ -z "$left" ] || fail "removal left $left"
echo "Removal left nothing."
