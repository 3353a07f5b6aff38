# Functions that the scripts share. Those that install cost next to nothing when nothing is missing.
# Source it from the repository root.

install_debian_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "jitscope: this is not Debian, so these or their equivalents must be installed by hand: $*" >&2
    return
  fi
  local installed package missing=() as_root=()
  installed=$(dpkg-query --show --showformat='${Package} ${db:Status-Status}\n' "$@" 2>/dev/null || true)
  for package in "$@"; do
    grep -qxF "$package installed" <<<"$installed" || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing ${missing[*]}"
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

install_requirements() {
  local stamp=".venv/$(basename "$1").installed"
  cmp -s "$1" "$stamp" && return
  .venv/bin/python -m pip install --quiet --requirement "$1"
  cp "$1" "$stamp"
}

install_build_packages() {
  local packages
  mapfile -t packages < <(grep -v '^#' scripts/debian-packages.txt)
  install_debian_packages "${packages[@]}"
}

# Relative paths let every checkout share one cache. A new venv's headers have new dates, and old contents.
share_compiler_cache() {
  export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1 CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime
}
