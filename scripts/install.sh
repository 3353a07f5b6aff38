# Functions that install what is missing, and cost next to nothing otherwise. Source it from the repository root.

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
