# Functions that the scripts share. Those that install cost next to nothing when nothing is missing.
# Source it from the repository root.

build_cache=${XDG_CACHE_HOME:-$HOME/.cache}/jitscope-build
conda_prefix=$build_cache/conda

missing_debian_packages() {
  local installed package
  installed=$(dpkg-query --show --showformat='${Package} ${db:Status-Status}\n' "$@" 2>/dev/null || true)
  for package in "$@"; do
    grep -qxF "$package installed" <<<"$installed" || echo "$package"
  done
}

can_use_apt() {
  command -v apt-get >/dev/null &&
    { [ "$(id -u)" = 0 ] || sudo -n true 2>/dev/null || { command -v sudo && id -Gn | grep -w sudo; } >/dev/null; }
}

install_debian_packages() {
  local missing as_root=()
  mapfile -t missing < <(missing_debian_packages "$@")
  [ ${#missing[@]} -gt 0 ] || return 0
  if ! can_use_apt; then
    echo "jitscope: apt cannot be used here, so these or their equivalents must be installed by hand: ${missing[*]}" >&2
    return
  fi
  echo "Installing ${missing[*]}"
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# An activated conda is a shell function, which scripts do not inherit. It exports its path, though.
conda_tool() {
  echo "${MAMBA_EXE:-$(command -v micromamba || command -v mamba || command -v conda || echo "${CONDA_EXE:-}")}" | grep .
}

# create_conda_environment PREFIX PACKAGE...: does nothing if PREFIX was made from the same list.
create_conda_environment() {
  local prefix=$1 tool
  shift
  [ "$(cat "$prefix/requested" 2>/dev/null)" != "$*" ] || return 0
  if ! tool=$(conda_tool); then
    echo "jitscope: this needs packages from conda-forge. Put micromamba, mamba or conda on the PATH." >&2
    exit 2
  fi
  echo "Installing from conda-forge into $prefix" >&2
  rm -rf "$prefix"
  # No package may need a newer glibc than the wheels promise.
  CONDA_OVERRIDE_GLIBC=2.28 "$tool" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 || exit
  echo "$*" >"$prefix/requested"
}

# Not activated, which would add conda's own compiler flags and run paths.
use_conda_packages() {
  local packages
  mapfile -t packages < <(sed -n '/^dependencies:/,$s/^  - //p' environment.yml)
  create_conda_environment "$conda_prefix" "${packages[@]}"
  export PATH=$conda_prefix/bin:$PATH CMAKE_PREFIX_PATH=$conda_prefix
  CC=$(echo "$conda_prefix"/bin/*-conda-linux-gnu-gcc) CXX=$(echo "$conda_prefix"/bin/*-conda-linux-gnu-g++)
  export CC CXX
}

# conda_python VERSION: prints the path of that CPython. A version such as 3.14t is free-threaded.
conda_python() {
  local package=python=$1
  [[ $1 != *t ]] || package=python-freethreading=${1%t}
  create_conda_environment "$build_cache/python$1" "$package" pip
  echo "$build_cache/python$1/bin/python"
}

debian_build_packages() { grep -v '^#' scripts/debian-packages.txt; }

# Prints apt or conda. A checkout stays with what its .venv came from.
package_source() {
  if [ -n "${PACKAGES:-}" ]; then
    echo "$PACKAGES"
  elif [ -f .venv/packages ]; then
    cat .venv/packages
  elif ! conda_tool >/dev/null; then
    echo apt
  # The list is Debian 12's. Other releases name or lack some of it.
  elif grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release &&
    { can_use_apt || [ -z "$(missing_debian_packages $(debian_build_packages))" ]; }; then
    echo apt
  else
    echo conda
  fi
}

# Sets `packages_from`, and `base_python` to the interpreter that comes with them.
install_build_packages() {
  packages_from=$(package_source)
  case $packages_from in
    apt)
      can_use_apt || [ -z "$(missing_debian_packages $(debian_build_packages))" ] ||
        echo "jitscope: with micromamba, mamba or conda on the PATH, this installs all that it needs without root." >&2
      install_debian_packages $(debian_build_packages)
      base_python=/usr/bin/python3
      ! command -v mold >/dev/null || export LDFLAGS=${LDFLAGS:--fuse-ld=mold}
      ;;
    conda)
      use_conda_packages
      base_python=$conda_prefix/bin/python
      ;;
    *)
      echo "jitscope: PACKAGES is '$packages_from', and must be apt or conda" >&2
      exit 2
      ;;
  esac
}

# After install_build_packages. Binaries from one source of packages do not link with the other's.
make_venv() {
  if ! .venv/bin/python -c '' 2>/dev/null || [ "$(cat .venv/packages 2>/dev/null || echo apt)" != "$packages_from" ]; then
    "${PYTHON:-$base_python}" -m venv --clear .venv
    rm -f build/default/CMakeCache.txt
  fi
  echo "$packages_from" >.venv/packages
  install_requirements scripts/requirements.txt
}

install_requirements() {
  local stamp=".venv/$(basename "$1").installed"
  cmp -s "$1" "$stamp" && return
  .venv/bin/python -m pip install --quiet --disable-pip-version-check --requirement "$1"
  cp "$1" "$stamp"
}

# Relative paths let every checkout share one cache. A new venv's headers have new dates, and old contents.
share_compiler_cache() {
  export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1 CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime
}
